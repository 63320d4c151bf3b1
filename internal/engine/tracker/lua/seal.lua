-- Starts an import whose pages are all stored. Anyone may do this, any number of times.
--
-- args     own: ms for which the caller keeps the tasks to itself
-- replies  ok; deleted; incomplete if a part of the upload is missing

if imp.state == 'deleted' then return reply('deleted') end
if imp.state == 'staged' then
  local parts = redis.call('HLEN', PAGES) + redis.call('HLEN', OUTCOMES)
  if parts ~= tonumber(redis.call('HGET', IMPORT, 'parts')) then return reply('incomplete') end
  if args.own then imp.owned_until = now + args.own end
  reset_pass()
  advance()
end
return reply('ok')
