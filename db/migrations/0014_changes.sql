-- Any transaction writes here, and waits for nobody. What has committed is then moved to `changes`.
CREATE TABLE tellwell.new_changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    type text NOT NULL,
    data jsonb NOT NULL
);

-- One transaction at a time adds to it, so whoever sees a row sees all that come before it.
CREATE TABLE tellwell.changes (
    -- When it was added, in microseconds since 1970, or else just after the one before. Unlike a count, that is
    -- not given out a second time after an older backup has been restored.
    place bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    type text NOT NULL,
    data jsonb NOT NULL
);
CREATE INDEX changes_by_recipient ON tellwell.changes ((data ->> 'recipient') COLLATE "C");

CREATE TABLE tellwell.change_log (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Part of every cursor, which tells it from those of another database.
    name text NOT NULL DEFAULT left(gen_random_uuid()::text, 8),
    last_place bigint NOT NULL DEFAULT 0,
    pruned_through bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);
INSERT INTO tellwell.change_log DEFAULT VALUES;

-- How far the webhook has got. The first worker that has one makes the row.
CREATE TABLE tellwell.webhook (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Of its settings, so that a change of them ends the wait for a retry.
    fingerprint text NOT NULL,
    -- When a worker last had it.
    seen_at timestamptz NOT NULL,
    posted_through bigint NOT NULL,
    lease uuid,
    lease_until timestamptz,
    failures integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    retry_at timestamptz,
    failed_place bigint,
    last_status integer,
    last_error text
) WITH (fillfactor = 10);

-- A mailbox's endpoint is in lower case, and finds its recipients by this.
CREATE INDEX addresses_by_mailbox ON tellwell.addresses (lower(address)) WHERE sender = 'email';
