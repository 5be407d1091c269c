-- A sender with no addresses takes no events. The bridge's bot is one: it writes only to those who write to it.
ALTER TABLE tellwell.senders ALTER addressed_by DROP NOT NULL;
CREATE VIEW tellwell.routes AS SELECT name, channel, addressed_by FROM tellwell.senders WHERE addressed_by IS NOT NULL;

INSERT INTO tellwell.senders (name, channel)
SELECT 'bridge:' || bot_id, 'telegram'
  FROM (SELECT bot_id FROM tellwell.bridge_chats UNION SELECT bot_id FROM tellwell.bridge_turns) AS bots;
INSERT INTO tellwell.endpoints (sender, address, held_until, ready_at)
SELECT 'bridge:' || bot_id, chat_id, held_until, held_until FROM tellwell.bridge_chats WHERE held_until IS NOT NULL;
ALTER TABLE tellwell.bridge_chats DROP held_until;

-- A message of the bridge belongs to no delivery. Its subject is the key of a turn, or of a prompt that waits.
ALTER TABLE tellwell.sent_messages DROP CONSTRAINT sent_messages_pkey;
ALTER TABLE tellwell.sent_messages
    ALTER delivery_id DROP NOT NULL, ADD subject text, ADD UNIQUE (delivery_id, part),
    ADD CONSTRAINT it_belongs_to_one_thing CHECK ((delivery_id IS NULL) <> (subject IS NULL)),
    -- Without a primary key, a database that publishes its changes would refuse to update the table.
    REPLICA IDENTITY FULL;
CREATE UNIQUE INDEX sent_messages_by_subject ON tellwell.sent_messages (subject, message_id) WHERE subject IS NOT NULL;

-- The escapes are dropped first, since jsonb refuses some that people and agents can type.
INSERT INTO tellwell.sent_messages (subject, part, sender, address, thread_id, message_id, has_button)
SELECT key, shown.part, 'bridge:' || bot_id, chat_id, (turn ->> 'topic')::integer, shown.id::bigint, shown.is_card
  FROM tellwell.bridge_turns, LATERAL (SELECT regexp_replace(state, '\\.', '', 'g')::jsonb) AS parsed (turn), LATERAL (
       SELECT (turn #>> '{answer,sealed_parts}')::integer + n, part ->> 'message_id', false
         FROM jsonb_array_elements(turn #> '{answer,parts}') WITH ORDINALITY AS parts (part, n)
        UNION ALL
       SELECT 0, turn #>> '{answer,stranded,message_id}', false
        UNION ALL
       SELECT n - 1, card ->> 'message_id', true
         FROM jsonb_array_elements(turn -> 'cards') WITH ORDINALITY AS cards (card, n)) AS shown (part, id, is_card)
 WHERE shown.id IS NOT NULL;
-- No text can match these patterns, since its quotes are escaped.
UPDATE tellwell.bridge_turns
   SET state = regexp_replace(regexp_replace(
           replace(state, '{"message_id": null, "digest"', '{"is_confirmed": false, "digest"'),
           '\{"message_id": \d+, "digest"', '{"is_confirmed": true, "digest"', 'g'),
           '\{"message_id": \d+, "start"', '{"number": 0, "start"');

INSERT INTO tellwell.sent_messages (subject, part, sender, address, thread_id, message_id, has_button)
SELECT key, 0, 'bridge:' || bot_id, chat_id, topic, message_id, true
  FROM tellwell.bridge_held_prompts WHERE message_id IS NOT NULL;
ALTER TABLE tellwell.bridge_held_prompts DROP message_id;
-- The message whose button was pressed.
ALTER TABLE tellwell.bridge_commands ADD pressed_in bigint;
