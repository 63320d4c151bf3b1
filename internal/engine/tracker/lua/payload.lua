-- Makes items in the wire format of package tasks. Follows lib.lua.

local BASE32 = '0123456789ABCDEFGHJKMNPQRSTVWXYZ'

local function base32(n, width)
  local digits = {}
  for i = width, 1, -1 do
    local digit = n % 32
    digits[i] = string.sub(BASE32, digit + 1, digit + 1)
    n = (n - digit) / 32
  end
  return table.concat(digits)
end

-- rfc3339 counts from 1 March, so that every leap day ends a year, in eras of 400 years.
local function rfc3339(ms)
  local floor = math.floor
  local day = floor(ms / 86400000) + 719468
  local era = floor(day / 146097)
  day = day % 146097
  local year = floor((day - floor(day / 1460) + floor(day / 36524) - floor(day / 146096)) / 365)
  day = day - (365 * year + floor(year / 4) - floor(year / 100))
  local month = floor((5 * day + 2) / 153)
  day = day - floor((153 * month + 2) / 5) + 1
  if month >= 10 then year, month = year + 1, month - 12 end
  ms = ms % 86400000
  return string.format('%d-%02d-%02dT%02d:%02d:%02d.%03dZ', 400 * era + year, month + 3, day,
    floor(ms / 3600000), floor(ms / 60000) % 60, floor(ms / 1000) % 60, ms % 1000)
end

local function envelope(body, extra, claim)
  local updated = rfc3339(now)
  local created = claim.born == now and updated or rfc3339(claim.born)
  return '{"version":' .. int(I.version) .. ',"metadata":{"created_at":"' .. created .. '","updated_at":"' .. updated ..
    '","retry":' .. int(claim.attempt - 1) .. ',"extra":' .. extra .. '},"body":' .. body .. '}'
end

-- step_at returns the name of the step of the pass's n-th batch, or nil.
local function step_at(n)
  local names = {}
  for name in string.gmatch(I.steps, '[^,]+') do names[#names + 1] = name end
  return names[I.undo == 1 and #names + 1 - n or n]
end

-- create stores a new item and returns its key and claim, for send or wait.
-- ranges is a list of "from,to"; parent is the claim of the item they come from.
local function create(kind, step, ranges, attempt, parent)
  I.sequence, I.last_micros = I.sequence + 1, math.max(micros, I.last_micros + 1)
  local id = base32(now, 10) .. string.sub(I.id, 17, 26) .. base32(I.sequence, 6)
  local claim = {
    delivery = 0, fence = 0, losses = 0, settled = 0, calling = 0, crashes = 0,
    attempt = attempt or 1, born = parent and parent.born or now,
  }
  local payload = '{"pass":' .. int(I.pass) .. (step and ',"step":"' .. step .. '"' or '') ..
    (ranges and ',"ranges":[[' .. table.concat(ranges, '],[') .. ']]' or '') .. '}'
  if I.version > 0 then
    id, payload = int(I.version) .. id, envelope(payload, ranges and I.batch_extra or I.extra, claim)
  end
  local key = I.id .. '/' .. string.format('%016d', I.last_micros) .. '/' .. kind .. '/' .. id
  redis.call('HSET', ITEMS, key, payload)
  return key, claim
end

local function create_rows(ranges, attempt, parent)
  return create(I.undo == 1 and 'undo' or 'rows', step_at(I.position), ranges, attempt, parent)
end
