-- Every sender has addresses of its own. A plug-in that was handed the chats of the bot `default` gets a copy of them.
-- The first release registered no plug-in, so there it is known by the attempts that it made.
INSERT INTO tellwell.senders (name, channel, addressed_by)
SELECT DISTINCT sender, channel, 'default' FROM tellwell.deliveries
 WHERE channel NOT IN ('telegram', 'email') AND attempts > 0
    ON CONFLICT DO NOTHING;

CREATE TEMPORARY TABLE borrowed ON COMMIT DROP AS
SELECT chat.recipient_id, s.name AS sender, coalesce(named.migrated_to, chat.address) AS address, chat.thread_id
  FROM tellwell.senders AS s
 CROSS JOIN LATERAL (
       SELECT recipient_id, address, thread_id FROM tellwell.addresses WHERE sender = 'default'
        UNION
       SELECT recipient_id, split_part(recipient_id, ':', 2), nullif(split_part(recipient_id, ':', 3), '')::integer
         FROM tellwell.deliveries
        WHERE (sender = s.name OR s.name = ANY (fallback)) AND recipient_id ~ '^chat:-?[0-9]') AS chat
  LEFT JOIN tellwell.endpoints AS named ON named.address = chat.address AND named.sender = 'default'
  LEFT JOIN tellwell.endpoints AS moved ON moved.address = named.migrated_to AND moved.sender = 'default'
 WHERE s.addressed_by <> s.name
   -- A /stop that the chat itself keeps has also bound the plug-in, so such a chat gets no address.
   AND (coalesce(moved.preference, named.preference) = 'off'
        AND (chat.address LIKE '-%' OR chat.recipient_id LIKE 'chat:%')) IS NOT TRUE;

INSERT INTO tellwell.recipients (id, created_at) SELECT DISTINCT recipient_id, now() FROM borrowed ON CONFLICT DO NOTHING;
INSERT INTO tellwell.addresses SELECT * FROM borrowed ON CONFLICT DO NOTHING;
DROP TABLE borrowed;

-- No event can name the agent bridge's bot.
ALTER TABLE tellwell.senders ADD is_route boolean NOT NULL DEFAULT true;
UPDATE tellwell.senders SET is_route = false WHERE addressed_by IS NULL;
DROP VIEW tellwell.routes;
ALTER TABLE tellwell.senders DROP addressed_by;
CREATE VIEW tellwell.routes AS SELECT name, channel FROM tellwell.senders WHERE is_route;
DROP FUNCTION IF EXISTS tellwell.address_of, tellwell.endpoints_of, tellwell.store_call;

CREATE INDEX readings_by_minute ON tellwell.readings (minute);

-- What a call of the gateway sends, which is stored with its delivery.
ALTER TYPE tellwell.draft ADD ATTRIBUTE payload jsonb;
