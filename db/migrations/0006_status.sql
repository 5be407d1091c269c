CREATE VIEW tellwell.current_credential AS
    SELECT * FROM tellwell.credentials ORDER BY adopted_at DESC LIMIT 1;

-- Why nothing at all is being sent, if so.
CREATE VIEW tellwell.bot_hold AS
    SELECT CASE WHEN (SELECT refused_at FROM tellwell.current_credential) IS NOT NULL THEN 'token_refused'
                WHEN unreachable_since IS NOT NULL THEN 'telegram_unreachable'
                WHEN held_until > tellwell.now() THEN 'bot_held' END AS reason,
           held_until
      FROM tellwell.dispatch;

CREATE FUNCTION tellwell.is_superseded(record tellwell.inbox) RETURNS boolean LANGUAGE sql STABLE
    RETURN record.series IS NOT NULL AND EXISTS (
        SELECT FROM tellwell.inbox AS later
         WHERE later.recipient_id = record.recipient_id AND later.series = record.series
           AND (later.occurred_at, later.id) > (record.occurred_at, record.id));

-- A delivery as applications and staff see it. A hold touches no delivery, so it is worked in here.
CREATE FUNCTION tellwell.status_of(d tellwell.deliveries) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    hold record;
    chat tellwell.chats;
    next_attempt_at timestamptz;
    explanation text;
BEGIN
    IF d.state = 'pending' THEN
        SELECT * INTO hold FROM tellwell.bot_hold;
        SELECT * INTO chat FROM tellwell.chats WHERE id = d.waits_on_chat;
        IF chat.held_until > tellwell.now() THEN
            d.reason := 'chat_held';
        END IF;
        next_attempt_at := coalesce(d.check_at, chat.ready_at,
                                    (SELECT check_at FROM tellwell.deliveries WHERE id = d.digest_id));
        IF hold.reason IS NOT NULL AND next_attempt_at <= tellwell.now() THEN
            d.reason := hold.reason;
            next_attempt_at := CASE hold.reason WHEN 'bot_held' THEN hold.held_until END;
        END IF;
    END IF;
    SELECT e.explanation INTO explanation FROM tellwell.explanations AS e
     WHERE e.state = d.state AND e.reason = d.reason;
    IF d.state <> 'sent' AND d.parts_sent > 0 THEN
        explanation := format('Partly sent: Telegram confirmed %s of %s parts. The rest: %s',
                              d.parts_sent, d.parts_total, lower(left(explanation, 1)) || substr(explanation, 2));
    END IF;
    RETURN jsonb_build_object(
        'id', d.id, 'recipient', d.recipient_id, 'kind', d.kind, 'channel', d.channel,
        'event_key', (SELECT key FROM tellwell.events WHERE id = d.event_id),
        'state', d.state, 'reason', d.reason, 'attempts', d.attempts,
        'may_have_arrived', d.doubts > 0 AND d.state <> 'sent',
        'due_at', tellwell.iso(d.due_at), 'deadline', tellwell.iso(d.deadline),
        'next_attempt_at', tellwell.iso(CASE WHEN next_attempt_at < d.deadline THEN next_attempt_at END),
        'sent_at', tellwell.iso(CASE d.state WHEN 'sent' THEN d.finished_at END),
        'message_id', d.message_id, 'digest_id', d.digest_id,
        'parts_sent', d.parts_sent, 'parts_total', d.parts_total, 'last_error', d.last_error,
        'explanation', concat_ws(' ', explanation,
            CASE d.reason WHEN 'application_declined'
                 THEN 'Its reason: ' || substring(d.last_error FROM '^application_declined: (.*)') END,
            CASE WHEN d.digest_id IS NOT NULL THEN format('It belongs to digest %s.', d.digest_id) END,
            CASE WHEN d.doubts > 0 AND d.state = 'sent'
                 THEN 'Another attempt may also have arrived, so the person may have it twice.'
                 WHEN d.doubts > 0 AND d.finished_at IS NULL THEN 'An earlier attempt may have arrived.' END));
END $$;

CREATE FUNCTION tellwell.get_notification(id bigint) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    delivery tellwell.deliveries;
BEGIN
    SELECT * INTO delivery FROM tellwell.deliveries AS d WHERE d.id = get_notification.id;
    IF NOT FOUND THEN
        PERFORM tellwell.refuse('id', CASE WHEN EXISTS (SELECT FROM tellwell.inbox WHERE inbox.id = get_notification.id)
                                           THEN 'the record of its delivery has been pruned'
                                           ELSE 'there is no such notification' END, 404);
    END IF;
    RETURN tellwell.status_of(delivery);
END $$;

-- Lists run from the newest down, and a cursor is the id of the last entry seen.
CREATE FUNCTION tellwell.page_start(cursor text, size integer) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    IF size IS NULL OR size NOT BETWEEN 1 AND 1000 THEN
        PERFORM tellwell.refuse('limit', 'must be a whole number from 1 to 1000');
    ELSIF cursor !~ '^[0-9]{1,18}$' THEN
        PERFORM tellwell.refuse('cursor', 'must be the "next" of an earlier page');
    END IF;
    RETURN coalesce(cursor::bigint, 9223372036854775807);
END $$;

-- Takes one entry more than the page holds, which shows whether another page follows.
CREATE FUNCTION tellwell.page(entries jsonb[], size integer) RETURNS jsonb LANGUAGE sql IMMUTABLE
    RETURN jsonb_build_object('items', entries[1:size],
                              'next', CASE WHEN cardinality(entries) > size THEN entries[size] ->> 'id' END);

CREATE FUNCTION tellwell.get_inbox(recipient text, cursor text DEFAULT NULL, size integer DEFAULT 100)
RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    before bigint := tellwell.page_start(cursor, size);
BEGIN
    PERFORM tellwell.existing_recipient(recipient);
    RETURN tellwell.page(ARRAY(
        SELECT jsonb_build_object(
                   'id', i.id, 'event_key', e.key, 'kind', e.kind, 'data', e.data, 'organizer', e.organizer,
                   'occurred_at', tellwell.iso(e.occurred_at), 'due_at', tellwell.iso(e.due_at),
                   'withdrawn', i.withdrawn_at IS NOT NULL, 'superseded', tellwell.is_superseded(i),
                   'action', CASE WHEN num_nonnulls(e.action_id, e.action_url, e.action_deadline) > 0
                       THEN jsonb_build_object(
                           'id', e.action_id, 'url', e.action_url, 'label', e.action_label,
                           'deadline', tellwell.iso(e.action_deadline),
                           'status', action.status, 'available', action.status = 'available') END)
          FROM tellwell.inbox AS i
          JOIN tellwell.events AS e ON e.id = i.event_id
          LEFT JOIN tellwell.actions AS a ON a.id = e.action_id
         CROSS JOIN LATERAL (SELECT CASE WHEN i.withdrawn_at IS NOT NULL THEN 'withdrawn'
                                         WHEN NOT a.available THEN 'closed'
                                         WHEN e.action_deadline <= at THEN 'expired'
                                         ELSE 'available' END AS status) AS action
         WHERE i.recipient_id = recipient AND i.id < before
         ORDER BY i.id DESC LIMIT size + 1), size);
END $$;
