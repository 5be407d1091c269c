-- Takes the content out of finished events. Ids, times and states stay, and so do a key and its hash, so that a
-- repeated publish still sends nothing. Erasure empties events in the same way.

CREATE OR REPLACE FUNCTION tellwell.attached_files(ids bigint[]) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT (attachment ->> 'file')::bigint FROM tellwell.events, jsonb_array_elements(attachments) AS attachment
                  WHERE id = ANY (ids) AND attachment ? 'file')
$$;

-- A file stays if another event has it, or is about to.
CREATE OR REPLACE FUNCTION tellwell.delete_unused_files(ids bigint[]) RETURNS void LANGUAGE sql AS $$
    DELETE FROM tellwell.files WHERE id = ANY (ARRAY(
        SELECT id FROM tellwell.files AS f
         WHERE id = ANY (ids) AND NOT EXISTS (SELECT FROM tellwell.file_uses WHERE file = f.id) FOR UPDATE SKIP LOCKED))
$$;

CREATE OR REPLACE FUNCTION tellwell.empty_events(ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- A file that other events keep may have been uploaded under a name from this event, and that name is content too.
    DELETE FROM tellwell.uploads AS u
     USING tellwell.events AS e, jsonb_to_recordset(e.attachments) AS attached (file bigint, name text)
     WHERE e.id = ANY (ids) AND (u.file, u.name) = (attached.file, attached.name)
       AND u.name <> (SELECT name FROM tellwell.files WHERE id = u.file);
    DELETE FROM tellwell.file_uses
     USING tellwell.events AS e, jsonb_to_recordset(e.attachments) AS attached (file bigint)
     WHERE e.id = ANY (ids) AND (file_uses.file, event_id) = (attached.file, e.id);
    DELETE FROM tellwell.inbox_texts WHERE event_id = ANY (ids);
    UPDATE tellwell.events
       SET data = '{}', organizer = NULL, series = NULL, action_url = NULL, action_label = NULL, attachments = NULL,
           choices = NULL, translations = NULL, action_translations = NULL, emptied_at = tellwell.now(),
           emptied_through = NULL, batch_key = NULL, answerers = NULL, links = NULL
     WHERE id = ANY (ids);
END $$;

-- Removes the content of ended notifications. Nothing can be sent for them afterwards: a delivery without sent messages
-- has nothing to edit, and past its deadline it cannot be retried. An error keeps only its code, since its text can
-- quote the message.
CREATE OR REPLACE FUNCTION tellwell.empty_notifications(records bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    pruned_at timestamptz := tellwell.now();
    own bigint[] := ARRAY(SELECT id FROM tellwell.deliveries WHERE inbox_id = ANY (records));
    ids bigint[] := own || ARRAY(
        SELECT id FROM tellwell.deliveries
         WHERE id = ANY (ARRAY(SELECT digest_id FROM tellwell.deliveries WHERE id = ANY (own) AND digest_id IS NOT NULL))
           AND finished_at IS NOT NULL);
BEGIN
    DELETE FROM tellwell.sent_messages WHERE delivery_id = ANY (own);
    DELETE FROM tellwell.splits WHERE delivery_id = ANY (ids);
    UPDATE tellwell.deliveries SET deadline = pruned_at
     WHERE id = ANY (own) AND deadline > pruned_at AND state IN ('failed', 'uncertain');
    UPDATE tellwell.deliveries
       SET payload = NULL, verdict_reason = NULL, last_error = split_part(last_error, ':', 1), kept = false
     WHERE id = ANY (ids) AND (kept OR num_nonnulls(payload, verdict_reason, last_error) > 0);
    UPDATE tellwell.attempts SET error = split_part(error, ':', 1) WHERE delivery_id = ANY (ids) AND error LIKE '%:%';
    UPDATE tellwell.reviews SET note = '' WHERE delivery_id = ANY (ids);
    UPDATE tellwell.audit SET detail = '{}' WHERE delivery_id = ANY (ids || records);
    UPDATE tellwell.answers SET actor_name = NULL WHERE notification_id = ANY (records) AND actor_name IS NOT NULL;
END $$;

-- The time from which the age of these notifications counts. It lies after `before` unless all had ended by then.
CREATE OR REPLACE FUNCTION tellwell.age_counts_from(
    event tellwell.events, records bigint[], before timestamptz, at timestamptz
) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    soon CONSTANT timestamptz := before + interval '1 minute';
BEGIN
    IF event.has_steps AND EXISTS (SELECT FROM tellwell.steps WHERE key = event.key AND ended_at IS NULL) THEN
        RETURN before + interval '1 hour';
    END IF;
    IF event.alert_id IS NOT NULL AND EXISTS (SELECT FROM tellwell.alerts WHERE id = event.alert_id AND resolved_at IS NULL) THEN
        RETURN before + interval '1 hour';
    END IF;
    IF event.action_deadline > at AND event.withdrawn_at IS NULL AND tellwell.action_is_open(event) THEN
        RETURN before + least(event.action_deadline - at, interval '1 day');
    END IF;
    IF event.series IS NOT NULL AND event.attachments IS NOT NULL THEN
        -- A later version that brings this one's files along needs them too.
        records := records || ARRAY(
            SELECT later.id FROM tellwell.inbox AS own
              JOIN tellwell.inbox AS later ON (later.recipient_id, later.series) = (own.recipient_id, own.series)
              JOIN tellwell.deliveries AS d ON d.inbox_id = later.id
             WHERE own.id = ANY (records) AND d.files_of = event.id);
    END IF;
    RETURN (
        SELECT max(greatest(
                   CASE WHEN d.purpose = 'notification' THEN coalesce(d.finished_at, at) END,
                   -- An edit that is under way, or due, still needs the content.
                   CASE WHEN d.finished_at IS NULL OR EXISTS (
                            SELECT FROM tellwell.sent_messages
                             WHERE delivery_id = d.id AND check_at BETWEEN before AND at OFFSET 0) THEN soon END))
          FROM tellwell.deliveries AS d WHERE inbox_id = ANY (records));
END $$;

-- One batch of the events that an inbox shows, or of the others. Returns how many notifications and texts it looked at.
CREATE OR REPLACE FUNCTION tellwell.prune_content(in_inbox boolean, before timestamptz, batch integer) RETURNS integer
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off
-- A plan made for in_inbox = false would rewrite the condition, and no longer find it in the index.
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    at timestamptz := tellwell.now();
    room integer := batch;
    event tellwell.events;
    portion record;
    since timestamptz;
    texts integer;
    records bigint[] := '{}';
    finished bigint[] := '{}';
    their_files bigint[];
BEGIN
    FOR event IN
        SELECT * FROM tellwell.events
         WHERE emptied_at IS NULL AND tellwell.has_inbox_text(kind) = in_inbox
           AND coalesce(aged_from, greatest(due_at, published_at)) <= before
         ORDER BY coalesce(aged_from, greatest(due_at, published_at)) LIMIT batch FOR UPDATE SKIP LOCKED
    LOOP
        SELECT coalesce(array_agg(id), '{}') AS ids, count(*) AS count, max(recipient_id) AS last INTO portion
          FROM (SELECT id, recipient_id FROM tellwell.inbox
                 WHERE event_id = event.id AND recipient_id > coalesce(event.emptied_through, '')
                 ORDER BY recipient_id LIMIT room) AS in_order;
        since := tellwell.age_counts_from(event, portion.ids, before, at);
        room := room - portion.count;
        IF since > before THEN
            UPDATE tellwell.events SET aged_from = since WHERE id = event.id;
        ELSE
            records := records || portion.ids;
            -- There can be a text for each recipient.
            DELETE FROM tellwell.inbox_texts WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM tellwell.inbox_texts WHERE event_id = event.id LIMIT room));
            GET DIAGNOSTICS texts = ROW_COUNT;
            room := room - texts;
            IF room > 0 THEN
                finished := finished || event.id;
            ELSIF portion.count > 0 THEN
                UPDATE tellwell.events SET emptied_through = portion.last WHERE id = event.id;
            END IF;
        END IF;
        room := room - (portion.count = 0)::integer;
        EXIT WHEN room <= 0;
    END LOOP;

    their_files := tellwell.attached_files(finished);
    PERFORM tellwell.empty_notifications(records);
    PERFORM tellwell.empty_events(finished);
    IF NOT in_inbox THEN
        PERFORM tellwell.delete_unused_files(their_files);
        -- The gateway made up these keys, so nobody can repeat one.
        finished := ARRAY(SELECT id FROM tellwell.events WHERE id = ANY (finished) AND content_hash = '');
        DELETE FROM tellwell.inbox WHERE event_id = ANY (finished);
        DELETE FROM tellwell.events WHERE id = ANY (finished);
    END IF;
    RETURN batch - room;
END $$;
