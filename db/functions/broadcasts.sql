-- What an application can do to an event that it has published. None of it touches a row for each recipient.
CREATE OR REPLACE FUNCTION tellwell.existing_event(wanted text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    event bigint := (SELECT id FROM tellwell.events WHERE key = wanted AND step = 0);
BEGIN
    IF event IS NULL THEN
        PERFORM tellwell.refuse('key', 'there is no such event', 404);
    END IF;
    RETURN event;
END $$;

-- An event and its follow-ups.
CREATE OR REPLACE FUNCTION tellwell.events_under(wanted text) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT id FROM tellwell.events WHERE key = wanted ORDER BY step)
$$;

-- Who on the staff paused, withdrew or recalled it at that very moment. Null if the application did.
CREATE OR REPLACE FUNCTION tellwell.operator_behind(key text, what text, moment timestamptz) RETURNS text
LANGUAGE sql STABLE STRICT AS $$
    SELECT min(actor) FROM tellwell.audit
     WHERE action = ANY (CASE what WHEN 'paused' THEN '{pause_event}' WHEN 'recalled' THEN '{recall_event}'
                                   ELSE '{withdraw_event,recall_event,drop_waiting}' END::text[])
       AND at = moment AND (action = 'drop_waiting' OR detail ->> 'event' = key)
$$;

-- False if there is such an event after all. `recipients` is null for all of them.
CREATE OR REPLACE FUNCTION tellwell.withdraw_early(wanted text, recipients text[], at timestamptz) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    placeholder bigint;
BEGIN
    PERFORM tellwell.as_name(tellwell.required(to_jsonb(wanted), 'key'), 'key');
    -- Holding the key for a moment makes this transaction and one that is publishing it take turns.
    INSERT INTO tellwell.events (key, content_hash, kind, channel, data, silent, occurred_at, due_at, deadline,
                                 published_at)
    VALUES (wanted, '', '', '', '{}', false, at, at, at, at) ON CONFLICT (key, step) DO NOTHING
    RETURNING id INTO placeholder;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    DELETE FROM tellwell.events WHERE id = placeholder;
    INSERT INTO tellwell.early_withdrawals SELECT wanted, unnest(coalesce(recipients, '{""}')) ON CONFLICT DO NOTHING;
    RETURN true;
END $$;

-- For an event that this transaction has just stored. Returns when it was withdrawn, if that is for everyone.
CREATE OR REPLACE FUNCTION tellwell.apply_early_withdrawals(event tellwell.events) RETURNS timestamptz
LANGUAGE sql AS $$
    SELECT tellwell.recheck(event => event.id);
    SELECT tellwell.except_from_steps(event.key, array_agg(recipient_id)) FROM tellwell.early_withdrawals
     WHERE key = event.key AND recipient_id <> '' AND event.has_steps;
    WITH early AS (
        DELETE FROM tellwell.early_withdrawals WHERE key = event.key RETURNING recipient_id
    ), some_people AS (
        UPDATE tellwell.inbox SET withdrawn_at = event.published_at
         WHERE event_id = event.id AND recipient_id IN (SELECT recipient_id FROM early)
    )
    UPDATE tellwell.events SET withdrawn_at = published_at
     WHERE key = event.key AND '' IN (SELECT recipient_id FROM early) RETURNING withdrawn_at;
$$;

CREATE OR REPLACE FUNCTION tellwell.withdraw(key text, body jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    recipients text[];
    recall_at timestamptz;
    event tellwell.events;
    withdrawn bigint;
    missing_ok boolean;
    ids bigint[];
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{recipients,recall,missing_ok}');
    missing_ok := tellwell.as_flag(body -> 'missing_ok', 'missing_ok');
    IF missing_ok AND body -> 'recipients' = '[]' THEN
        recipients := '{}';
    ELSIF tellwell.is_given(body -> 'recipients') THEN
        recipients := tellwell.as_recipient_ids(body -> 'recipients');
    END IF;
    recall_at := CASE WHEN tellwell.as_flag(body -> 'recall', 'recall') THEN at END;
    IF missing_ok THEN
        IF tellwell.withdraw_early(key, recipients, at) THEN
            RETURN jsonb_build_object('key', key, 'withdrawn', 0);
        END IF;
    END IF;
    event.id := tellwell.existing_event(key);
    ids := tellwell.events_under(key);
    IF recipients IS NULL THEN
        SELECT * INTO event FROM tellwell.events WHERE id = event.id FOR NO KEY UPDATE;
        UPDATE tellwell.events
           SET withdrawn_at = coalesce(withdrawn_at, at), recalled_at = coalesce(recalled_at, recall_at)
         WHERE id = ANY (ids);
        SELECT count(*) + tellwell.count_unexpanded(event) INTO withdrawn
          FROM tellwell.inbox WHERE event_id = ANY (ids) AND withdrawn_at IS NULL;
    ELSE
        SELECT * INTO event FROM tellwell.events WHERE id = event.id;
        withdrawn := CASE WHEN event.has_steps THEN tellwell.except_from_steps(key, recipients) ELSE 0 END;
        WITH theirs AS (
            UPDATE tellwell.inbox SET withdrawn_at = at
             WHERE event_id = ANY (ids) AND withdrawn_at IS NULL AND recipient_id = ANY (recipients) RETURNING id
        )
        SELECT withdrawn + count(*) INTO withdrawn FROM theirs;
        UPDATE tellwell.inbox SET recalled_at = recall_at
         WHERE recall_at IS NOT NULL AND event_id = ANY (ids) AND recalled_at IS NULL AND recipient_id = ANY (recipients);
    END IF;
    withdrawn := CASE WHEN event.withdrawn_at IS NULL THEN withdrawn ELSE 0 END;
    IF withdrawn > 0 OR recall_at IS NOT NULL OR event.has_steps THEN
        PERFORM tellwell.recheck(event => id) FROM unnest(ids) AS id;
    END IF;
    RETURN jsonb_build_object('key', key, 'withdrawn', withdrawn);
END $$;

CREATE OR REPLACE FUNCTION tellwell.pause_event(key text) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT FROM tellwell.events WHERE id = (SELECT tellwell.existing_event(pause_event.key)) FOR NO KEY UPDATE;
    UPDATE tellwell.events SET paused_at = tellwell.now() WHERE key = pause_event.key AND paused_at IS NULL;
    SELECT jsonb_build_object('key', key, 'paused', true);
$$;

CREATE OR REPLACE FUNCTION tellwell.resume_event(key text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    first bigint := tellwell.existing_event(key);
    since timestamptz := (SELECT paused_at FROM tellwell.events WHERE id = first FOR NO KEY UPDATE);
    ids bigint[] := tellwell.events_under(key);
BEGIN
    IF since IS NOT NULL THEN
        UPDATE tellwell.events SET paused_at = NULL WHERE id = ANY (ids);
        -- The time of a pause does not count towards a follow-up, or it would come on the heels of the first message.
        UPDATE tellwell.steps SET due_at = due_at + (at - greatest(since, due_at - after))
         WHERE event_id = ANY (ids) AND ended_at IS NULL AND due_at - after < at;
        PERFORM tellwell.recheck(event => id) FROM unnest(ids) AS id;
    END IF;
    RETURN jsonb_build_object('key', key, 'paused', false);
END $$;

-- An event with more deliveries due than this is a broadcast, which takes turns (domain/delivery/turns.py).
CREATE OR REPLACE FUNCTION tellwell.largest_small_event() RETURNS integer LANGUAGE sql IMMUTABLE RETURN 10;

-- The most messages of a kind that a sender sends in a second.
CREATE OR REPLACE FUNCTION tellwell.pace_of(sender tellwell.senders, kind tellwell.kinds) RETURNS integer
LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN kind.paid_broadcast AND sender.channel = 'telegram' THEN sender.paid_per_second
                ELSE sender.per_second END;

-- When a sender, at its full pace, will have made `requests` more for an event, and those that go before them: all that
-- is more urgent, the small events, and beside a broadcast as many of each other broadcast.
CREATE OR REPLACE FUNCTION tellwell.done_by(
    event tellwell.events, of_sender text, requests numeric, first_id bigint, at timestamptz
) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT greatest(at, event.due_at) + make_interval(secs => (requests + (
               SELECT coalesce(sum(CASE
                          WHEN priority < own THEN size
                          WHEN requests > small THEN least(size, requests)
                          WHEN size <= small AND (check_at, first) < (event.due_at, first_id) THEN size END), 0)
                 FROM (SELECT priority, check_at, count(*) AS size, min(id) AS first FROM tellwell.deliveries
                        WHERE sender = of_sender AND priority <= own AND check_at <= at AND event.due_at <= at
                          AND event_id <> event.id GROUP BY priority, check_at, event_id) AS others)
           ) / tellwell.pace_of(s, k))
      FROM tellwell.senders AS s, tellwell.kinds AS k, tellwell.largest_small_event() AS small,
           coalesce(event.priority, k.priority) AS own
     WHERE s.name = of_sender AND k.name = event.kind AND (tellwell.hold_of(s, at)).reason IS NULL
$$;

-- It is STABLE so that it counts in one snapshot, while a worker may be expanding the event.
CREATE OR REPLACE FUNCTION tellwell.get_event(key text) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off SET enable_sort = off AS $$
DECLARE
    at timestamptz := tellwell.now();
    event tellwell.events := (SELECT e FROM tellwell.events AS e WHERE id = (SELECT tellwell.existing_event(get_event.key)));
    ids bigint[] := tellwell.events_under(key);
    unexpanded bigint := tellwell.count_unexpanded(event);
    made record;
    total bigint;
    open_steps record;
    progress record;
BEGIN
    -- Ids that lie close together, as a broadcast's do, are read as one range: several times faster than one by one.
    SELECT count(*) AS count, min(id) AS first, max(id) AS last, max(id) - min(id) < 3 * count(*) AS is_range
      INTO made FROM tellwell.inbox WHERE event_id = ANY (ids);
    total := made.count + unexpanded;
    SELECT count(*) AS count, count(*) FILTER (WHERE number > 0 OR local_time IS NOT NULL) AS without_an_end
      INTO open_steps FROM tellwell.steps WHERE event_id = ANY (ids) AND ended_at IS NULL AND event.withdrawn_at IS NULL;
    WITH counted AS (
        SELECT d.state, d.sender, count(*) AS count, min(d.id) AS first_id, max(d.parts_total) AS parts,
               max(CASE WHEN d.waits_on IS NULL THEN d.check_at ELSE (
                   SELECT (tellwell.turn_in_chat(whole, at)).comes_at FROM tellwell.deliveries AS whole WHERE id = d.id) END)
                   FILTER (WHERE d.reason <> 'event_paused') AS last_due
          FROM (SELECT id, purpose, state, reason, sender, parts_total, waits_on, check_at, sent_otherwise, followed_by
                  FROM tellwell.deliveries
                 WHERE made.is_range AND inbox_id BETWEEN made.first AND made.last AND event_id = ANY (ids)
                 UNION ALL
                -- OFFSET 0 keeps this an index lookup. Without it, the planner scans all deliveries for a large event.
                SELECT own.* FROM tellwell.inbox AS i, LATERAL (
                       SELECT id, purpose, state, reason, sender, parts_total, waits_on, check_at, sent_otherwise, followed_by
                         FROM tellwell.deliveries WHERE inbox_id = i.id OFFSET 0) AS own
                 WHERE NOT made.is_range AND i.event_id = ANY (ids)) AS d
         WHERE d.purpose = 'notification'
           -- The one that speaks for its notification, as latest_delivery finds it.
           AND NOT d.sent_otherwise AND (d.followed_by IS NULL OR d.state = 'sent')
         GROUP BY d.state, d.sender
         UNION ALL
        SELECT 'pending', tellwell.sender_for(event.channel, event.bot), unexpanded, NULL, 1, event.due_at
         WHERE unexpanded > 0
    ), open AS (
        SELECT max(last_due) AS last_due, tellwell.done_by(
                   event, sender, sum(count) * (SELECT max(parts) FROM counted AS any_state
                                                 WHERE any_state.sender = counted.sender), min(first_id), at) AS done_at
          FROM counted WHERE state IN ('pending', 'sending') GROUP BY sender
    )
    SELECT (SELECT jsonb_object_agg(state, (SELECT coalesce(sum(count), 0) FROM counted WHERE counted.state = each.state))
              FROM unnest('{pending,sending,sent,failed,uncertain,expired,suppressed}'::text[]) AS each (state))
               AS states,
           (SELECT coalesce(sum(count), 0) FROM counted) AS on_record, count(*) + open_steps.count = 0 AS done,
           CASE WHEN every(done_at IS NOT NULL) AND open_steps.without_an_end = 0 THEN least(
               max(greatest(done_at, last_due)), (SELECT max(deadline) FROM tellwell.events WHERE id = ANY (ids))) END AS done_at
      INTO progress FROM open;
    RETURN jsonb_build_object(
        'key', key, 'kind', event.kind, 'total', total, 'states', progress.states, 'pruned', total - progress.on_record,
        'paused', event.paused_at IS NOT NULL, 'withdrawn', event.withdrawn_at IS NOT NULL,
        'deadline', tellwell.iso(event.deadline), 'done', progress.done,
        'audiences', coalesce(event.audiences, '{}'), 'unexpanded', unexpanded, 'steps', tellwell.steps_json(key),
        'estimated_done_at',
            tellwell.iso(CASE WHEN num_nonnulls(event.paused_at, event.withdrawn_at) = 0 THEN progress.done_at END),
        'recall', (SELECT jsonb_object_agg(outcome, count) FROM (
                       SELECT recall.outcome, count(*) FROM tellwell.inbox AS i,
                              tellwell.recall_of(i.id, coalesce(i.recalled_at, event.recalled_at)) AS recall
                        WHERE i.event_id = ANY (ids) AND coalesce(i.recalled_at, event.recalled_at) IS NOT NULL
                        GROUP BY 1) AS outcomes));
END $$;

-- How far a notification has been taken back. The first of these that is true of any part of it counts.
CREATE OR REPLACE FUNCTION tellwell.recall_of(notification bigint, recalled_at timestamptz)
RETURNS TABLE (outcome text) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN count(*) FILTER (WHERE d.purpose = 'notification') = 0 THEN 'unknown'
                WHEN bool_or(d.finished_at IS NULL) OR bool_or(m.remaining > 0) AND NOT bool_or(
                         d.purpose = 'revision' AND d.finished_at >= recalled_at
                         AND d.state <> 'sent' AND d.reason <> 'nothing_left') THEN 'pending'
                WHEN bool_or(m.remaining + m.fixed > 0 OR (d.purpose = 'notification' AND d.parts_sent > m.parts))
                    THEN 'stays'
                WHEN bool_or(d.purpose = 'notification' AND d.operation = 'send' AND d.doubts > m.copies)
                     OR bool_or(m.maybe_replaced > 0) THEN 'unknown'
                WHEN bool_or(m.files > 0) THEN 'file_stays'
                WHEN bool_or(m.blanked > 0) THEN 'blanked'
                WHEN bool_or(m.deleted > 0) THEN 'deleted'
                WHEN bool_or(m.parts > 0) OR tellwell.files_were_carried(notification) THEN 'replaced'
                ELSE 'not_sent' END
      FROM tellwell.deliveries AS d CROSS JOIN LATERAL (
           SELECT count(*) FILTER (WHERE part >= 0) AS parts, count(*) FILTER (WHERE part < 0) AS copies,
                  count(*) FILTER (WHERE state = 'deleted') AS deleted,
                  count(*) FILTER (WHERE state = 'replaced' AND notice = 'unknown') AS maybe_replaced,
                  count(*) FILTER (WHERE is_blank) AS blanked,
                  count(*) FILTER (WHERE is_blank AND form <> 'text') AS files,
                  count(*) FILTER (WHERE state = 'stands' AND NOT is_blank AND (can_edit OR can_delete)) AS remaining,
                  count(*) FILTER (WHERE state = 'stands' AND NOT (is_blank OR can_edit OR can_delete)) AS fixed
             FROM tellwell.sent_messages,
                  LATERAL (SELECT state = 'stands' AND notice IS NOT DISTINCT FROM 'recalled') AS seen (is_blank)
            WHERE delivery_id = d.id) AS m
     WHERE d.inbox_id = notification
$$;
