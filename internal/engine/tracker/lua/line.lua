-- The import's side of one_at_a_time. Follows outbox.lua.
--
-- imp.line is 1 if it takes turns with other imports, and imp.turn is 1 while the turn is
-- its own. The line itself is in the index, where the import stands as "ID/TICKET". Each
-- time that it joins, it has a new ticket. So a place that has been given up never becomes
-- good again, and whoever finds it may remove it.

local function renew_ticket()
  if not lacks_turn() then return end
  imp.ticket = imp.ticket + 1
  redis.call('HDEL', IMPORT, 'waits_for')
end

-- leave_line gives up the turn, when no lease is out. A holder whose lease has run out cannot come back after it.
local function leave_line()
  if imp.line == 0 then return end
  imp.turn = 0
  line_news = 'left'
  for _, key in ipairs(redis.call('ZRANGE', OUT, 0, -1)) do
    local claim = claim_of(key)
    if claim and not is_notice(key) then wait(key, claim, now) end
  end
end

-- outdates reports whether the import has writes in place that older ones of its line must not overwrite.
local function outdates()
  if imp.line == 0 then return false end
  local rows = redis.call('HMGET', COUNTS, 'applied', 'unchanged')
  return imp.outdates == 1 or imp.cut_off > 0 and imp.undo == 0 or (rows[1] or '0') + (rows[2] or '0') > 0
end
