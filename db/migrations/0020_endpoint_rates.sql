-- The pace that the sender's workers keep at one endpoint, for the preview of resuming. Infinity where there is none.
ALTER TABLE tellwell.senders ADD chat_per_second double precision, ADD group_per_minute double precision;
