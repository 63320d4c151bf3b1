-- Moves an import on: fills its window, and passes the barrier. Follows line.lua.

local MAX_WAITING = 1000 -- no more is cut while this many items wait
local PAGE_SIZE = 1024

local function finish(state)
  imp.state = state
  imp.finished_at, imp.expires_at = now, now + imp.retention
  imp.revision = imp.revision + 1
  imp.retrying, imp.requeues = 0, 0
  redis.call('RPUSH', SAMPLES, int(now) .. ',' .. (redis.call('HGET', COUNTS, 'done') or '0'))
  leave_line()
  announce()
end

-- discard removes an import, but for what a worker needs to purge its ledger.
local function discard()
  for i = 2, #KEYS do redis.call('UNLINK', KEYS[i]) end
  if imp.purges == 0 then
    redis.call('UNLINK', IMPORT)
    return {'gone'}
  end
  imp.state, imp.expires_at, imp.hold_until, imp.notifying = 'deleted', now, 0, 0
  send(create('purge', {}))
  return reply('ok')
end

local function expired() return imp.finished_at > 0 and imp.expires_at <= now end

local function halted() return imp.state == 'paused' or imp.hold_until > now or lacks_turn() end

local function same_block(a, b) return imp.block > 0 and math.floor(a / imp.block) == math.floor(b / imp.block) end

-- border returns where to cut a range so as to take about size records from its
-- start, or in a revert from its end. A block stays whole, and so do the pages of
-- a large item.
local function border(from, to, size)
  local back = imp.undo == 1
  local at = back and to - size or from + size
  if imp.block > 0 then
    at = (back and math.floor or math.ceil)(at / imp.block) * imp.block
  elseif imp.fixed == 0 and size >= PAGE_SIZE and size < to - from then
    at = (back and math.ceil or math.floor)(at / PAGE_SIZE) * PAGE_SIZE
  end
  return math.max(from, math.min(at, to))
end

-- cut takes the ranges for one item off TODO: off its head, or in a revert off
-- its tail. Near the end of a batch items shrink, so that the workers finish
-- together. An item's ranges must rise, which those handed back need not.
local function cut(window)
  local size, ranges, back = imp.size * math.max(1, imp.stride), {}, imp.undo == 1
  local last -- the record taken last
  if imp.fixed == 0 then
    local least = imp.least > 0 and imp.least * math.max(1, imp.stride) or math.ceil(size / 4)
    size = math.min(size, math.max(math.ceil(imp.left / window), least))
  end
  while imp.left > 0 and (size > 0 or imp.block > 0) do
    local from, to = string.match(redis.call('LINDEX', TODO, back and -1 or 0), '(%d+),(%d+)')
    from, to = tonumber(from), tonumber(to)
    local first = back and to - 1 or from
    if last and (back and first > last or not back and first < last) then break end
    if size <= 0 and not same_block(first, last) then break end
    local at = border(from, to, math.max(1, size))
    if at == (back and from or to) then
      redis.call(back and 'RPOP' or 'LPOP', TODO)
      size = size - (to - from)
    elseif back then
      redis.call('LSET', TODO, -1, int(from) .. ',' .. int(at))
      from, size = at, 0
    else
      redis.call('LSET', TODO, 0, int(at) .. ',' .. int(to))
      to, size = at, 0
    end
    table.insert(ranges, back and 1 or #ranges + 1, int(from) .. ',' .. int(to))
    imp.left = imp.left - (to - from)
    last = back and from or to - 1
  end
  return ranges
end

-- hand_back returns ranges to the end of TODO that is cut next.
local function hand_back(ranges)
  for i = 1, #ranges do
    local range = ranges[imp.undo == 1 and i or #ranges + 1 - i]
    local from, to = string.match(range, '(%d+),(%d+)')
    redis.call(imp.undo == 1 and 'RPUSH' or 'LPUSH', TODO, range)
    imp.left = imp.left + to - from
  end
end

local function advance()
  if imp.finished_at > 0 or imp.state == 'staged' then return end
  if imp.state == 'canceled' then
    if redis.call('HLEN', ITEMS) == 0 then finish('canceled') end
    return
  end
  if imp.state == 'paused' then
    if imp.turn == 1 and #leases() == 0 then leave_line() end
    return
  end
  if lacks_turn() then
    line_news = 'wants'
    return
  end
  if imp.hold_until > now then
    wake_within(imp.hold_until - now)
    return
  end

  local window = math.max(1, (args.window or 0) > 0 and args.window or imp.window)
  if imp.limit > 0 then window = math.min(window, imp.limit) end
  if imp.outages > 0 then window = 1 end -- one item finds out whether the target is back
  local room = window - (redis.call('ZCARD', OUT) - imp.notifying)
  local waiting = redis.call('ZCARD', WAITING)
  while room > 0 and waiting > 0 do
    local first = redis.call('ZRANGE', WAITING, 0, 0, 'WITHSCORES')
    if tonumber(first[2]) > now then
      wake_within(tonumber(first[2]) - now)
      break
    end
    redis.call('ZREM', WAITING, first[1])
    send(first[1], claim_of(first[1]))
    room, waiting = room - 1, waiting - 1
  end
  while room > 0 and imp.left > 0 and waiting < MAX_WAITING do
    send(create_rows(cut(window)))
    room = room - 1
  end

  -- The barrier: every record of the batch is in TODO, in an item, or has its outcome.
  if imp.left > 0 or redis.call('HLEN', ITEMS) > 0 then return end
  if imp.more_rounds == 1 then
    send(create('open', {step = step_at(imp.position), round = imp.round + 1}))
  else
    if imp.undo == 0 and imp.cut_off <= imp.position then imp.cut_off = 0 end
    local step = step_at(imp.position + 1)
    send(create(step and 'open' or 'finish', {step = step}))
  end
end

local function pause(reason)
  imp.state, imp.reason = 'paused', reason
  announce()
end

-- halt applies args.halt, trouble that is no row's fault: {kind, reason, after}.
-- Without one, progress ends the trouble.
local function halt(progress)
  local h = args.halt
  if imp.state ~= 'running' then return end
  if not h then
    if progress and imp.hold_until <= now then imp.reason, imp.outages = '', 0 end
    return
  end
  imp.reason = h.reason
  if h.kind == 'pause' then
    pause(h.reason)
  elseif h.kind == 'outage' and imp.hold_until <= now then
    imp.hold_until = now + math.min(10000, 250 * 2 ^ math.min(imp.outages, 6))
    imp.outages = imp.outages + 1
  end
  imp.hold_until = math.max(imp.hold_until, now + h.after)
end

-- reset_pass sets the import before the first batch of a new pass.
local function reset_pass()
  imp.state, imp.reason, imp.pass, imp.pass_at = 'queued', '', imp.pass + 1, now
  imp.position, imp.left, imp.limit, imp.hold_until, imp.outages = 0, 0, 0, 0, 0
  imp.round, imp.more_rounds, imp.requeues = 0, 0, 0
  imp.step_ms, imp.step_rows, imp.earlier_ms, imp.earlier_rows = 0, 0, 0, 0
  imp.finished_at, imp.expires_at, imp.sampled_at, imp.progress_at = 0, 0, now, now
  renew_ticket()
  persist()
  redis.call('DEL', SAMPLES)
  redis.call('RPUSH', SAMPLES, int(now) .. ',' .. (redis.call('HGET', COUNTS, 'done') or '0'))
end
