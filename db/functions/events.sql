CREATE OR REPLACE FUNCTION tellwell.read_event(body jsonb, at timestamptz)
RETURNS tellwell.events LANGUAGE plpgsql AS $$
DECLARE
    event tellwell.events;
    kind tellwell.kinds;
    action jsonb := coalesce(nullif(body -> 'action', 'null'), '{}');
    send_at timestamptz;
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{key,kind,recipients,data,occurred_at,send_at,organizer,'
                                                'channel,series,action,silent,bot,fallback,attachments,replace,'
                                                'translations,allow_empty}');
    event.key := tellwell.as_name(tellwell.required(body -> 'key', 'key'), 'key');
    kind := tellwell.as_kind(body -> 'kind', 'kind');
    event.kind := kind.name;
    event.data := coalesce(nullif(body -> 'data', 'null'), '{}');
    PERFORM tellwell.check_data(event.data, kind);
    event.channel := coalesce(tellwell.as_name(body -> 'channel', 'channel'), 'telegram');
    event.silent := coalesce(tellwell.as_flag(body -> 'silent', 'silent'), false);
    event.organizer := tellwell.as_name(body -> 'organizer', 'organizer');
    event.series := tellwell.as_name(body -> 'series', 'series');
    event.replaces := coalesce(tellwell.as_flag(body -> 'replace', 'replace'), false);
    IF event.replaces AND event.series IS NULL THEN
        PERFORM tellwell.refuse('series', 'is required with replace, to say which message is replaced');
    END IF;
    IF body ?| '{attachments,translations}' THEN
        event.attachments := tellwell.as_attachments(body -> 'attachments');
        event.translations := tellwell.as_translations(body -> 'translations', event.data, kind);
    END IF;

    PERFORM tellwell.check_object(action, 'action', '{id,url,label,deadline,choices,translations,reopen}');
    event.action_id := tellwell.as_name(action -> 'id', 'action.id');
    event.action_url := tellwell.as_text(action -> 'url', 'action.url', 2000);
    event.action_label := tellwell.as_text(action -> 'label', 'action.label', 64);
    event.action_deadline := tellwell.as_instant(action -> 'deadline', 'action.deadline');
    IF action ?| '{choices,translations}' THEN
        event.choices := tellwell.as_choices(action -> 'choices');
        event.action_translations := tellwell.as_action_translations(action -> 'translations', event.choices);
    END IF;
    IF event.choices IS NOT NULL AND event.action_id IS NULL THEN
        PERFORM tellwell.refuse('action.id', 'is required with choices, to keep their answers under');
    END IF;
    IF action ? 'reopen' AND tellwell.as_flag(action -> 'reopen', 'action.reopen') AND event.action_id IS NULL THEN
        PERFORM tellwell.refuse('action.id', 'is required with reopen, to say which action is opened');
    END IF;
    IF kind.lifetime_seconds IS NULL AND event.action_deadline IS NULL THEN
        PERFORM tellwell.refuse('action.deadline', 'is required for a ' || kind.name);
    END IF;

    send_at := tellwell.as_instant(body -> 'send_at', 'send_at');
    event.occurred_at := coalesce(tellwell.as_instant(body -> 'occurred_at', 'occurred_at'), send_at, at);
    event.due_at := coalesce(send_at, event.occurred_at);
    event.deadline := tellwell.deadline_of(kind, event.occurred_at, event.due_at, event.action_deadline);
    IF send_at >= event.deadline THEN
        PERFORM tellwell.refuse('send_at', 'must lie before the event''s deadline, ' || tellwell.iso(event.deadline));
    END IF;
    event.published_at := at;
    RETURN event;
END $$;

-- Equal for two bodies that say the same, whatever the order of recipients or the spelling of times.
CREATE OR REPLACE FUNCTION tellwell.content_hash(event tellwell.events, body jsonb, recipients text[]) RETURNS bytea
LANGUAGE sql AS $$
    SELECT sha256(convert_to((jsonb_build_array(
        event.kind, event.channel, event.data, event.silent, event.organizer, event.series,
        event.action_id, event.action_url, event.action_label, tellwell.iso(event.action_deadline),
        CASE WHEN tellwell.is_given(body -> 'occurred_at') THEN tellwell.iso(event.occurred_at) END,
        CASE WHEN tellwell.is_given(body -> 'send_at') THEN tellwell.iso(event.due_at) END,
        ARRAY(SELECT id FROM unnest(recipients) AS id ORDER BY id COLLATE "C"))
        -- Left out when they say nothing, so that the hashes of events stored without them still match.
        || CASE WHEN bot = 'default' AND fallback IS NULL THEN '[]' ELSE jsonb_build_array(bot, fallback) END
        )::text, 'UTF8'))
      FROM tellwell.as_bot(body -> 'bot') AS bot, tellwell.as_fallback(body -> 'fallback') AS fallback
$$;

-- Returns the new event's id, or null if its key is taken. `channels` is its fallback, if that is not its kind's, and
-- `version_at` its place in its series, if that is not its occurred_at.
CREATE OR REPLACE FUNCTION tellwell.store_event(
    event tellwell.events, recipients text[], of_bot text DEFAULT 'default', channels text[] DEFAULT NULL,
    version_at timestamptz DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    policy tellwell.kinds := (SELECT k FROM tellwell.kinds AS k WHERE name = event.kind);
    first_sender text := tellwell.sender_for(event.channel, of_bot);
    next_senders text[] := ARRAY(
        SELECT tellwell.sender_for(channel, of_bot) FROM unnest(coalesce(channels, policy.fallback)) AS channel
         WHERE channel <> event.channel);
BEGIN
    INSERT INTO tellwell.events (key, content_hash, kind, channel, bot, data, silent, organizer, series,
                                 action_id, action_url, action_label, action_deadline, occurred_at, due_at, deadline,
                                 published_at)
    VALUES (event.key, event.content_hash, event.kind, event.channel, of_bot, event.data,
            event.silent, event.organizer, event.series, event.action_id, event.action_url, event.action_label,
            event.action_deadline, event.occurred_at, event.due_at, event.deadline, event.published_at)
        ON CONFLICT (key) DO NOTHING
    RETURNING id INTO event.id;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;

    WITH records AS (
        INSERT INTO tellwell.inbox (event_id, recipient_id, series, version_at)
        SELECT event.id, recipient, event.series, coalesce(store_event.version_at, event.occurred_at)
          FROM unnest(recipients) AS recipient
        RETURNING id, recipient_id
    )
    INSERT INTO tellwell.deliveries (id, inbox_id, event_id, recipient_id, kind, channel, sender, fallback, priority,
                                     created_at, due_at, deadline, reason, not_before, check_at)
    SELECT id, id, event.id, recipient_id, event.kind, event.channel, first_sender, nullif(next_senders, '{}'),
           policy.priority, event.published_at, event.due_at, event.deadline,
           CASE WHEN event.due_at > event.published_at THEN 'scheduled' ELSE 'queued' END, event.due_at, event.due_at
      FROM records;
    IF event.series IS NOT NULL THEN
        PERFORM tellwell.recheck(superseding_event => event.id);
    END IF;
    IF tellwell.has_inbox_text(event.kind) THEN
        PERFORM tellwell.want_texts(event.id, NULL, event.due_at);
    END IF;
    PERFORM tellwell.nudge(first_sender);
    RETURN event.id;
END $$;

-- The answer to publishing. Its reasons, and their order, are those of domain/decision.py.
CREATE OR REPLACE FUNCTION tellwell.published(stored bigint, created boolean, at timestamptz) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    event tellwell.events;
    records record;
BEGIN
    SELECT * INTO event FROM tellwell.events WHERE id = stored;
    SELECT coalesce(jsonb_agg(jsonb_build_object('id', id, 'recipient', recipient_id) ORDER BY id), '[]') AS listed,
           coalesce(jsonb_object_agg(recipient_id, reason) FILTER (WHERE reason IS NOT NULL), '{}') AS skipped,
           CASE WHEN count(*) = 0 THEN 'no_recipients' WHEN count(*) = count(reason) THEN min(reason) END AS reason
      INTO records
      FROM (SELECT id, recipient_id, CASE WHEN withdrawn_at IS NOT NULL THEN 'withdrawn'
                                          WHEN series IS NOT NULL AND tellwell.is_superseded(i) THEN 'superseded' END
              FROM tellwell.inbox AS i WHERE event_id = stored OFFSET 0) AS each (id, recipient_id, reason);
    RETURN jsonb_build_object(
        'key', event.key, 'created', created, 'notifications', records.listed, 'skipped', records.skipped,
        'not_sending', CASE WHEN event.withdrawn_at IS NOT NULL THEN 'withdrawn'
                            WHEN records.reason IS NOT NULL THEN records.reason
                            WHEN event.action_deadline <= at THEN 'action_expired'
                            WHEN event.deadline <= at THEN 'deadline_passed'
                            WHEN event.action_id IS NOT NULL AND NOT tellwell.action_is_open(event)
                                THEN 'action_unavailable' END);
END $$;

-- The fields that most events lack are hashed and stored here, and not by content_hash and store_event. A call of
-- the first release's publish that waits for the migration goes on to those two with an event of the old shape.
CREATE OR REPLACE FUNCTION tellwell.publish(body jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    event tellwell.events := tellwell.read_event(body, tellwell.now());
    recipients text[];
    is_rich boolean := event.replaces
        OR num_nonnulls(event.attachments, event.choices, event.translations, event.action_translations) > 0;
    created boolean;
BEGIN
    IF tellwell.as_flag(body -> 'allow_empty', 'allow_empty') AND body -> 'recipients' = '[]' THEN
        PERFORM tellwell.as_bot(body -> 'bot'), tellwell.as_fallback(body -> 'fallback');
        RETURN tellwell.published(NULL, false, event.published_at) || jsonb_build_object('key', event.key);
    END IF;
    recipients := tellwell.as_recipient_ids(body -> 'recipients');
    event.content_hash := tellwell.content_hash(event, body, recipients);
    IF is_rich THEN
        event.content_hash := sha256(event.content_hash || convert_to(jsonb_build_array(
            event.replaces, event.attachments, event.choices, event.translations, event.action_translations)::text,
            'UTF8'));
    END IF;
    event.id := tellwell.store_event(
        event, recipients, tellwell.as_bot(body -> 'bot'), tellwell.as_fallback(body -> 'fallback'),
        CASE WHEN NOT tellwell.is_given(body -> 'occurred_at') THEN event.published_at END);
    created := event.id IS NOT NULL;
    IF NOT created THEN
        SELECT id INTO event.id FROM tellwell.events WHERE key = event.key AND content_hash = event.content_hash;
        IF NOT FOUND THEN
            PERFORM tellwell.refuse('key', 'is already used by an event with other content', 409);
        END IF;
    ELSIF is_rich THEN
        event.attachments := tellwell.attach(event.id, event.attachments, body -> 'attachments');
        UPDATE tellwell.events
           SET (replaces, attachments, choices, translations, action_translations)
             = (event.replaces, event.attachments, event.choices, event.translations, event.action_translations)
         WHERE id = event.id;
    END IF;
    IF created AND EXISTS (SELECT FROM tellwell.early_withdrawals WHERE key = event.key) THEN
        event.withdrawn_at := tellwell.apply_early_withdrawals(event);
    END IF;
    -- Not for a repeat, which may come after someone has taken this very offer.
    IF created AND event.withdrawn_at IS NULL AND body #> '{action,reopen}' = 'true' THEN
        UPDATE tellwell.actions SET available = true, since_event = event.id WHERE id = event.action_id AND NOT available;
    END IF;
    RETURN tellwell.published(event.id, created, event.published_at);
END $$;
