-- Says whether anything is left to do for an import, in whatever state. Changes nothing.
--
-- replies  ok with {JSON}

local at_rest = imp.state ~= 'deleted' and (imp.finished_at > 0 or imp.state == 'paused')
return {'ok', 0, 0, {}, {cjson.encode({
  idle = at_rest and imp.notifying == 0 and #leases() == 0, staged = imp.state == 'staged',
  deleted = imp.state == 'deleted', purges = imp.purges == 1, expires_at = imp.expires_at,
  outdates = imp.finished_at > 0 and outdates(),
})}, '', 0}
