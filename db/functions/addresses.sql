-- Where a sender reaches a recipient, if anywhere. A chat: address names its own chat, for every bot.
CREATE OR REPLACE FUNCTION tellwell.address_of(recipient text, sender text)
RETURNS TABLE (address text, thread_id integer) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN is_named THEN lower(split_part(recipient, ':', 2))
                -- In lower case, or a mailbox that has unsubscribed would count as new in another spelling.
                WHEN address_of.sender = 'email' THEN lower(a.address) ELSE a.address END COLLATE "C",
           CASE WHEN is_named THEN nullif(split_part(recipient, ':', 3), '')::integer ELSE a.thread_id END
      FROM (SELECT) AS one LEFT JOIN tellwell.routes AS s ON s.name = address_of.sender
     CROSS JOIN LATERAL (SELECT recipient LIKE 'chat:%' AND s.channel = 'telegram') AS given (is_named)
      LEFT JOIN tellwell.addresses AS a ON a.recipient_id = recipient AND a.sender = address_of.sender
$$;

-- A chat's id, after a group has become a supergroup, or once it is known whose name an @name is.
-- It is PL/pgSQL so that its plan is kept. As SQL, it would be planned anew for each statement.
CREATE OR REPLACE FUNCTION tellwell.current_address(sender text, address text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT migrated_to FROM tellwell.endpoints AS e
                      WHERE e.address = current_address.address AND e.sender = current_address.sender), address);
END $$;

-- Those who are linked to an endpoint, and for a bot, the chat: addresses in use that name it.
CREATE OR REPLACE FUNCTION tellwell.recipients_at(sender text, address text)
RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT recipient_id FROM tellwell.addresses AS a
     WHERE a.address = recipients_at.address AND a.sender = recipients_at.sender AND recipients_at.sender <> 'email'
     UNION ALL
    SELECT recipient_id FROM tellwell.addresses AS a
     WHERE lower(a.address) = recipients_at.address AND a.sender = 'email' AND recipients_at.sender = 'email'
     UNION ALL
    SELECT * FROM (
        SELECT 'chat:' || address WHERE address NOT LIKE '@%' AND tellwell.is_known('chat:' || address)
         UNION ALL
        SELECT tellwell.known_recipients('chat:' || address || ':', '', 1000) WHERE address NOT LIKE '@%'
         UNION ALL
        SELECT used.id
          FROM (SELECT address UNION SELECT named.address FROM tellwell.endpoints AS named
                                      WHERE migrated_to = recipients_at.address AND named.sender = recipients_at.sender)
               AS names (name)
         CROSS JOIN LATERAL (SELECT tellwell.known_recipients('chat:@', '', 10000) WHERE name LIKE '@%') AS used (id)
         WHERE lower(split_part(used.id, ':', 2)) = name) AS chats
     -- A plug-in's address is no chat, however it looks.
     WHERE NOT EXISTS (SELECT FROM tellwell.senders WHERE name = recipients_at.sender AND channel <> 'telegram')
$$;

CREATE OR REPLACE FUNCTION tellwell.endpoints_of(recipient text) RETURNS TABLE (
    sender text, address text, thread_id integer, paused_at timestamptz, pause_reason text, unsubscribed boolean
) LANGUAGE sql STABLE AS $$
    SELECT own.sender, now_at, own.thread_id, e.paused_at, e.pause_reason,
           own.sender = 'email' AND coalesce(e.preference = 'off', false)
      FROM (SELECT sender, CASE sender WHEN 'email' THEN lower(address) ELSE address END AS address, thread_id
              FROM tellwell.addresses WHERE recipient_id = recipient
             UNION ALL
            SELECT s.name, named.address, named.thread_id
              FROM tellwell.routes AS s, tellwell.address_of(recipient, s.name) AS named
             WHERE s.channel = 'telegram' AND recipient LIKE 'chat:%') AS own
     CROSS JOIN tellwell.current_address(own.sender, own.address) AS now_at
      LEFT JOIN LATERAL (SELECT * FROM tellwell.endpoints WHERE address = now_at AND sender = own.sender OFFSET 0)
           AS e ON true
$$;

-- Returns the address that it replaces. A null removes it.
CREATE OR REPLACE FUNCTION tellwell.set_address(
    recipient text, of_sender text, new_address text, new_thread integer DEFAULT NULL
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    old tellwell.addresses;
BEGIN
    SELECT * INTO old FROM tellwell.addresses WHERE recipient_id = recipient AND sender = of_sender;
    IF new_address IS NULL THEN
        DELETE FROM tellwell.addresses WHERE recipient_id = recipient AND sender = of_sender;
    ELSIF (new_address, new_thread) IS DISTINCT FROM (old.address, old.thread_id) THEN
        INSERT INTO tellwell.addresses VALUES (recipient, of_sender, new_address, new_thread)
            ON CONFLICT (recipient_id, sender) DO UPDATE SET address = new_address, thread_id = new_thread;
    END IF;
    RETURN old.address;
END $$;

-- One entry of a recipient's history, or none if nothing changed.
CREATE OR REPLACE FUNCTION tellwell.change_of(field text, before jsonb, after jsonb, bot text DEFAULT 'default')
RETURNS jsonb
LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN before IS NOT DISTINCT FROM after THEN '{}' ELSE jsonb_build_object(
        field, jsonb_build_object('from', before, 'to', after)
               || CASE bot WHEN 'default' THEN '{}' ELSE jsonb_build_object('bot', bot) END) END
$$;

-- The chat and the topic that `chat_id` and `thread_id` move a recipient to, or null if they stay where they are.
CREATE OR REPLACE FUNCTION tellwell.chat_after(recipient text, body jsonb, old_address text, old_thread integer)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    old_chat bigint;
    chat bigint;
    thread bigint;
BEGIN
    IF NOT body ?| '{chat_id,thread_id}' THEN
        RETURN NULL;
    ELSIF recipient LIKE 'chat:@%' THEN
        PERFORM tellwell.refuse(CASE WHEN body ? 'chat_id' THEN 'chat_id' ELSE 'thread_id' END,
                                'is part of a chat: address, and cannot change');
    END IF;
    old_chat := old_address::bigint;
    chat := CASE WHEN body ? 'chat_id'
                 THEN tellwell.as_whole_number(body -> 'chat_id', 'chat_id', '^-?[1-9][0-9]{0,15}$') ELSE old_chat END;
    -- A topic's id means nothing in another chat.
    thread := CASE WHEN body ? 'thread_id'
                   THEN tellwell.as_whole_number(body -> 'thread_id', 'thread_id', '^[1-9][0-9]{0,8}$')
                   WHEN chat = old_chat THEN old_thread END;
    IF (chat, thread) IS NOT DISTINCT FROM (old_chat, old_thread) THEN
        RETURN NULL;
    ELSIF recipient LIKE 'chat:%' THEN
        PERFORM tellwell.refuse(CASE WHEN chat = old_chat THEN 'thread_id' ELSE 'chat_id' END,
                                'is part of a chat: address, and cannot change');
    ELSIF thread IS NOT NULL AND chat IS NULL THEN
        PERFORM tellwell.refuse('thread_id', 'needs a chat_id');
    END IF;
    RETURN ARRAY[chat, thread];
END $$;

-- `chat` is what chat_after gave.
CREATE OR REPLACE FUNCTION tellwell.chat_changes(old_address text, old_thread integer, chat bigint[], bot text)
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF chat IS NULL THEN
        RETURN '{}';
    END IF;
    RETURN tellwell.change_of('chat_id', to_jsonb(old_address::bigint), to_jsonb(chat[1]), bot)
        || tellwell.change_of('thread_id', to_jsonb(old_thread), to_jsonb(chat[2]), bot);
END $$;

-- Applies `bot`, `chat_id` and `thread_id`, and returns what changed.
CREATE OR REPLACE FUNCTION tellwell.change_chat(recipient text, body jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    bot text := tellwell.as_bot(body -> 'bot');
    old record;
    chat bigint[];
BEGIN
    SELECT address, thread_id INTO old FROM tellwell.address_of(recipient, bot);
    chat := tellwell.chat_after(recipient, body, old.address, old.thread_id);
    IF chat IS NOT NULL THEN
        PERFORM tellwell.set_address(recipient, bot, chat[1]::text, chat[2]::integer);
    END IF;
    RETURN tellwell.chat_changes(old.address, old.thread_id, chat, bot);
END $$;

-- Applies `email`, and `addresses`, which are those of plug-ins. Returns what changed.
CREATE OR REPLACE FUNCTION tellwell.change_other_addresses(recipient text, body jsonb)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    changes jsonb := '{}';
    given record;
    address text;
BEGIN
    IF body ? 'email' THEN
        address := tellwell.as_mailbox(body -> 'email');
        changes := tellwell.change_of('email', to_jsonb(tellwell.set_address(recipient, 'email', address)),
                                      to_jsonb(address));
    END IF;
    IF tellwell.is_given(body -> 'addresses') THEN
        PERFORM tellwell.check_object(body -> 'addresses', 'addresses', ARRAY(
            SELECT name FROM tellwell.routes WHERE channel NOT IN ('telegram', 'email')));
        FOR given IN SELECT key, value, 'addresses.' || key AS field FROM jsonb_each(body -> 'addresses') LOOP
            address := tellwell.as_name(given.value, given.field);
            changes := changes || tellwell.change_of(
                given.field, to_jsonb(tellwell.set_address(recipient, given.key, address)), to_jsonb(address));
        END LOOP;
    END IF;
    RETURN changes;
END $$;
