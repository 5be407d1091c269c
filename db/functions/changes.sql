-- Logs a change for the application, if the caller commits. Erasure finds it by the key `recipient` of `data`.
CREATE OR REPLACE FUNCTION tellwell.note_change(type text, data jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tellwell.new_changes (at, type, data) VALUES (tellwell.now(), note_change.type, note_change.data);
END $$;

-- Logs a change for each recipient who is reached at this endpoint.
CREATE OR REPLACE FUNCTION tellwell.note_change_at(of_sender text, address text, type text, data jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tellwell.note_change(type, jsonb_build_object('recipient', recipient, 'sender', of_sender) || data)
       FROM tellwell.recipients_at(of_sender, address) AS recipient;
END $$;

CREATE OR REPLACE FUNCTION tellwell.place_at(at timestamptz) RETURNS bigint LANGUAGE sql STABLE
    RETURN (extract(epoch FROM at) * 1000000)::bigint;

-- The functions below disable sequential scans: these tables are often empty, and a plan cached then would scan them
-- once they fill.

-- Moves committed changes into the log, and says whether more may be left. It needs READ COMMITTED.
-- An open transaction's rows cannot be seen, so they hold nothing up, and get a later place after its commit.
CREATE OR REPLACE FUNCTION tellwell.place_changes() RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    batch CONSTANT integer := 5000;
    start bigint;
    placed bigint;
BEGIN
    PERFORM FROM tellwell.new_changes ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    SELECT greatest(last_place, tellwell.place_at(tellwell.now())) INTO start FROM tellwell.change_log FOR UPDATE;
    WITH taken AS (
        DELETE FROM tellwell.new_changes
         WHERE id = ANY (ARRAY(SELECT id FROM tellwell.new_changes ORDER BY id LIMIT batch)) RETURNING *
    )
    INSERT INTO tellwell.changes (place, at, type, data)
    SELECT start + row_number() OVER (ORDER BY id), at, type, data FROM taken;
    GET DIAGNOSTICS placed = ROW_COUNT;
    UPDATE tellwell.change_log SET last_place = start + placed WHERE placed > 0;
    RETURN placed = batch;
END $$;

-- Deletes the oldest changes, but none that the webhook has yet to post. Returns how many it deleted.
CREATE OR REPLACE FUNCTION tellwell.prune_changes(before timestamptz, batch integer) RETURNS bigint
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    through bigint := least(tellwell.place_at(before), (SELECT posted_through FROM tellwell.webhook));
    old bigint[] := ARRAY(SELECT place FROM tellwell.changes WHERE place <= through ORDER BY place LIMIT batch);
BEGIN
    IF old <> '{}' THEN
        UPDATE tellwell.change_log SET pruned_through = greatest(pruned_through, old[cardinality(old)]);
        DELETE FROM tellwell.changes WHERE place = ANY (old);
    END IF;
    RETURN cardinality(old);
END $$;

-- A change's id, which is also the cursor just after it. Those of one database sort as text in the log's order.
CREATE OR REPLACE FUNCTION tellwell.change_id(log text, place bigint) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN log || '-' || lpad(place::text, 18, '0');

-- A change as it is read and posted.
CREATE OR REPLACE FUNCTION tellwell.change_json(log text, place bigint, at timestamptz, type text, data jsonb)
RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('id', tellwell.change_id(log, place), 'type', type, 'timestamp', tellwell.iso(at), 'data', data)
$$;

CREATE OR REPLACE FUNCTION tellwell.place_of_cursor(log tellwell.change_log, cursor text) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
DECLARE
    afresh CONSTANT text := 'Read the present state of what you track, and go on without a cursor, '
                            'from the oldest change that is kept, or with the cursor "now"';
    place bigint;
BEGIN
    IF coalesce(cursor, '') = '' THEN
        RETURN log.pruned_through;
    ELSIF cursor = 'now' THEN
        RETURN log.last_place;
    ELSIF cursor !~ '^[0-9a-f]{8}-[0-9]{18}$' THEN
        PERFORM tellwell.refuse('cursor', 'must be the "next" of an earlier page, the id of a change, or "now"');
    END IF;
    place := right(cursor, 18)::bigint;
    IF left(cursor, 8) <> log.name THEN
        PERFORM tellwell.refuse('cursor', 'comes from another database. ' || afresh);
    ELSIF place > log.last_place THEN
        PERFORM tellwell.refuse('cursor', 'lies ahead of this database, as after a restore from a backup. ' || afresh);
    ELSIF place < log.pruned_through THEN
        PERFORM tellwell.refuse('cursor', 'is too old: changes after it have been pruned. ' || afresh, 410);
    END IF;
    RETURN place;
END $$;

-- It writes and locks nothing. Being STABLE, it reads the log's bounds and its rows in one snapshot.
CREATE OR REPLACE FUNCTION tellwell.get_changes(cursor text DEFAULT NULL, size integer DEFAULT 100) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    log tellwell.change_log;
    after bigint;
    items jsonb[];
    limits jsonb := tellwell.limits();
BEGIN
    PERFORM tellwell.page_start(NULL, size);
    SELECT * INTO log FROM tellwell.change_log;
    after := tellwell.place_of_cursor(log, cursor);
    items := ARRAY(
        SELECT tellwell.change_json(log.name, place, at, type, data)
          FROM tellwell.changes
         WHERE place > after AND CASE
                   WHEN limits IS NULL THEN true
                   WHEN NOT tellwell.sees_recipient(limits, data ->> 'recipient') THEN false
                   WHEN type LIKE 'audience.%' THEN tellwell.sees_audience(limits, data ->> 'audience')
                   -- Of a change that names nobody, a key for some recipients hears only if the event is its own.
                   WHEN NOT data ? 'recipient' AND limits ? 'recipients' AND NOT EXISTS (
                        SELECT FROM tellwell.events WHERE key = (changes.data ->> 'event_key') COLLATE "C"
                                                      AND key_name = tellwell.key_name()) THEN false
                   WHEN type LIKE 'recipient.%' THEN true
                   WHEN type = 'message.received' THEN tellwell.sees_message(
                        limits, data ->> 'recipient', data ->> 'sender',
                        (SELECT id FROM tellwell.events WHERE key = (changes.data ->> 'event_key') COLLATE "C" AND step = 0))
                   WHEN tellwell.is_ruled_out(limits, data ->> 'kind', data ->> 'channel', data ->> 'sender') THEN false
                   ELSE tellwell.sees_event(limits, (SELECT id FROM tellwell.events
                                                      WHERE key = (changes.data ->> 'event_key') COLLATE "C" AND step = 0)) END
         ORDER BY place LIMIT size);
    RETURN jsonb_build_object(
        'items', items, 'next', coalesce(items[size] ->> 'id', tellwell.change_id(log.name, log.last_place)));
END $$;
