-- Ends an open item by starting its batch, or by failing the import.
--
-- args     key, fence, token, counts
--          todo, left: the ranges to run, and the records in them
--          size, least, fixed, limit: the first items' sizes, whether they stay, the step's concurrency
--          stride, block, round, more_rounds, errors_seen: see lib.lua
--          continues: this is a further round of the step that is open
--          extra: the JSON for the envelopes of the batch
--          fail: a reason to fail the import instead
-- ARGV     segments, of blocked records or of a step that runs once
-- replies  ok; lost

if not held(claim_of(args.key)) then return reply('lost') end
remove(args.key)
append_segments()
add_counts()
halt(true)
if imp.state ~= 'canceled' and args.fail then
  imp.reason = args.fail
  finish('failed')
  return reply('ok')
end
if not args.continues then
  imp.position, imp.size, imp.least = imp.position + 1, args.size, args.least or 0
  imp.earlier_ms, imp.earlier_rows = imp.earlier_ms + imp.step_ms, imp.earlier_rows + imp.step_rows
  imp.step_ms, imp.step_rows, imp.progress_at = 0, 0, now
end
if not args.continues or #ARGV > 2 then imp.epoch = imp.epoch + 1 end
imp.round, imp.more_rounds, imp.errors_seen = args.round, args.more_rounds and 1 or 0, args.errors_seen
if imp.state ~= 'canceled' then
  for _, range in ipairs(args.todo or {}) do redis.call('RPUSH', TODO, range) end
  imp.left, imp.stride, imp.block = args.left, args.stride, args.block
  imp.fixed, imp.limit, imp.batch_extra = args.fixed and 1 or 0, args.limit, args.extra
end
advance()
return reply('ok')
