-- The waits before a kind's retries. A worker fills them in as it starts.
ALTER TABLE tellwell.kinds ADD retry_seconds integer[] NOT NULL DEFAULT '{30,120,600,3600,21600}';

-- For a group: when its messages of the last minute were sent.
ALTER TABLE tellwell.endpoints ADD recent timestamptz[];

CREATE SEQUENCE tellwell.provisional_id AS integer MINVALUE 2000000000 CYCLE;

-- An id for each message of a gateway call, which its caller gets if Telegram's answer does not come in time. The row
-- is deleted once the caller has Telegram's answer, and otherwise stays for as long as the delivery.
CREATE TABLE tellwell.provisional_ids (
    id integer PRIMARY KEY,
    delivery_id bigint NOT NULL REFERENCES tellwell.deliveries ON DELETE CASCADE,
    place smallint NOT NULL,
    seal text NOT NULL,
    is_given boolean NOT NULL DEFAULT false,
    -- From Telegram's confirmation.
    chat text COLLATE "C",
    message_id bigint,
    file_id text,
    UNIQUE (delivery_id, place)
);
CREATE INDEX provisional_ids_by_message ON tellwell.provisional_ids (chat, message_id) WHERE is_given;

-- The messages that a gateway call changes, copies or forwards. Calls that name one message go in the order made.
CREATE TABLE tellwell.call_targets (
    sender text COLLATE "C" NOT NULL,
    chat text COLLATE "C" NOT NULL,
    message_id bigint NOT NULL,
    delivery_id bigint NOT NULL REFERENCES tellwell.deliveries ON DELETE CASCADE,
    PRIMARY KEY (sender, chat, message_id, delivery_id)
);
CREATE INDEX call_targets_by_delivery ON tellwell.call_targets (delivery_id);

-- Its result has another type now.
DROP FUNCTION IF EXISTS tellwell.store_calls;
