-- Enters an import in the index, unless its upload key belongs to another.
--
-- KEYS     imports (zset of IDs), entries (hash: ID -> JSON), due (zset),
--          keys (hash: upload key -> ID), lists (see list.lua)
-- ARGV     ID, entry, upload key or ""
-- replies  the ID of the import that the caller should use

if ARGV[3] ~= '' then
  redis.call('HSETNX', KEYS[4], ARGV[3], ARGV[1])
  local owner = redis.call('HGET', KEYS[4], ARGV[3])
  if owner ~= ARGV[1] then return owner end
end
redis.call('HSET', KEYS[2], ARGV[1], ARGV[2])
redis.call('ZADD', KEYS[1], 0, ARGV[1])
redis.call('ZADD', KEYS[3], 0, ARGV[1])
return ARGV[1]
