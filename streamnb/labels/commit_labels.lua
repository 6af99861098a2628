#!lua flags=allow-oom
-- Writes one revision whole: ledger, counts, accuracy, decisions, and the labels stream's cursor.
-- Keys: state, ledger, order, contributions, counts, changes, outcomes, outcome_order, doubtful
-- Keys: labels, decisions, dead, parked, parked_due, unverified, queue, queue_*, marks_*
-- Uses: storage/basics, storage/streams, storage/sizes, storage/lease, labels/cursor, review/queue
if not holds('lease', args.holder) or call('HGET', key.state, 'token') ~= args.parent then
  return redis.error_reply('CONFLICT the lease or the model has moved on')
end
call('XLEN', key.decisions) -- fails if the key is not a stream
call('XLEN', key.dead)
local group = groups_of(key.labels)[GROUP]

write_all(args.writes)
for _, fields in ipairs(args.decisions) do add_entry('decisions', fields) end
for _, fields in ipairs(args.dead) do add_entry('dead', fields) end

local excess = call('ZCARD', key.outcome_order) - args.outcome_limit
if excess > 0 then
  call_with_all('HDEL', key.outcomes, call('ZRANGE', key.outcome_order, 0, excess - 1))
  call('ZREMRANGEBYRANK', key.outcome_order, 0, excess - 1)
end

-- A label clears its message from the review queue, unless a newer edit waits there.
local reviewed = {}
for id, entry in pairs(args.reviewed) do
  local queued = read_item(call('HGET', key.queue, id) or '')
  if queued and not is_before(entry, queued) then reviewed[#reviewed + 1] = id end
end
dequeue(reviewed)
enqueue(args.requeued, args.queue_limit, now_ms())

if args.cursor then
  call('HSET', key.state, CURSOR, args.cursor)
  note_growth('labels', args.cursor, args.bytes)
  -- The cursor decides what is applied. The group follows it, to wake workers and show progress.
  if group then
    if is_before(group['last-delivered-id'], args.cursor) then
      call('XREADGROUP', 'GROUP', GROUP, args.consumer, 'COUNT', args.entries, 'STREAMS', key.labels, '>')
    end
    for _, item in ipairs(call('XPENDING', key.labels, GROUP, '-', args.cursor, 10000)) do
      call('XACK', key.labels, GROUP, item[1])
    end
  end
end

-- After crashes, labels go one at a time until the stream is drained.
if args.consumer ~= '' then
  if tonumber(call('HGET', key.state, 'crashes') or 0) > 2 then call('HSET', key.state, 'crashes', 2) end
  call('HDEL', key.state, 'attempt')
end
call('HDEL', key.state, 'lease')
