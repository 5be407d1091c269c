-- A revoked key keeps its row, so that a tool which goes on using it can be named. Its name is free for a new key.
CREATE TABLE tellwell.keys (
    secret_hash text COLLATE "C" PRIMARY KEY,
    name text COLLATE "C" NOT NULL,
    scopes text[] NOT NULL CHECK (scopes <> '{}' AND scopes <@ '{send,read,manage,relay,admin}'),
    -- A limit that is null does not limit.
    bot text,
    kind text,
    recipients text[] CHECK (recipients <> '{}'),
    prefix text CHECK (prefix <> ''),
    created_at timestamptz NOT NULL,
    last_used_at timestamptz,
    revoked_at timestamptz
) WITH (fillfactor = 50);
CREATE UNIQUE INDEX one_key_has_a_name_at_a_time ON tellwell.keys (name) WHERE revoked_at IS NULL;

-- The name of the key that published it. Null for one that came through SQL or a command.
ALTER TABLE tellwell.events ADD key_name text COLLATE "C";

-- It gains an argument.
DROP FUNCTION IF EXISTS tellwell.publish_events(jsonb[], boolean);
