-- Lists the live workers, after noting that one is alive.
--
-- KEYS     workers (hash: worker ID -> "deadline JSON")
-- ARGV     nothing; or worker ID, JSON, ms for which it counts as alive
-- replies  the JSON of each

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
if #ARGV > 0 then
  redis.call('HSET', KEYS[1], ARGV[1], string.format('%d ', now + ARGV[3]) .. ARGV[2])
  redis.call('PEXPIRE', KEYS[1], 60000)
end
local live, all = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #all, 2 do
  local deadline, worker = string.match(all[i + 1], '^(%d+) (.*)$')
  if tonumber(deadline) > now then
    live[#live + 1] = worker
  elseif #ARGV > 0 then
    redis.call('HDEL', KEYS[1], all[i])
  end
end
return live
