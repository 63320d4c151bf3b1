-- Gives an item back whole. It keeps its place in the window.
--
-- args     key, fence, token, halt
--          delay: ms until it is sent again
--          erred: this spent an attempt
-- replies  ok; lost

local claim = held(claim_of(args.key))
if not claim then return reply('lost') end
if I.state == 'canceled' then
  remove(args.key)
  advance()
  return reply('ok')
end
halt(false)
if args.erred then
  claim.attempt = claim.attempt + 1
  if I.version == 1 then
    local body = string.match(redis.call('HGET', ITEMS, args.key), '.*,"body":(.*)}$')
    redis.call('HSET', ITEMS, args.key, envelope(body, I.extra, claim))
  end
end
wake = math.max(1, args.delay, I.hold_until - now)
claim.status, claim.calling = 'parked', 0
store(args.key, claim)
redis.call('ZADD', OUT, int(now + wake), args.key)
return reply('ok')
