-- Gives an item back whole. It keeps its place in the window.
--
-- args     key, fence, token, halt
--          delay: ms until it is sent again
--          erred: this spent an attempt
-- replies  ok; lost

local claim = held(claim_of(args.key))
if not claim then return reply('lost') end
local notice = is_notice(args.key)
if imp.state == 'canceled' and not notice then
  remove(args.key)
  advance()
  return reply('ok')
end
if not notice then
  halt(false)
elseif args.halt then
  imp.notice_error = args.halt.reason
end
if args.erred then
  claim.attempt = claim.attempt + 1
  if imp.version == 1 and not notice then
    local body = string.match(redis.call('HGET', ITEMS, args.key), '.*,"body":(.*)}$')
    redis.call('HSET', ITEMS, args.key, envelope(body, imp.extra, claim))
  end
end
local delay = math.max(1, args.delay, notice and 0 or imp.hold_until - now)
claim.status, claim.calling = 'parked', 0
store(args.key, claim)
redis.call('ZADD', OUT, int(now + delay), args.key)
wake_within(delay)
if imp.state == 'paused' then advance() end
return reply('ok')
