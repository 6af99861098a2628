#!lua flags=allow-oom
-- Removes args.ids from everything but the ledger that a label could take their text from.
-- Keys: queue, queue_*, offers, confirmed, parked, parked_due, unverified, lookup_*
-- Keys: traffic, traffic_order
-- Uses: storage/basics, review/queue
dequeue(args.ids)
for _, name in ipairs({ 'offers', 'parked', 'traffic', unpack(args.lookups) }) do
  call_with_all('HDEL', key[name], args.ids)
end
for _, name in ipairs({ 'confirmed', 'parked_due', 'unverified', 'traffic_order' }) do
  call_with_all('ZREM', key[name], args.ids)
end
