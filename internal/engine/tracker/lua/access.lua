-- Tries each command that rowstep's and asynq's scripts use, on a key that holds nothing.
-- A script that is refused a command half-way leaves its work half done.
--
-- KEYS     the key to try them on
-- replies  the first refusal, or ""

local COMMANDS = {
  {'DEL'}, {'UNLINK'}, {'EXISTS'}, {'PERSIST'}, {'PEXPIRE', 1}, {'PEXPIREAT', 1}, {'EXPIRE', 1}, {'EXPIREAT', 1},
  {'GET'}, {'SET', 1}, {'INCR'}, {'SADD', 1}, {'SREM', 1}, {'SISMEMBER', 1},
  {'HGET', 1}, {'HMGET', 1}, {'HGETALL'}, {'HKEYS'}, {'HLEN'}, {'HSET', 1, 1}, {'HSETNX', 1, 1}, {'HINCRBY', 1, 1},
  {'HDEL', 1}, {'LINDEX', 0}, {'LRANGE', 0, 0}, {'LPUSH', 1}, {'RPUSH', 1}, {'LPOP'}, {'RPOP'}, {'LSET', 0, 1},
  {'LREM', 0, 1}, {'RPOPLPUSH', KEYS[1]}, {'ZADD', 1, 1}, {'ZREM', 1}, {'ZCARD'}, {'ZRANGE', 0, 0},
  {'ZRANGEBYSCORE', 0, 0}, {'ZREVRANGEBYLEX', '+', '-'},
}

local function refusal(name, result)
  local message = type(result) == 'table' and result.err or ''
  if string.find(message, 'NOPERM') or string.find(message, 'ACL') or string.find(message, 'The user ') then
    return name .. ': ' .. message
  end
end

local refused = refusal('TIME', redis.pcall('TIME'))
for _, command in ipairs(COMMANDS) do
  refused = refused or refusal(command[1], redis.pcall(command[1], KEYS[1], unpack(command, 2)))
end
redis.pcall('DEL', KEYS[1])
return refused or ''
