-- Notes that a later import of the line has been deleted, and with it the list of the keys that it wrote.
--
-- args     by: its ID
-- replies  ok

imp.outdated_by = args.by
return reply('ok')
