-- With many bots, finding each one's token would otherwise read those of all.
CREATE INDEX credentials_by_sender ON tellwell.credentials (sender, adopted_at DESC);
