-- The sender's credential that a process most recently took into use.
CREATE OR REPLACE FUNCTION tellwell.current_credential(sender text)
RETURNS tellwell.credentials LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT c FROM tellwell.credentials AS c WHERE c.sender = current_credential.sender
             ORDER BY adopted_at DESC LIMIT 1);
END $$;

-- Null until a worker has reached Telegram.
CREATE OR REPLACE FUNCTION tellwell.bot_username(bot text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT username FROM tellwell.credentials
     WHERE username IS NOT NULL AND bot_id = (tellwell.current_credential(bot)).bot_id ORDER BY adopted_at DESC LIMIT 1
$$;

CREATE OR REPLACE FUNCTION tellwell.make_link(id text, body jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    random_part text := replace(gen_random_uuid()::text, '-', '');
    token text := random_part || tellwell.link_mark(random_part);
    bot text;
    bot_username text;
    seconds text := coalesce(body ->> 'expires_in', '3600');
    expires_at timestamptz;
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{expires_in,bot}');
    IF tellwell.as_recipient_id(to_jsonb(id), 'id') LIKE 'chat:%' THEN
        PERFORM tellwell.refuse('id', 'a chat: address needs no link');
    END IF;
    IF (CASE WHEN seconds ~ '^[0-9]{1,6}$' THEN seconds::integer NOT BETWEEN 60 AND 604800 ELSE true END) THEN
        PERFORM tellwell.refuse('expires_in', 'must be a whole number of seconds from 60 to 604800');
    END IF;
    bot := tellwell.as_bot(body -> 'bot');
    bot_username := tellwell.bot_username(bot);
    IF bot_username IS NULL THEN
        PERFORM tellwell.refuse('bot', 'its username is not known until a worker has reached Telegram', 503);
    END IF;
    expires_at := at + make_interval(secs => seconds::integer);
    PERFORM tellwell.add_recipient(id, at);
    INSERT INTO tellwell.links (token_hash, recipient_id, expires_at, sender)
    VALUES (sha256(convert_to(token, 'UTF8')), id, expires_at, bot);
    RETURN jsonb_build_object('url', format('https://t.me/%s?start=%s', bot_username, token),
                              'expires_at', tellwell.iso(expires_at));
END $$;

-- Links the chat in which someone opened a link. The application is told even if the chat is unchanged, since it may be
-- waiting.
CREATE OR REPLACE FUNCTION tellwell.link_chat(recipient text, bot text, chat bigint, actor text) RETURNS void
LANGUAGE sql AS $$
    SELECT tellwell.apply_to_recipient(recipient, jsonb_build_object('bot', bot, 'chat_id', chat), actor);
    SELECT tellwell.note_change('recipient.linked', jsonb_build_object('recipient', recipient, 'sender', bot));
$$;
