-- Notes that dead letters of an import under way are to run again when its pass ends.
--
-- args     records: their indexes as "1,5,9,", or "all,"; pass: the one that the caller saw
-- replies  ok; conflict with {state} if that pass has ended

if imp.finished_at > 0 or imp.state == 'canceled' or imp.pass ~= args.pass then
  return reply('conflict', {imp.state})
end
local earlier = imp.requeues > 0 and redis.call('HGET', IMPORT, 'requeue') or ''
redis.call('HSET', IMPORT, 'requeue', earlier .. args.records)
imp.requeues = imp.requeues + 1
return reply('ok')
