-- A call of the gateway whose caller has not had an answer. The request itself is its delivery's payload.
CREATE TABLE tellwell.gateway_calls (
    delivery_id bigint PRIMARY KEY REFERENCES tellwell.deliveries ON DELETE CASCADE,
    -- Of the bot, the method, the parameters and the files.
    fingerprint bytea NOT NULL,
    -- From then on its caller is known to be gone, and the same request joins this one.
    abandoned_at timestamptz NOT NULL,
    -- Telegram's answer, as it came.
    status integer,
    body bytea
);
CREATE INDEX gateway_calls_by_fingerprint ON tellwell.gateway_calls (fingerprint);
