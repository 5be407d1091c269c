-- Lists call these for each row. They are PL/pgSQL, since an SQL function with a subquery is planned anew by each
-- statement that calls it.

-- The ids of all that set out to send a notification. It takes the id of any of them.
CREATE OR REPLACE FUNCTION tellwell.deliveries_of(any_id bigint) RETURNS bigint[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN any_id || ARRAY(
        SELECT id FROM tellwell.deliveries
         WHERE purpose = 'notification' AND id <> any_id AND inbox_id = coalesce(
                   (SELECT inbox_id FROM tellwell.deliveries WHERE id = any_id AND purpose = 'notification'), any_id));
END $$;

-- The delivery that speaks for a notification: the one that was sent, or else the last that it fell back to.
CREATE OR REPLACE FUNCTION tellwell.latest_delivery(any_id bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids bigint[] := tellwell.deliveries_of(any_id);
BEGIN
    IF cardinality(ids) = 1 THEN
        RETURN any_id;
    END IF;
    RETURN (SELECT id FROM tellwell.deliveries WHERE id = ANY (ids) ORDER BY state = 'sent' DESC, id DESC LIMIT 1);
END $$;

-- For a delivery that waits on its endpoint. Counting stops where the turn would come after the deadline.
CREATE OR REPLACE FUNCTION tellwell.turn_in_chat(d tellwell.deliveries, at timestamptz, OUT ahead bigint, OUT comes_at timestamptz)
LANGUAGE sql STABLE AS $$
    SELECT ahead, CASE WHEN ahead = 0 THEN e.ready_at ELSE greatest(e.ready_at, at) + ahead * apart END
      FROM tellwell.endpoints AS e JOIN tellwell.senders AS s ON s.name = e.sender,
           tellwell.chat_interval(s, e.address) AS apart,
           LATERAL (SELECT count(*) FROM (
               SELECT FROM tellwell.deliveries
                WHERE waits_on = e.address AND sender = e.sender
                  AND (priority, not_before, id) < (d.priority, d.not_before, d.id)
                LIMIT greatest(extract(epoch FROM d.deadline - at) / greatest(extract(epoch FROM apart), 0.001), 0) + 1
           ) AS before) AS counted (ahead)
     WHERE e.address = d.waits_on AND e.sender = d.sender
$$;

-- The first channel that a notification fell back from after an attempt that may have arrived, or was confirmed late.
CREATE OR REPLACE FUNCTION tellwell.channel_in_doubt(d tellwell.deliveries) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF d.purpose <> 'notification' OR d.id = d.inbox_id THEN
        RETURN NULL;
    END IF;
    RETURN (SELECT channel FROM tellwell.deliveries
             WHERE id = ANY (tellwell.deliveries_of(d.id)) AND id < d.id AND (doubts > 0 OR state = 'sent')
             ORDER BY id LIMIT 1);
END $$;

-- A hold or a pause touches no delivery, so it is worked in here.
CREATE OR REPLACE FUNCTION tellwell.standing_of(d tellwell.deliveries, OUT reason text, OUT next_attempt_at timestamptz)
LANGUAGE plpgsql AS $$
DECLARE
    at timestamptz := tellwell.now();
    hold record;
    endpoint tellwell.endpoints;
BEGIN
    reason := d.reason;
    IF d.state <> 'pending' THEN
        RETURN;
    ELSIF d.purpose = 'notification' AND d.parts_sent = 0
          AND (SELECT paused_at FROM tellwell.events WHERE id = d.event_id) IS NOT NULL THEN
        reason := 'event_paused';
        RETURN;
    END IF;
    SELECT held.* INTO hold FROM tellwell.senders AS s, tellwell.hold_of(s, at) AS held WHERE s.name = d.sender;
    SELECT * INTO endpoint FROM tellwell.endpoints WHERE address = d.waits_on AND sender = d.sender;
    IF endpoint.held_until > at THEN
        reason := 'chat_held';
    END IF;
    next_attempt_at := coalesce(d.check_at, endpoint.ready_at,
                                (SELECT check_at FROM tellwell.deliveries WHERE id = d.digest_id));
    IF hold.reason IS NOT NULL AND next_attempt_at <= at THEN
        reason := hold.reason;
        next_attempt_at := hold.until;
    ELSIF d.waits_on IS NOT NULL THEN
        next_attempt_at := (tellwell.turn_in_chat(d, at)).comes_at;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tellwell.explanation_of(d tellwell.deliveries) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    words text := (SELECT explanation FROM tellwell.explanations AS e
                    WHERE (e.state, e.reason, e.over_telegram) = (d.state, d.reason, d.channel = 'telegram'));
    ahead bigint := CASE WHEN d.waits_on IS NOT NULL THEN (tellwell.turn_in_chat(d, tellwell.now())).ahead END;
    in_doubt text := tellwell.channel_in_doubt(d);
    who text;
BEGIN
    IF d.reason IN ('withdrawn', 'event_paused') THEN
        SELECT CASE WHEN CASE d.reason WHEN 'withdrawn' THEN tellwell.operator_behind(e.key, 'withdrawn', tellwell.withdrawn_at(i, e))
                                       ELSE tellwell.operator_behind(e.key, 'paused', e.paused_at) END IS NULL
                    THEN 'The application' ELSE 'An operator' END
          INTO who FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id WHERE i.id = d.inbox_id;
        words := coalesce(replace(replace(words, 'The event was withdrawn.', who || ' withdrew the event.'),
                                  'The event has been paused.', who || ' has paused the event.'), words);
    ELSIF d.reason = 'confirmed' AND EXISTS (SELECT FROM tellwell.answers WHERE notification_id = d.inbox_id) THEN
        words := regexp_replace(words, 'Whether [^.]* is not known\.', 'It has been answered.');
    END IF;
    IF d.state <> 'sent' AND d.parts_sent > 0 THEN
        words := format('Partly sent: %s confirmed %s of %s parts. The rest: %s',
                        CASE d.channel WHEN 'telegram' THEN 'Telegram' ELSE 'the server' END,
                        d.parts_sent, d.parts_total, lower(left(words, 1)) || substr(words, 2));
    END IF;
    RETURN concat_ws(' ', words,
        CASE WHEN ahead = 1 THEN 'One message is ahead of it there.'
             WHEN ahead > 1 THEN format('%s messages are ahead of it there.', ahead) END,
        -- Such as the server's errors, for a delivery that they made run out of time or attempts.
        (SELECT 'What its last attempt met: ' || explanation FROM tellwell.explanations AS e
          WHERE (e.state, e.reason, e.over_telegram) = ('attempt', split_part(d.last_error, ':', 1), d.channel = 'telegram')
            AND e.reason <> d.reason AND d.attempts > 0),
        CASE d.reason WHEN 'application_declined'
             THEN 'Its reason: ' || substring(d.last_error FROM '^application_declined: (.*)') END,
        CASE WHEN d.purpose = 'notification' AND d.id <> d.inbox_id THEN format('It fell back to %s.', d.channel) END,
        CASE WHEN (d.purpose, d.operation, d.state) = ('notification', 'edit', 'sent')
             THEN 'It took the place of the last message of its series.' END,
        (SELECT format('It is follow-up %s of its event.', step) FROM tellwell.events
          WHERE id = d.event_id AND step > 0 AND d.purpose = 'notification'),
        CASE WHEN d.digest_id IS NOT NULL THEN format('It belongs to %s %s.', (
            SELECT CASE WHEN bool_or(purpose <> 'digest') THEN 'batch' ELSE 'digest' END
              FROM tellwell.deliveries WHERE id = d.digest_id), d.digest_id) END,
        -- One that was confirmed late may have been followed by a fallback that is in doubt.
        CASE WHEN d.state = 'sent' AND (d.doubts > 0 OR in_doubt IS NOT NULL OR EXISTS (
                      SELECT FROM tellwell.attempts
                       WHERE d.followed_by IS NOT NULL AND delivery_id = ANY (tellwell.deliveries_of(d.id))
                         AND outcome = 'uncertain'))
             THEN 'Another attempt may also have arrived, so the person may have it twice.'
             WHEN in_doubt IS NOT NULL THEN format('An earlier attempt, by %s, may have arrived.', in_doubt)
             WHEN d.doubts > 0 AND d.finished_at IS NULL THEN 'An earlier attempt may have arrived.' END);
END $$;

-- A notification as applications and staff see it, given the delivery that speaks for it.
CREATE OR REPLACE FUNCTION tellwell.status_of(d tellwell.deliveries) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    standing record := tellwell.standing_of(d);
    event record;
    recall text;
    ids bigint[] := tellwell.deliveries_of(d.id);
BEGIN
    d.reason := standing.reason;
    SELECT e.key, e.step, CASE WHEN d.files_of IS NULL THEN e.attachments ELSE tellwell.carried_files(d) END AS attachments,
           least(i.recalled_at, e.recalled_at) AS recalled_at INTO event
      FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id WHERE i.id = d.inbox_id;
    IF event.recalled_at IS NOT NULL AND d.purpose = 'notification' THEN
        recall := tellwell.recall_of(d.inbox_id, event.recalled_at);
    END IF;
    RETURN jsonb_build_object(
        'id', CASE d.purpose WHEN 'notification' THEN d.inbox_id ELSE d.id END,
        'recipient', d.recipient_id, 'kind', d.kind, 'channel', d.channel,
        'event_key', event.key, 'step', coalesce(event.step, 0),
        'state', d.state, 'reason', d.reason, 'attempts', d.attempts,
        'may_have_arrived', d.state <> 'sent' AND (d.doubts > 0 OR tellwell.channel_in_doubt(d) IS NOT NULL),
        'due_at', tellwell.iso(d.due_at), 'deadline', tellwell.iso(d.deadline),
        'next_attempt_at',
            tellwell.iso(CASE WHEN standing.next_attempt_at < d.deadline THEN standing.next_attempt_at END),
        'sent_at', tellwell.iso(CASE d.state WHEN 'sent' THEN d.finished_at END),
        'message_id', (SELECT message_id FROM tellwell.sent_messages
                        WHERE delivery_id = d.id AND part = d.parts_total - 1 AND d.state = 'sent'),
        'digest_id', d.digest_id, 'parts_sent', d.parts_sent, 'parts_total', d.parts_total,
        'last_error', d.last_error, 'recall', recall,
        'missing_attachments', ARRAY(
            SELECT coalesce(event.attachments -> place ->> 'name', format('attachments[%s]', place))
              FROM unnest(d.left_out::integer[]) AS place),
        'explanation', concat_ws(' ', tellwell.explanation_of(d),
                                 (SELECT explanation FROM tellwell.explanations
                                   WHERE (state, reason) = ('recalled', recall) AND over_telegram)),
        'deliveries', ARRAY(
            SELECT jsonb_build_object('sender', each.sender, 'channel', each.channel, 'state', each.state,
                                      'reason', CASE each.id WHEN d.id THEN d.reason ELSE each.reason END,
                                      'attempts', each.attempts)
              FROM tellwell.deliveries AS each WHERE each.id = ANY (ids) ORDER BY each.id));
END $$;

CREATE OR REPLACE FUNCTION tellwell.get_notification(id bigint) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    delivery tellwell.deliveries;
BEGIN
    SELECT * INTO delivery FROM tellwell.deliveries AS d WHERE d.id = tellwell.latest_delivery(get_notification.id);
    IF NOT FOUND THEN
        PERFORM tellwell.refuse('id', CASE WHEN EXISTS (SELECT FROM tellwell.inbox WHERE inbox.id = get_notification.id)
                                           THEN 'the record of its delivery has been pruned'
                                           ELSE 'there is no such notification' END, 404);
    END IF;
    RETURN tellwell.status_of(delivery);
END $$;
