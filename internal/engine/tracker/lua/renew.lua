-- Extends a lease.
--
-- args     key, fence, token, lease (ms); calling: note that the item's next
--          record is about to be called, so that a crash counts against it
--          prepared, setup_changed: note that setup has run, and that it changed rows
--          once: note that a step that runs once is about to be called
-- replies  ok; stop if the holder should start no further record; lost

local claim = held(claim_of(args.key))
if not claim then return reply('lost') end
redis.call('ZADD', OUT, int(now + args.lease), args.key)
if args.prepared then imp.prepared = 1 end
if args.setup_changed then imp.setup_changed = 1 end
if (imp.state == 'paused' or imp.state == 'canceled') and not is_notice(args.key) then return reply('stop') end
if args.calling or args.once then
  claim.calling = args.calling and 1 or claim.calling
  claim.once = args.once or claim.once
  store(args.key, claim)
end
return reply('ok')
