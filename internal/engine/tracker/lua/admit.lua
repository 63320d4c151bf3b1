-- Tells an import where it stands in its line.
--
-- args     ticket: that of the place in question
--          waits_for: the import ahead; without one, the turn is this import's
--          evict: take the turn away, since no worker is left to use it
-- replies  ok; refused if the import cannot be evicted

if args.ticket ~= imp.ticket or imp.finished_at > 0 then return reply('ok') end
if args.evict then
  if imp.owned_until > now or #leases() > 0 then return reply('refused') end
  leave_line()
  renew_ticket()
  line_news = ''
elseif args.waits_for then
  redis.call('HSET', IMPORT, 'waits_for', args.waits_for)
elseif lacks_turn() and imp.state ~= 'paused' then
  imp.turn, imp.progress_at = 1, now
  advance()
end
return reply('ok')
