-- Describes the import at this moment, for a status and for a notice. Follows payload.lua.

local SLOW_CALL = 10000 -- ms without an outcome, after which a call under way is said to be slow

local function lacks_turn() return imp.line == 1 and imp.turn == 0 and imp.finished_at == 0 end

-- next_try returns when work that waits will be tried again, or 0.
local function next_try()
  if imp.state ~= 'running' then return 0 end
  if imp.hold_until > now then return imp.hold_until end
  local first = tonumber(redis.call('ZRANGE', WAITING, 0, 0, 'WITHSCORES')[2] or '0')
  return first > now and first or 0
end

local function has_slow_call()
  if imp.state ~= 'running' or now - imp.progress_at < SLOW_CALL then return false end
  for _, claim in ipairs(leases()) do
    if now - (claim.leased_at or now) >= SLOW_CALL then return true end
  end
  return false
end

-- A Redis that evicts takes whole keys. There are no outcomes without counts,
-- and outside a revert no row is done without an outcome.
local function is_damaged()
  local counts, outcomes = redis.call('EXISTS', COUNTS), redis.call('EXISTS', OUTCOMES)
  if redis.call('EXISTS', PAGES) == 0 or counts < outcomes then return true end
  local done = tonumber(redis.call('HGET', COUNTS, 'done') or '0')
  return outcomes == 0 and (done > 0 and imp.undo == 0 or imp.earlier_rows + imp.step_rows > 0)
end

-- describe returns {the import as JSON, the oldest item's key, an earlier sample, then counter and rows, …}.
local function describe()
  local keys, oldest = redis.call('HKEYS', ITEMS), ''
  for _, key in ipairs(keys) do
    if oldest == '' or key < oldest then oldest = key end
  end
  -- A rate means nothing while trouble keeps the count still.
  local stalled = imp.reason ~= '' and now - imp.sampled_at > 3000
  local earlier = not stalled and redis.call('LRANGE', SAMPLES, -12, -1)[1] or ''
  local in_line = imp.line == 1 and imp.finished_at == 0 and (imp.turn == 1 or imp.state ~= 'paused')
  local values = {
    cjson.encode({
      state = imp.state, reason = imp.reason, pass = imp.pass, undo = imp.undo == 1, cascade = imp.cascade == 1,
      revision = imp.revision, position = imp.position, owned = imp.owned_until > now, open_items = #keys,
      setup_changed = imp.setup_changed == 1, requeues = imp.requeues, holding = imp.hold_until > now,
      in_line = in_line, ticket = imp.ticket, cut_off = imp.cut_off, outdated = imp.outdated_by ~= '',
      waits_for = in_line and imp.turn == 0 and redis.call('HGET', IMPORT, 'waits_for') or '',
      last_error = imp.retrying > 0 and imp.last_error or '', slow_call = has_slow_call(),
      listeners = imp.listeners, notifying = imp.notifying, notice_error = imp.notice_error,
      damaged = args.check_parts and is_damaged() or false,
      step_ms = imp.step_ms, step_rows = imp.step_rows, earlier_ms = imp.earlier_ms, earlier_rows = imp.earlier_rows,
      now = now, pass_at = imp.pass_at, finished_at = imp.finished_at, expires_at = imp.expires_at,
      next_try_at = next_try(),
    }),
    oldest, earlier,
  }
  for _, value in ipairs(redis.call('HGETALL', COUNTS)) do values[#values + 1] = value end
  return values
end
