-- Reads and changes alerts. domain/alerts/ has their rules.

-- Until the end of the transaction, nobody else changes these keys' alerts, silences or heartbeats.
CREATE OR REPLACE FUNCTION tellwell.lock_alerts(key_names text[]) RETURNS timestamptz LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(2115084199, lock)
       FROM (SELECT DISTINCT hashtext(name) AS lock FROM unnest(key_names) AS name ORDER BY 1) AS in_order;
    RETURN tellwell.now();
END $$;

-- An `Alert` of domain/alerts/state.py.
CREATE OR REPLACE FUNCTION tellwell.alert_of(event tellwell.events) RETURNS json LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
                   'id', a.id, 'event_id', event.id, 'is_follow_up', event.step > 0,
                   'tells_resolution', event.reply_to IS NOT NULL, 'resolved_at', tellwell.iso(a.resolved_at),
                   'acknowledged_by', CASE WHEN acknowledged_at IS NOT NULL THEN coalesce(acknowledged_name, '') END,
                   'silenced_by', s.actor_name, 'silenced_until', tellwell.iso(s.until))
          FROM tellwell.alerts AS a LEFT JOIN LATERAL (
               SELECT * FROM tellwell.silences
                WHERE (key_name, fingerprint) = (a.key_name, a.fingerprint) AND a.resolved_at IS NULL OFFSET 0) AS s ON true
         WHERE a.id = event.alert_id);
END $$;

CREATE OR REPLACE FUNCTION tellwell.is_handled(alert bigint) RETURNS boolean LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN (SELECT acknowledged_at IS NOT NULL OR EXISTS (
                       SELECT FROM tellwell.silences WHERE (key_name, fingerprint) = (a.key_name, a.fingerprint))
              FROM tellwell.alerts AS a WHERE id = alert);
END $$;

-- The alerts that a delivery's message with buttons is about, or null. A storm can have several messages, and one that
-- was never confirmed has the items that may have arrived.
CREATE OR REPLACE FUNCTION tellwell.alerts_in(delivery bigint, message bigint) RETURNS json
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    ids bigint[] := ARRAY(
        SELECT event_id FROM tellwell.deliveries WHERE id = delivery AND event_id IS NOT NULL
         UNION ALL
        SELECT event_id FROM tellwell.deliveries AS item WHERE digest_id = delivery AND EXISTS (
               SELECT FROM tellwell.sent_messages WHERE delivery_id = item.id AND message_id = message OFFSET 0));
BEGIN
    IF ids = '{}' THEN
        ids := ARRAY(SELECT event_id FROM tellwell.deliveries WHERE digest_id = delivery AND (doubts > 0 OR on_wire));
    END IF;
    RETURN (SELECT json_agg(alert ORDER BY id) FROM tellwell.events AS e, tellwell.alert_of(e) AS alert
             WHERE id = ANY (ids) AND alert_id IS NOT NULL AND alert IS NOT NULL);
END $$;

-- The delivery whose message a press on an alert's button came from. The application's own data can look like ours.
CREATE OR REPLACE FUNCTION tellwell.pressed_alerts(bot text, data text, chat text, message text) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT id FROM tellwell.deliveries AS d
         WHERE id = substring(data FROM '^alert:\w+:([0-9]{1,18})$')::bigint AND sender = bot
           AND purpose IN ('notification', 'batch')
           AND (tellwell.may_stand_unconfirmed(d, chat) OR EXISTS (
                SELECT FROM tellwell.sent_messages WHERE delivery_id = d.id AND address = chat AND message_id::text = message)));
END $$;

-- Logs the change, and has a worker look at these alerts' steps, deliveries and messages. An escalation that may go on
-- counts from now, or it would come on the heels of the undoing.
CREATE OR REPLACE FUNCTION tellwell.note_alerts(ids bigint[], what text, more jsonb) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    alert record;
BEGIN
    FOR alert IN SELECT a.id, a.fingerprint, a.key_name, e.key, e.kind, e.action_id, e.has_steps FROM tellwell.alerts AS a,
                        LATERAL (SELECT * FROM tellwell.events WHERE id = a.event_id OFFSET 0) AS e
                  WHERE a.id = ANY (ids) ORDER BY a.id LOOP
        PERFORM tellwell.note_change('alert.' || what, more || jsonb_build_object(
                    'alert', alert.id, 'fingerprint', alert.fingerprint, 'event_key', alert.key, 'kind', alert.kind)),
                tellwell.recheck(action => alert.action_id);
        IF alert.has_steps AND what IN ('unacknowledged', 'unsilenced') THEN
            UPDATE tellwell.steps SET due_at = tellwell.now() + after
             WHERE key = alert.key AND due_at IS NOT NULL AND started_at IS NULL AND ended_at IS NULL;
        END IF;
    END LOOP;
END $$;

-- Publishes an event for each new occurrence. `rings` lists `fingerprint`, `started_at` and `event`.
CREATE OR REPLACE FUNCTION tellwell.ring_alerts(of_key text, rings jsonb, at timestamptz) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    ring record;
    alert bigint;
BEGIN
    PERFORM tellwell.publish_events(array_agg(each -> 'event' ORDER BY n), false, array_agg(of_key))
       FROM jsonb_array_elements(rings) WITH ORDINALITY AS given (each, n);
    FOR ring IN SELECT fingerprint, started_at, event ->> 'key' AS key
                  FROM jsonb_to_recordset(rings) AS given (fingerprint text, started_at timestamptz, event jsonb) LOOP
        INSERT INTO tellwell.alerts (key_name, fingerprint, started_at, reported_at, event_id)
        SELECT of_key, ring.fingerprint, ring.started_at, at, id FROM tellwell.events WHERE key = ring.key AND step = 0
        RETURNING id INTO alert;
        UPDATE tellwell.events AS e SET alert_id = alert, answerers = (SELECT answerers FROM tellwell.kinds WHERE name = e.kind)
         WHERE key = ring.key;
    END LOOP;
END $$;

-- With `tells`, everyone who has a notification of the alert gets one of its resolution, on the same channel. Whether
-- they were in fact told is checked before that is sent.
CREATE OR REPLACE FUNCTION tellwell.resolve_alerts(ids bigint[], tells boolean, actor text, at timestamptz) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
DECLARE
    first tellwell.events;
    event tellwell.events;
    policy tellwell.kinds;
    told record;
    drafts tellwell.draft[] := '{}';
BEGIN
    UPDATE tellwell.alerts SET resolved_at = at, reported_at = at WHERE id = ANY (ids);
    PERFORM tellwell.note_alerts(ids, 'resolved', jsonb_build_object('by', actor));
    -- The locks make this and a worker that is starting a step take turns.
    PERFORM FROM tellwell.events WHERE alert_id = ANY (ids) ORDER BY id FOR NO KEY UPDATE;
    FOR first IN SELECT * FROM tellwell.events WHERE alert_id = ANY (ids) AND step = 0 ORDER BY id LOOP
        PERFORM tellwell.close_action(first.action_id);
        CONTINUE WHEN NOT tells OR first.emptied_at IS NOT NULL;
        SELECT * INTO policy FROM tellwell.kinds WHERE name = first.kind;
        FOR told IN SELECT e.channel, array_agg(DISTINCT i.recipient_id::text) AS recipients
                      FROM tellwell.events AS e, LATERAL (SELECT * FROM tellwell.inbox WHERE event_id = e.id OFFSET 0) AS i
                     WHERE e.key = first.key GROUP BY e.channel LOOP
            event := first;
            event.key := concat_ws(':', first.key, 'resolved', nullif(told.channel, first.channel));
            event.channel := told.channel;
            event.data := first.data || '{"resolved": true}';
            event.reply_to := first.key;
            event.batch_key := 'alert:resolved';
            event.silent := true;
            event.has_steps := false;
            event.action_id := NULL;
            event.answerers := NULL;
            event.links := NULL;
            event.occurred_at := at;
            event.due_at := at;
            event.published_at := at;
            event.deadline := at + (first.deadline - first.due_at);
            drafts := drafts || ROW(tellwell.new_event_id(), event, first.bot, told.recipients, policy.fallback,
                                    coalesce(first.priority, policy.priority, 8), NULL, NULL, NULL)::tellwell.draft;
        END LOOP;
    END LOOP;
    PERFORM tellwell.store_drafts(drafts);
END $$;
