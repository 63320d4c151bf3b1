-- Schedules the reconciler's next look at imports. Taking the due ones puts them
-- off in the same step, which shares the work among workers without a leader.
--
-- KEYS     due (zset: ID by time)
-- ARGV     ms until the next look; an ID, or "" for up to ARGV[3] that are due
-- replies  the IDs

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
-- A full Redis lets a script go on once it has begun with a removal. Without this
-- one, no import could expire and make room.
redis.call('ZREM', KEYS[1], '')
local ids = {ARGV[2]}
if ARGV[2] == '' then
  ids = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', string.format('%d', now), 'LIMIT', 0, ARGV[3])
end
for _, id in ipairs(ids) do redis.call('ZADD', KEYS[1], 'XX', string.format('%d', now + ARGV[1]), id) end
return ids
