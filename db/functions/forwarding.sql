-- The suffix of a link's token, by which it is recognised as ours even after it was used and deleted. It grants
-- nothing.
CREATE OR REPLACE FUNCTION tellwell.link_mark(random_part text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT left(encode(sha256(value || convert_to('link:' || random_part, 'UTF8')), 'hex'), 8)
      FROM tellwell.secrets WHERE name = 'signing'
$$;

-- Links that an earlier version made have no mark, and are known for as long as they are stored.
CREATE OR REPLACE FUNCTION tellwell.opens_own_link(message jsonb) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(message #>> '{chat,id}' ~ '^[0-9]+$'
                    AND (substr(token, 33) = tellwell.link_mark(left(token, 32))
                         OR EXISTS (SELECT FROM tellwell.links WHERE token_hash = sha256(convert_to(token, 'UTF8')))),
                    false)
      FROM substring(message ->> 'text' FROM '^/start ([0-9a-f]{32,40})$') AS token
$$;

-- Whether a link or a button is for joining or leaving. No application's own would have an audience's random token.
CREATE OR REPLACE FUNCTION tellwell.names_audience(said text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    named text := substring(said FROM '^(?:/start(?:@\w+)? join-|audience:(?:join|leave):)([0-9a-f]{20})(?::one)?$');
BEGIN
    RETURN named IS NOT NULL AND EXISTS (SELECT FROM tellwell.audiences WHERE token = named);
END $$;

-- Whether the delivery's last part, which has the buttons, may be in this chat under an id that Telegram never
-- confirmed.
CREATE OR REPLACE FUNCTION tellwell.may_stand_unconfirmed(d tellwell.deliveries, chat text)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT d.operation = 'send' AND (d.on_wire OR d.doubts > 0) AND d.parts_sent + 1 >= d.parts_total AND EXISTS (
        SELECT FROM tellwell.attempts
         WHERE delivery_id = d.id AND outcome <> 'failed'
           AND (address = chat OR address LIKE '@%' AND tellwell.current_address(d.sender, address) = chat))
$$;

-- The application's own data can look like ours, so the message must be the one that we sent for that notification.
CREATE OR REPLACE FUNCTION tellwell.presses_own_button(press jsonb, bot text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM tellwell.deliveries AS d
          JOIN tellwell.inbox AS i ON i.id = d.inbox_id
          JOIN tellwell.events AS e ON e.id = i.event_id AND e.choices IS NOT NULL
         WHERE d.inbox_id = substring(press ->> 'data' FROM '^c:[0-7]:([0-9]{1,18})$')::bigint
           AND d.purpose = 'notification' AND d.sender = bot
           AND (tellwell.may_stand_unconfirmed(d, press #>> '{message,chat,id}') OR EXISTS (
                SELECT FROM tellwell.sent_messages AS m
                 WHERE m.delivery_id IN (d.id, d.message_of) AND m.address = press #>> '{message,chat,id}'
                   AND m.message_id::text = press #>> '{message,message_id}')))
$$;

CREATE OR REPLACE FUNCTION tellwell.as_whole_number(value jsonb) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN value::text ~ '^-?[0-9]{1,18}$' THEN value::text::bigint END;

-- What an update of the application's says about the bot's access to a chat, or null. None of its words is kept.
CREATE OR REPLACE FUNCTION tellwell.news_of_access(type text, body jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_strip_nulls(jsonb_build_object(
               'date', body -> 'date',
               'chat', jsonb_build_object('id', chat_id, 'type', body #> '{chat,type}',
                                          'username', CASE WHEN chat_id < 0 THEN body #> '{chat,username}' END),
               'new_chat_member', CASE type WHEN 'my_chat_member' THEN body -> 'new_chat_member' END,
               'migrate_to_chat_id', body -> 'migrate_to_chat_id',
               'migrate_from_chat_id', body -> 'migrate_from_chat_id'))
      FROM tellwell.as_whole_number(body #> '{chat,id}') AS chat_id
     WHERE type = 'my_chat_member'
        OR type IN ('message', 'channel_post')
           AND (chat_id > 0 OR body -> 'chat' ? 'username' OR body ?| '{migrate_to_chat_id,migrate_from_chat_id}')
$$;

-- Stores the update for the bot process, and tells whether it is Tellwell's own.
CREATE OR REPLACE FUNCTION tellwell.accept_update(received jsonb, bot text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    of_bot bigint := (tellwell.current_credential(bot)).bot_id;
    number bigint := tellwell.as_whole_number(received -> 'update_id');
    kind text := (SELECT min(name) FROM unnest('{message,channel_post,callback_query,my_chat_member}'::text[]) AS name
                   WHERE jsonb_typeof(received -> name) = 'object');
    body jsonb := received -> kind;
    own boolean;
    kept jsonb;
BEGIN
    IF of_bot IS NULL THEN
        PERFORM tellwell.refuse('bot', 'it is not known until a worker or the bot process has started', 503);
    ELSIF number IS NULL THEN
        RETURN false;
    END IF;
    own := CASE kind WHEN 'message' THEN tellwell.opens_own_link(body)
                                         OR tellwell.names_audience(body ->> 'text')
                     WHEN 'callback_query' THEN tellwell.presses_own_button(body, bot)
                                                OR tellwell.pressed_alerts(bot, body ->> 'data', body #>> '{message,chat,id}',
                                                                           body #>> '{message,message_id}') IS NOT NULL
                                                OR tellwell.names_audience(body ->> 'data') ELSE false END;
    kept := CASE WHEN own THEN body ELSE tellwell.news_of_access(kind, body) END;
    INSERT INTO tellwell.updates (bot_id, update_id, type, is_own, received_at, chat_id, payload, state)
    VALUES (of_bot, number, coalesce(kind, 'other'), own, tellwell.now(),
            tellwell.as_whole_number(coalesce(kept #> '{chat,id}', kept #> '{message,chat,id}')),
            CASE WHEN kept IS NOT NULL THEN jsonb_build_object('update_id', number, kind, kept)::text END,
            CASE WHEN kept IS NOT NULL THEN 'received' ELSE 'handled' END)
        ON CONFLICT DO NOTHING;
    RETURN (SELECT is_own FROM tellwell.updates WHERE bot_id = of_bot AND update_id = number);
END $$;

CREATE OR REPLACE FUNCTION tellwell.forward_update(bot text, body jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    bot := tellwell.as_bot(to_jsonb(bot));
    IF tellwell.as_whole_number(body -> 'update_id') IS NULL THEN
        PERFORM tellwell.refuse('update_id', 'must be a whole number. Send one update, as Telegram gave it');
    END IF;
    IF (SELECT is_polled FROM tellwell.senders WHERE name = bot)
       AND (tellwell.current_credential(bot)).bot_id IS NOT NULL THEN
        PERFORM tellwell.refuse('bot', format(
            'Tellwell polls for its updates. Set TELLWELL_%sUPDATES=forwarded and restart Tellwell',
            'BOTS__' || upper(nullif(bot, 'default')) || '__'), 409);
    END IF;
    RETURN jsonb_build_object('handled', tellwell.accept_update(body, bot));
END $$;
