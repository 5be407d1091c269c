-- What people wrote to a bot, as the application reads it.

-- `event` is null unless the message replies to one. Such a message has no kind, so a key for one kind does not see it.
CREATE OR REPLACE FUNCTION tellwell.sees_message(limits jsonb, recipient text, sender text, event bigint) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT limits IS NULL OR (
           tellwell.sees_recipient(limits, recipient) AND sender = coalesce(limits ->> 'bot', sender)
           AND tellwell.sees_event(CASE WHEN event IS NULL THEN limits - 'bot' ELSE limits END, event))
$$;

CREATE OR REPLACE FUNCTION tellwell.event_replied_to(message tellwell.received_messages) RETURNS tellwell.events
LANGUAGE sql STABLE AS $$
    SELECT e FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id WHERE i.id = message.notification_id
$$;

CREATE OR REPLACE FUNCTION tellwell.files_of_message(message bigint) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT to_jsonb(ARRAY(
        SELECT jsonb_build_object('id', id, 'type', type, 'name', name, 'media_type', media_type, 'size', size,
                                  'state', state)
          FROM tellwell.received_files WHERE message_id = message ORDER BY id))
$$;

CREATE OR REPLACE FUNCTION tellwell.list_messages(recipient text, cursor text DEFAULT NULL, size integer DEFAULT 100)
RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    before bigint := tellwell.page_start(cursor, size);
BEGIN
    RETURN tellwell.page(ARRAY(
        SELECT jsonb_build_object('id', m.id, 'text', m.text, 'files', tellwell.files_of_message(m.id),
                                  'at', tellwell.iso(m.at), 'reply_to_event', e.key, 'bot', m.sender)
          FROM tellwell.received_messages AS m, tellwell.event_replied_to(m) AS e
         WHERE m.recipient_id = recipient AND m.id < before
           AND tellwell.sees_message(tellwell.limits(), recipient, m.sender, e.id)
         ORDER BY m.id DESC LIMIT size + 1), size);
END $$;

CREATE OR REPLACE FUNCTION tellwell.get_message_file(id bigint) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    file tellwell.received_files;
BEGIN
    SELECT * INTO file FROM tellwell.received_files AS f WHERE f.id = get_message_file.id;
    IF NOT FOUND THEN
        PERFORM tellwell.refuse('id', 'there is no such file', 404);
    ELSIF file.state <> 'stored' THEN
        PERFORM tellwell.refuse('id', format('its bytes are not here, since its state is %s', file.state), 409);
    END IF;
    RETURN jsonb_build_object('name', file.name, 'content', encode(file.content, 'base64'));
END $$;

-- Tells the application, once. It waits until each file has been tried, so that an album is whole and can be read.
CREATE OR REPLACE FUNCTION tellwell.announce_message(message bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    whole tellwell.received_messages;
BEGIN
    UPDATE tellwell.received_messages SET is_announced = true
     WHERE id = message AND NOT is_announced AND NOT EXISTS (
           SELECT FROM tellwell.received_files WHERE message_id = message AND state = 'fetching' AND tries = 0)
    RETURNING * INTO whole;
    IF FOUND THEN
        PERFORM tellwell.note_change('message.received', jsonb_build_object(
            'recipient', whole.recipient_id, 'id', message, 'sender', whole.sender,
            'event_key', (tellwell.event_replied_to(whole)).key));
    END IF;
END $$;

-- Telegram's id of the message that an event's `reply_to` names as received:ID, if that was written in this chat.
CREATE OR REPLACE FUNCTION tellwell.quoted_message(reply_to text, bot text, chat text) RETURNS bigint
LANGUAGE sql STABLE AS $$
    SELECT message_ids[1] FROM tellwell.received_messages
     WHERE id = substring(reply_to FROM '^received:([0-9]{1,18})$')::bigint AND (sender, chat_id::text) = (bot, chat)
$$;
