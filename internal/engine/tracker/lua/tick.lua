-- The reconciler's look at an import: takes back items whose lease ran out, sends
-- those whose time has come, and expires the import.
--
-- args     own: ms for which the caller keeps the tasks to itself; 0 gives that up
--          missing: {item key: delivery} of tasks that asynq no longer has pending
--          resend: make a new task for every item that waits for one
-- replies  ok with {ms until expiry, or 0 while there is anything to do; leases
--          recovered; then item key and delivery of each task that should be checked}; gone

local RECHECK_TASK_AFTER = 5000
local POISON_CRASHES = 2

if imp.state ~= 'deleted' and expired() then
  imp.outdates = outdates() and 1 or 0
  local discarded = discard()
  if discarded[1] == 'ok' then discarded[5] = {'0', '0'} end
  return discarded
end
if args.own then imp.owned_until = now + args.own end

for key, delivery in pairs(args.missing or {}) do
  local claim = claim_of(key)
  if claim and claim.status == 'sent' and claim.delivery == delivery then send(key, claim) end
end
for _, key in ipairs(args.resend and redis.call('ZRANGE', OUT, 0, -1) or {}) do
  local claim = claim_of(key)
  if claim and claim.status == 'sent' then send(key, claim) end
end

local function take_back(key, claim)
  claim.lost = claim.lost or {}
  claim.lost[int(claim.fence)] = claim.calling
  claim.losses, claim.crashes = claim.losses + 1, claim.crashes + claim.calling
  local convicts = claim.calling == 1 and claim.crashes >= POISON_CRASHES
  claim.calling = 0
  if lacks_turn() then
    wait(key, claim, now)
  elseif convicts then
    -- Before a record is given up, a holder that was only frozen gets time to say so.
    claim.status = 'parked'
    store(key, claim)
    redis.call('ZADD', OUT, int(now + 3 * (claim.lease or 0)), key)
  else
    send(key, claim)
  end
end

local values, recovered = {'0', '0'}, 0
for _, key in ipairs(redis.call('ZRANGEBYSCORE', OUT, '-inf', int(now))) do
  local claim = claim_of(key)
  if claim and claim.status == 'leased' then note_cut_off(key, claim) end
  if not claim or imp.state == 'canceled' and not is_notice(key) then
    remove(key)
  elseif claim.status == 'sent' then
    redis.call('ZADD', OUT, int(now + RECHECK_TASK_AFTER), key)
    values[#values + 1] = key
    values[#values + 1] = int(claim.delivery)
  elseif claim.status == 'leased' and not is_notice(key) then
    take_back(key, claim)
    recovered = recovered + 1
  else
    send(key, claim)
  end
end
advance()

-- A lease that is about to run out is taken back on time, and not a beat later.
local soonest = redis.call('ZRANGEBYSCORE', OUT, '(' .. int(now), int(now + 1000), 'WITHSCORES', 'LIMIT', 0, 1)
local claim = soonest[1] and claim_of(soonest[1])
if claim and claim.status ~= 'sent' then wake_within(tonumber(soonest[2]) - now) end

if imp.finished_at > 0 and imp.state ~= 'deleted' and imp.notifying == 0 then
  values[1] = int(math.max(1, imp.expires_at - now))
end
values[2] = int(recovered)
return reply('ok', values)
