-- Stores calls of the gateway as notifications, and returns their ids in order. Each call is a list of its bot,
-- recipient, request and fingerprint. One that repeats a call whose caller has hung up gets that call's id.
CREATE OR REPLACE FUNCTION tellwell.store_calls(calls jsonb) RETURNS bigint[]
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    at timestamptz := tellwell.now();
    kind tellwell.kinds := tellwell.as_kind('"gateway"', 'kind');
    event tellwell.events;
    drafts tellwell.draft[] := '{}';
    call jsonb;
    delivery bigint;
    ids bigint[] := '{}';
    -- For each draft, its call's place in the list.
    places integer[] := '{}';
BEGIN
    SELECT '', 'gateway', 'telegram', false, at, at, at,
           coalesce(tellwell.deadline_of(kind, at, at, NULL), at + interval '24 hours')
      INTO event.content_hash, event.kind, event.channel, event.silent, event.occurred_at, event.due_at,
           event.published_at, event.deadline;
    FOR place IN 1..jsonb_array_length(calls) LOOP
        call := calls -> (place - 1);
        SELECT delivery_id INTO delivery FROM tellwell.gateway_calls
         WHERE fingerprint = decode(call ->> 3, 'hex') AND abandoned_at >= at - interval '1 minute'
           AND (SELECT state FROM tellwell.deliveries WHERE id = delivery_id) NOT IN ('failed', 'expired', 'suppressed')
         ORDER BY delivery_id LIMIT 1 FOR NO KEY UPDATE;
        ids[place] := delivery;
        IF FOUND THEN
            UPDATE tellwell.gateway_calls SET called_at = at, abandoned_at = NULL WHERE delivery_id = delivery;
            CONTINUE;
        END IF;
        event.key := 'gateway:' || gen_random_uuid();
        -- The text is only in the delivery, so that it goes when that is pruned.
        event.data := jsonb_build_object('text', call #> '{2,method}');
        drafts := drafts || ROW(tellwell.new_event_id(), event, call ->> 0, ARRAY[call ->> 1], '{}', kind.priority,
                                NULL, call -> 2)::tellwell.draft;
        places := places || place;
    END LOOP;

    PERFORM tellwell.store_drafts(drafts);
    FOR n IN 1..cardinality(drafts) LOOP
        call := calls -> (places[n] - 1);
        event.id := drafts[n].id;
        INSERT INTO tellwell.gateway_calls SELECT id, decode(call ->> 3, 'hex'), at FROM tellwell.inbox
         WHERE event_id = event.id RETURNING delivery_id INTO delivery;
        ids[places[n]] := delivery;
        IF call #> '{2,files}' <> '[]' THEN
            INSERT INTO tellwell.file_uses
            SELECT DISTINCT (file ->> 'file')::bigint, event.id FROM jsonb_array_elements(call #> '{2,files}') AS file;
            UPDATE tellwell.events SET attachments = (
                SELECT jsonb_agg(file - 'field' - 'name' || '{"type": "document"}')
                  FROM jsonb_array_elements(call #> '{2,files}') AS file)
             WHERE id = event.id;
        END IF;
    END LOOP;
    RETURN ids;
END $$;
