CREATE FUNCTION tellwell.add_recipients(ids text[], at timestamptz) RETURNS void LANGUAGE sql AS $$
    -- Keeps them from being erased meanwhile. It waits only for an erasure, whose recipient is then made anew.
    SELECT FROM unnest(ids) AS given (id) CROSS JOIN LATERAL (
        SELECT FROM tellwell.recipients AS known WHERE known.id = given.id FOR KEY SHARE) AS locked;
    -- ON CONFLICT alone would wait for any open transaction that has changed one of them.
    -- The order keeps two publishers that add the same people from deadlocking.
    INSERT INTO tellwell.recipients (id, chat_id, thread_id, created_at)
    SELECT new.id,
           CASE WHEN new.id LIKE 'chat:%' THEN split_part(new.id, ':', 2)::bigint END,
           CASE WHEN new.id LIKE 'chat:%' THEN nullif(split_part(new.id, ':', 3), '')::integer END,
           at
      FROM unnest(ids) AS new (id)
     WHERE NOT EXISTS (SELECT FROM tellwell.recipients AS known WHERE known.id = new.id)
     ORDER BY new.id COLLATE "C"
        ON CONFLICT DO NOTHING
$$;

CREATE FUNCTION tellwell.recipient_fields(person tellwell.recipients) RETURNS jsonb LANGUAGE sql STABLE
    RETURN jsonb_build_object(
        'chat_id', person.chat_id, 'thread_id', person.thread_id, 'timezone', person.timezone,
        'locale', person.locale, 'preference', person.preference, 'permitted', person.permitted,
        'eligible', person.eligible, 'muted', person.muted, 'ignored_organizers', person.ignored_organizers,
        'availability', person.availability, 'digest_at', left(person.digest_at::text, 5));

CREATE FUNCTION tellwell.as_whole_number(value jsonb, field text, shape text) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    IF tellwell.is_given(value) AND (value #>> '{}') !~ shape THEN
        PERFORM tellwell.refuse(field, 'must be the whole number that Telegram gave as its id');
    END IF;
    RETURN (value #>> '{}')::bigint;
END $$;

CREATE FUNCTION tellwell.as_known_name(value jsonb, field text, example text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    known text;
BEGIN
    SELECT name INTO known FROM tellwell.known_names
     WHERE category = field AND folded = lower(translate(value #>> '{}', '_ ', '--'));
    IF tellwell.is_given(value) AND NOT FOUND THEN
        PERFORM tellwell.refuse(field, format('must be a known %s, such as %s', field, example));
    END IF;
    RETURN known;
END $$;

CREATE FUNCTION tellwell.as_availability(value jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    week CONSTANT text[] := '{mon,tue,wed,thu,fri,sat,sun}';
    windows jsonb := '[]';
    given record;
    days text[];
BEGIN
    FOR given IN SELECT entry, format('availability[%s]', n - 1) AS field
                   FROM jsonb_array_elements(tellwell.as_list(value, 'availability', 50))
                        WITH ORDINALITY AS entries (entry, n) LOOP
        PERFORM tellwell.check_object(given.entry, given.field, '{days,from,to}');
        days := ARRAY(SELECT lower(day) FROM unnest(tellwell.as_names(
            coalesce(nullif(given.entry -> 'days', 'null'), to_jsonb(week)), given.field || '.days', 50)) AS day);
        IF cardinality(days) = 0 OR NOT days <@ week THEN
            PERFORM tellwell.refuse(given.field || '.days', 'must list some of ' || array_to_string(week, ', '));
        END IF;
        windows := windows || jsonb_build_object('days', days);
        FOR edge IN 1..2 LOOP
            DECLARE
                name text := (ARRAY['from', 'to'])[edge];
                field text := given.field || '.' || name;
                clock time := tellwell.as_time_of_day(tellwell.required(given.entry -> name, field), field);
            BEGIN
                IF name = 'from' AND clock = '24:00' THEN
                    PERFORM tellwell.refuse(field, 'a day begins at "00:00"');
                END IF;
                windows := jsonb_set(windows, ARRAY['-1', name], to_jsonb(left(clock::text, 5)));
            END;
        END LOOP;
    END LOOP;
    RETURN windows;
END $$;

-- The one way in which a recipient changes, whether the application or the person asks.
CREATE FUNCTION tellwell.change_recipient(recipient text, body jsonb, actor text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    at timestamptz := tellwell.now();
    old tellwell.recipients;
    new tellwell.recipients;
    changes jsonb;
BEGIN
    PERFORM tellwell.as_recipient_id(to_jsonb(recipient), 'id');
    PERFORM tellwell.check_object(body, 'body', '{chat_id,thread_id,timezone,locale,preference,permitted,eligible,'
                                                'muted,ignored_organizers,availability,digest_at}');
    PERFORM tellwell.add_recipients(ARRAY[recipient], at);
    SELECT * INTO old FROM tellwell.recipients WHERE id = recipient FOR NO KEY UPDATE;
    new := old;

    IF body ? 'chat_id' THEN
        new.chat_id := tellwell.as_whole_number(body -> 'chat_id', 'chat_id', '^-?[1-9][0-9]{0,15}$');
        IF new.chat_id IS DISTINCT FROM old.chat_id THEN
            new.thread_id := NULL;  -- A topic's id means nothing in another chat.
        END IF;
    END IF;
    IF body ? 'thread_id' THEN
        new.thread_id := tellwell.as_whole_number(body -> 'thread_id', 'thread_id', '^[1-9][0-9]{0,8}$');
    END IF;
    IF old.is_address AND (new.chat_id, new.thread_id) IS DISTINCT FROM (old.chat_id, old.thread_id) THEN
        PERFORM tellwell.refuse(CASE WHEN new.chat_id = old.chat_id THEN 'thread_id' ELSE 'chat_id' END,
                                'is part of a chat: address, and cannot change');
    ELSIF new.thread_id IS NOT NULL AND new.chat_id IS NULL THEN
        PERFORM tellwell.refuse('thread_id', 'needs a chat_id');
    END IF;
    IF body ? 'timezone' THEN
        new.timezone := coalesce(tellwell.as_known_name(body -> 'timezone', 'timezone', 'Europe/Lisbon'), 'UTC');
    END IF;
    IF body ? 'locale' THEN
        new.locale := coalesce(tellwell.as_known_name(body -> 'locale', 'locale', 'en or pt-BR'), 'en');
    END IF;
    -- These three decide whether someone is messaged at all, so a null is never taken to mean yes.
    IF body ? 'preference' THEN
        new.preference := tellwell.as_choice(coalesce(nullif(body -> 'preference', 'null'), '""'), 'preference',
                                             '{normal,silent,off}');
    END IF;
    IF body ? 'permitted' THEN
        new.permitted := tellwell.as_flag(coalesce(nullif(body -> 'permitted', 'null'), '""'), 'permitted');
    END IF;
    IF body ? 'eligible' THEN
        new.eligible := tellwell.as_flag(coalesce(nullif(body -> 'eligible', 'null'), '""'), 'eligible');
    END IF;
    IF body ? 'muted' THEN
        new.muted := tellwell.as_names(body -> 'muted', 'muted', 1000);
        -- A kind that was muted and has since been removed may stay.
        PERFORM tellwell.as_kind(to_jsonb(kind), format('muted[%s]', n - 1))
           FROM unnest(new.muted) WITH ORDINALITY AS entries (kind, n) WHERE kind <> ALL (old.muted);
    END IF;
    IF body ? 'ignored_organizers' THEN
        new.ignored_organizers := tellwell.as_names(body -> 'ignored_organizers', 'ignored_organizers', 1000);
    END IF;
    IF body ? 'availability' THEN
        new.availability := tellwell.as_availability(body -> 'availability');
    END IF;
    IF body ? 'digest_at' THEN
        new.digest_at := tellwell.as_time_of_day(body -> 'digest_at', 'digest_at') + interval '0';
    END IF;

    SELECT jsonb_object_agg(key, jsonb_build_object('from', before.value, 'to', after.value)) INTO changes
      FROM jsonb_each(tellwell.recipient_fields(old)) AS before
      JOIN jsonb_each(tellwell.recipient_fields(new)) AS after USING (key)
     WHERE before.value <> after.value;
    IF changes IS NULL THEN
        RETURN;
    END IF;
    UPDATE tellwell.recipients
       SET chat_id = new.chat_id, thread_id = new.thread_id, timezone = new.timezone, locale = new.locale,
           preference = new.preference, permitted = new.permitted, eligible = new.eligible, muted = new.muted,
           ignored_organizers = new.ignored_organizers, availability = new.availability,
           digest_at = new.digest_at,
           schedule_changed_at = CASE WHEN changes ?| '{timezone,digest_at}' THEN at ELSE schedule_changed_at END
     WHERE id = recipient;
    INSERT INTO tellwell.recipient_changes (recipient_id, at, actor, changes) VALUES (recipient, at, actor, changes);
    IF changes ?| '{chat_id,timezone,availability,digest_at}' THEN
        INSERT INTO tellwell.rechecks (recipient_id) VALUES (recipient);
    END IF;
END $$;

-- A chat's id, after a group has become a supergroup.
CREATE FUNCTION tellwell.current_chat(chat bigint) RETURNS bigint LANGUAGE sql STABLE
    RETURN coalesce((SELECT migrated_to FROM tellwell.chats WHERE id = chat), chat);

CREATE FUNCTION tellwell.existing_recipient(recipient text) RETURNS tellwell.recipients LANGUAGE plpgsql AS $$
DECLARE
    person tellwell.recipients;
BEGIN
    SELECT * INTO person FROM tellwell.recipients WHERE id = recipient;
    IF NOT FOUND THEN
        PERFORM tellwell.refuse('id', 'there is no such recipient', 404);
    END IF;
    RETURN person;
END $$;

CREATE FUNCTION tellwell.get_recipient(id text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    person tellwell.recipients := tellwell.existing_recipient(id);
    chat tellwell.chats;
BEGIN
    person.chat_id := tellwell.current_chat(person.chat_id);
    SELECT * INTO chat FROM tellwell.chats WHERE chats.id = person.chat_id;
    RETURN tellwell.recipient_fields(person) || jsonb_build_object(
        'id', person.id,
        'access', CASE WHEN person.chat_id IS NULL THEN 'unlinked'
                       WHEN chat.paused_at IS NULL THEN 'active' ELSE 'paused' END,
        'paused_at', tellwell.iso(chat.paused_at), 'pause_reason', chat.pause_reason);
END $$;

CREATE FUNCTION tellwell.put_recipient(id text, body jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.change_recipient(id, body, 'application');
    SELECT tellwell.get_recipient(id);
$$;
