#!lua flags=allow-oom
-- Turns the brake or shadow mode on or off. A script, so that it works when Redis is full.
-- Keys: state.
if args.on then call('HSET', key.state, args.switch, 1) else call('HDEL', key.state, args.switch) end
