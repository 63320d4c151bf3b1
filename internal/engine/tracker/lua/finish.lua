-- Ends the one item that is out between batches, and with it the import.
--
-- args     key, fence, token; fail: a reason to fail the import
-- replies  ok; lost; gone after a purge

if not held(claim_of(args.key)) then return reply('lost') end
if I.state == 'deleted' then
  I.purges = 0
  return discard()
end
remove(args.key)
if I.state == 'canceled' then
  advance()
else
  I.reason = args.fail or ''
  finish(args.fail and 'failed' or I.undo == 1 and 'reverted' or 'completed')
end
return reply('ok')
