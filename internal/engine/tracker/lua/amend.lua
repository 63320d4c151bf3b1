-- Changes the outcomes of a finished import, and may start a new pass over it.
--
-- args     revision: the one that the caller worked from; token: new for each change
--          counts; restart: begin a pass, in which case undo, cascade, max_errors,
--          allow_missing and own apply
-- ARGV     segments
-- replies  ok; conflict with {state} if the import has changed since

if imp.token == args.token then return reply('ok') end
if imp.finished_at == 0 or imp.state == 'deleted' or imp.revision ~= args.revision then
  return reply('conflict', {imp.state})
end
imp.token, imp.revision = args.token, imp.revision + 1
append_segments()
add_counts()
if args.restart then
  imp.undo = args.undo and 1 or 0
  imp.cascade = args.cascade and 1 or 0
  imp.max_errors = args.max_errors or imp.max_errors
  imp.allow_missing = args.allow_missing or imp.allow_missing
  imp.owned_until = now + (args.own or 0)
  reset_pass()
  advance()
end
return reply('ok')
