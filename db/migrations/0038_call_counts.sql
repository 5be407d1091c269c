-- Running totals of the calls of the API and the gateway. `refusal` is empty for those that were let in.
CREATE TABLE tellwell.call_counts (
    via text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    method text COLLATE "C" NOT NULL,
    refusal text COLLATE "C" NOT NULL,
    count bigint NOT NULL,
    PRIMARY KEY (via, key, method, refusal)
) WITH (fillfactor = 50);

-- Secrets that have lately been offered and that open nothing. Only a fixed number of the unknown ones is kept.
CREATE TABLE tellwell.dead_keys (
    fingerprint text COLLATE "C" PRIMARY KEY,
    -- Of a key that was revoked.
    name text,
    -- Of the latest call.
    via text NOT NULL,
    source text,
    calls bigint NOT NULL,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    longest_gap interval NOT NULL DEFAULT '0'
);
