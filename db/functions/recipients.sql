CREATE OR REPLACE FUNCTION tellwell.is_known(recipient text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (SELECT FROM tellwell.recipients WHERE id = recipient)
        OR EXISTS (SELECT FROM tellwell.inbox WHERE recipient_id = recipient)
        OR EXISTS (SELECT FROM tellwell.early_withdrawals WHERE recipient_id = recipient AND recipient_id <> '')
        OR EXISTS (SELECT FROM tellwell.members WHERE recipient_id = recipient)
        OR EXISTS (SELECT FROM tellwell.step_recipients WHERE recipient_id = recipient)
        -- A caller's text may bring another collation, which the index would not serve.
        OR (SELECT count(*) > 0 FROM tellwell.events WHERE answerers @> ARRAY[recipient COLLATE "default"])
        OR EXISTS (SELECT FROM tellwell.schedules WHERE recipient = ANY (people))
$$;

-- The ids that begin with `prefix`, of recipients that have settings or have been published to.
CREATE OR REPLACE FUNCTION tellwell.known_recipients(prefix text, after text, most integer) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE notified (id) AS (
        SELECT min(recipient_id) FROM tellwell.inbox WHERE recipient_id >= prefix AND recipient_id > after
         UNION ALL
        SELECT (SELECT min(recipient_id) FROM tellwell.inbox WHERE recipient_id > notified.id)
          FROM notified WHERE starts_with(id, prefix)
    )
    (SELECT id FROM notified WHERE starts_with(id, prefix) LIMIT most)
     UNION
    (SELECT id FROM tellwell.recipients
      WHERE id >= prefix AND id < prefix || chr(1114111) AND id > after ORDER BY id LIMIT most)
     ORDER BY id LIMIT most
$$;

CREATE OR REPLACE FUNCTION tellwell.existing_recipient(recipient text)
RETURNS tellwell.recipients LANGUAGE plpgsql AS $$
DECLARE
    person tellwell.recipients;
BEGIN
    SELECT * INTO person FROM tellwell.recipients WHERE id = recipient;
    IF NOT FOUND AND NOT tellwell.is_known(recipient) THEN
        PERFORM tellwell.refuse('id', 'there is no such recipient', 404);
    END IF;
    RETURN person;
END $$;

-- Only for a call that is about this one person. Publishing makes no recipient, so that it waits for nobody.
CREATE OR REPLACE FUNCTION tellwell.add_recipient(recipient text, at timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- ON CONFLICT alone would wait for any open transaction that has changed them. The lock keeps them from
    -- being erased meanwhile, and waits only for an erasure, whose recipient is then made anew.
    PERFORM FROM tellwell.recipients WHERE id = recipient FOR KEY SHARE;
    IF NOT FOUND THEN
        INSERT INTO tellwell.recipients (id, created_at) VALUES (recipient, at) ON CONFLICT DO NOTHING;
    END IF;
END $$;

-- Whoever writes an address or an entry of the history has the recipient locked, so none can come after this.
CREATE OR REPLACE FUNCTION tellwell.delete_details() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM tellwell.addresses WHERE recipient_id = OLD.id;
    DELETE FROM tellwell.recipient_changes WHERE recipient_id = OLD.id;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER details_go_with_their_recipient AFTER DELETE ON tellwell.recipients
    FOR EACH ROW EXECUTE FUNCTION tellwell.delete_details();

-- A recipient without a row has the defaults.
CREATE OR REPLACE FUNCTION tellwell.recipient_fields(person tellwell.recipients) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'timezone', coalesce(person.timezone, 'UTC'), 'locale', coalesce(person.locale, 'en'),
        'preference', coalesce(person.preference, 'normal'), 'permitted', coalesce(person.permitted, true),
        'eligible', coalesce(person.eligible, true), 'muted', coalesce(person.muted, '{}'),
        'ignored_organizers', coalesce(person.ignored_organizers, '{}'),
        'availability', coalesce(person.availability, '[]'), 'digest_at', left(person.digest_at::text, 5),
        'snoozed_until', CASE WHEN person.snoozed_until IS NOT NULL AND person.snoozed_until > tellwell.now()
                              THEN tellwell.iso(person.snoozed_until) END)
$$;

-- A time that has passed ends a snooze, as null does. domain/recipients/snooze.py has the same limit.
CREATE OR REPLACE FUNCTION tellwell.as_snooze(value jsonb) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
    until timestamptz := tellwell.as_instant(value, 'snoozed_until');
BEGIN
    IF until > tellwell.now() + interval '720 hours' THEN
        PERFORM tellwell.refuse('snoozed_until', 'must be at most 30 days from now');
    END IF;
    RETURN CASE WHEN until > tellwell.now() THEN until END;
END $$;

-- Those who are reached at an endpoint, under any id or name that its chat has had.
CREATE OR REPLACE FUNCTION tellwell.everyone_at(of_sender text, at text) RETURNS SETOF text
LANGUAGE plpgsql STABLE ROWS 2 AS $$
BEGIN
    RETURN QUERY SELECT DISTINCT tellwell.recipients_at(of_sender, known_as) FROM (
        SELECT at UNION SELECT address FROM tellwell.endpoints WHERE migrated_to = at AND sender = of_sender) AS ids (known_as);
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_availability(value jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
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

-- Someone who has just been added.
CREATE OR REPLACE FUNCTION tellwell.default_recipient() RETURNS tellwell.recipients LANGUAGE sql STABLE AS $$
    SELECT * FROM jsonb_populate_record(NULL::tellwell.recipients,
                                        tellwell.recipient_fields(NULL) || '{"has_locale": false}')
$$;

-- The recipient as a body leaves them, but for their addresses. It writes nothing.
CREATE OR REPLACE FUNCTION tellwell.with_settings(old tellwell.recipients, body jsonb) RETURNS tellwell.recipients
LANGUAGE plpgsql AS $$
DECLARE
    new tellwell.recipients := old;
BEGIN
    IF body ? 'timezone' THEN
        new.timezone := coalesce(tellwell.as_known_name(body -> 'timezone', 'timezone', 'Europe/Lisbon'), 'UTC');
    END IF;
    IF body ? 'locale' THEN
        new.locale := coalesce(tellwell.as_known_name(body -> 'locale', 'locale', 'en or pt-BR'), 'en');
        new.has_locale := tellwell.is_given(body -> 'locale');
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
    IF body ? 'snoozed_until' THEN
        new.snoozed_until := tellwell.as_snooze(body -> 'snoozed_until');
    END IF;
    RETURN new;
END $$;

CREATE OR REPLACE FUNCTION tellwell.settings_changes(old tellwell.recipients, new tellwell.recipients) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    before jsonb := tellwell.recipient_fields(old);
BEGIN
    RETURN (SELECT coalesce(jsonb_object_agg(key, jsonb_build_object('from', before -> key, 'to', value)), '{}')
              FROM jsonb_each(tellwell.recipient_fields(new)) WHERE value <> before -> key);
END $$;

-- What follows from an entry of the history.
CREATE OR REPLACE FUNCTION tellwell.moves_schedule(changes jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN changes ?| '{timezone,digest_at}';

-- Any address counts, and those of plug-ins have names of their own.
CREATE OR REPLACE FUNCTION tellwell.needs_recheck(changes jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN changes - '{preference,permitted,eligible,muted,ignored_organizers}'::text[] <> '{}';

CREATE OR REPLACE FUNCTION tellwell.changes_texts(changes jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN changes ?| '{timezone,locale}';

-- How one recipient changes, whether the application or the person asks. importing.sql does the same for many.
-- Returns the entry that it adds to their history, if any.
CREATE OR REPLACE FUNCTION tellwell.apply_to_recipient(recipient text, body jsonb, actor text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    at timestamptz := tellwell.now();
    old tellwell.recipients;
    new tellwell.recipients;
    changes jsonb;
BEGIN
    PERFORM tellwell.as_recipient_id(to_jsonb(recipient), 'id');
    PERFORM tellwell.check_object(body, 'body', '{chat_id,thread_id,timezone,locale,preference,permitted,eligible,'
                                                'muted,ignored_organizers,availability,digest_at,snoozed_until,bot,'
                                                'email,addresses}');
    PERFORM tellwell.add_recipient(recipient, at);
    SELECT * INTO old FROM tellwell.recipients WHERE id = recipient FOR NO KEY UPDATE;

    changes := tellwell.change_chat(recipient, body) || tellwell.change_other_addresses(recipient, body);
    new := tellwell.with_settings(old, body);
    changes := changes || tellwell.settings_changes(old, new);
    -- Naming the default locale changes the row, and no field.
    IF new IS DISTINCT FROM old THEN
        UPDATE tellwell.recipients
           SET timezone = new.timezone, locale = new.locale, has_locale = new.has_locale, preference = new.preference,
               permitted = new.permitted, eligible = new.eligible, muted = new.muted,
               ignored_organizers = new.ignored_organizers, availability = new.availability, digest_at = new.digest_at,
               snoozed_until = new.snoozed_until,
               schedule_changed_at = CASE WHEN tellwell.moves_schedule(changes) THEN at ELSE schedule_changed_at END
         WHERE id = recipient;
    END IF;
    IF changes = '{}' THEN
        RETURN NULL;
    END IF;
    INSERT INTO tellwell.recipient_changes (recipient_id, at, actor, changes) VALUES (recipient, at, actor, changes);
    IF tellwell.needs_recheck(changes) THEN
        PERFORM tellwell.recheck(recipient => recipient, with_texts => tellwell.changes_texts(changes));
    END IF;
    -- What goes to their chat's own address waits for their snooze too.
    IF changes ? 'snoozed_until' THEN
        PERFORM tellwell.recheck(recipient => id) FROM tellwell.addresses, tellwell.everyone_at(sender, address) AS id
          WHERE recipient_id = recipient AND id LIKE 'chat:%';
    END IF;
    IF changes #>> '{chat_id,to}' IS NOT NULL THEN
        PERFORM tellwell.carry_over_audiences(recipient, coalesce(changes #>> '{chat_id,bot}', 'default'),
                                              changes #>> '{chat_id,to}');
    END IF;
    RETURN changes;
END $$;

-- What the application is told of an entry of the history. It names every field, and leaves out addresses and long
-- values.
CREATE OR REPLACE FUNCTION tellwell.recipient_notice(entry jsonb, actor text) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT jsonb_build_object(
        'fields', jsonb_agg(key ORDER BY key),
        'sender', min(coalesce(value ->> 'bot', 'default')) FILTER (WHERE key IN ('chat_id', 'thread_id')),
        'values', coalesce(jsonb_object_agg(key, value -> 'to') FILTER (
            WHERE key IN ('preference', 'permitted', 'eligible', 'muted', 'timezone', 'locale', 'digest_at',
                          'snoozed_until')), '{}'),
        'by', CASE WHEN actor IN ('application', 'telegram') THEN actor WHEN actor LIKE 'key:%' THEN 'application'
                   WHEN actor LIKE 'telegram:%' THEN 'person' ELSE 'operator' END)
              FROM jsonb_each(entry));
END $$;

CREATE OR REPLACE FUNCTION tellwell.note_recipient_changed(recipient text, entry jsonb, actor text) RETURNS void
LANGUAGE plpgsql STRICT AS $$
BEGIN
    PERFORM tellwell.note_change(
        'recipient.changed', tellwell.recipient_notice(entry, actor) || jsonb_build_object('recipient', recipient));
END $$;

CREATE OR REPLACE FUNCTION tellwell.change_recipient(recipient text, body jsonb, actor text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM tellwell.note_recipient_changed(recipient, tellwell.apply_to_recipient(recipient, body, actor), actor);
END $$;

-- One statement for a whole page. OFFSET 0 keeps each lateral an index lookup that runs once for a recipient.
CREATE OR REPLACE FUNCTION tellwell.recipients_json(ids text[]) RETURNS jsonb[]
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT tellwell.recipient_fields(person) || jsonb_build_object(
                   'id', wanted.id, 'endpoints', coalesce(endpoints, '{}'),
                   'email', CASE WHEN has_email THEN (
                       SELECT address FROM tellwell.addresses WHERE recipient_id = wanted.id AND sender = 'email') END,
                   'chat_id', CASE WHEN chat ->> 'address' NOT LIKE '@%' THEN (chat ->> 'address')::bigint END,
                   'thread_id', chat -> 'thread_id',
                   'access', coalesce(chat ->> 'access', 'unlinked'),
                   'paused_at', chat -> 'paused_at', 'pause_reason', chat -> 'pause_reason')
          FROM unnest(ids) AS wanted (id), LATERAL (
               SELECT (SELECT r FROM tellwell.recipients AS r WHERE r.id = wanted.id) AS person,
                      array_agg(endpoint ORDER BY sender <> 'default', sender) AS endpoints,
                      (array_agg(endpoint) FILTER (WHERE sender = 'default'))[1] AS chat,
                      bool_or(sender = 'email') AS has_email
                 FROM (SELECT sender, jsonb_build_object(
                                  'sender', sender, 'address', address, 'thread_id', thread_id,
                                  'access', CASE WHEN paused_at IS NULL THEN 'active' ELSE 'paused' END,
                                  'paused_at', tellwell.iso(paused_at), 'pause_reason', pause_reason,
                                  'unsubscribed', unsubscribed) AS endpoint
                         FROM tellwell.endpoints_of(wanted.id) OFFSET 0) AS own OFFSET 0) AS stored);
END $$;

CREATE OR REPLACE FUNCTION tellwell.recipient_json(id text) RETURNS jsonb LANGUAGE sql STABLE
    RETURN (tellwell.recipients_json(ARRAY[id]))[1];

CREATE OR REPLACE FUNCTION tellwell.get_recipient(id text) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.existing_recipient(id);
    SELECT tellwell.recipient_json(id);
$$;

-- Someone who has never been seen has the defaults.
CREATE OR REPLACE FUNCTION tellwell.get_settings(id text) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.recipient_json(tellwell.as_recipient_id(to_jsonb(id), 'id'));
$$;

CREATE OR REPLACE FUNCTION tellwell.list_recipients(
    prefix text DEFAULT '', cursor text DEFAULT NULL, size integer DEFAULT 100
) RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.page_start(NULL, size);
    SELECT tellwell.page(tellwell.recipients_json(ARRAY(
        SELECT tellwell.seen_recipients(tellwell.limits(), coalesce(prefix, ''), coalesce(cursor, ''), size + 1))), size);
$$;

CREATE OR REPLACE FUNCTION tellwell.put_recipient(id text, body jsonb) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.change_recipient(id, body, 'application');
    SELECT tellwell.get_recipient(id);
$$;
