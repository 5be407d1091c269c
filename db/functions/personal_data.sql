-- Which stored things are a person's. export.sql reads them, and erasure.sql deletes them.

CREATE OR REPLACE FUNCTION tellwell.bot_names() RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT name FROM tellwell.senders WHERE channel = 'telegram' UNION SELECT 'default')
$$;

-- Every address of the recipient: the current ones, and those in their history.
CREATE OR REPLACE FUNCTION tellwell.addresses_ever(recipient text)
RETURNS TABLE (sender text, address text, is_current boolean) LANGUAGE sql STABLE AS $$
    SELECT sender, CASE sender WHEN 'email' THEN lower(address) ELSE address END, bool_or(is_current)
      FROM (SELECT sender, address, true
              FROM tellwell.endpoints_of(recipient) AS own
             UNION ALL
            SELECT CASE key WHEN 'chat_id' THEN coalesce(value ->> 'bot', 'default') WHEN 'email' THEN key
                            ELSE substr(key, length('addresses.') + 1) END, value ->> 'from', false
              FROM tellwell.recipient_changes, jsonb_each(changes)
             WHERE recipient_id = recipient AND (key IN ('chat_id', 'email') OR key LIKE 'addresses.%')
           ) AS found (sender, address, is_current)
     WHERE address IS NOT NULL GROUP BY 1, 2
$$;

-- A private chat's id is its person's id at Telegram, with every bot. It `is_shared` while another recipient is
-- linked to it. A topic is only a part of its chat.
CREATE OR REPLACE FUNCTION tellwell.private_chats(recipient text)
RETURNS TABLE (chat bigint, is_current boolean, is_shared boolean) LANGUAGE sql STABLE AS $$
    SELECT own.address::bigint, bool_or(own.is_current),
           EXISTS (SELECT FROM tellwell.addresses AS other
                    WHERE other.address = own.address AND other.sender = ANY (tellwell.bot_names())
                      AND other.recipient_id <> recipient)
      FROM tellwell.addresses_ever(recipient) AS own
     WHERE own.sender = ANY (tellwell.bot_names()) AND own.address ~ '^[0-9]+$' AND recipient NOT LIKE 'chat:%:%'
     GROUP BY own.address
$$;

-- The chat: addresses in use that name these chats or their topics. The gateway's calls are stored under them.
CREATE OR REPLACE FUNCTION tellwell.chat_recipients(chats bigint[]) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT 'chat:' || chat FROM unnest(chats) AS chat WHERE tellwell.is_known('chat:' || chat)
                  UNION ALL
                 SELECT tellwell.known_recipients('chat:' || chat || ':', '', 2147483647) FROM unnest(chats) AS chat)
$$;

-- How the audit trail, answers and histories name what these chats' people did, there or in a group.
CREATE OR REPLACE FUNCTION tellwell.actors_of(chats bigint[]) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT 'telegram:' || chat::text FROM unnest(chats) AS chat)
$$;

-- Tellwell's own messages (replies, greetings) to these recipients, and to these chats while no recipient was linked to
-- them.
CREATE OR REPLACE FUNCTION tellwell.own_messages_to(recipients text[], chats bigint[]) RETURNS bigint[]
LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT id FROM tellwell.deliveries WHERE recipient_id = ANY (recipients) AND inbox_id IS NULL
                  UNION ALL
                 SELECT id FROM tellwell.deliveries
                  WHERE recipient_id IS NULL AND inbox_id IS NULL AND address = ANY (chats::text[]))
$$;

-- The bridge's tables that have a chat_id. A running turn's row is left to its bridge, which deletes it as it ends.
CREATE OR REPLACE FUNCTION tellwell.bridge_tables() RETURNS text[] LANGUAGE sql IMMUTABLE
    RETURN '{bridge_chats,bridge_commands,bridge_failures,bridge_held_prompts,bridge_pieces,bridge_threads}'::text[];
