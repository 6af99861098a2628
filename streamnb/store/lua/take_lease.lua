#!lua
-- Takes the lease if it is free. Refused when Redis is full, as is the bulk work that follows.
-- Keys: state.
return take_lease(args.holder, now_ms()) and 1 or 0
