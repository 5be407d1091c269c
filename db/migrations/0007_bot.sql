-- Only a link's hash is kept, so reading the table connects nobody.
CREATE TABLE tellwell.links (
    token_hash bytea PRIMARY KEY,
    recipient_id text COLLATE "C" NOT NULL REFERENCES tellwell.recipients ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX links_by_recipient ON tellwell.links (recipient_id);

CREATE FUNCTION tellwell.make_link(id text, body jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    token text := replace(gen_random_uuid()::text, '-', '');
    bot text := (SELECT username FROM tellwell.credentials WHERE username IS NOT NULL
                    AND bot_id = (SELECT bot_id FROM tellwell.current_credential) ORDER BY adopted_at DESC LIMIT 1);
    seconds text := coalesce(body ->> 'expires_in', '3600');
    expires_at timestamptz;
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{expires_in}');
    IF tellwell.as_recipient_id(to_jsonb(id), 'id') LIKE 'chat:%' THEN
        PERFORM tellwell.refuse('id', 'a chat: address needs no link');
    END IF;
    IF (CASE WHEN seconds ~ '^[0-9]{1,6}$' THEN seconds::integer NOT BETWEEN 60 AND 604800 ELSE true END) THEN
        PERFORM tellwell.refuse('expires_in', 'must be a whole number of seconds from 60 to 604800');
    END IF;
    IF bot IS NULL THEN
        PERFORM tellwell.refuse('bot', 'its username is not known until a worker has reached Telegram', 503);
    END IF;
    expires_at := at + make_interval(secs => seconds::integer);
    PERFORM tellwell.add_recipients(ARRAY[id], at);
    INSERT INTO tellwell.links VALUES (sha256(convert_to(token, 'UTF8')), id, expires_at);
    RETURN jsonb_build_object('url', format('https://t.me/%s?start=%s', bot, token),
                              'expires_at', tellwell.iso(expires_at));
END $$;

-- Each update is stored before Telegram is told that it has been received.
CREATE TABLE tellwell.updates (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    bot_id bigint NOT NULL,
    update_id bigint NOT NULL,
    chat_id bigint,
    type text NOT NULL,
    -- Text and not jsonb, which refuses some of what people can type. Cleared once it is handled.
    payload text,
    state text NOT NULL DEFAULT 'received' CHECK (state IN ('received', 'handled', 'set_aside')),
    error text,
    received_at timestamptz NOT NULL,
    UNIQUE (bot_id, update_id),
    CONSTRAINT what_is_set_aside_says_why CHECK ((state = 'set_aside') = (error IS NOT NULL))
);
CREATE INDEX updates_unhandled ON tellwell.updates (state, bot_id, id) WHERE state <> 'handled';

-- A lease and not an advisory lock, so that it works through PgBouncer and lapses for a frozen process.
CREATE TABLE tellwell.pollers (
    bot_id bigint PRIMARY KEY,
    holder text,
    lease_until timestamptz,
    polled_at timestamptz,
    error text,
    conflict_at timestamptz,
    conflicts integer NOT NULL DEFAULT 0,
    gave_up text
);

-- Kept here so that processes on different machines sign and check with the same one.
CREATE TABLE tellwell.secrets (name text PRIMARY KEY, value bytea NOT NULL);
INSERT INTO tellwell.secrets
VALUES ('signing', sha256(convert_to(gen_random_uuid()::text || gen_random_uuid()::text, 'UTF8')));
