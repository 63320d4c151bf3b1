-- Ends an open item by starting its batch, or by failing the import.
--
-- args     key, fence, token, counts
--          todo, left: the ranges to run, and the records in them
--          size, fixed, limit: the first item size, whether it stays, the step's concurrency
--          extra: the JSON for the envelopes of the batch
--          fail: a reason to fail the import instead
-- ARGV     segments, of blocked records
-- replies  ok; lost

if not held(claim_of(args.key)) then return reply('lost') end
remove(args.key)
append_segments()
add_counts()
halt(true)
if I.state ~= 'canceled' and args.fail then
  I.reason = args.fail
  finish('failed')
  return reply('ok')
end
I.prepared, I.position = 1, I.position + 1
if I.state ~= 'canceled' then
  for _, range in ipairs(args.todo or {}) do redis.call('RPUSH', TODO, range) end
  I.left, I.size, I.fixed, I.limit, I.batch_extra = args.left, args.size, args.fixed and 1 or 0, args.limit, args.extra
end
advance()
return reply('ok')
