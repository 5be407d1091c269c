-- All that is stored about a person, as one document. personal_data.sql says what is theirs.
-- Rows are given whole, so a column that is added later is exported too.
--
-- The document is put together as json, which is text. As jsonb, each level would unpack and copy all that lies below.

-- One object with the fields of both. Neither may be empty.
CREATE OR REPLACE FUNCTION tellwell.joined(one json, other json) RETURNS json LANGUAGE sql STABLE
    RETURN (left(one::text, -1) || ', ' || right(other::text, -1))::json;

-- A row without its null fields, and without the columns that `hidden` sets to null.
CREATE OR REPLACE FUNCTION tellwell.exported(stored anyelement, hidden jsonb) RETURNS json LANGUAGE sql STABLE AS $$
    SELECT json_strip_nulls(to_json(jsonb_populate_record(stored, hidden)))
$$;

-- Every delivery. It is inlined, so only those that the caller picks are read.
CREATE OR REPLACE FUNCTION tellwell.delivery_documents() RETURNS TABLE (id bigint, inbox_id bigint, document json)
LANGUAGE sql STABLE AS $$
    SELECT id, inbox_id, tellwell.joined(tellwell.exported(d, '{"payload": null, "attempts": null}'), json_build_object(
               'payload', d.payload,
               'attempts', ARRAY(SELECT tellwell.exported(a, '{"delivery_id": null, "worker": null}')
                                   FROM tellwell.attempts AS a WHERE delivery_id = d.id ORDER BY number),
               'decisions', ARRAY(SELECT to_jsonb(c) - 'delivery_id' FROM tellwell.decisions AS c
                                   WHERE delivery_id = d.id ORDER BY id),
               'sent_messages', ARRAY(SELECT tellwell.exported(m, '{"delivery_id": null}')
                                        FROM tellwell.sent_messages AS m WHERE delivery_id = d.id ORDER BY part),
               'pieces', (SELECT pieces FROM tellwell.splits WHERE delivery_id = d.id),
               'review', (SELECT to_jsonb(r) - 'delivery_id' FROM tellwell.reviews AS r WHERE delivery_id = d.id)))
      FROM tellwell.deliveries AS d
$$;

CREATE OR REPLACE FUNCTION tellwell.export_deliveries(ids bigint[]) RETURNS json[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT document FROM tellwell.delivery_documents() WHERE id = ANY (ids) ORDER BY id)
$$;

-- What is stored under one id.
CREATE OR REPLACE FUNCTION tellwell.export_records(recipient text, chats json[] DEFAULT '{}') RETURNS json
LANGUAGE plpgsql STABLE AS $$
DECLARE
    settings jsonb := tellwell.recipient_json(recipient);
    own_messages bigint[] := tellwell.own_messages_to(ARRAY[recipient], '{}');
BEGIN
    RETURN json_build_object(
        'exported_at', tellwell.iso(tellwell.now()),
        'recipient', settings, 'created_at', (SELECT created_at FROM tellwell.recipients WHERE id = recipient),
        'history', ARRAY(SELECT to_jsonb(c) - '{id,recipient_id}'::text[] FROM tellwell.recipient_changes AS c
                          WHERE recipient_id = recipient ORDER BY id),
        'endpoints', ARRAY(SELECT to_jsonb(e) FROM tellwell.addresses_ever(recipient) AS own
                             JOIN tellwell.endpoints AS e ON (e.address, e.sender) = (own.address, own.sender)
                            WHERE own.is_current ORDER BY e.sender),
        'pauses', ARRAY(SELECT to_jsonb(p) FROM tellwell.pauses_of(recipient) AS p ORDER BY id),
        'links', ARRAY(SELECT jsonb_build_object('bot', sender, 'expires_at', expires_at) FROM tellwell.links
                        WHERE recipient_id = recipient ORDER BY expires_at),
        'notifications', ARRAY(
            SELECT to_json(notification) FROM (SELECT i.*,
                   tellwell.joined(tellwell.exported(e, '{"id": null, "content_hash": null, "aged_from": null, "data": null,
                                                          "emptied_through": null, "answerers": null}'),
                                   json_build_object('data', e.data)) AS event,
                   (SELECT words ->> 'text' FROM tellwell.inbox_texts
                     WHERE (event_id, locale, timezone) = (e.id, settings ->> 'locale', settings ->> 'timezone')
                       AND recipient_id IN ('', recipient) LIMIT 1) AS text,
                   (SELECT to_jsonb(a) - 'notification_id' FROM tellwell.answers AS a WHERE notification_id = i.id) AS answer,
                   ARRAY(SELECT document FROM tellwell.delivery_documents() WHERE inbox_id = i.id ORDER BY id) AS deliveries,
                   (SELECT to_jsonb(o) - 'notification_id' FROM tellwell.pruned_outcomes AS o
                     WHERE notification_id = i.id) AS pruned_outcome
              FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id
             WHERE i.recipient_id = recipient) AS notification ORDER BY id),
        'other_messages', tellwell.export_deliveries(own_messages),
        'messages', ARRAY(SELECT to_jsonb(m) - 'recipient_id' || jsonb_build_object('files', tellwell.files_of_message(id))
                            FROM tellwell.received_messages AS m WHERE recipient_id = recipient ORDER BY id),
        'feed_items', ARRAY(SELECT to_jsonb(s) - 'recipient_id' FROM tellwell.feed_signatures AS s
                             WHERE recipient_id = recipient ORDER BY subject, signature),
        'withdrawn_in_advance', ARRAY(SELECT key FROM tellwell.early_withdrawals WHERE recipient_id = recipient ORDER BY key),
        'audiences', ARRAY(SELECT to_jsonb(m) - 'recipient_id' FROM tellwell.members AS m
                            WHERE recipient_id = recipient ORDER BY audience),
        'planned', ARRAY(SELECT jsonb_build_object('event_key', e.key, 'step', e.step, 'is_excepted', is_excepted,
                                                   'kind', e.kind, 'data', CASE WHEN NOT is_excepted THEN e.data END)
                           FROM tellwell.step_recipients JOIN tellwell.events AS e ON e.id = event_id
                          WHERE recipient_id = recipient ORDER BY e.id),
        'schedules', ARRAY(SELECT jsonb_build_object('name', name, 'cron', cron, 'kind', event -> 'kind', 'data',
                                                     CASE WHEN event -> 'recipients' ? recipient THEN event -> 'data' END)
                             FROM tellwell.schedules WHERE recipient = ANY (people) ORDER BY name),
        'may_answer', ARRAY(SELECT DISTINCT key FROM tellwell.events WHERE answerers @> ARRAY[recipient] ORDER BY key),
        'batch_windows', ARRAY(SELECT to_jsonb(w) - 'recipient_id' FROM tellwell.batch_windows AS w
                                WHERE recipient_id = recipient ORDER BY kind, sender, batch_key),
        'cap_uses', ARRAY(SELECT to_jsonb(u) - 'recipient_id' FROM tellwell.cap_uses AS u
                           WHERE recipient_id = recipient ORDER BY delivery_id),
        'changes', ARRAY(SELECT to_json(c) FROM (
                             SELECT at, type, data FROM tellwell.changes WHERE (data ->> 'recipient') COLLATE "C" = recipient
                              UNION ALL
                             SELECT at, type, data FROM tellwell.new_changes WHERE data ->> 'recipient' = recipient) AS c
                          ORDER BY at),
        'audit', ARRAY(SELECT to_jsonb(a) FROM tellwell.audit AS a
                        WHERE delivery_id = ANY (own_messages || ARRAY(
                              SELECT unnest(i.id || ARRAY(SELECT id FROM tellwell.deliveries
                                                           WHERE inbox_id = i.id AND purpose = 'notification'))
                                FROM tellwell.inbox AS i WHERE i.recipient_id = recipient))
                        ORDER BY id)
                 || ARRAY(SELECT to_jsonb(a) FROM tellwell.audit AS a
                           WHERE action IN ('export_recipient', 'add_member', 'remove_member')
                             AND detail ->> 'recipient' = recipient ORDER BY id),
        'chats', chats);
END $$;

-- What is stored under a person's id at Telegram. `but` is the recipient who is exported already.
CREATE OR REPLACE FUNCTION tellwell.export_chat(chat bigint, but text) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    actors text[] := tellwell.actors_of(ARRAY[chat]);
    bridge jsonb := '{}';
    bridge_table text;
    found_rows jsonb;
BEGIN
    FOREACH bridge_table IN ARRAY tellwell.bridge_tables() LOOP
        EXECUTE format('SELECT jsonb_agg(t) FROM tellwell.%I AS t WHERE chat_id = $1', bridge_table)
           INTO found_rows USING chat;
        bridge := bridge || jsonb_build_object(substr(bridge_table, length('bridge_') + 1), coalesce(found_rows, '[]'));
    END LOOP;
    RETURN json_build_object(
        'chat_id', chat,
        'addresses', ARRAY(SELECT tellwell.export_records(id) FROM unnest(tellwell.chat_recipients(ARRAY[chat])) AS id
                            WHERE id <> but ORDER BY id),
        'replies', tellwell.export_deliveries(tellwell.own_messages_to('{}', ARRAY[chat])),
        'answers', ARRAY(SELECT to_jsonb(a) FROM tellwell.answers AS a WHERE actor = ANY (actors) ORDER BY at),
        'acknowledged_alerts', ARRAY(SELECT to_jsonb(a) FROM tellwell.alerts AS a WHERE acknowledged_by = ANY (actors) ORDER BY id),
        'silences', ARRAY(SELECT to_jsonb(s) FROM tellwell.silences AS s WHERE actor = ANY (actors) ORDER BY until),
        'settings_changed', ARRAY(SELECT to_jsonb(c) - 'id' FROM tellwell.recipient_changes AS c
                                   WHERE actor = ANY (actors) AND actor LIKE 'telegram:%'
                                     AND recipient_id LIKE 'chat:-%' ORDER BY id),
        'audit', ARRAY(SELECT to_jsonb(a) FROM tellwell.audit AS a WHERE actor = ANY (actors) ORDER BY id),
        'updates', ARRAY(SELECT to_jsonb(u) FROM tellwell.updates AS u
                          WHERE chat_id = chat AND state <> 'handled' ORDER BY id),
        'bridge', bridge);
END $$;

-- A chat that they have left is not exported, since it may have been linked by mistake and be a stranger's.
CREATE OR REPLACE FUNCTION tellwell.export(recipient text, actor text) RETURNS json
LANGUAGE plpgsql SET TimeZone = 'UTC' SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    document json;
BEGIN
    PERFORM tellwell.existing_recipient(recipient);
    document := tellwell.export_records(recipient, ARRAY(
        SELECT tellwell.export_chat(chat, recipient) FROM tellwell.private_chats(recipient)
         WHERE is_current AND NOT (is_shared AND recipient LIKE 'chat:%') ORDER BY chat));
    INSERT INTO tellwell.audit (at, actor, action, detail)
    VALUES (tellwell.now(), actor, 'export_recipient', jsonb_build_object('recipient', recipient));
    RETURN document;
END $$;

CREATE OR REPLACE FUNCTION tellwell.export_recipient(id text) RETURNS json
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.export(id, 'application')
$$;
