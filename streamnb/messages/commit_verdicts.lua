#!lua flags=allow-oom
-- Acknowledges a batch of messages, and gives a verdict to each that had none yet.
-- args holds columns with a row for each message; `codes` index `kinds`, which hold what many
-- verdicts share. `direct` messages came by HTTP, and have no entries yet: they are stored for
-- lookup, and their caller already has the verdict.
-- Returns their new entries, or else the rows, from 0, that were skipped.
-- Keys: state, messages, direct, verdicts, decisions, dead, order, ledger, unverified
-- Keys: traffic, traffic_*, daily, offers
-- Keys: lookup_*, huge, queue, queue_*, marks_verdicts, marks_decisions, marks_dead
-- Uses: storage/basics, storage/streams, storage/sizes, messages/ring, messages/traffic
-- Uses: review/queue
local EDIT_HISTORY_BYTES = 1024
local NONE = {}

for _, stream in ipairs({ key.verdicts, key.decisions, key.dead }) do
  call('XLEN', stream) -- fails if the key is not a stream
end
local now = now_ms()
local bucket = newest_bucket(args.lookup, now)
local ids, entries, scores, codes, kinds = args.ids, args.entries, args.scores, args.codes, args.kinds
local state = call('HMGET', key.state, RESUME, DELIVERED, DOUBTFUL_UNTIL)
local resume, delivered, doubtful_until = state[1] or '0-0', state[2] or '0-0', state[3] or '0-0'

local function was_answered(i)
  if is_before(entries[i], resume) then return true end
  for number = 0, BUCKETS - 1 do
    local edits = call('HGET', key['lookup_' .. number], ids[i])
    if edits and string.find(edits, '\nm ' .. entries[i] .. ' ', 1, true) then return true end
  end
  return false
end

local function has_lost_none()
  for _, consumer in ipairs(call('XPENDING', key.messages, GROUP)[4] or NONE) do
    if consumer[1] == args.consumer then return tonumber(consumer[2]) == args.holding end
  end
end

-- Returns the set of rows that are not this worker's to answer.
local function acknowledge()
  -- Only a group that was deleted or rewound hands out entries that are already answered.
  local may_repeat = is_before(entries[1], resume) or not is_before(doubtful_until, entries[1])
  if args.holding and has_lost_none() and not may_repeat and call('XACK', key.messages, GROUP, unpack(entries)) > 0 then
    return NONE
  end
  local stale = {}
  for i, entry in ipairs(entries) do
    stale[i] = call('XACK', key.messages, GROUP, entry) == 0 or (may_repeat and was_answered(i))
  end
  return stale
end

local function add_verdicts(stale)
  local id, entry, label, score, action, reason, model = unpack(args.field_names)
  local verdicts, version, extras, last = key.verdicts, args.model, args.extras, nil
  for i = 1, #ids do
    if not stale[i] then
      local kind = kinds[codes[i]]
      last = call('XADD', verdicts, '*', id, ids[i], entry, entries[i], label, kind.label,
        score, scores[i], action, kind.action, reason, kind.reason, model, version,
        unpack(extras[i] or NONE))
    end
  end
  if last then note_growth('verdicts', last, args.verdict_bytes) end
  for _, letter in ipairs(args.dead) do
    if not stale[letter[1]] then add_entry('dead', letter[2]) end
  end
end

local function has_later_edit(edits, entry)
  for other in string.gmatch(edits, '\n. (%S+)') do
    if is_before(entry, other) then return true end
  end
end

local function record(stale)
  local stored = call('HMGET', bucket, unpack(ids))
  local labelled = call('ZMSCORE', key.order, unpack(ids))
  local source, notes, packed, drawn = args.direct and '\nd ' or '\nm ', args.notes, args.packed, args.drawn
  local edits_of, index, arrivals, place_of, private = {}, {}, {}, {}, {}
  local indexed = 0
  for i = 1, #ids do
    if not stale[i] then
      local id = ids[i]
      local kind, earlier = kinds[codes[i]], edits_of[id] or stored[i]
      local line = source .. entries[i] .. ' ' .. scores[i] .. kind.summary .. (notes[i] or '')
      local is_latest = not (earlier and has_later_edit(earlier, entries[i]))
      if earlier and #earlier > EDIT_HISTORY_BYTES then
        earlier = '~' .. string.sub(earlier, -EDIT_HISTORY_BYTES)
      end
      edits_of[id] = earlier and earlier .. line or line
      index[indexed + 1], index[indexed + 2], indexed = id, edits_of[id], indexed + 2
      -- A forgotten label's history still has its text, which must turn private too.
      local has_history = labelled[i] or (kind.private and call('HEXISTS', key.ledger, id) == 1)
      if has_history and is_latest then
        -- Kept past the horizon, or a late label for this edit would land on the text it replaced.
        call('HSET', key.lookup_labelled, id, line)
        call('ZADD', key.unverified, 0, id)
      end
      if kind.queue and is_latest then
        place_of[id] = place_of[id] or #arrivals + 1
        arrivals[place_of[id]] = { id, kind.queue, line .. '\n' .. (packed[i] or '') }
      end
      if drawn[i] and is_latest then
        sample(id, drawn[i], line .. '\n' .. packed[i], args.sample_size, now)
      end
      if kind.private then private[#private + 1] = id end
    end
  end
  call_with_all('HSET', bucket, index)
  call('HINCRBY', key.state, 'bucket_bytes', args.bytes)
  for i, bytes in pairs(args.huge) do
    if not stale[i] then note_huge(args.direct and 'direct' or 'messages', entries[i], bytes) end
  end
  enqueue(arrivals, args.queue_limit, now)
  unsample(private)
  call_with_all('HDEL', key.offers, private)
  count_today(args.tally, now)
end

if args.direct then
  for i, message in ipairs(args.packed) do entries[i] = call('XADD', key.direct, '*', 'message', message) end
  record(NONE)
  return entries
end

local stale, skipped = acknowledge(), {} -- fails if the group is gone
add_verdicts(stale)
record(stale)

-- Where to go on from, should the group be deleted.
local group = groups_of(key.messages)[GROUP]
local position, last = frontier(key.messages, group), group['last-delivered-id']
call('HSET', key.state, RESUME, is_before(resume, position) and position or resume,
  DELIVERED, is_before(delivered, last) and last or delivered)
for i, is_stale in ipairs(stale) do
  if is_stale then skipped[#skipped + 1] = i - 1 end
end
return skipped
