ALTER TABLE tellwell.senders ADD failures integer NOT NULL DEFAULT 0, ADD failing_since timestamptz, ADD failure text,
    ADD request_failed_at timestamptz;
ALTER TABLE tellwell.credentials ADD rejection text, ADD rejected_since timestamptz, ADD rejected_at timestamptz;
ALTER TABLE tellwell.pollers ADD failing_since timestamptz, ADD is_bridge boolean NOT NULL DEFAULT false;
UPDATE tellwell.pollers SET failing_since = coalesce(polled_at, tellwell.now()) WHERE error IS NOT NULL;

CREATE INDEX deliveries_unanswered ON tellwell.deliveries (sender)
    WHERE state = 'pending' AND last_error LIKE 'check_unanswered%';

-- A span of trouble. With an address it is an endpoint's pause, and otherwise a problem of the health model.
CREATE TABLE tellwell.incidents (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    cause text NOT NULL,
    sender text COLLATE "C",
    address text COLLATE "C",
    started_at timestamptz NOT NULL,
    ended_at timestamptz,
    FOREIGN KEY (address, sender) REFERENCES tellwell.endpoints (address, sender) ON DELETE CASCADE
);
CREATE INDEX incidents_of_endpoints ON tellwell.incidents (address, sender) WHERE address IS NOT NULL;
CREATE INDEX incidents_of_the_service ON tellwell.incidents (coalesce(ended_at, 'infinity')) WHERE address IS NULL;
CREATE INDEX incidents_to_prune ON tellwell.incidents (ended_at) WHERE ended_at IS NOT NULL;
INSERT INTO tellwell.incidents (cause, sender, address, started_at)
SELECT pause_reason, sender, address, paused_at FROM tellwell.endpoints WHERE paused_at IS NOT NULL;

-- When a worker last brought the incidents up to date. A gap is itself an incident.
CREATE TABLE tellwell.watch (noted_at timestamptz) WITH (fillfactor = 10);
INSERT INTO tellwell.watch VALUES (NULL);

-- Each sender's running totals, as they stood when a minute was first seen.
CREATE TABLE tellwell.readings (
    sender text COLLATE "C",
    minute timestamptz,
    confirmed bigint NOT NULL,
    failures bigint NOT NULL,
    PRIMARY KEY (sender, minute)
);
