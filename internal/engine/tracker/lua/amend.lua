-- Changes the outcomes of a finished import, and may start a new pass over it.
--
-- args     revision: the one that the caller worked from; token: new for each change
--          counts; restart: begin a pass, in which case undo, max_errors and own apply
-- ARGV     segments
-- replies  ok; conflict with {state} if the import has changed since

if I.token == args.token then return reply('ok') end
if I.finished_at == 0 or I.state == 'deleted' or I.revision ~= args.revision then
  return reply('conflict', {I.state})
end
I.token, I.revision = args.token, I.revision + 1
append_segments()
add_counts()
if args.restart then
  I.undo, I.max_errors, I.owned_until = args.undo and 1 or 0, args.max_errors or I.max_errors, now + (args.own or 0)
  begin_pass()
end
return reply('ok')
