-- What an event's body must be, and what it means. publishing.sql stores it.

CREATE OR REPLACE FUNCTION tellwell.event_fields() RETURNS text[] LANGUAGE sql IMMUTABLE
    RETURN '{key,kind,recipients,data,occurred_at,send_at,organizer,channel,series,action,silent,bot,fallback,'
           'attachments,replace,translations,allow_empty,batch_key,then,audiences,except,delay,send_at_local,'
           'links,priority,reply_to,location,preview,pin,protect}'::text[];

CREATE OR REPLACE FUNCTION tellwell.action_fields() RETURNS text[] LANGUAGE sql IMMUTABLE
    RETURN '{id,url,label,deadline,choices,translations,reopen,answerers}'::text[];

CREATE OR REPLACE FUNCTION tellwell.as_links(value jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    links jsonb;
    link jsonb;
    field text;
    app text;
BEGIN
    FOR place IN 0 .. jsonb_array_length(tellwell.as_list(value, 'links', 10)) - 1 LOOP
        link := value -> place;
        field := format('links[%s]', place);
        IF NOT tellwell.has_only(link, '{label,url,web_app}') THEN
            PERFORM tellwell.check_object(link, field, '{label,url,web_app}');
        END IF;
        app := tellwell.as_text(link -> 'web_app', field || '.web_app', 2000);
        IF app IS NOT NULL AND tellwell.is_given(link -> 'url') THEN
            PERFORM tellwell.refuse(field, 'needs exactly one of url and web_app');
        ELSIF app !~* '^https://\S+$' THEN
            PERFORM tellwell.refuse(field || '.web_app', 'must begin with https://, and hold no space');
        END IF;
        links := coalesce(links, '[]') || jsonb_strip_nulls(jsonb_build_object(
            'label', tellwell.as_text(tellwell.required(link -> 'label', field || '.label'), field || '.label', 64),
            'url', CASE WHEN app IS NULL
                        THEN tellwell.as_text(tellwell.required(link -> 'url', field || '.url'), field || '.url', 2000)
                        ELSE app END,
            'is_app', nullif(app IS NOT NULL, false)));
    END LOOP;
    RETURN links;
END $$;

-- `kind` saves looking up the body's kind, for a caller that has it. Fields that are absent are passed over, since in
-- a batch even a call that does nothing counts.
CREATE OR REPLACE FUNCTION tellwell.read_event(body jsonb, at timestamptz, kind tellwell.kinds DEFAULT NULL)
RETURNS tellwell.events LANGUAGE plpgsql STABLE AS $$
DECLARE
    event tellwell.events;
    action jsonb := nullif(body -> 'action', 'null');
    send_at timestamptz;
    occurred_at timestamptz;
    span tstzrange;
BEGIN
    IF NOT tellwell.has_only(body, tellwell.event_fields()) THEN
        PERFORM tellwell.check_object(body, 'body', tellwell.event_fields());
    END IF;
    event.key := tellwell.as_name(tellwell.required(body -> 'key', 'key'), 'key');
    IF kind.name IS NULL THEN
        kind := tellwell.as_kind(body -> 'kind', 'kind');
    END IF;
    event.kind := kind.name;
    event.data := tellwell.check_data(coalesce(nullif(body -> 'data', 'null'), '{}'), kind);
    event.channel := coalesce(CASE WHEN body ? 'channel' THEN tellwell.as_name(body -> 'channel', 'channel') END,
                              'telegram');
    event.silent := body ? 'silent' AND tellwell.as_flag(body -> 'silent', 'silent') IS TRUE;
    event.organizer := CASE WHEN body ? 'organizer' THEN tellwell.as_name(body -> 'organizer', 'organizer') END;
    event.series := CASE WHEN body ? 'series' THEN tellwell.as_name(body -> 'series', 'series') END;
    event.batch_key := CASE WHEN body ? 'batch_key' THEN tellwell.as_name(body -> 'batch_key', 'batch_key') END;
    event.replaces := body ? 'replace' AND tellwell.as_flag(body -> 'replace', 'replace') IS TRUE;
    IF event.replaces AND event.series IS NULL THEN
        PERFORM tellwell.refuse('series', 'is required with replace, to say which message is replaced');
    END IF;
    IF body ?| '{attachments,translations}' THEN
        event.attachments := tellwell.as_attachments(body -> 'attachments');
        event.translations := tellwell.as_translations(body -> 'translations', event.data, kind);
    END IF;
    IF body ? 'location' AND tellwell.is_given(body -> 'location') THEN
        event.attachments := coalesce(event.attachments, '[]') || tellwell.as_location(body -> 'location');
    END IF;
    IF body ?| '{preview,pin,protect}' THEN
        event.preview := nullif(tellwell.as_flag(body -> 'preview', 'preview'), false);
        event.pin := nullif(tellwell.as_flag(body -> 'pin', 'pin'), false);
        event.protect := nullif(tellwell.as_flag(body -> 'protect', 'protect'), false);
    END IF;
    IF body ?| '{links,priority,reply_to}' THEN
        event.links := tellwell.as_links(body -> 'links');
        event.reply_to := tellwell.as_name(body -> 'reply_to', 'reply_to');
        IF tellwell.is_given(body -> 'priority') AND (body -> 'priority')::text !~ '^[0-8]$' THEN
            PERFORM tellwell.refuse('priority', 'must be a whole number from 0 (most urgent) to 8');
        END IF;
        event.priority := body ->> 'priority';
    END IF;

    IF action IS NOT NULL THEN
        IF NOT tellwell.has_only(action, tellwell.action_fields()) THEN
            PERFORM tellwell.check_object(action, 'action', tellwell.action_fields());
        END IF;
        event.action_id := tellwell.as_name(action -> 'id', 'action.id');
        event.action_url := tellwell.as_text(action -> 'url', 'action.url', 2000);
        IF action ?| '{label,deadline}' THEN
            event.action_label := tellwell.as_text(action -> 'label', 'action.label', 64);
            event.action_deadline := tellwell.as_instant(action -> 'deadline', 'action.deadline');
        END IF;
        IF action ?| '{choices,translations}' THEN
            event.choices := tellwell.as_choices(action -> 'choices');
            event.action_translations := tellwell.as_action_translations(action -> 'translations', event.choices);
            IF event.choices IS NOT NULL AND event.action_id IS NULL THEN
                PERFORM tellwell.refuse('action.id', 'is required with choices, to keep their answers under');
            END IF;
            event.answerers := CASE WHEN event.choices IS NOT NULL THEN kind.answerers END;
        END IF;
        IF action ? 'answerers' AND tellwell.is_given(action -> 'answerers') THEN
            event.answerers := tellwell.as_people(action -> 'answerers', 'action.answerers', 1000);
            IF event.choices IS NULL THEN
                PERFORM tellwell.refuse('action.choices', 'is required with answerers, who may press them');
            END IF;
        END IF;
        IF action ? 'reopen' AND tellwell.as_flag(action -> 'reopen', 'action.reopen') AND event.action_id IS NULL THEN
            PERFORM tellwell.refuse('action.id', 'is required with reopen, to say which action is opened');
        END IF;
    END IF;
    IF kind.lifetime_seconds IS NULL AND event.action_deadline IS NULL THEN
        PERFORM tellwell.refuse('action.deadline', 'is required for a ' || kind.name);
    END IF;

    IF body ?| '{send_at,occurred_at,delay,send_at_local}' THEN
        IF num_nonnulls(body ->> 'send_at', body ->> 'delay', body ->> 'send_at_local') > 1 THEN
            PERFORM tellwell.refuse(CASE WHEN body ->> 'delay' IS NULL THEN 'send_at_local' ELSE 'delay' END,
                                    'give only one of send_at, delay and send_at_local');
        END IF;
        send_at := coalesce(tellwell.as_instant(body -> 'send_at', 'send_at'),
                            at + make_interval(secs => tellwell.as_seconds(body -> 'delay', 'delay')));
        occurred_at := tellwell.as_instant(body -> 'occurred_at', 'occurred_at');
        IF body ->> 'send_at_local' IS NOT NULL THEN
            span := tellwell.local_span(tellwell.as_local_time(body -> 'send_at_local', 'send_at_local'), at);
        END IF;
    END IF;
    event.occurred_at := coalesce(occurred_at, send_at, at);
    event.due_at := coalesce(send_at, event.occurred_at);
    event.deadline := tellwell.deadline_of(kind, event.occurred_at, event.due_at, event.action_deadline);
    -- Each person's lifetime counts from their own time, and the event lasts as long as the last of them.
    IF span IS NOT NULL THEN
        send_at := lower(span);
        event.due_at := send_at;
        event.deadline := tellwell.deadline_of(kind, upper(span), upper(span), event.action_deadline);
    END IF;
    IF send_at >= event.deadline THEN
        -- A repeat counts its delay from a later moment, and is still the same event.
        PERFORM tellwell.refuse(field, 'must lie before the event''s deadline, ' || tellwell.iso(event.deadline))
           FROM unnest('{send_at,delay,send_at_local}'::text[]) AS field
          WHERE body ->> field IS NOT NULL AND NOT EXISTS (SELECT FROM tellwell.events WHERE key = event.key);
    END IF;
    event.published_at := at;
    RETURN event;
END $$;

-- Equal for two bodies that say the same, whatever the order of recipients or the spelling of times.
CREATE OR REPLACE FUNCTION tellwell.content_hash(event tellwell.events, body jsonb, recipients text[]) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
DECLARE
    said text;
    bot text;
    fallback text[];
BEGIN
    IF cardinality(recipients) > 1 THEN
        recipients := ARRAY(SELECT id FROM unnest(recipients) AS id ORDER BY id COLLATE "C");
    END IF;
    -- Stored hashes are of this list as jsonb prints it. json gives the same text, without building the list first.
    said := json_build_array(
        event.kind, event.channel, event.data, event.silent, event.organizer, event.series,
        event.action_id, event.action_url, event.action_label, tellwell.iso(event.action_deadline),
        CASE WHEN tellwell.is_given(body -> 'occurred_at') THEN tellwell.iso(event.occurred_at) END,
        CASE WHEN tellwell.is_given(body -> 'send_at') THEN tellwell.iso(event.due_at) END,
        to_jsonb(recipients))::text;
    IF body ?| '{bot,fallback}' THEN
        bot := tellwell.as_bot(body -> 'bot');
        fallback := tellwell.as_fallback(body -> 'fallback');
        -- Left out when they say nothing, so that the hashes of events stored without them still match.
        IF bot <> 'default' OR fallback IS NOT NULL THEN
            said := (said::jsonb || jsonb_build_array(bot, fallback))::text;
        END IF;
    END IF;
    RETURN sha256(convert_to(said, 'UTF8'));
END $$;

-- A field that says nothing leaves the hash as it is.
CREATE OR REPLACE FUNCTION tellwell.hash_with(hash bytea, said jsonb, if_given jsonb) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN more = '{}' THEN hash ELSE sha256(hash || convert_to(more::text, 'UTF8')) END
      FROM (SELECT said || jsonb_strip_nulls(if_given)) AS all_of_it (more)
$$;

-- The senders of the channels to fall back to, or null if there are none.
CREATE OR REPLACE FUNCTION tellwell.next_senders(channel text, bot text, fallback text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE AS $$
    SELECT nullif(array_replace(array_remove(fallback, channel), 'telegram', tellwell.sender_for('telegram', bot)), '{}')
$$;

-- Ids are drawn here, since events are stored in the order of their keys and must be numbered in the order given.
CREATE OR REPLACE FUNCTION tellwell.new_event_id() RETURNS bigint LANGUAGE sql
    AS $$ SELECT nextval('tellwell.events_id_seq') $$;

-- It keeps no id if the event has no recipients, and then there is nothing to store.
CREATE OR REPLACE FUNCTION tellwell.read_draft(body jsonb, at timestamptz, kind tellwell.kinds, id bigint)
RETURNS tellwell.draft LANGUAGE plpgsql STABLE AS $$
DECLARE
    event tellwell.events := tellwell.read_event(body, at, kind);
    recipients text[];
    bot text := 'default';
    fallback text[];
    plan jsonb;
BEGIN
    IF body ?| '{then,audiences,except,send_at_local}' OR kind.steps <> '[]' THEN
        plan := tellwell.read_plan(body, event, kind);
    END IF;
    IF plan ? 'audiences' THEN
        event.audiences := ARRAY(SELECT jsonb_array_elements_text(plan -> 'audiences'));
        recipients := tellwell.as_people(body -> 'recipients', 'recipients', 100000);
    ELSIF (body ? 'allow_empty' AND tellwell.as_flag(body -> 'allow_empty', 'allow_empty')
        AND body -> 'recipients' = '[]') IS NOT TRUE THEN
        recipients := tellwell.as_recipient_ids(body -> 'recipients');
    END IF;
    IF body ?| '{bot,fallback}' THEN
        bot := tellwell.as_bot(body -> 'bot');
        fallback := tellwell.as_fallback(body -> 'fallback');
    END IF;
    event.content_hash := tellwell.content_hash(event, body, recipients);
    -- The fields that most events lack are hashed only if given, so that an event without them keeps its stored hash.
    IF event.replaces
       OR num_nonnulls(event.attachments, event.choices, event.translations, event.action_translations) > 0 THEN
        event.content_hash := sha256(event.content_hash || convert_to(jsonb_build_array(
            event.replaces, event.attachments, event.choices, event.translations, event.action_translations)::text,
            'UTF8'));
    END IF;
    IF num_nonnulls(event.links, event.priority, event.reply_to, event.preview, event.pin, event.protect) > 0 THEN
        event.content_hash := tellwell.hash_with(event.content_hash, '{}', jsonb_build_object(
            'links', event.links, 'priority', event.priority, 'reply_to', event.reply_to,
            'preview', event.preview, 'pin', event.pin, 'protect', event.protect));
    END IF;
    IF plan IS NOT NULL OR body ?| '{delay,batch_key}' OR event.answerers IS NOT NULL THEN
        event.content_hash := tellwell.hash_with(event.content_hash, coalesce(plan -> 'said', '{}'), jsonb_build_object(
            'delay', tellwell.as_seconds(body -> 'delay', 'delay'), 'batch_key', event.batch_key,
            'answerers', body #> '{action,answerers}'));
        event.has_steps := plan -> 'is_deferred' = 'true' OR plan -> 'steps' <> '[]';
        IF plan -> 'is_deferred' = 'true' AND recipients IS NOT NULL THEN
            plan := plan || jsonb_build_object('recipients', recipients);
            recipients := '{}';
        ELSIF plan ? 'except' AND recipients IS NOT NULL THEN
            recipients := ARRAY(SELECT unnest(recipients) EXCEPT SELECT jsonb_array_elements_text(plan -> 'except')
                                 ORDER BY 1);
        END IF;
    END IF;
    RETURN ROW(CASE WHEN recipients IS NOT NULL THEN id END, event, bot, recipients,
               coalesce(fallback, kind.fallback), coalesce(event.priority, kind.priority),
               CASE WHEN tellwell.is_given(body -> 'occurred_at') THEN event.occurred_at END, NULL,
               CASE WHEN event.has_steps THEN plan END)::tellwell.draft;
END $$;
