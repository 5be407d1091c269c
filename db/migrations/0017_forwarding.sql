-- As the processes last had it in their settings. False for a bot whose updates the application forwards.
ALTER TABLE tellwell.senders ADD is_polled boolean NOT NULL DEFAULT true;
-- What the application was told of a forwarded update, so that a repeat is told the same.
ALTER TABLE tellwell.updates ADD is_own boolean NOT NULL DEFAULT true;
-- The date and the id of the newest forwarded update that told whether the bot may write here.
ALTER TABLE tellwell.endpoints ADD access_told_by bigint[];
