-- Leases an item to the worker that got a task for it. Most tasks that arrive
-- late or twice end here.
--
-- args     key, token (new for each claim), lease (ms)
-- replies  ok with {payload, claim, pass_at, prepared, max_errors, now}; refused

local claim = claim_of(args.key)
if not claim then return reply('refused') end
if claim.status == 'sent' then
  if halted() then
    wait(args.key, claim, now)
    advance()
    return reply('refused')
  end
  claim.status, claim.fence, claim.token = 'leased', claim.fence + 1, args.token
  store(args.key, claim)
  redis.call('ZADD', OUT, int(now + args.lease), args.key)
  if I.state == 'queued' then I.state = 'running' end
elseif claim.status ~= 'leased' or claim.token ~= args.token then
  return reply('refused')
end
return reply('ok', {
  redis.call('HGET', ITEMS, args.key), redis.call('HGET', CLAIMS, args.key),
  int(I.pass_at), int(I.prepared), I.max_errors, int(now),
})
