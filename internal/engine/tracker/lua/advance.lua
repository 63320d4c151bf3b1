-- Moves an import on: fills its window, and passes the barrier. Follows payload.lua.

local MAX_WAITING = 1000 -- no more is cut while this many items wait
local PAGE_SIZE = 1024

local function finish(state)
  I.state, I.finished_at, I.expires_at, I.revision = state, now, now + I.retention, I.revision + 1
  I.owned_until = 0
  redis.call('RPUSH', SAMPLES, int(now) .. ',' .. (redis.call('HGET', COUNTS, 'done') or '0'))
end

-- discard removes an import, but for what a worker needs to purge its ledger.
local function discard()
  for i = 2, #KEYS do redis.call('UNLINK', KEYS[i]) end
  if I.purges == 0 then
    redis.call('UNLINK', IMPORT)
    return {'gone'}
  end
  I.state, I.expires_at, I.hold_until = 'deleted', now, 0
  send(create('purge'))
  return reply('ok')
end

local function expired() return I.finished_at > 0 and I.expires_at <= now end

local function halted() return I.state == 'paused' or I.hold_until > now end

-- cut takes the ranges for one item off TODO: off its head, or in a revert off
-- its tail. Near the end of a batch items shrink, so that the workers finish
-- together. An item's ranges must rise, which those handed back need not.
local function cut(window)
  local size, ranges, back, edge = I.size, {}, I.undo == 1, nil
  if I.fixed == 0 then size = math.min(size, math.max(math.ceil(I.left / window), math.ceil(size / 4))) end
  while size > 0 and I.left > 0 do
    local from, to = string.match(redis.call('LINDEX', TODO, back and -1 or 0), '(%d+),(%d+)')
    from, to = tonumber(from), tonumber(to)
    if edge and (back and to > edge or not back and from < edge) then break end
    local whole_pages = I.fixed == 0 and size >= PAGE_SIZE
    if to - from <= size then
      redis.call(back and 'RPOP' or 'LPOP', TODO)
      size = size - (to - from)
    elseif back then
      local start = to - size
      if whole_pages then start = math.ceil(start / PAGE_SIZE) * PAGE_SIZE end
      redis.call('LSET', TODO, -1, int(from) .. ',' .. int(start))
      from, size = start, 0
    else
      local stop = from + size
      if whole_pages then stop = stop - stop % PAGE_SIZE end
      redis.call('LSET', TODO, 0, int(stop) .. ',' .. int(to))
      to, size = stop, 0
    end
    table.insert(ranges, back and 1 or #ranges + 1, int(from) .. ',' .. int(to))
    I.left, edge = I.left - (to - from), back and from or to
  end
  return ranges
end

-- hand_back returns ranges to the end of TODO that is cut next.
local function hand_back(ranges)
  for i = 1, #ranges do
    local range = ranges[I.undo == 1 and i or #ranges + 1 - i]
    local from, to = string.match(range, '(%d+),(%d+)')
    redis.call(I.undo == 1 and 'RPUSH' or 'LPUSH', TODO, range)
    I.left = I.left + to - from
  end
end

local function advance()
  if I.finished_at > 0 or I.state == 'staged' then return end
  if I.state == 'canceled' then
    if redis.call('HLEN', ITEMS) == 0 then finish('canceled') end
    return
  end
  if halted() then
    if I.state ~= 'paused' then wake = I.hold_until - now end
    return
  end

  local window = math.max(1, (args.window or 0) > 0 and args.window or I.window)
  if I.limit > 0 then window = math.min(window, I.limit) end
  if I.outages > 0 then window = 1 end -- one item finds out whether the target is back
  local room = window - redis.call('ZCARD', OUT)
  local waiting = redis.call('ZCARD', WAITING)
  while room > 0 and waiting > 0 do
    local first = redis.call('ZRANGE', WAITING, 0, 0, 'WITHSCORES')
    if tonumber(first[2]) > now then
      wake = tonumber(first[2]) - now
      break
    end
    redis.call('ZREM', WAITING, first[1])
    send(first[1], claim_of(first[1]))
    room, waiting = room - 1, waiting - 1
  end
  while room > 0 and I.left > 0 and waiting < MAX_WAITING do
    send(create_rows(cut(window)))
    room = room - 1
  end

  -- The barrier: every record of the batch is in TODO, in an item, or has its outcome.
  if I.left == 0 and redis.call('HLEN', ITEMS) == 0 then
    local step = step_at(I.position + 1)
    send(create(step and 'open' or 'finish', step))
  end
end

-- halt applies args.halt, trouble that is no row's fault: {kind, reason, after}.
-- Without one, progress ends the trouble.
local function halt(progress)
  local h = args.halt
  if I.state ~= 'running' then return end
  if not h then
    if progress and I.hold_until <= now then I.reason, I.outages = '', 0 end
    return
  end
  I.reason = h.reason
  if h.kind == 'pause' then
    I.state = 'paused'
  elseif h.kind == 'outage' and I.hold_until <= now then
    I.hold_until, I.outages = now + math.min(10000, 250 * 2 ^ math.min(I.outages, 6)), I.outages + 1
  end
  I.hold_until = math.max(I.hold_until, now + h.after)
end

-- begin_pass starts the import from its first batch.
local function begin_pass()
  I.state, I.reason, I.pass, I.pass_at = 'queued', '', I.pass + 1, now
  I.position, I.left, I.limit, I.hold_until, I.outages = 0, 0, 0, 0, 0
  I.finished_at, I.expires_at, I.sampled_at = 0, 0, now
  persist()
  redis.call('DEL', SAMPLES)
  redis.call('RPUSH', SAMPLES, int(now) .. ',' .. (redis.call('HGET', COUNTS, 'done') or '0'))
  advance()
end
