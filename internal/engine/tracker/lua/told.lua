-- Ends a notify item, and sends the listener's next notice if there is one.
--
-- args     key, fence, token; error: why the notice was given up
-- replies  ok; lost

local claim = held(claim_of(args.key))
if not claim then return reply('lost') end
remove(args.key)
if args.error or claim.attempt > 1 then imp.notice_error = args.error or '' end
if claim.notice < imp.notices then
  send_notice(claim.listener, claim.notice + 1)
else
  redis.call('HDEL', OUTBOX, listener_field(claim.listener))
  imp.notifying = imp.notifying - 1
  if imp.notifying == 0 then redis.call('DEL', OUTBOX) end
end
return reply('ok')
