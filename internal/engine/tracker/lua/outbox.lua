-- The outbox: changes of state that listeners are yet to be told. Follows describe.lua.
--
-- A notice is the import as describe() gave it at the change. OUTBOX has the notices
-- by number, from 1 to imp.notices. A listener that has any left to hear has one item
-- of the kind notify, so it hears them in order and holds up no other listener.
-- imp.notifying counts those items. They are leased and sent again as others are, but
-- lie in OUTBOX and not in ITEMS, so that no barrier, pause or cancel concerns them.

local function listener_field(listener) return 'busy:' .. int(listener) end

local function send_notice(listener, notice)
  local key, claim = create('notify', {})
  claim.listener, claim.notice = listener, notice
  send(key, claim)
end

local function announce()
  if imp.listeners == 0 then return end
  imp.notices = imp.notices + 1
  redis.call('HSET', OUTBOX, int(imp.notices), cjson.encode(describe()))
  for listener = 0, imp.listeners - 1 do
    if redis.call('HSETNX', OUTBOX, listener_field(listener), 1) == 1 then
      imp.notifying = imp.notifying + 1
      send_notice(listener, imp.notices)
    end
  end
end
