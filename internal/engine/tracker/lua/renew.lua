-- Extends a lease.
--
-- args     key, fence, token, lease (ms); calling: note that the item's next
--          record is about to be called, so that a crash counts against it
-- replies  ok; stop if the holder should start no further record; lost

local claim = held(claim_of(args.key))
if not claim then return reply('lost') end
redis.call('ZADD', OUT, int(now + args.lease), args.key)
if I.state == 'paused' or I.state == 'canceled' then return reply('stop') end
if args.calling then
  claim.calling = 1
  store(args.key, claim)
end
return reply('ok')
