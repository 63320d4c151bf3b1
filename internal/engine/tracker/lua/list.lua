-- Adds a member to the end of a named list unless it is there, or removes it.
--
-- KEYS     lists (hash: name -> members, each followed by a comma)
-- ARGV     "join" or "leave", the list's name, the member
-- replies  join: the members ahead of it; leave: the first that is left, or nothing

local members = redis.call('HGET', KEYS[1], ARGV[2]) or ''
local from, to = string.find(members, ARGV[3] .. ',', 1, true)
if ARGV[1] == 'join' then
  if from then return string.sub(members, 1, from - 1) end
  redis.call('HSET', KEYS[1], ARGV[2], members .. ARGV[3] .. ',')
  return members
end
if from then
  members = string.sub(members, 1, from - 1) .. string.sub(members, to + 1)
  redis.call('HDEL', KEYS[1], ARGV[2])
  if members ~= '' then redis.call('HSET', KEYS[1], ARGV[2], members) end
end
return string.match(members, '^[^,]*')
