-- A conversation of the bridge is a bot, a chat and a topic. The topic 0 stands for none, and for a forum's General
-- topic, whose id is 1.
ALTER TABLE tellwell.bridge_chats
    ADD topic bigint NOT NULL DEFAULT 0, DROP CONSTRAINT bridge_chats_pkey, ADD PRIMARY KEY (bot_id, chat_id, topic);
ALTER TABLE tellwell.bridge_turns ADD topic bigint NOT NULL DEFAULT 0;
ALTER TABLE tellwell.bridge_pieces ADD topic bigint NOT NULL DEFAULT 0;
-- NULL while it is not known whose thread it is. The first of the chat's conversations to use it gets it.
ALTER TABLE tellwell.bridge_threads ADD topic bigint;

UPDATE tellwell.bridge_commands SET topic = 0 WHERE topic IS NULL OR topic = 1;
UPDATE tellwell.bridge_held_prompts SET topic = 0 WHERE topic IS NULL OR topic = 1;
-- Read with patterns, since jsonb refuses some escapes that people and agents can type. No text can match one, since
-- its quotes are escaped.
UPDATE tellwell.bridge_turns SET topic = coalesce(nullif(substring(state, '"topic": (\d+)')::bigint, 1), 0);
UPDATE tellwell.bridge_pieces SET topic = coalesce(nullif(substring(piece, '"topic": (\d+)')::bigint, 1), 0);

-- A thread with a turn under way goes to that turn's topic, and is the current one there.
WITH latest AS (
    SELECT DISTINCT ON (bot_id, chat_id, thread) bot_id, chat_id, thread, topic, position
      FROM tellwell.bridge_turns,
           LATERAL (SELECT substring(state, '"thread": ("(?:[^"\\]|\\.)*")')::json #>> '{}') AS named (thread)
     ORDER BY bot_id, chat_id, thread, position DESC
), placed AS (
    UPDATE tellwell.bridge_threads AS t SET topic = l.topic
      FROM latest AS l WHERE (t.bot_id, t.chat_id, t.thread) = (l.bot_id, l.chat_id, l.thread)
)
INSERT INTO tellwell.bridge_chats (bot_id, chat_id, topic, thread)
SELECT DISTINCT ON (bot_id, chat_id, topic) bot_id, chat_id, topic, thread
  FROM latest WHERE topic <> 0 ORDER BY bot_id, chat_id, topic, position DESC;

-- Every topic that is known to be in use keeps the chat's model.
INSERT INTO tellwell.bridge_chats (bot_id, chat_id, topic, model)
SELECT bot_id, chat_id, used.topic, c.model
  FROM (SELECT bot_id, chat_id, topic FROM tellwell.bridge_turns
        UNION SELECT bot_id, chat_id, topic FROM tellwell.bridge_held_prompts
        UNION SELECT bot_id, chat_id, topic FROM tellwell.bridge_commands
        UNION SELECT bot_id, chat_id, topic FROM tellwell.bridge_pieces) AS used
  JOIN tellwell.bridge_chats AS c USING (bot_id, chat_id)
 WHERE c.topic = 0 AND c.model IS NOT NULL
    ON CONFLICT (bot_id, chat_id, topic) DO UPDATE SET model = excluded.model;

-- A prompt that was queued for a thread which its topic does not have would run at once, and without that context. So
-- it asks again.
UPDATE tellwell.bridge_held_prompts AS p
   SET queued_at = NULL, offered = false, reason = 'late', held_at = queued_at
 WHERE queued_at IS NOT NULL AND NOT EXISTS (
       SELECT FROM tellwell.bridge_chats AS c JOIN tellwell.bridge_threads AS t USING (bot_id, chat_id, thread)
        WHERE (c.bot_id, c.chat_id, c.topic, coalesce(t.topic, c.topic)) = (p.bot_id, p.chat_id, p.topic, p.topic));

ALTER TABLE tellwell.bridge_commands ALTER topic SET NOT NULL, ALTER topic SET DEFAULT 0;
ALTER TABLE tellwell.bridge_held_prompts ALTER topic SET NOT NULL, ALTER topic SET DEFAULT 0;
