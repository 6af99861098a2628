#!lua flags=allow-oom
-- Once a second: the worker's heartbeat, and trimming that spares what any group still needs.
-- Keys: the five streams, direct, workers, state, lookup_*.
local SILENT_MS, TRIM_STEP = 10000, 200000

local now = now_ms()
call('ZADD', key.workers, now, args.consumer)
call('ZREMRANGEBYSCORE', key.workers, 0, now - SILENT_MS)

for _, stream in ipairs({ key.messages, key.labels }) do
  -- Fails if the group is gone, so nothing below trims entries that the workers have not seen.
  for _, flat in ipairs(call('XINFO', 'CONSUMERS', stream, GROUP)) do
    local consumer = as_table(flat)
    if consumer.pending == 0 and not call('ZSCORE', key.workers, consumer.name) then
      call('XGROUP', 'DELCONSUMER', stream, GROUP, consumer.name)
    end
  end
end

lookup_bucket(args.lookup, now)
local opened, first = lookup_horizon()
call('XTRIM', key.direct, 'MINID', opened)
if args.trim_messages and first then
  local floor = slowest_group(key.messages)
  call('XTRIM', key.messages, 'MINID', is_before(first, floor) and first or floor)
end

for name, cap in pairs(args.caps) do
  local excess = math.min(call('XLEN', key[name]) - cap, TRIM_STEP)
  if excess > 0 then
    local floor = slowest_group(key[name])
    if floor then
      call('XTRIM', key[name], 'MINID', '~', floor, 'LIMIT', excess)
    else
      call('XTRIM', key[name], 'MAXLEN', call('XLEN', key[name]) - excess)
    end
  end
end
