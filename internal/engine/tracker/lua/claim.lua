-- Leases an item to the worker that got a task for it. Most tasks that arrive
-- late or twice end here.
--
-- args     key, token (new for each claim), lease (ms)
-- replies  ok with {payload, claim, the pass as JSON, a notice or ""}; refused

local claim = claim_of(args.key)
if not claim then return reply('refused') end
local notice = is_notice(args.key)
if claim.status == 'sent' then
  if halted() and not notice then
    wait(args.key, claim, now)
    advance()
    return reply('refused')
  end
  claim.status, claim.fence, claim.token = 'leased', claim.fence + 1, args.token
  claim.lease, claim.leased_at = args.lease, now
  store(args.key, claim)
  redis.call('ZADD', OUT, int(now + args.lease), args.key)
  if imp.state == 'queued' and not notice then imp.state = 'running' end
elseif claim.status ~= 'leased' or claim.token ~= args.token then
  return reply('refused')
end
local pass = {
  now = now, pass_at = imp.pass_at, prepared = imp.prepared == 1, max_errors = imp.max_errors,
  cascade = imp.cascade == 1, allow_missing = imp.allow_missing, ticket = imp.ticket, epoch = imp.epoch,
  errors_seen = imp.errors_seen, requeues = imp.requeues, size = imp.size, outdated_by = imp.outdated_by,
}
return reply('ok', {
  redis.call('HGET', notice and OUTBOX or ITEMS, args.key), redis.call('HGET', CLAIMS, args.key), cjson.encode(pass),
  notice and redis.call('HGET', OUTBOX, int(claim.notice)) or '',
})
