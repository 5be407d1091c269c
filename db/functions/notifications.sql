-- Lists of notifications. Replies to commands and edits are no notifications, and are left out.

-- The newest `most` deliveries before `before` that pass the filters. Each branch walks the index of its narrowest
-- filter, and OFFSET 0 keeps the planner to that.
CREATE OR REPLACE FUNCTION tellwell.find_notifications(
    states text[], recipient text, event_key text, of_kind text, before bigint, most integer
) RETURNS bigint[] LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    events bigint[] := tellwell.events_under(event_key);
    limits jsonb := tellwell.limits();
BEGIN
    IF recipient IS NOT NULL OR event_key IS NOT NULL THEN
        RETURN ARRAY(
            SELECT id FROM (
                (SELECT d.id, i.id AS notification_id
                   -- `id + 0` keeps the planner off the primary key, by which it would walk past every newer record to
                   -- reach an old event.
                   FROM (SELECT * FROM (
                             SELECT CASE WHEN event_key IS NULL THEN id ELSE id + 0 END AS id FROM tellwell.inbox
                              WHERE (recipient IS NULL OR recipient_id = recipient)
                                AND (event_key IS NULL OR event_id = ANY (events))) AS records
                          WHERE id < before ORDER BY id DESC OFFSET 0) AS i
                  CROSS JOIN LATERAL (SELECT * FROM tellwell.deliveries WHERE inbox_id = i.id OFFSET 0) AS d
                  WHERE d.listed AND d.state = ANY (states) AND (of_kind IS NULL OR d.kind = of_kind)
                    AND tellwell.sees_delivery(limits, d)
                  ORDER BY i.id DESC LIMIT most)
                 UNION ALL
                (SELECT id, id FROM (SELECT * FROM tellwell.deliveries
                                      WHERE recipient_id = recipient AND inbox_id IS NULL AND id < before
                                        AND event_key IS NULL ORDER BY id DESC OFFSET 0) AS d
                  WHERE d.listed AND d.state = ANY (states) AND (of_kind IS NULL OR d.kind = of_kind)
                    AND tellwell.sees_delivery(limits, d)
                  ORDER BY id DESC LIMIT most)) AS found
             ORDER BY notification_id DESC LIMIT most);
    END IF;
    RETURN ARRAY(
        SELECT found.id FROM unnest(states) AS wanted (state) CROSS JOIN LATERAL (
            (SELECT id, notification_id FROM tellwell.deliveries AS d
              WHERE (of_kind IS NULL OR (wanted.state IN ('pending', 'sending') AND d.kind = of_kind))
                AND d.state = wanted.state AND notification_id < before AND listed
                AND tellwell.sees_delivery(limits, d)
              ORDER BY notification_id DESC LIMIT most)
             UNION ALL
            (SELECT id, notification_id FROM tellwell.deliveries AS d
              WHERE d.kind = of_kind AND d.state = wanted.state AND notification_id < before
                AND finished_at IS NOT NULL AND listed AND tellwell.sees_delivery(limits, d)
              ORDER BY notification_id DESC LIMIT most)) AS found
         ORDER BY notification_id DESC LIMIT most);
END $$;

-- Left to choose, PostgreSQL would plan the statements of status_of again for each notification.
CREATE OR REPLACE FUNCTION tellwell.notifications_page(
    states text[], recipient text, event_key text, kind text, cursor text, size integer
) RETURNS jsonb LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    before bigint := tellwell.page_start(cursor, size);
    ids bigint[] := tellwell.find_notifications(states, recipient, event_key, kind, before, size + 1);
BEGIN
    RETURN tellwell.page(ARRAY(
        SELECT tellwell.status_of(d) FROM tellwell.deliveries AS d WHERE id = ANY (ids) ORDER BY notification_id DESC), size);
END $$;

CREATE OR REPLACE FUNCTION tellwell.list_notifications(
    recipient text DEFAULT NULL, event_key text DEFAULT NULL, kind text DEFAULT NULL, state text DEFAULT NULL,
    cursor text DEFAULT NULL, size integer DEFAULT 100
) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    states text[] := '{pending,sending,sent,failed,expired,suppressed,uncertain}';
BEGIN
    IF state IS NOT NULL THEN
        states := ARRAY[tellwell.as_choice(to_jsonb(state), 'state', states)];
    END IF;
    RETURN tellwell.notifications_page(
        states, tellwell.as_name(to_jsonb(recipient), 'recipient'), tellwell.as_name(to_jsonb(event_key), 'event_key'),
        tellwell.as_name(to_jsonb(kind), 'kind'), cursor, size);
END $$;
