-- The reconciler's look at an import: takes back items whose lease ran out, sends
-- those whose time has come, and expires the import.
--
-- args     own: ms for which the caller keeps the tasks to itself; 0 gives that up
--          missing: {item key: delivery} of tasks that asynq no longer has pending
-- replies  ok with {ms until expiry or 0, leases recovered, then item key and
--          delivery of each task that should be checked}; gone

local RECHECK_TASK_AFTER = 5000

if I.state ~= 'deleted' and expired() then
  local discarded = discard()
  if discarded[1] == 'ok' then discarded[5] = {'0', '0'} end
  return discarded
end
if args.own and I.finished_at == 0 then I.owned_until = now + args.own end

for key, delivery in pairs(args.missing or {}) do
  local claim = claim_of(key)
  if claim and claim.status == 'sent' and claim.delivery == delivery then send(key, claim) end
end

local values, recovered = {'0', '0'}, 0
for _, key in ipairs(redis.call('ZRANGEBYSCORE', OUT, '-inf', int(now))) do
  local claim = claim_of(key)
  if I.state == 'canceled' then
    remove(key)
  elseif claim.status == 'sent' then
    redis.call('ZADD', OUT, int(now + RECHECK_TASK_AFTER), key)
    values[#values + 1] = key
    values[#values + 1] = int(claim.delivery)
  else
    if claim.status == 'leased' then
      claim.losses, claim.crashes, claim.calling = claim.losses + 1, claim.crashes + claim.calling, 0
      recovered = recovered + 1
    end
    send(key, claim)
  end
end
advance()
if I.finished_at > 0 and I.state ~= 'deleted' then values[1] = int(math.max(1, I.expires_at - now)) end
values[2] = int(recovered)
return reply('ok', values)
