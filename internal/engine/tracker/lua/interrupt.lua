-- Puts an import to rest whose only process has ended. No listener is told.
--
-- args     reason; died: the process may have done more than the keys show
-- replies  ok

if imp.state == 'queued' or imp.state == 'running' then imp.state, imp.reason = 'paused', args.reason end
imp.owned_until, imp.hold_until = 0, 0
for _, key in ipairs(redis.call('HKEYS', ITEMS)) do
  local claim = claim_of(key)
  if args.died or claim.status == 'leased' then note_cut_off(key, claim) end
end
for _, key in ipairs(redis.call('ZRANGE', OUT, 0, -1)) do
  local claim = claim_of(key)
  if is_notice(key) or imp.state == 'deleted' then
    claim.status = 'parked'
    store(key, claim)
    redis.call('ZADD', OUT, int(now), key)
  elseif imp.state == 'canceled' then
    remove(key)
  else
    if claim.status == 'leased' then
      claim.losses, claim.crashes, claim.calling = claim.losses + 1, claim.crashes + claim.calling, 0
    end
    wait(key, claim, now)
  end
end
advance()
return reply('ok')
