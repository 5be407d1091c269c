-- Stores calls of the gateway as notifications. A call and its result are the NewCall and Stored of
-- db/gateway/stored_calls.py. One that repeats a call whose caller has hung up gets that call's result.
CREATE OR REPLACE FUNCTION tellwell.store_calls(calls jsonb) RETURNS jsonb
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    at timestamptz := tellwell.now();
    kind tellwell.kinds := tellwell.as_kind('"gateway"', 'kind');
    deadline timestamptz := coalesce(tellwell.deadline_of(kind, at, at, NULL), at + interval '24 hours');
    event tellwell.events;
    drafts tellwell.draft[] := '{}';
    call jsonb;
    delivery bigint;
    urgency smallint;
    -- For each call, the delivery that it joins, or else its event.
    joined bigint[] := '{}';
    event_ids bigint[] := '{}';
BEGIN
    SELECT '', 'gateway', 'telegram', false, at, at, at
      INTO event.content_hash, event.kind, event.channel, event.silent, event.occurred_at, event.due_at,
           event.published_at;
    FOR n IN 1..jsonb_array_length(calls) LOOP
        call := calls -> (n - 1);
        SELECT delivery_id INTO delivery FROM tellwell.gateway_calls
         WHERE fingerprint = decode(call ->> 'fingerprint', 'hex') AND abandoned_at >= at - interval '1 minute'
           AND (SELECT state FROM tellwell.deliveries WHERE id = delivery_id) NOT IN ('failed', 'expired', 'suppressed')
         ORDER BY delivery_id LIMIT 1 FOR NO KEY UPDATE;
        joined[n] := delivery;
        event_ids[n] := CASE WHEN delivery IS NULL THEN tellwell.new_event_id() END;
        IF delivery IS NOT NULL THEN
            UPDATE tellwell.gateway_calls SET called_at = at, abandoned_at = NULL WHERE delivery_id = delivery;
            CONTINUE;
        END IF;
        event.key := 'gateway:' || gen_random_uuid();
        -- The text is only in the delivery, so that it goes when that is pruned.
        event.data := jsonb_build_object('text', call #> '{request,method}');
        event.deadline := least(deadline, at + (call ->> 'lasts')::interval);
        event.key_name := call ->> 'key_name';
        SELECT priority INTO urgency FROM tellwell.kinds WHERE name = call ->> 'priority_of';
        drafts := drafts || ROW(event_ids[n], event, call ->> 'bot', ARRAY[call ->> 'recipient'], '{}',
                                coalesce(urgency, kind.priority), NULL, call -> 'request', NULL)::tellwell.draft;
    END LOOP;
    PERFORM tellwell.store_drafts(drafts);

    FOR n IN 1..jsonb_array_length(calls) LOOP
        call := calls #> ARRAY[(n - 1)::text, 'request', 'files'];
        CONTINUE WHEN call = '[]' OR event_ids[n] IS NULL;
        INSERT INTO tellwell.file_uses
        SELECT DISTINCT (file ->> 'file')::bigint, event_ids[n] FROM jsonb_array_elements(call) AS file;
        UPDATE tellwell.events SET attachments = (
            SELECT jsonb_agg(file - 'field' - 'name' || '{"type": "document"}') FROM jsonb_array_elements(call) AS file)
         WHERE id = event_ids[n];
    END LOOP;

    WITH stored AS MATERIALIZED (
        SELECT given.*, left(given.fingerprint, 16) AS seal, joined[n] IS NULL AS is_new,
               coalesce(joined[n], (SELECT id FROM tellwell.inbox WHERE event_id = event_ids[n])) AS id
          FROM ROWS FROM (jsonb_to_recordset(calls) AS (bot text, recipient text, fingerprint text, ids_needed integer,
                                                        source text, targets bigint[]))
               WITH ORDINALITY AS given (bot, recipient, fingerprint, ids_needed, source, targets, n)
    ), awaited AS (
        INSERT INTO tellwell.gateway_calls SELECT id, decode(fingerprint, 'hex'), at FROM stored WHERE is_new
    ), named AS (
        INSERT INTO tellwell.call_targets
        SELECT DISTINCT bot, source, unnest(targets), id FROM stored WHERE is_new AND source IS NOT NULL
    ), new_ids AS (
        -- After 147 million messages the ids come round again, and the new message takes the old one's.
        INSERT INTO tellwell.provisional_ids (id, delivery_id, place, seal)
        SELECT nextval('tellwell.provisional_id'), id, generate_series(0, ids_needed - 1), seal FROM stored WHERE is_new
            ON CONFLICT (id) DO UPDATE SET (delivery_id, place, seal, is_given, chat, message_id, file_id)
                                         = (excluded.delivery_id, excluded.place, excluded.seal, false, NULL, NULL, NULL)
        RETURNING *
    )
    SELECT jsonb_agg(jsonb_build_object(
               'id', s.id, 'seal', s.seal,
               'address', (SELECT CASE WHEN named LIKE '@%' THEN tellwell.current_address(s.bot, named) ELSE named END
                             FROM split_part(s.recipient, ':', 2) AS named),
               'provisional_ids', CASE WHEN is_new
                   THEN ARRAY(SELECT id FROM new_ids WHERE delivery_id = s.id ORDER BY place)
                   ELSE ARRAY(SELECT id FROM tellwell.provisional_ids WHERE delivery_id = s.id ORDER BY place) END)
               ORDER BY n)
      INTO call FROM stored AS s;
    RETURN call;
END $$;
