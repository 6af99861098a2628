#!lua
-- Keeps what is needed to undo one act of a moderator, and returns its id.
-- Keys: undo
-- Uses: storage/basics, storage/streams
local KEPT_MS, MAX_KEPT = 3600 * 1000, 500

local id = call('XADD', key.undo, 'MAXLEN', MAX_KEPT, '*', 'receipt', args.receipt)
call('XTRIM', key.undo, 'MINID', string.format('%d', time_of(id) - KEPT_MS))
call('PEXPIRE', key.undo, KEPT_MS)
return id
