-- What the application last answered when asked whether to send, and until when that holds.
ALTER TABLE tellwell.deliveries
    ADD COLUMN verdict_send boolean,
    ADD COLUMN verdict_reason text,
    ADD COLUMN verdict_until timestamptz,
    ADD CONSTRAINT a_verdict_runs_out CHECK ((verdict_send IS NULL) = (verdict_until IS NULL));
