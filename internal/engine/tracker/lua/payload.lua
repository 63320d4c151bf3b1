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
  return '{"version":' .. int(imp.version) ..
    ',"metadata":{"created_at":"' .. created .. '","updated_at":"' .. updated ..
    '","retry":' .. int(claim.attempt - 1) .. ',"extra":' .. extra .. '},"body":' .. body .. '}'
end

-- step_at returns the name of the step of the pass's n-th batch, or nil.
local function step_at(n)
  local names = {}
  for name in string.gmatch(imp.steps, '[^,]+') do names[#names + 1] = name end
  return names[imp.undo == 1 and #names + 1 - n or n]
end

local function ranges_json(ranges) return '"ranges":[[' .. table.concat(ranges, '],[') .. ']]' end

-- create stores a new item and returns its key and claim, for send or wait. Of
-- item, all is optional: step, round, ranges (a list of "from,to"), attempt, and
-- parent, the claim of the item that its records come from.
local function create(kind, item)
  imp.sequence = imp.sequence + 1
  imp.last_micros = math.max(micros, imp.last_micros + 1)
  local id = base32(now, 10) .. string.sub(imp.id, 17, 26) .. base32(imp.sequence, 6)
  local claim = {
    delivery = 0, fence = 0, losses = 0, settled = 0, calling = 0, crashes = 0,
    attempt = item.attempt or 1, born = item.parent and item.parent.born or now,
  }
  local payload = '{"pass":' .. int(imp.pass) .. (item.step and ',"step":"' .. item.step .. '"' or '') ..
    ((item.round or 0) > 0 and ',"round":' .. int(item.round) or '') ..
    (item.ranges and ',' .. ranges_json(item.ranges) or '') .. '}'
  if imp.version > 0 then
    id = int(imp.version) .. id
    payload = envelope(payload, item.ranges and imp.batch_extra or imp.extra, claim)
  end
  local key = imp.id .. '/' .. string.format('%016d', imp.last_micros) .. '/' .. kind .. '/' .. id
  redis.call('HSET', kind == 'notify' and OUTBOX or ITEMS, key, payload)
  return key, claim
end

local function create_rows(ranges, attempt, parent)
  local item = {step = step_at(imp.position), round = imp.round, ranges = ranges, attempt = attempt, parent = parent}
  return create(imp.undo == 1 and 'undo' or 'rows', item)
end

-- shrink leaves an item with only these ranges. They are the last thing in its payload.
local function shrink(key, ranges)
  local head, tail = string.match(redis.call('HGET', ITEMS, key), '^(.*)"ranges":%[.*%](}+)$')
  redis.call('HSET', ITEMS, key, head .. ranges_json(ranges) .. tail)
end
