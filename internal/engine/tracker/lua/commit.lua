-- Records the outcomes of a rows or undo item, and cuts the next items. A record
-- is in one item only and the item ends here, so each outcome counts once.
--
-- args     key, fence, token, counts, halt
--          erred, backoff: ranges to try again, and after how many ms; error: why
--          rest: lists of ranges that have not run; past the first attempt, each
--          list stays an item, to keep its attempt number
--          size, least, limit: the sizes and the most items out that this item's speed suggests
--          part, remaining: this is the item's n-th commit, and it goes on with these ranges
--          cut_off: calls were canceled under way, and may have done their work
-- ARGV     segments
-- replies  ok; lost

local claim = held(claim_of(args.key))
if not claim then return reply('lost') end
if args.cut_off then note_cut_off(args.key, claim) end
if args.remaining then
  if args.part <= (claim.parts or 0) then return reply('ok') end
  claim.parts, claim.settled, claim.calling, claim.crashes = args.part, 0, 0, 0
  store(args.key, claim)
  shrink(args.key, args.remaining)
else
  remove(args.key)
  if claim.attempt > 1 then imp.retrying = math.max(0, imp.retrying - 1) end
end
append_segments()
add_counts()
if args.counts.done then
  -- Time lost to trouble says nothing about the step's speed.
  if imp.reason == '' and imp.progress_at > 0 then
    imp.step_ms = imp.step_ms + now - imp.progress_at
    imp.step_rows = imp.step_rows + args.counts.done
  end
  imp.progress_at = now
end
imp.last_error = args.error or imp.last_error
halt(#ARGV > 2)
if args.size and imp.fixed == 0 then imp.size, imp.least, imp.limit = args.size, args.least or 0, args.limit or 0 end

local function requeue(ranges, attempt, not_before)
  local key, new = create_rows(ranges, attempt, claim)
  wait(key, new, not_before)
  imp.retrying = imp.retrying + 1
end

if imp.state ~= 'canceled' then
  if args.erred then requeue(args.erred, claim.attempt + 1, now + args.backoff) end
  for i = #(args.rest or {}), 1, -1 do
    if claim.attempt > 1 then
      requeue(args.rest[i], claim.attempt, now)
    else
      hand_back(args.rest[i])
    end
  end
end
advance()
return reply('ok')
