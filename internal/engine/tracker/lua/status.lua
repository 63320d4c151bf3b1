-- Reads an import at one moment. Changes nothing.
--
-- replies  gone; ok with {the import as JSON, open items, the oldest one's key,
--          an earlier sample, now, finished_at, expires_at, then counter and rows, …}

if I.state == 'staged' or I.state == 'deleted' or I.finished_at > 0 and I.expires_at <= now then return {'gone'} end

local keys, oldest = redis.call('HKEYS', ITEMS), ''
for _, key in ipairs(keys) do
  if oldest == '' or key < oldest then oldest = key end
end
-- A rate means nothing while trouble keeps the count still.
local stalled = I.reason ~= '' and now - I.sampled_at > 3000
local earlier = not stalled and redis.call('LRANGE', SAMPLES, -12, -1)[1] or ''
local values = {
  cjson.encode({
    state = I.state, reason = I.reason, pass = I.pass, undo = I.undo == 1, revision = I.revision,
    position = I.position, owned = I.owned_until > now,
  }),
  int(#keys), oldest, earlier, int(now), int(I.finished_at), int(I.expires_at),
}
for _, value in ipairs(redis.call('HGETALL', COUNTS)) do values[#values + 1] = value end
return {'ok', 0, 0, {}, values}
