-- Books the next free moment under a rate limit. Calls are evenly spaced, with no burst.
--
-- KEYS     the limit's key: the next free moment, in microseconds
-- ARGV     microseconds between calls; the longest wait for which to book
-- replies  the wait in microseconds; if it is too long, nothing was booked

local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local wait = math.max(0, tonumber(redis.call('GET', KEYS[1]) or '0') - now)
if wait <= tonumber(ARGV[2]) then
  local ahead = wait + ARGV[1]
  local keep = math.floor(ahead / 1000) + 1000
  redis.call('SET', KEYS[1], string.format('%d', now + ahead), 'PX', string.format('%d', keep))
end
return wait
