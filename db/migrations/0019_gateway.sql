-- A call of the gateway whose caller has not had an answer. The request itself is its delivery's payload.
CREATE TABLE tellwell.gateway_calls (
    delivery_id bigint PRIMARY KEY REFERENCES tellwell.deliveries ON DELETE CASCADE,
    -- Of the bot, the method, the parameters and the files.
    fingerprint bytea NOT NULL,
    called_at timestamptz NOT NULL,
    -- When its caller was seen to hang up. Only then does the same request join it: silence may hide an `ok`.
    abandoned_at timestamptz,
    -- Telegram's answer, as it came.
    status integer,
    body bytea
);
CREATE INDEX gateway_calls_by_fingerprint ON tellwell.gateway_calls (fingerprint);
