-- Alerts, their silences and heartbeats, and what they need of an event: links, a priority and a message to reply to.

ALTER TABLE tellwell.events
    ADD COLUMN links jsonb,
    -- Null leaves it to the kind.
    ADD COLUMN priority smallint,
    -- An earlier event's key.
    ADD COLUMN reply_to text COLLATE "C",
    -- On an alert's event, on its follow-ups, and on the events that tell of its resolution.
    ADD COLUMN alert_id bigint;
CREATE INDEX events_by_alert ON tellwell.events (alert_id) WHERE alert_id IS NOT NULL;

-- For a message about alerts: a mark of the state in which it shows them.
ALTER TABLE tellwell.sent_messages ADD COLUMN shows text;

-- One row for each occurrence. What it says is in its event, where retention and erasure find it.
CREATE TABLE tellwell.alerts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The key that reported it. Whoever changes a key's alerts, silences or heartbeats holds tellwell.lock_alerts.
    key_name text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    started_at timestamptz NOT NULL,
    -- Null for one that had resolved when it was first reported.
    event_id bigint,
    reported_at timestamptz NOT NULL,
    acknowledged_at timestamptz,
    acknowledged_by text,
    acknowledged_name text,
    -- When Tellwell learnt of it.
    resolved_at timestamptz,
    CONSTRAINT an_acknowledgement_says_who CHECK ((acknowledged_at IS NULL) = (acknowledged_by IS NULL))
);
CREATE INDEX alerts_by_fingerprint ON tellwell.alerts (key_name, fingerprint, started_at);
CREATE INDEX alerts_open ON tellwell.alerts (id) WHERE resolved_at IS NULL;
CREATE INDEX alerts_to_prune ON tellwell.alerts (reported_at);

-- A silence holds while its row exists, and covers later occurrences too. A worker deletes it at its end.
CREATE TABLE tellwell.silences (
    key_name text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    until timestamptz NOT NULL,
    actor text NOT NULL,
    actor_name text,
    PRIMARY KEY (key_name, fingerprint)
);
CREATE INDEX silences_by_end ON tellwell.silences (until);

CREATE TABLE tellwell.heartbeats (
    key_name text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    every interval NOT NULL,
    -- Null for the usual share of `every`.
    grace interval,
    pinged_at timestamptz NOT NULL,
    -- Since when it has been late or failing.
    down_since timestamptz,
    -- When it will be late. Null while it is down.
    late_at timestamptz,
    PRIMARY KEY (key_name, name),
    CONSTRAINT a_heartbeat_is_down_or_awaited CHECK ((down_since IS NULL) <> (late_at IS NULL))
);
CREATE INDEX heartbeats_awaited ON tellwell.heartbeats (late_at) WHERE late_at IS NOT NULL;
