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
local PAGES    = KEYS[9] -- hash: page -> records, "links" -> references
local SAMPLES  = KEYS[10] -- list: "time,done"

local FORMAT = 1
local CHECK_TASK_AFTER = 2000 -- ms until the reconciler asks whether a task still exists
local PURGE_GRACE = 86400000  -- ms that an ended import waits for a worker to purge it

local TEXTS = {'id', 'state', 'reason', 'steps', 'extra', 'batch_extra', 'max_errors', 'token'}
local NUMBERS = {
  'format', 'version', 'retention',
  'purges',      -- 1 if a worker must purge a ledger when the import goes
  'pass', 'pass_at', 'undo',
  'revision',    -- rises with every change to a finished import
  'prepared',    -- 1 once setup has run
  'position',    -- how many batches this pass has opened
  'left',        -- records in TODO
  'size', 'fixed', 'limit', 'window',
  'hold_until', 'outages',
  'owned_until', -- until then, tasks go to the private queue of the process that runs it
  'sequence', 'last_micros', 'sampled_at', 'finished_at', 'expires_at',
}

local args = cjson.decode(ARGV[2])
local time = redis.call('TIME')
local micros = time[1] * 1000000 + time[2]
local now = math.floor(micros / 1000)

local function int(n) return string.format('%d', n) end

-- I is the import. Scripts change it freely, and reply() stores what differs.
local I, loaded = {}, {}
do
  local texts = redis.call('HMGET', IMPORT, unpack(TEXTS))
  local numbers = redis.call('HMGET', IMPORT, unpack(NUMBERS))
  for i, name in ipairs(TEXTS) do I[name] = texts[i] or ''; loaded[name] = I[name] end
  for i, name in ipairs(NUMBERS) do I[name] = tonumber(numbers[i] or '0'); loaded[name] = I[name] end
end
if I.state == '' then return {'gone'} end
if I.format > FORMAT then return {'newer'} end

local sent = {} -- item key, delivery number, …: the tasks that the caller must enqueue
local wake = 0  -- ms after which the caller should tick the import, if not 0

local function persist()
  for _, key in ipairs(KEYS) do redis.call('PERSIST', key) end
end

-- reply stores I and returns {code, wake, 1 if owned, sent, values}.
local function reply(code, values)
  if (args.window or 0) > 0 and I.finished_at == 0 then I.window = args.window end
  local changed = {}
  for name, old in pairs(loaded) do
    local new = I[name]
    if new ~= old then
      changed[#changed + 1] = name
      changed[#changed + 1] = type(new) == 'number' and int(new) or new
    end
  end
  if #changed > 0 then redis.call('HSET', IMPORT, unpack(changed)) end
  if #changed > 0 and I.finished_at > 0 then
    local at = int(I.expires_at + I.purges * PURGE_GRACE)
    for _, key in ipairs(KEYS) do redis.call('PEXPIREAT', key, at) end
  end
  return {code, wake, I.owned_until > now and 1 or 0, sent, values or {}}
end

-- A claim is what the tracker knows of an item besides its payload:
--   status    sent (a task is on its way), leased, parked (in the window, to be
--             sent again later) or waiting
--   delivery  how many tasks were made for it; each has its own ID
--   fence     how many leases it has had; token names the present holder
--   attempt   which attempt this is for its records
--   losses    how many leases ran out
--   settled   how many of its records are committed already, when run one by one
--   calling   1 while the next of those is being called; crashes counts the
--             leases lost in that call
--   born      created_at of the first attempt; sent_at is the last delivery
local function claim_of(key)
  local claim = redis.call('HGET', CLAIMS, key)
  return claim and cjson.decode(claim)
end

local function store(key, claim) redis.call('HSET', CLAIMS, key, cjson.encode(claim)) end

-- held is the fence: it returns the claim only to the holder of the latest lease.
local function held(claim)
  return claim and claim.status == 'leased' and claim.fence == args.fence and claim.token == args.token and claim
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
  redis.call('HDEL', ITEMS, key)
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
  if done and now - I.sampled_at >= math.max(250, (now - I.pass_at) / 50) then
    I.sampled_at = now
    redis.call('RPUSH', SAMPLES, int(now) .. ',' .. int(done))
  end
end
