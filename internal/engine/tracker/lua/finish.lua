-- Ends the one item that is out between batches, and with it the import.
--
-- args     key, fence, token, counts; fail: a reason to fail the import
--          requeues: how many such requests the worker has seen
--          restart: begin the pass that they asked for instead
-- ARGV     segments
-- replies  ok; lost; gone after a purge

if not held(claim_of(args.key)) then return reply('lost') end
if imp.state == 'deleted' then
  imp.purges = 0
  return discard()
end
remove(args.key)
local unseen_requeue = imp.requeues ~= args.requeues and not args.fail
if imp.state == 'canceled' and args.restart or unseen_requeue and args.restart then
  advance()
  return reply('ok')
end
append_segments()
add_counts()
if imp.state == 'canceled' or unseen_requeue then
  advance()
elseif args.restart then
  local paused, reason = imp.state == 'paused', imp.reason
  reset_pass()
  if paused then imp.state, imp.reason = 'paused', reason end
  advance()
else
  imp.reason = args.fail or ''
  finish(args.fail and 'failed' or imp.undo == 1 and 'reverted' or 'completed')
end
return reply('ok')
