-- Reads an import at one moment. Changes nothing.
--
-- args     check_parts: say whether Redis has lost some of its keys
-- replies  gone; ok with the values of describe()

if imp.state == 'staged' or imp.state == 'deleted' or expired() then return {'gone'} end
return {'ok', 0, 0, {}, describe(), '', 0}
