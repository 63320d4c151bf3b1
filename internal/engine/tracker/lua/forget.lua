-- Takes an import out of the index.
--
-- KEYS     as for register.lua
-- ARGV     ID
-- replies  its entry, or nil

local entry = redis.call('HGET', KEYS[2], ARGV[1])
local fields = entry and cjson.decode(entry) or {}
local key = fields.key
if key and redis.call('HGET', KEYS[4], key) == ARGV[1] then redis.call('HDEL', KEYS[4], key) end
redis.call('ZREM', KEYS[1], ARGV[1])
for _, list in ipairs(fields.lists or {}) do
  local others = string.gsub(redis.call('HGET', KEYS[5], list) or '', ARGV[1] .. '[^,]*,', '')
  if others == '' then redis.call('HDEL', KEYS[5], list) else redis.call('HSET', KEYS[5], list, others) end
end
redis.call('HDEL', KEYS[2], ARGV[1])
redis.call('ZREM', KEYS[3], ARGV[1])
return entry
