-- Records the outcomes of a rows or undo item, and cuts the next items. A record
-- is in one item only and the item ends here, so each outcome counts once.
--
-- args     key, fence, token, counts, halt
--          erred, backoff: ranges to try again, and after how many ms
--          rest: lists of ranges that have not run; past the first attempt, each
--          list stays an item, to keep its attempt number
--          size: the item size that this item's speed suggests
--          settled: the item goes on, and this many of its records are now committed
-- ARGV     segments
-- replies  ok; lost

local claim = held(claim_of(args.key))
if not claim then return reply('lost') end
if args.settled then
  if args.settled <= claim.settled then return reply('ok') end
  claim.settled, claim.calling, claim.crashes = args.settled, 0, 0
  store(args.key, claim)
else
  remove(args.key)
end
append_segments()
add_counts()
halt(#ARGV > 2)
if args.size and I.fixed == 0 then I.size = args.size end

local function requeue(ranges, attempt, not_before)
  local key, new = create_rows(ranges, attempt, claim)
  wait(key, new, not_before)
end

if I.state ~= 'canceled' then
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
