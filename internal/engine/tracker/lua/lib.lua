-- Stands before every operation on one import: its keys, its state, and the
-- items table. Plain Lua 5.1, since the embedded store has no more.
--
-- KEYS     the import's keys, in the order below; all share its hash tag
-- ARGV[1]  the operation, which is the name of its file
-- ARGV[2]  its arguments, as a JSON object; "window", in any operation, is the
--          live workers' concurrency
-- ARGV[3…] for those that store outcomes: page number, segment, page number, …
--
-- The client runs a script again when a reply is lost, so each must do no harm
-- the second time.

local IMPORT   = KEYS[1] -- hash: the fields below, and "spec"
local COUNTS   = KEYS[2] -- hash: counter -> rows
local ITEMS    = KEYS[3] -- hash: item key -> payload
local CLAIMS   = KEYS[4] -- hash: item key -> claim, as JSON
local OUT      = KEYS[5] -- zset: items in the window, by when to look at them next
local WAITING  = KEYS[6] -- zset: items outside the window, by not-before time
local TODO     = KEYS[7] -- list: "from,to" ranges of the open batch that are in no item
local OUTCOMES = KEYS[8] -- hash: page -> number of segments, "page:n" -> segment
local PAGES    = KEYS[9] -- hash: page -> records, "links", "depths", "excluded:PAGE"
local SAMPLES  = KEYS[10] -- list: "time,done"
local OUTBOX   = KEYS[11] -- hash: what listeners are yet to be told; see outbox.lua

local FORMAT = 2 -- format 1 lacks some of the fields below, which then read as 0 or ""
local CHECK_TASK_AFTER = 2000 -- ms until the reconciler asks whether a task still exists
local PURGE_GRACE = 86400000  -- ms that an ended import waits for a worker to purge it

local TEXTS = {
  'id', 'state', 'reason', 'steps', 'extra', 'batch_extra', 'max_errors', 'token',
  'last_error',   -- of the records that wait to be tried again
  'notice_error', -- of a listener
  'outdated_by',  -- a later import that had written, and is no longer kept
}
local NUMBERS = {
  'format', 'version', 'retention',
  'purges',        -- 1 if a worker must purge a ledger when the import goes
  'pass', 'pass_at', 'undo', 'cascade', 'allow_missing',
  'revision',      -- rises with every change to a finished import
  'prepared',      -- 1 once setup has run
  'setup_changed', -- 1 if it changed rows
  'position',      -- how many steps this pass has opened
  'cut_off',       -- the position of a step some of whose calls may have been made with no outcome stored
  'round',         -- which round of an ordered step is open, from 0
  'more_rounds',   -- 1 if another follows
  'errors_seen',   -- rows that had not succeeded when this round opened
  'epoch',         -- rises when the outcomes that a batch depends on have changed
  'left',          -- records in TODO
  'size',          -- due records to an item
  'least',         -- the same, at the least, near the end of a batch; 0 is a quarter of size
  'stride',        -- records in TODO for each that is due
  'block',         -- above 0, records whose index / block agree stay in one item
  'fixed', 'limit', 'window',
  'hold_until', 'outages',
  'retrying',      -- items past their first attempt
  'requeues',      -- requests for dead letters to run again when this pass ends
  'line', 'turn', 'ticket', -- see line.lua
  'outdates',      -- 1 if it has expired with writes that older imports of its line must not overwrite
  'listeners', 'notices', 'notifying', -- see outbox.lua
  'owned_until',   -- until then, tasks go to the private queue of the process that runs it
  'progress_at',   -- when work last began or went on
  'step_ms', 'step_rows', 'earlier_ms', 'earlier_rows', -- the speed of this step, and of those before it
  'sequence', 'last_micros', 'sampled_at', 'finished_at', 'expires_at',
}

local args = cjson.decode(ARGV[2])
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)

local function int(n) return string.format('%d', n) end

-- imp is the import. Scripts change it freely, and reply() stores what differs.
local imp, loaded = {}, {}
do
  local texts = redis.call('HMGET', IMPORT, unpack(TEXTS))
  local numbers = redis.call('HMGET', IMPORT, unpack(NUMBERS))
  for i, name in ipairs(TEXTS) do imp[name] = texts[i] or ''; loaded[name] = imp[name] end
  for i, name in ipairs(NUMBERS) do imp[name] = tonumber(numbers[i] or '0'); loaded[name] = imp[name] end
end
if imp.state == '' then return {'gone'} end
if imp.format > FORMAT then return {'newer'} end

local sent = {} -- item key, delivery number, …: the tasks that the caller must enqueue
local wake = 0  -- ms after which the caller should tick the import, if not 0
local line_news = '' -- "wants" or "left", if the caller should look at the import's line

local function wake_within(ms)
  if wake == 0 or ms < wake then wake = math.max(1, ms) end
end

local function persist()
  for _, key in ipairs(KEYS) do redis.call('PERSIST', key) end
end

-- reply stores imp and returns {code, wake, 1 if owned, sent, values, line news, ticket}.
local function reply(code, values)
  if (args.window or 0) > 0 and imp.finished_at == 0 then imp.window = args.window end
  local changed = {}
  for name, old in pairs(loaded) do
    local new = imp[name]
    if new ~= old then
      changed[#changed + 1] = name
      changed[#changed + 1] = type(new) == 'number' and int(new) or new
    end
  end
  if #changed > 0 then redis.call('HSET', IMPORT, unpack(changed)) end
  if #changed > 0 and imp.finished_at > 0 then
    local at = int(imp.expires_at + imp.purges * PURGE_GRACE)
    for _, key in ipairs(KEYS) do redis.call('PEXPIREAT', key, at) end
  end
  return {code, wake, imp.owned_until > now and 1 or 0, sent, values or {}, line_news, imp.ticket}
end

-- A claim is what the tracker knows of an item besides its payload:
--   status    sent (a task is on its way), leased, parked (in the window, to be
--             sent again later) or waiting
--   delivery  how many tasks were made for it; each has its own ID
--   fence     how many leases it has had; token names the present holder
--   attempt   which attempt this is for its records
--   losses    how many leases ran out and were never heard of again; lost has, by
--             their fence, what calling was then
--   parts     how many parts of it are committed already, when it is run bit by bit
--   settled   format 1: how many of the payload's records are committed already
--   calling   1 while its next record is being called alone; crashes counts the
--             leases lost in that call
--   once      true for an open item that has begun the call of a step that runs once
--   lease     ms that the present lease was given for, from leased_at
--   born      created_at of the first attempt; sent_at is the last delivery
local function claim_of(key)
  local claim = redis.call('HGET', CLAIMS, key)
  return claim and cjson.decode(claim)
end

local function store(key, claim) redis.call('HSET', CLAIMS, key, cjson.encode(claim)) end

-- forgive takes back the loss of a lease whose holder turns out to be alive. If no
-- other worker has claimed the item since, the holder keeps it.
local function forgive(claim)
  local calling = claim.lost and claim.lost[int(args.fence)]
  if not calling then return end
  claim.lost[int(args.fence)] = nil
  claim.losses = claim.losses - 1
  claim.crashes = math.max(0, claim.crashes - calling)
  if claim.fence == args.fence and claim.token == args.token and claim.status ~= 'waiting' then
    claim.status, claim.calling = 'leased', calling
    redis.call('ZADD', OUT, int(now + args.lease), args.key)
  end
  store(args.key, claim)
end

-- held is the fence: it returns the claim only to the holder of the latest lease.
local function held(claim)
  if claim then forgive(claim) end
  return claim and claim.status == 'leased' and claim.fence == args.fence and claim.token == args.token and claim
end

local function is_notice(key) return string.find(key, '/notify/', 1, true) ~= nil end

-- note_cut_off notes that an item's calls may have been made, though their outcomes will never come.
local function note_cut_off(key, claim)
  if imp.undo == 1 or is_notice(key) then return end
  if claim.once then
    imp.cut_off = math.max(imp.cut_off, imp.position + 1)
  elseif imp.more_rounds == 1 or string.find(key, '/rows/', 1, true) then
    imp.cut_off = math.max(imp.cut_off, imp.position)
  end
end

-- leases returns the claims of the import's items whose lease has not run out.
local function leases()
  local claims = {}
  for _, key in ipairs(redis.call('ZRANGEBYSCORE', OUT, '(' .. int(now), '+inf')) do
    local claim = claim_of(key)
    if claim and claim.status == 'leased' and not is_notice(key) then claims[#claims + 1] = claim end
  end
  return claims
end

local function send(key, claim)
  claim.status, claim.delivery, claim.sent_at = 'sent', claim.delivery + 1, now
  store(key, claim)
  redis.call('ZADD', OUT, int(now + CHECK_TASK_AFTER), key)
  sent[#sent + 1] = key
  sent[#sent + 1] = int(claim.delivery)
end

local function wait(key, claim, not_before)
  claim.status = 'waiting'
  store(key, claim)
  redis.call('ZREM', OUT, key)
  redis.call('ZADD', WAITING, int(not_before), key)
end

local function remove(key)
  redis.call('HDEL', is_notice(key) and OUTBOX or ITEMS, key)
  redis.call('HDEL', CLAIMS, key)
  redis.call('ZREM', OUT, key)
end

local function append_segments()
  for i = 3, #ARGV, 2 do
    local n = redis.call('HINCRBY', OUTCOMES, ARGV[i], 1)
    redis.call('HSET', OUTCOMES, ARGV[i] .. ':' .. int(n), ARGV[i + 1])
  end
end

-- add_counts applies args.counts, and notes the total now and then: four times a
-- second at first, more rarely as the pass gets older.
local function add_counts()
  local done
  for name, rows in pairs(args.counts or {}) do
    local total = redis.call('HINCRBY', COUNTS, name, int(rows))
    if name == 'done' then done = total end
  end
  if done and now - imp.sampled_at >= math.max(250, (now - imp.pass_at) / 50) then
    imp.sampled_at = now
    redis.call('RPUSH', SAMPLES, int(now) .. ',' .. int(done))
  end
end
