-- key.queue holds one item for each id, and a sorted set for each queue says which it waits in.
-- An item begins with its lookup line, which is the one part of it that scripts read.
local QUEUES = { 'review', 'blocked', 'audit', 'flagged', 'private' }
local HEAVY_BYTES = 1024 -- lighter items are bounded by their number
local DECISION_BYTES = 80 -- beyond its id and edit

-- An item's entry, and whether the application is holding it back for a moderator.
local function read_item(item)
  local entry, action = string.match(item, '^\n. (%S+) %S+ (%d)')
  return entry, action == '1'
end

-- `queues` may name the only ones that they can be in.
local function dequeue(ids, queues)
  call_with_all('HDEL', key.queue, ids)
  call_with_all('ZREM', key.queue_heavy, ids)
  for _, queue in ipairs(queues or QUEUES) do call_with_all('ZREM', key['queue_' .. queue], ids) end
end

local function waits_in(queue, id)
  return call('ZSCORE', key['queue_' .. queue], id)
end

-- Ends these items with no label, and tells the application about those that it is holding.
local function conclude(ids, result, queues)
  local last, bytes = nil, 0
  for _, id in ipairs(ids) do
    local entry, is_held = read_item(call('HGET', key.queue, id) or '')
    if is_held then
      last = call('XADD', key.decisions, '*', 'id', id, 'label', '', 'by', '', 'result', result,
        'entry', '', 'edit', entry)
      bytes = bytes + #id + #entry + DECISION_BYTES
    end
  end
  if last then note_growth('decisions', last, bytes) end
  dequeue(ids, queues)
end

local function drop(queue, ids)
  if queue == 'blocked' or queue == 'flagged' then
    dequeue(ids, { queue })
  else
    conclude(ids, 'expired', { queue })
  end
  if #ids > 0 then call('HINCRBY', key.state, 'dropped_' .. queue, #ids) end
end

local function add_pair(list, first, second)
  local length = #list
  list[length + 1], list[length + 2] = first, second
end

-- `arrivals` is a list of {id, queue, item}, with no id twice. Each replaces its id's item, unless
-- that is of a later edit. One with no queue only removes it.
local function enqueue(arrivals, limit, now)
  if #arrivals == 0 then return end
  local ids, replaced, items, joining = {}, {}, {}, { heavy = {} }
  for _, queue in ipairs(QUEUES) do joining[queue] = {} end
  for i = 1, #arrivals do ids[i] = arrivals[i][1] end
  local stored, time = call('HMGET', key.queue, unpack(ids)), string.format('%d', now)
  for i = 1, #arrivals do
    local id, queue, item, present = ids[i], arrivals[i][2], arrivals[i][3], stored[i]
    if not (present and is_before(read_item(item), (read_item(present)))) then
      if present then replaced[#replaced + 1] = id end
      if queue ~= '' then
        add_pair(items, id, item)
        add_pair(joining[queue], time, id)
        if #item > HEAVY_BYTES then add_pair(joining.heavy, #item, id) end
      end
    end
  end
  dequeue(replaced)
  call_with_all('HSET', key.queue, items)
  call_with_all('ZADD', key.queue_heavy, joining.heavy)
  for _, queue in ipairs(QUEUES) do
    local set = key['queue_' .. queue]
    call_with_all('ZADD', set, joining[queue])
    if #joining[queue] > 0 then drop(queue, call('ZRANGE', set, 0, -limit - 1)) end
  end
end

-- The largest go first, so that a few huge messages cannot push many others out.
local function shed_weight(budget)
  local largest = call('ZRANGE', key.queue_heavy, -1, -1, 'WITHSCORES')[2] or 0
  if largest * call('ZCARD', key.queue_heavy) <= budget then return end
  local sizes = call('ZRANGE', key.queue_heavy, 0, -1, 'WITHSCORES')
  for i = 1, #sizes, 2 do
    budget = budget - sizes[i + 1]
    for _, queue in ipairs(budget < 0 and QUEUES or {}) do
      if waits_in(queue, sizes[i]) then drop(queue, { sizes[i] }) end
    end
  end
end
