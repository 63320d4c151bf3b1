-- Notes that a later import of the line is being removed, and with it the list of the keys that it wrote.
--
-- args     by: its ID
-- replies  ok

imp.outdated_by = args.by
return reply('ok')
