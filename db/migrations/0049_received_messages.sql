-- What people wrote to a bot. An album is one message with several files.
CREATE TABLE tellwell.received_messages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    recipient_id text COLLATE "C" NOT NULL,
    sender text COLLATE "C" NOT NULL,
    chat_id bigint NOT NULL,
    -- Telegram's ids of its parts. Empty once the sender's name has passed to another bot, which numbers afresh.
    message_ids bigint[] NOT NULL,
    album text,
    at timestamptz NOT NULL,
    text text NOT NULL,
    -- The notification on which the person used Telegram's Reply.
    notification_id bigint,
    is_announced boolean NOT NULL DEFAULT false,
    -- The notifications with which staff answered, oldest first.
    answers bigint[] NOT NULL DEFAULT '{}',
    -- Who said that it needs no answer.
    dismissed_by text,
    -- False once it is dismissed, or its latest answer is known to have arrived.
    is_open boolean NOT NULL DEFAULT true
);
CREATE INDEX received_messages_by_recipient ON tellwell.received_messages (recipient_id, id);
CREATE INDEX received_messages_by_chat ON tellwell.received_messages (chat_id, sender, at);
CREATE INDEX received_messages_to_prune ON tellwell.received_messages (at);
CREATE INDEX received_messages_open ON tellwell.received_messages (id) WHERE is_open;
CREATE INDEX received_messages_being_answered ON tellwell.received_messages (id) WHERE is_open AND answers <> '{}';

CREATE TABLE tellwell.received_files (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id bigint NOT NULL REFERENCES tellwell.received_messages ON DELETE CASCADE,
    type text NOT NULL,
    name text NOT NULL,
    media_type text NOT NULL,
    -- What Telegram said, if anything, until the bytes are here.
    size bigint,
    state text NOT NULL CHECK (state IN ('fetching', 'stored', 'too_big', 'over_limit', 'unavailable')),
    telegram_file_id text NOT NULL,
    tries integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL,
    content bytea,
    CONSTRAINT stored_means_that_the_bytes_are_here CHECK ((state = 'stored') = (content IS NOT NULL))
);
-- Photos, sound and video are compressed already.
ALTER TABLE tellwell.received_files ALTER COLUMN content SET STORAGE EXTERNAL;
CREATE INDEX received_files_by_message ON tellwell.received_files (message_id, id);
CREATE INDEX received_files_to_fetch ON tellwell.received_files (due_at) WHERE state = 'fetching';
