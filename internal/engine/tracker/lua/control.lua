-- Pauses, resumes, cancels or deletes an import.
--
-- args     action, reason
-- replies  ok; gone; conflict with {state} if the state forbids it

-- For each action, the states in which it acts (true) or has nothing left to do (false).
local TRANSITIONS = {
  pause  = {queued = true, running = true, paused = false},
  resume = {paused = true, queued = false, running = true},
  cancel = {queued = true, running = true, paused = true, canceled = false},
  delete = {completed = true, failed = true, canceled = true, reverted = true, staged = true, deleted = false},
}

local acts = TRANSITIONS[args.action][imp.state]
if acts == nil or args.action == 'delete' and imp.state == 'canceled' and imp.finished_at == 0 then
  return reply('conflict', {imp.state})
end
if not acts then return reply('ok') end

if args.action == 'delete' then
  if imp.state == 'staged' then imp.purges = 0 end
  return discard()
elseif args.action == 'pause' then
  pause(args.reason)
elseif args.action == 'resume' then
  if imp.state == 'paused' then renew_ticket() end
  imp.state, imp.reason, imp.hold_until, imp.outages, imp.progress_at = 'running', '', 0, 0, now
else
  -- Leased items stay, so that the rows they have finished get their outcomes.
  imp.state, imp.reason, imp.left = 'canceled', args.reason, 0
  redis.call('DEL', TODO, WAITING)
  for _, key in ipairs(redis.call('HKEYS', ITEMS)) do
    if claim_of(key).status ~= 'leased' then remove(key) end
  end
end
advance()
return reply('ok')
