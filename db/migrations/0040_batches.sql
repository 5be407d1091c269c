-- Batches, caps and joined backlogs. A delivery that carries others is now a digest, a batch or a backlog.

ALTER TABLE tellwell.kinds
    ADD COLUMN batch_seconds integer CHECK (batch_seconds > 0),
    ADD COLUMN cap jsonb,
    ADD COLUMN join_backlog boolean NOT NULL DEFAULT false;

-- Every stored row met the narrower rule, so none needs to be read again.
ALTER TABLE tellwell.deliveries
    DROP CONSTRAINT deliveries_purpose_check,
    ADD CONSTRAINT deliveries_purpose_check
        CHECK (purpose IN ('notification', 'digest', 'batch', 'backlog', 'welcome_back', 'revision', 'reply')) NOT VALID;

-- Until `closes_at`, what follows a person's message is gathered. Only the holder of the sender's lock writes a row.
CREATE TABLE tellwell.batch_windows (
    recipient_id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    sender text COLLATE "C" NOT NULL,
    -- Empty for events without one.
    batch_key text COLLATE "C" NOT NULL,
    closes_at timestamptz NOT NULL,
    batch_id bigint,
    PRIMARY KEY (recipient_id, kind, sender, batch_key)
);
CREATE INDEX batch_windows_to_prune ON tellwell.batch_windows (closes_at);

-- What counts against a cap. It has no foreign key, since it must outlast the pruning of its delivery.
CREATE TABLE tellwell.cap_uses (
    delivery_id bigint PRIMARY KEY,
    notification_id bigint NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    counts_until timestamptz NOT NULL
);
CREATE INDEX cap_uses_by_person ON tellwell.cap_uses (recipient_id, kind, counts_until);
CREATE INDEX cap_uses_to_prune ON tellwell.cap_uses (counts_until);

-- Its text was joined with others, and has since been sent again in a message of its own.
ALTER TABLE tellwell.provisional_ids ADD COLUMN is_resent boolean NOT NULL DEFAULT false;
