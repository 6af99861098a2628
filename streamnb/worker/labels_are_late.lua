#!lua flags=no-writes
-- Whether the lookup has turned half way since the next label was added. Much further, and the
-- message that it names would be gone. Past the horizon there is nothing left to save.
-- Keys: state, labels, messages
-- Uses: storage/basics, storage/streams, messages/ring, labels/cursor
local state = call('HMGET', key.state, CURSOR, 'bucket')
local label = entries_after(key.labels, state[1] or '0-0', 1)[1]
local halfway = call('HGET', key.state, FIRST_IN .. ((state[2] or 0) - BUCKETS / 2 + 1) % BUCKETS)
if not (label and halfway) then return false end
local _, horizon = lookup_horizon()
return time_of(horizon or '0') <= time_of(label[1]) and time_of(label[1]) < time_of(halfway)
