-- Erases a person. personal_data.sql says what is theirs.

-- It answers whether a given value was erased, and cannot be read back.
CREATE OR REPLACE FUNCTION tellwell.erasure_mark(secret bytea, purpose text, value text) RETURNS bytea LANGUAGE sql STABLE
    RETURN sha256(secret || convert_to(purpose || ':' || value, 'UTF8'));

CREATE OR REPLACE FUNCTION tellwell.signing_secret() RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT value FROM tellwell.secrets WHERE name = 'signing'
$$;

CREATE OR REPLACE FUNCTION tellwell.erase_changes(recipients text[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    -- In this order, a row that is being moved meanwhile is found in the one or the other.
    DELETE FROM tellwell.new_changes WHERE (data ->> 'recipient') COLLATE "C" = ANY (recipients);
    DELETE FROM tellwell.changes WHERE (data ->> 'recipient') COLLATE "C" = ANY (recipients);
END $$;

-- A text that readers share tells of their locale and timezone, so it goes unless another reader has both. Only some
-- readers are looked at, to keep it quick. For any other who needs the text, a worker renders it again.
CREATE OR REPLACE FUNCTION tellwell.erase_texts(recipient text, event_ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    person jsonb := tellwell.recipient_fields((SELECT r FROM tellwell.recipients AS r WHERE id = recipient));
    ever record;
BEGIN
    SELECT array_agg(DISTINCT changes #>> '{locale,from}') || (person ->> 'locale') AS locales,
           array_agg(DISTINCT changes #>> '{timezone,from}') || (person ->> 'timezone') AS timezones
      INTO ever FROM tellwell.recipient_changes WHERE recipient_id = recipient;
    DELETE FROM tellwell.texts_wanted WHERE recipient_id = recipient;
    DELETE FROM tellwell.inbox_texts WHERE event_id = ANY (event_ids) AND recipient_id = recipient;
    WITH gone AS (
        DELETE FROM tellwell.inbox_texts AS t
         WHERE event_id = ANY (event_ids) AND recipient_id = '' AND locale = ANY (ever.locales)
           AND timezone = ANY (ever.timezones) AND NOT EXISTS (
               SELECT FROM (SELECT recipient_id FROM tellwell.inbox WHERE event_id = t.event_id LIMIT 200) AS reader
                 LEFT JOIN tellwell.recipients AS r ON r.id = reader.recipient_id
                WHERE (coalesce(r.locale, 'en'), coalesce(r.timezone, 'UTC')) = (t.locale, t.timezone))
        RETURNING event_id
    )
    INSERT INTO tellwell.texts_wanted (event_id, at)
    SELECT DISTINCT event_id, tellwell.now() FROM gone
     WHERE EXISTS (SELECT FROM tellwell.inbox WHERE event_id = gone.event_id OFFSET 200);
END $$;

-- Empties those of these events, and of their follow-ups, that nobody has or is still to get.
CREATE OR REPLACE FUNCTION tellwell.empty_unless_shared(event_ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    their_files bigint[];
BEGIN
    event_ids := ARRAY(
        SELECT DISTINCT e.id FROM tellwell.events AS given, LATERAL (
               SELECT given.id UNION ALL SELECT id FROM tellwell.events WHERE given.has_steps AND key = given.key) AS e
         WHERE given.id = ANY (event_ids) AND NOT tellwell.has_readers(e.id));
    their_files := tellwell.attached_files(event_ids);
    PERFORM tellwell.empty_events(event_ids);
    PERFORM tellwell.delete_unused_files(their_files);
END $$;

-- These inbox records of a recipient, with their deliveries, and the content of the events that nobody else has.
CREATE OR REPLACE FUNCTION tellwell.erase_entries(recipient text, records bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    event_ids bigint[];
BEGIN
    -- Audit rows stay as the record of what staff did, without the notes that may speak of the person.
    UPDATE tellwell.audit SET detail = '{}'
     WHERE delivery_id = ANY (records || ARRAY(SELECT id FROM tellwell.deliveries WHERE inbox_id = ANY (records)));
    WITH gone AS (DELETE FROM tellwell.inbox WHERE id = ANY (records) RETURNING event_id)
    SELECT array_agg(event_id) INTO event_ids FROM gone;
    PERFORM tellwell.erase_texts(recipient, event_ids);
    PERFORM tellwell.empty_unless_shared(event_ids);
END $$;

-- Takes a person out of audiences, and out of all that is still to be published or expanded.
CREATE OR REPLACE FUNCTION tellwell.erase_from_plans(recipient text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    event_ids bigint[];
BEGIN
    WITH gone AS (DELETE FROM tellwell.members WHERE recipient_id = recipient RETURNING *)
    INSERT INTO tellwell.audience_sizes (audience, change) SELECT audience, -1 FROM gone WHERE NOT has_left;
    PERFORM tellwell.erase_from_schedules(recipient);
    UPDATE tellwell.events SET answerers = array_remove(answerers, recipient) WHERE answerers @> ARRAY[recipient];
    WITH gone AS (DELETE FROM tellwell.step_recipients WHERE recipient_id = recipient RETURNING event_id)
    SELECT array_agg(event_id) INTO event_ids FROM gone;
    PERFORM tellwell.empty_unless_shared(event_ids);
END $$;

-- The bulk of a long inbox, while sending goes on. It leaves the newest entries, and any delivery for which an answer
-- may still be recorded. Workers pass over the rows that it locks.
CREATE OR REPLACE FUNCTION tellwell.erase_old_entries(recipient text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    old bigint[] := ARRAY(SELECT id FROM tellwell.inbox WHERE recipient_id = recipient ORDER BY id DESC OFFSET 200);
    idle bigint[];
BEGIN
    IF old = '{}' THEN
        RETURN;
    END IF;
    idle := ARRAY(SELECT id FROM tellwell.deliveries
                   WHERE inbox_id = ANY (old) AND state <> 'sending' AND doubts = 0 AND reason <> 'awaiting_check'
                     AND (digest_id IS NULL OR finished_at IS NOT NULL) FOR UPDATE SKIP LOCKED);
    PERFORM FROM tellwell.sent_messages WHERE delivery_id = ANY (idle) AND check_at IS NOT NULL FOR UPDATE;
    PERFORM tellwell.erase_entries(recipient, ARRAY(
        SELECT unnest(old) EXCEPT SELECT inbox_id FROM tellwell.deliveries WHERE id = ANY (ARRAY(
            SELECT id FROM tellwell.deliveries WHERE inbox_id = ANY (old) EXCEPT SELECT unnest(idle)))));
    DELETE FROM tellwell.changes WHERE (data ->> 'recipient') COLLATE "C" = recipient;
END $$;

-- All that is stored under one id.
CREATE OR REPLACE FUNCTION tellwell.erase_records(recipient text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    pauses bigint[];
BEGIN
    PERFORM FROM tellwell.recipients WHERE id = recipient FOR UPDATE;
    UPDATE tellwell.audit SET detail = '{}'
     WHERE delivery_id = ANY (ARRAY(SELECT unnest(tellwell.own_messages_to(ARRAY[recipient], '{}'))));
    UPDATE tellwell.audit SET detail = '{}'
     WHERE action IN ('export_recipient', 'add_member', 'remove_member') AND detail ->> 'recipient' = recipient;
    DELETE FROM tellwell.deliveries WHERE recipient_id = recipient AND inbox_id IS NULL;
    DELETE FROM tellwell.feed_signatures WHERE recipient_id = recipient;
    DELETE FROM tellwell.rechecks WHERE recipient_id = recipient;
    DELETE FROM tellwell.early_withdrawals WHERE recipient_id = recipient;
    DELETE FROM tellwell.batch_windows WHERE recipient_id = recipient;
    DELETE FROM tellwell.cap_uses WHERE recipient_id = recipient;
    DELETE FROM tellwell.received_messages WHERE recipient_id = recipient;
    PERFORM tellwell.erase_changes(ARRAY[recipient]);
    PERFORM tellwell.erase_from_plans(recipient);

    WITH gone AS (DELETE FROM tellwell.paused_recipients WHERE recipient_id = recipient RETURNING incident_id)
    SELECT array_agg(incident_id) INTO pauses FROM gone;
    DELETE FROM tellwell.incidents AS i WHERE id = ANY (pauses) AND ended_at IS NOT NULL
       AND NOT EXISTS (SELECT FROM tellwell.paused_recipients WHERE incident_id = i.id);

    PERFORM tellwell.erase_entries(recipient, ARRAY(SELECT id FROM tellwell.inbox WHERE recipient_id = recipient));
    DELETE FROM tellwell.recipients WHERE id = recipient;
    INSERT INTO tellwell.erased VALUES (tellwell.erasure_mark(tellwell.signing_secret(), 'erased', recipient))
        ON CONFLICT DO NOTHING;
END $$;

-- What is stored under a person's id at Telegram.
CREATE OR REPLACE FUNCTION tellwell.erase_chats(chats bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    actors text[] := tellwell.actors_of(chats);
    answered_for text[];
    bridge_table text;
BEGIN
    DELETE FROM tellwell.deliveries WHERE id = ANY (ARRAY(SELECT unnest(tellwell.own_messages_to('{}', chats))));
    DELETE FROM tellwell.updates WHERE chat_id = ANY (chats) AND state = 'set_aside';
    FOREACH bridge_table IN ARRAY tellwell.bridge_tables() LOOP
        EXECUTE format('DELETE FROM tellwell.%I WHERE chat_id = ANY ($1)', bridge_table) USING chats;
    END LOOP;

    -- What they chose and pressed in a group stays the group's, without their name.
    UPDATE tellwell.audit SET actor = 'telegram', detail = '{}' WHERE actor = ANY (actors);
    UPDATE tellwell.recipient_changes SET actor = 'telegram' WHERE actor = ANY (actors) AND actor LIKE 'telegram:%';
    WITH theirs AS (
        UPDATE tellwell.answers SET actor = 'telegram', actor_name = NULL WHERE actor = ANY (actors)
        RETURNING notification_id
    )
    SELECT array_agg(DISTINCT recipient_id) INTO answered_for FROM theirs JOIN tellwell.inbox ON id = notification_id;
    UPDATE tellwell.new_changes SET data = data || '{"by": "telegram"}'
     WHERE (data ->> 'recipient') COLLATE "C" = ANY (answered_for) AND data ->> 'by' = ANY (actors);
    UPDATE tellwell.changes SET data = data || '{"by": "telegram"}'
     WHERE (data ->> 'recipient') COLLATE "C" = ANY (answered_for) AND data ->> 'by' = ANY (actors);
    UPDATE tellwell.alerts SET acknowledged_by = 'telegram', acknowledged_name = NULL WHERE acknowledged_by = ANY (actors);
    UPDATE tellwell.silences SET actor = 'telegram', actor_name = NULL WHERE actor = ANY (actors);
    UPDATE tellwell.new_changes SET data = data || '{"by": "telegram"}' WHERE type LIKE 'alert.%' AND data ->> 'by' = ANY (actors);
    UPDATE tellwell.changes SET data = data || '{"by": "telegram"}' WHERE type LIKE 'alert.%' AND data ->> 'by' = ANY (actors);
END $$;

-- Unless somebody is still reached there. Erasure must not undo a no: a chat that said /stop keeps its row, and a
-- mailbox that unsubscribed leaves a mark.
CREATE OR REPLACE FUNCTION tellwell.erase_endpoint(book text, place text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM tellwell.recipients_at(book, place)) THEN
        RETURN;
    END IF;
    WITH gone AS (
        DELETE FROM tellwell.endpoints AS e USING tellwell.senders AS s
         WHERE e.address = place AND e.sender = s.name AND s.name = book
           AND (e.preference <> 'off' OR s.channel <> 'telegram') AND (e.held_until > tellwell.now()) IS NOT TRUE
           -- A group that has become a supergroup is still reached through its old id.
           AND e.migrated_to IS NULL
           AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = e.sender)
        RETURNING e.sender, e.preference
    )
    INSERT INTO tellwell.erased_opt_outs
    SELECT tellwell.erasure_mark(tellwell.signing_secret(), 'unsubscribed', place) FROM gone
     WHERE sender = 'email' AND preference = 'off' ON CONFLICT DO NOTHING;
    DELETE FROM tellwell.incidents AS i WHERE address = place AND sender = book
       AND NOT EXISTS (SELECT FROM tellwell.paused_recipients WHERE incident_id = i.id);
END $$;

CREATE OR REPLACE FUNCTION tellwell.restore_opt_outs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM tellwell.erased_opt_outs) THEN
        WITH known AS (
            DELETE FROM tellwell.erased_opt_outs USING given
             WHERE given.sender = 'email'
               AND mark = tellwell.erasure_mark((SELECT tellwell.signing_secret()), 'unsubscribed', lower(given.address))
            RETURNING lower(given.address) AS mailbox
        )
        INSERT INTO tellwell.endpoints (sender, address, preference) SELECT 'email', mailbox, 'off' FROM known
            ON CONFLICT (address, sender) DO UPDATE SET preference = 'off';
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER a_new_mailbox_may_have_unsubscribed AFTER INSERT ON tellwell.addresses
    REFERENCING NEW TABLE AS given FOR EACH STATEMENT EXECUTE FUNCTION tellwell.restore_opt_outs();
CREATE OR REPLACE TRIGGER a_changed_mailbox_may_have_unsubscribed AFTER UPDATE ON tellwell.addresses
    REFERENCING NEW TABLE AS given FOR EACH STATEMENT EXECUTE FUNCTION tellwell.restore_opt_outs();

-- The next message to it goes to whichever chat has the name then, unless the one that had it said /stop.
CREATE OR REPLACE FUNCTION tellwell.erase_chat_name(name text) RETURNS void LANGUAGE sql AS $$
    DELETE FROM tellwell.endpoints AS e WHERE address = name AND NOT EXISTS (
        SELECT FROM tellwell.endpoints WHERE address = e.migrated_to AND sender = e.sender AND preference = 'off')
       AND NOT EXISTS (SELECT FROM tellwell.deliveries WHERE waits_on = e.address AND sender = e.sender)
$$;

CREATE OR REPLACE FUNCTION tellwell.erase_person(recipient text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    chats bigint[];
    places jsonb;
BEGIN
    -- One erasure at a time, or two last readers of an event would each leave its content to the other.
    SET LOCAL lock_timeout = '10s';
    PERFORM pg_advisory_xact_lock(x'7E11E2A5'::bigint);
    SET LOCAL lock_timeout = '50ms';
    PERFORM FROM tellwell.recipients WHERE id = recipient FOR UPDATE;
    PERFORM tellwell.erase_old_entries(id) FROM (SELECT recipient UNION SELECT unnest(tellwell.chat_recipients(
        ARRAY(SELECT chat FROM tellwell.private_chats(recipient) WHERE NOT is_shared)))) AS own (id);

    -- The lock of all senders, as in db/senders/registry.py. Their transactions are short, and so is the rest of this.
    SET LOCAL lock_timeout = '900ms';
    PERFORM pg_advisory_xact_lock(x'7E11D15A'::bigint);
    SET LOCAL lock_timeout = '50ms';
    chats := ARRAY(SELECT chat FROM tellwell.private_chats(recipient) WHERE NOT is_shared);
    SELECT jsonb_agg(own) INTO places FROM (
        SELECT sender, address FROM tellwell.addresses_ever(recipient)
         UNION
        SELECT bot, chat::text FROM unnest(tellwell.bot_names()) AS bot, unnest(chats) AS chat) AS own;

    -- In a chat that several accounts share, a reply or a greeting to one can list the inbox of all.
    DELETE FROM tellwell.deliveries WHERE purpose IN ('reply', 'welcome_back') AND id = ANY (ARRAY(
        SELECT unnest(tellwell.own_messages_to(ARRAY[other.recipient_id], '{}'))
          FROM tellwell.private_chats(recipient) AS own JOIN tellwell.addresses AS other ON other.address = own.chat::text
         WHERE other.sender = ANY (tellwell.bot_names()) AND recipient NOT LIKE 'chat:%'));
    PERFORM tellwell.erase_records(id)
       FROM (SELECT recipient UNION SELECT unnest(tellwell.chat_recipients(chats))) AS own (id);
    PERFORM tellwell.erase_chats(chats);
    PERFORM tellwell.erase_endpoint(sender, address) FROM jsonb_to_recordset(places) AS own (sender text, address text);
    IF recipient LIKE 'chat:@%' THEN
        PERFORM tellwell.erase_chat_name(lower(split_part(recipient, ':', 2)));
    END IF;
END $$;

-- All sending waits from its last step until the caller commits. So it waits for no application's transaction: it lets
-- go of its locks, and tries again.
CREATE OR REPLACE FUNCTION tellwell.erase(recipient text, actor text) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '50ms' SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off SET work_mem = '32MB' AS $$
BEGIN
    PERFORM tellwell.existing_recipient(recipient);
    FOR try IN 1..8 LOOP
        BEGIN
            PERFORM tellwell.erase_person(recipient);
            INSERT INTO tellwell.audit (at, actor, action, detail) VALUES (tellwell.now(), actor, 'erase_recipient', '{}');
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.2);
        END;
    END LOOP;
    PERFORM tellwell.refuse('id', 'an open transaction is using this recipient. Repeat the request', 503);
END $$;

-- For an application's transaction, which may stay open. The work is put off until its commit, so that it stalls nobody.
CREATE OR REPLACE FUNCTION tellwell.erase_recipient(id text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
        PERFORM tellwell.refuse('id', 'an erasure needs READ COMMITTED, or it would miss what was stored since its '
                                      'transaction began');
    END IF;
    PERFORM tellwell.existing_recipient(id);
    INSERT INTO tellwell.erasures_at_commit VALUES (id);
    RETURN '{}';
END $$;

CREATE OR REPLACE FUNCTION tellwell.erase_at_commit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM tellwell.erasures_at_commit WHERE recipient_id = NEW.recipient_id;
    IF tellwell.is_known(NEW.recipient_id) THEN
        PERFORM tellwell.erase(NEW.recipient_id, 'application');
    END IF;
    RETURN NULL;
END $$;

DROP TRIGGER IF EXISTS an_erasure_waits_for_its_commit ON tellwell.erasures_at_commit;
CREATE CONSTRAINT TRIGGER an_erasure_waits_for_its_commit AFTER INSERT ON tellwell.erasures_at_commit
    DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION tellwell.erase_at_commit();
