-- Wakes a worker when the caller commits. The library's own send() uses another connection, and would
-- survive a rollback. The message only says where to look, so it is safe to lose and to repeat.
CREATE OR REPLACE FUNCTION tellwell.enqueue(actor text, sender text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- One for a transaction is enough. Rolling back to a savepoint undoes this setting along with the message.
    nudged text[] := nullif(current_setting('tellwell.nudged', true), '');
BEGIN
    IF sender = ANY (nudged) THEN
        RETURN;
    END IF;
    INSERT INTO tellwell.dramatiq_queue (message_id, queue_name, state, message)
    SELECT id, 'tellwell', 'queued', jsonb_build_object(
               'queue_name', 'tellwell', 'actor_name', actor, 'args', jsonb_build_array(sender),
               'kwargs', '{}'::jsonb, 'options', '{}'::jsonb, 'message_id', id,
               'message_timestamp', (extract(epoch FROM clock_timestamp()) * 1000)::bigint)
      FROM gen_random_uuid() AS id;
    PERFORM pg_notify('dramatiq.tellwell.enqueue', ''), set_config('tellwell.nudged', (nudged || sender)::text, true);
END $$;

CREATE OR REPLACE FUNCTION tellwell.nudge(sender text) RETURNS void LANGUAGE sql
    AS $$ SELECT tellwell.enqueue('deliver', sender) $$;

-- Asks a worker to look again at what a change touches. Updating those deliveries at once would
-- lock them for as long as the application's transaction stays open.
CREATE OR REPLACE FUNCTION tellwell.recheck(
    recipient text DEFAULT NULL, event bigint DEFAULT NULL, superseding_event bigint DEFAULT NULL,
    action text DEFAULT NULL, with_texts boolean DEFAULT false
) RETURNS void LANGUAGE sql AS $$
    INSERT INTO tellwell.rechecks (recipient_id, event_id, superseding_event_id, action_id, with_texts)
    VALUES (recipient, event, superseding_event, action, with_texts)
$$;

-- Replaces up to `most` committed changes with a row for each delivery that they touch, and returns how many it took.
-- It needs no sender's lock: what it cannot see yet is first decided on, and rendered, after the change was committed.
-- OFFSET 0 keeps each step an index lookup.
CREATE OR REPLACE FUNCTION tellwell.resolve_rechecks(most integer) RETURNS bigint
LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
    WITH asked AS (
        DELETE FROM tellwell.rechecks WHERE id = ANY (ARRAY(
            SELECT id FROM tellwell.rechecks WHERE delivery_id IS NULL ORDER BY id LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING *
    ), people AS (
        SELECT DISTINCT recipient_id FROM asked WHERE recipient_id IS NOT NULL
    ), events AS (
        SELECT event_id AS id FROM asked
         UNION SELECT e.id FROM asked, LATERAL (SELECT id FROM tellwell.events WHERE action_id = asked.action_id OFFSET 0) AS e
    ), records AS (
        SELECT i.id, recipient_id AS change, 'person' AS cause, NULL::bigint AS event_id, false AS is_replaced
          FROM people, LATERAL (SELECT id FROM tellwell.inbox WHERE recipient_id = people.recipient_id OFFSET 0) AS i
         UNION ALL
        SELECT i.id, events.id::text, CASE WHEN coalesce(i.recalled_at, e.recalled_at) IS NULL THEN 'event' ELSE 'recall' END,
               NULL, false
          FROM events, LATERAL (SELECT recalled_at FROM tellwell.events WHERE id = events.id OFFSET 0) AS e,
               LATERAL (SELECT id, recalled_at FROM tellwell.inbox WHERE event_id = events.id OFFSET 0) AS i
         UNION ALL
        SELECT again.id, version::text, 'event', older.event_id, true
          FROM (SELECT DISTINCT superseding_event_id FROM asked) AS new (version),
               LATERAL (SELECT inbox AS record, * FROM tellwell.inbox WHERE event_id = version OFFSET 0) AS i, LATERAL (
               -- Each record wakes the one that it replaces, which has woken the one before it.
               (SELECT id, event_id FROM tellwell.inbox
                 WHERE recipient_id = i.recipient_id AND series = i.series AND (version_at, id) < (i.version_at, i.id)
                 ORDER BY version_at DESC, id DESC LIMIT 1)
                UNION ALL
               SELECT i.id, i.event_id WHERE tellwell.is_superseded(i.record)) AS older,
               -- Its follow-ups are replaced with it.
               LATERAL (SELECT older.id UNION ALL SELECT tellwell.follow_ups_of(older.event_id, i.recipient_id)
                         WHERE (SELECT has_steps FROM tellwell.events WHERE id = older.event_id)) AS again (id)
    ), own AS (
        SELECT d.*, change, cause FROM records, LATERAL (
               SELECT sender, id, digest_id FROM tellwell.deliveries
                WHERE inbox_id = records.id AND purpose <> 'revision' AND (cause <> 'person' OR finished_at IS NULL)
               OFFSET 0) AS d
    ), touched AS (
        SELECT sender, id, change, cause FROM own
         UNION
        -- A storm's message shows the state of its alerts.
        SELECT sender, digest_id, digest_id::text, 'event' FROM own
         WHERE digest_id IS NOT NULL AND cause <> 'person'
           AND EXISTS (SELECT FROM tellwell.sent_messages WHERE delivery_id = digest_id AND has_button OFFSET 0)
         UNION
        SELECT d.*, recipient_id, 'person' FROM people, LATERAL (
               SELECT sender, id FROM tellwell.deliveries
                WHERE recipient_id = people.recipient_id AND inbox_id IS NULL AND finished_at IS NULL OFFSET 0) AS d
    ), with_steps AS (
        INSERT INTO tellwell.step_checks (key)
        SELECT key FROM (SELECT id FROM events UNION SELECT event_id FROM records WHERE is_replaced) AS changed,
               LATERAL (SELECT key FROM tellwell.events WHERE id = changed.id AND has_steps OFFSET 0) AS e
         UNION
        -- Someone who has moved may have another time in an event that is going round the time zones.
        SELECT s.key FROM people,
               LATERAL (SELECT schedule_changed_at FROM tellwell.recipients
                         WHERE id = people.recipient_id AND schedule_changed_at > tellwell.now() - interval '1 day'
                        OFFSET 0) AS r,
               LATERAL (SELECT key FROM tellwell.steps_that_may_include(people.recipient_id)
                         WHERE local_time IS NOT NULL AND started_at <= r.schedule_changed_at + interval '1 hour') AS s
    ), texts AS (
        INSERT INTO tellwell.texts_wanted (recipient_id, at)
        SELECT DISTINCT recipient_id, tellwell.text_wanted_at(tellwell.now()) FROM asked
         WHERE with_texts AND EXISTS (SELECT FROM tellwell.inbox WHERE recipient_id = asked.recipient_id OFFSET 0)
    ), resolved AS (
        INSERT INTO tellwell.rechecks (sender, delivery_id, cause, place)
        SELECT sender, id, cause, row_number() OVER (PARTITION BY change ORDER BY id) FROM touched
    )
    SELECT count(*) FROM asked
$$;

-- A worker that reads the queue from a bookmark (db/delivery/queue.py) would pass over such a delivery.
CREATE OR REPLACE FUNCTION tellwell.note_rewind() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.check_at <= tellwell.now() THEN
        PERFORM nextval('tellwell.rewinds');
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER a_delivery_can_rewind_the_queue AFTER UPDATE OF check_at ON tellwell.deliveries
    FOR EACH ROW WHEN (NEW.check_at < coalesce(OLD.check_at, 'infinity')) EXECUTE FUNCTION tellwell.note_rewind();
