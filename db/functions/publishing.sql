-- Stores events. One is a batch of one, so that both go the same way.
--
-- A plan here is kept for batches of any size, and may have been made while the tables were empty. So no statement
-- joins two sets: each runs through the drafts, and probes an index where it needs more.

-- Stores the inbox records and the deliveries. A part of an event, which a worker has expanded, leaves the rest to its
-- caller.
CREATE OR REPLACE FUNCTION tellwell.store_notifications(drafts tellwell.draft[], is_whole boolean) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    first_senders text[];
    superseding bigint[];
BEGIN
    WITH new AS MATERIALIZED (
        SELECT id AS event_id, recipients, priority, version_at, tellwell.sender_for((event).channel, bot) AS sender,
               tellwell.next_senders((event).channel, bot, fallback) AS fallback, (event).kind, (event).channel,
               (event).series, (event).published_at, (event).due_at, (event).deadline, payload,
               (event).audiences IS NOT NULL AS by_audience
          FROM unnest(drafts) WHERE recipients <> '{}'
    ), notifications AS (
        -- A version without a time of its own comes after all before it, whatever the clock says. Its id breaks a tie.
        SELECT nextval('tellwell.notification_ids') AS id, *,
               CASE WHEN series IS NULL OR version_at IS NOT NULL AND is_whole THEN coalesce(version_at, published_at)
                    -- A later event's record can have a lower id than one that a worker makes.
                    WHEN NOT is_whole THEN coalesce((
                         SELECT each.version_at - interval '1 microsecond' FROM tellwell.inbox AS i
                          WHERE i.recipient_id = each.recipient_id AND i.series = each.series
                            AND i.version_at = each.version_at AND i.event_id > each.event_id LIMIT 1), version_at)
                    ELSE greatest(published_at, (
                         SELECT i.version_at FROM tellwell.inbox AS i
                          WHERE i.recipient_id = each.recipient_id AND i.series = each.series
                          ORDER BY i.version_at DESC LIMIT 1)) END AS place
          FROM (SELECT event_id, unnest(recipients) AS recipient_id, priority, version_at, sender, fallback, kind,
                       channel, series, published_at, due_at, deadline, payload, by_audience FROM new) AS each
    ), records AS (
        INSERT INTO tellwell.inbox (id, event_id, recipient_id, series, version_at, by_audience, due_at)
        SELECT id, event_id, recipient_id, series, place, by_audience, CASE WHEN NOT is_whole THEN due_at END
          FROM notifications
    ), deliveries AS (
        INSERT INTO tellwell.deliveries (id, inbox_id, event_id, recipient_id, kind, channel, sender, fallback, priority,
                                         created_at, due_at, deadline, reason, not_before, check_at, payload)
        SELECT id, id, event_id, recipient_id, kind, channel, sender, fallback, priority, published_at, due_at, deadline,
               CASE WHEN due_at > published_at THEN 'scheduled' ELSE 'queued' END, due_at, due_at, payload
          FROM notifications
    ), texts AS (
        INSERT INTO tellwell.texts_wanted (event_id, at)
        SELECT event_id, tellwell.text_wanted_at(due_at) FROM new WHERE is_whole AND tellwell.has_inbox_text(kind)
    )
    SELECT array_agg(DISTINCT sender), array_agg(event_id) FILTER (WHERE series IS NOT NULL)
      INTO first_senders, superseding FROM new WHERE is_whole;
    IF superseding IS NOT NULL THEN
        INSERT INTO tellwell.rechecks (superseding_event_id) SELECT unnest(superseding);
    END IF;
    PERFORM tellwell.nudge(sender) FROM unnest(first_senders) AS sender;
END $$;

-- Stores those whose keys are free, with their inbox records and deliveries, and returns how many they were.
CREATE OR REPLACE FUNCTION tellwell.store_drafts(drafts tellwell.draft[]) RETURNS integer
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    stored bigint[];
BEGIN
    -- In one order for all callers, which keeps two batches that share keys from deadlocking.
    WITH new AS (
        INSERT INTO tellwell.events (
               id, bot, key, content_hash, kind, channel, data, silent, organizer, series, action_id, action_url,
               action_label, action_deadline, occurred_at, due_at, deadline, published_at, replaces, choices,
               translations, action_translations, key_name, has_steps, audiences, answerers, batch_key, links, priority,
               reply_to, alert_id, preview, pin, protect) OVERRIDING SYSTEM VALUE
        SELECT id, bot, (event).key, (event).content_hash, (event).kind, (event).channel, (event).data, (event).silent,
               (event).organizer, (event).series, (event).action_id, (event).action_url, (event).action_label,
               (event).action_deadline, (event).occurred_at, (event).due_at, (event).deadline, (event).published_at,
               (event).replaces IS TRUE, (event).choices, (event).translations, (event).action_translations,
               (event).key_name, (event).has_steps IS TRUE, (event).audiences, (event).answerers, (event).batch_key,
               (event).links, (event).priority, (event).reply_to, (event).alert_id, (event).preview, (event).pin,
               (event).protect
          FROM unnest(drafts) WHERE id IS NOT NULL ORDER BY (event).key COLLATE "C", id
            ON CONFLICT (key, step) DO NOTHING
        RETURNING id
    )
    SELECT array_agg(id) INTO stored FROM new;
    IF stored IS NULL THEN
        RETURN 0;
    ELSIF cardinality(stored) < cardinality(drafts) THEN
        -- IS TRUE makes it a hashed look-up, and not a join.
        drafts := ARRAY(SELECT draft FROM unnest(drafts) AS draft WHERE (id IN (SELECT unnest(stored))) IS TRUE);
    END IF;

    PERFORM tellwell.store_notifications(drafts, true);
    RETURN cardinality(stored);
END $$;

-- Publishing goes on during an upgrade. A call that began under the first release's schema ends here.
CREATE OR REPLACE FUNCTION tellwell.store_event(event tellwell.events, recipients text[]) RETURNS bigint
LANGUAGE sql AS $$
    SELECT CASE tellwell.store_drafts(ARRAY[ROW(
               id, event, 'default', recipients, fallback, priority, NULL, NULL, NULL)::tellwell.draft]) WHEN 1 THEN id END
      FROM tellwell.kinds, tellwell.new_event_id() AS id WHERE name = event.kind
$$;

-- The answers to publishing, by the keys and the ids that were drawn for them. Their reasons, and the order of those,
-- are those of domain/delivery/decision.py.
CREATE OR REPLACE FUNCTION tellwell.answers_to(keys text[], ids bigint[], at timestamptz) RETURNS jsonb[]
LANGUAGE plpgsql SET enable_memoize = off SET enable_hashagg = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT jsonb_build_object(
                   'key', min(key), 'created', bool_or(created),
                   'notifications', coalesce(array_agg(jsonb_build_object('id', id, 'recipient', recipient_id))
                                                 FILTER (WHERE id IS NOT NULL), '{}'),
                   'skipped', coalesce(jsonb_object_agg(recipient_id, reason) FILTER (WHERE reason IS NOT NULL), '{}'),
                   'not_sending', CASE WHEN min(event_reason) = 'withdrawn' THEN 'withdrawn'
                                       WHEN count(id) = 0 THEN 'no_recipients'
                                       WHEN count(id) = count(reason) THEN min(reason)
                                       ELSE min(event_reason) END)
          FROM (SELECT given.n, given.key, (e.id = given.id) IS TRUE AS created, e.reason AS event_reason, i.*
                  FROM unnest(keys, ids) WITH ORDINALITY AS given (key, id, n)
                  LEFT JOIN LATERAL (
                       SELECT id, CASE WHEN withdrawn_at IS NOT NULL THEN 'withdrawn'
                                       WHEN action_deadline <= at THEN 'action_expired'
                                       WHEN deadline <= at THEN 'deadline_passed'
                                       WHEN (SELECT NOT tellwell.is_open_for(a, e.id) FROM tellwell.actions AS a
                                              WHERE a.id = e.action_id) THEN 'action_unavailable' END AS reason,
                              has_steps AND EXISTS (SELECT FROM tellwell.steps WHERE event_id = e.id OFFSET 0) AS is_deferred
                         FROM tellwell.events AS e WHERE key = given.key AND step = 0 AND given.id IS NOT NULL
                       OFFSET 0) AS e ON true
                  LEFT JOIN LATERAL (
                       SELECT id, recipient_id,
                              CASE WHEN withdrawn_at IS NOT NULL THEN 'withdrawn'
                                   WHEN series IS NOT NULL AND tellwell.is_superseded(i) THEN 'superseded' END AS reason
                         FROM tellwell.inbox AS i WHERE event_id = e.id AND NOT e.is_deferred OFFSET 0) AS i ON true
                 ORDER BY given.n, i.id) AS records
         GROUP BY n ORDER BY n);
END $$;

-- What a refusal calls a field of the nth event.
CREATE OR REPLACE FUNCTION tellwell.field_of_event(is_batch boolean, n bigint, field text) RETURNS text
LANGUAGE sql STABLE
    RETURN CASE WHEN is_batch THEN concat_ws('.', format('events[%s]', n - 1), field) ELSE field END;

-- A repeat's id names no event, and its files are not needed again.
CREATE OR REPLACE FUNCTION tellwell.attach_to_draft(draft tellwell.draft, body jsonb, field text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    stored jsonb;
BEGIN
    IF EXISTS (SELECT FROM tellwell.events WHERE id = draft.id) THEN
        stored := tellwell.attach(draft.id, (draft.event).attachments, body -> 'attachments', field);
        UPDATE tellwell.events SET attachments = stored WHERE id = draft.id;
    END IF;
END $$;

-- Only a new event counts: a repeat may come after someone has taken the very offer that it would reopen.
CREATE OR REPLACE FUNCTION tellwell.reopen_actions(ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    event record;
BEGIN
    -- By action, so that two batches lock those in one order.
    FOR event IN SELECT id, action_id FROM tellwell.events WHERE id = ANY (ids) AND withdrawn_at IS NULL
                  ORDER BY action_id, id LOOP
        UPDATE tellwell.actions SET available = true, since_event = event.id WHERE id = event.action_id AND NOT available;
    END LOOP;
END $$;

-- `key_names` has the key that publishes each, where they come from several callers.
CREATE OR REPLACE FUNCTION tellwell.publish_events(bodies jsonb[], is_batch boolean, key_names text[] DEFAULT NULL)
RETURNS jsonb[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET jit = off AS $$
DECLARE
    at timestamptz := tellwell.now();
    body jsonb;
    kind tellwell.kinds;
    draft tellwell.draft;
    drafts tellwell.draft[] := '{}';
    keys text[] := '{}';
    ids bigint[] := '{}';
    n integer := 0;
    notifications integer := 0;
    with_files integer[] := '{}';
    with_steps integer[] := '{}';
    large integer[] := '{}';
    reopening bigint[] := '{}';
    answers jsonb[];
    caller text := tellwell.key_name();
    named tellwell.events;
    field text;
BEGIN
    BEGIN
        FOREACH body IN ARRAY bodies LOOP
            n := n + 1;
            IF kind.name IS DISTINCT FROM body ->> 'kind' THEN
                SELECT * INTO kind FROM tellwell.kinds WHERE name = body ->> 'kind';
            END IF;
            draft := tellwell.read_draft(body, at, kind, tellwell.new_event_id());
            notifications := notifications + coalesce(cardinality(draft.recipients), 0);
            IF draft.plan IS NOT NULL AND draft.id IS NOT NULL THEN
                with_steps := with_steps || n;
                -- Its notifications are made last, so their ids cannot keep those of the next events behind them.
                at := at + CASE draft.plan -> 'is_deferred' WHEN 'true' THEN interval '1 microsecond' ELSE '0' END;
                notifications := notifications + jsonb_array_length(
                    jsonb_path_query_array(draft.plan, 'lax $.steps[*].recipients[*]')
                    || coalesce(draft.plan -> 'recipients', '[]') || coalesce(draft.plan -> 'except', '[]'));
            END IF;
            IF cardinality(draft.recipients) > tellwell.largest_small_event() OR (draft.event).audiences IS NOT NULL THEN
                large := large || n;
            END IF;
            IF notifications > 200000 THEN
                PERFORM tellwell.refuse('recipients', 'a batch may make at most 200,000 notifications');
            END IF;
            IF caller IS NOT NULL OR key_names IS NOT NULL THEN
                named := draft.event;
                named.key_name := coalesce(key_names[n], caller);
                draft.event := named;
            END IF;
            drafts[n] := draft;
            keys[n] := body ->> 'key';
            ids[n] := draft.id;
            IF (draft.event).attachments IS NOT NULL THEN
                with_files := with_files || n;
            END IF;
            IF body #> '{action,reopen}' = 'true' THEN
                reopening := reopening || draft.id;
            END IF;
        END LOOP;
    EXCEPTION WHEN SQLSTATE 'TW000' THEN
        IF NOT is_batch THEN
            RAISE;
        END IF;
        GET STACKED DIAGNOSTICS field = COLUMN_NAME;
        PERFORM tellwell.refuse(tellwell.field_of_event(true, n, CASE jsonb_typeof(body) WHEN 'object' THEN field END),
                                substr(SQLERRM, length(field) + 3), right(SQLSTATE, 3)::integer);
    END;

    IF tellwell.store_drafts(drafts) < n THEN
        PERFORM tellwell.refuse(tellwell.field_of_event(is_batch, ordinality, 'key'),
                                'is already used by an event with other content', 409)
           FROM unnest(drafts) WITH ORDINALITY
          WHERE id IS NOT NULL
            AND (event).content_hash <> (SELECT content_hash FROM tellwell.events WHERE key = (event).key AND step = 0);
    END IF;
    FOREACH n IN ARRAY with_files LOOP
        draft := drafts[n];
        body := bodies[n];
        PERFORM tellwell.attach_to_draft(draft, body, tellwell.field_of_event(is_batch, n, 'attachments'));
    END LOOP;
    FOREACH n IN ARRAY with_steps LOOP
        draft := drafts[n];
        PERFORM tellwell.store_steps(draft) FROM tellwell.events WHERE id = draft.id;
    END LOOP;
    IF EXISTS (SELECT FROM tellwell.early_withdrawals WHERE key = ANY (keys)) THEN
        PERFORM tellwell.apply_early_withdrawals(e) FROM tellwell.events AS e
          WHERE id = ANY (ids) AND EXISTS (SELECT FROM tellwell.early_withdrawals WHERE key = e.key OFFSET 0);
    END IF;
    IF reopening <> '{}' THEN
        PERFORM tellwell.reopen_actions(reopening);
    END IF;
    answers := tellwell.answers_to(keys, ids, at);
    FOREACH n IN ARRAY with_steps LOOP
        draft := drafts[n];
        answers[n] := tellwell.answer_with_steps(answers[n], draft);
    END LOOP;
    FOREACH n IN ARRAY large LOOP
        draft := drafts[n];
        CONTINUE WHEN answers[n] -> 'created' = 'false' OR answers[n] ->> 'not_sending' IS NOT NULL OR draft.plan ? 'local_time';
        answers[n] := answers[n] || jsonb_strip_nulls(jsonb_build_object('shortfall', tellwell.shortfall(
            draft, coalesce((answers[n] ->> 'expected')::bigint, cardinality(draft.recipients)))));
    END LOOP;
    RETURN answers;
END $$;

CREATE OR REPLACE FUNCTION tellwell.publish(body jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET work_mem = '32MB' AS $$
BEGIN
    RETURN (tellwell.publish_events(ARRAY[body], false))[1];
END $$;

CREATE OR REPLACE FUNCTION tellwell.publish_many(events jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET work_mem = '32MB' AS $$
BEGIN
    events := tellwell.as_list(tellwell.required(events, 'events'), 'events', 10000);
    RETURN jsonb_build_object('events', tellwell.publish_events(ARRAY(SELECT jsonb_array_elements(events)), true));
END $$;

-- Small events that the API has gathered from several callers. Each is a pair of a key's name and an event.
CREATE OR REPLACE FUNCTION tellwell.publish_gathered(pairs jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN to_jsonb(tellwell.publish_events(ARRAY(SELECT jsonb_array_elements(pairs) -> 1), true,
                                            ARRAY(SELECT jsonb_array_elements(pairs) ->> 0)));
END $$;
