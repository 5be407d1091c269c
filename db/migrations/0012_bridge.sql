-- The bridge has a bot of its own, so nothing here refers to the notification bot's chats or deliveries.
CREATE TABLE tellwell.bridge_chats (
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    thread text,
    model text,
    -- Telegram's retry_after, which a restart must not forget.
    held_until timestamptz,
    PRIMARY KEY (bot_id, chat_id)
);

-- A runtime shows every thread to whoever has its token. This table says which chat owns one.
CREATE TABLE tellwell.bridge_threads (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    runtime text NOT NULL,
    thread text NOT NULL,
    title text,
    used_at timestamptz NOT NULL,
    UNIQUE (bot_id, chat_id, runtime, thread)
);

-- Inserted in the transaction that marks its update handled, and deleted once it has been carried out.
CREATE TABLE tellwell.bridge_commands (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    topic bigint,
    name text NOT NULL,
    -- JSON in a text column, since neither plain text nor jsonb takes all that people can type.
    argument text NOT NULL,
    -- Set before the command can have any effect. A later process that finds it set does not repeat it.
    started_by text
);

-- A turn has a row until its answer has been delivered, so no answer is kept afterwards.
CREATE TABLE tellwell.bridge_turns (
    key text PRIMARY KEY,
    position bigint GENERATED ALWAYS AS IDENTITY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    -- Only this process may write the row, which shuts out one that has lost the lease without noticing.
    owner text NOT NULL,
    state text NOT NULL,
    started_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL
);

CREATE TABLE tellwell.bridge_failures (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    what text NOT NULL CHECK (what IN ('answer', 'approval', 'reply')),
    part integer NOT NULL CHECK (part >= 1),
    state text NOT NULL CHECK (state IN ('failed', 'uncertain')),
    reason text NOT NULL,
    error text NOT NULL,
    at timestamptz NOT NULL
);
CREATE INDEX bridge_failures_by_age ON tellwell.bridge_failures (at);
