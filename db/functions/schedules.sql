-- Events that are published by a cron expression. domain/schedules/occurrences.py says when.

-- Checks it as publishing would.
CREATE OR REPLACE FUNCTION tellwell.check_scheduled_event(event jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    field text;
BEGIN
    PERFORM tellwell.check_object(event, 'body', ARRAY(
        SELECT unnest(tellwell.event_fields()) EXCEPT SELECT unnest('{key,occurred_at,send_at,delay,send_at_local}'::text[])
         ORDER BY 1));
    IF tellwell.is_larger(event, 1048576) THEN
        PERFORM tellwell.refuse('body', 'may take at most 1 MiB as JSON');
    ELSIF tellwell.is_given(event #> '{action,deadline}') THEN
        PERFORM tellwell.refuse('action.deadline', 'would be the same for every occurrence. Give the kind a lifetime');
    ELSIF jsonb_path_exists(event, '$.attachments[*].file ? (@ != null)') THEN
        PERFORM tellwell.refuse('attachments', 'a stored file is deleted after a time, so give content or url');
    END IF;
    PERFORM tellwell.read_draft(event || jsonb_build_object('key', gen_random_uuid()), tellwell.now(),
                                tellwell.as_kind(event -> 'kind', 'kind'), 0);
EXCEPTION WHEN SQLSTATE 'TW000' THEN
    GET STACKED DIAGNOSTICS field = COLUMN_NAME;
    PERFORM tellwell.refuse(CASE field WHEN 'body' THEN 'event' ELSE 'event.' || field END,
                            substr(SQLERRM, length(field) + 3), right(SQLSTATE, 3)::integer);
END $$;

CREATE OR REPLACE FUNCTION tellwell.people_in(event jsonb) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT DISTINCT id #>> '{}'
                   FROM unnest('{$.recipients[*],$.except[*],$.then[*].recipients[*],$.action.answerers[*]}'::jsonpath[])
                        AS path, jsonb_path_query(event, path) AS id WHERE id <> 'null')
$$;

CREATE OR REPLACE FUNCTION tellwell.schedule_json(s tellwell.schedules) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object('name', s.name, 'cron', s.cron, 'timezone', coalesce(s.timezone, 'recipient'),
                              'event', s.event, 'until', tellwell.iso(s.until), 'next', s.coming,
                              'last_event_key', s.last_key, 'last_error', s.last_error)
$$;

CREATE OR REPLACE FUNCTION tellwell.get_schedule(name text) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_one jsonb := (SELECT tellwell.schedule_json(s) FROM tellwell.schedules AS s WHERE s.name = get_schedule.name);
BEGIN
    IF found_one IS NULL THEN
        PERFORM tellwell.refuse('name', 'there is no such schedule', 404);
    END IF;
    RETURN found_one;
END $$;

-- Stops the occurrences that are still going round the time zones. Returns the earliest time that one of them has yet
-- to serve.
CREATE OR REPLACE FUNCTION tellwell.stop_occurrences(name text, at timestamptz) RETURNS timestamptz
LANGUAGE plpgsql AS $$
DECLARE
    step tellwell.steps;
    unserved timestamptz;
BEGIN
    FOR step IN SELECT * FROM tellwell.steps WHERE schedule = name AND ended_at IS NULL ORDER BY event_id
                   FOR NO KEY UPDATE LOOP
        unserved := least(unserved, CASE WHEN step.reached IS NULL THEN step.check_at ELSE step.started_at END);
        -- Those who have had it still get its follow-ups.
        IF EXISTS (SELECT FROM tellwell.inbox WHERE event_id = step.event_id) THEN
            PERFORM tellwell.hand_over_step(step, 'schedule_changed', at, at);
        ELSE
            PERFORM tellwell.end_steps(step.key, 0, 99, 'schedule_changed', at);
        END IF;
    END LOOP;
    RETURN unserved;
END $$;

-- `next` is null in the answer, unless nothing has changed, until db/steps/schedules.py has worked it out.
CREATE OR REPLACE FUNCTION tellwell.put_schedule(name text, body jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    old tellwell.schedules;
    new tellwell.schedules;
    unserved timestamptz;
BEGIN
    -- The keys of its events are its name and a time.
    new.name := tellwell.as_text(to_jsonb(tellwell.as_name(tellwell.required(to_jsonb(name), 'name'), 'name')), 'name', 160);
    PERFORM tellwell.check_object(body, 'body', '{cron,timezone,event,until}');
    IF lower(tellwell.required(body -> 'timezone', 'timezone') #>> '{}') <> 'recipient' THEN
        new.timezone := tellwell.as_known_name(body -> 'timezone', 'timezone', 'Europe/Lisbon, or else "recipient"');
    END IF;
    new.cron := tellwell.as_cron(body -> 'cron', new.timezone IS NULL);
    new.until := tellwell.as_instant(body -> 'until', 'until');
    new.event := tellwell.required(body -> 'event', 'event');
    PERFORM tellwell.check_scheduled_event(new.event);

    INSERT INTO tellwell.schedules (name, cron, timezone, event, people, until, key_name, since, check_at)
    VALUES (new.name, new.cron, new.timezone, new.event, tellwell.people_in(new.event), new.until, tellwell.key_name(),
            at, at) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        RETURN tellwell.get_schedule(name);
    END IF;
    SELECT * INTO old FROM tellwell.schedules AS s WHERE s.name = new.name FOR UPDATE;
    IF (old.cron, old.timezone, old.event, old.until) IS DISTINCT FROM (new.cron, new.timezone, new.event, new.until) THEN
        unserved := least(tellwell.stop_occurrences(name, at), CASE WHEN old.coming IS NULL THEN old.since ELSE old.check_at END);
        UPDATE tellwell.schedules AS s
           SET cron = new.cron, timezone = new.timezone, event = new.event, people = tellwell.people_in(new.event),
               until = new.until, key_name = tellwell.key_name(), published_through = NULL, check_at = at, coming = NULL,
               last_error = NULL,
               -- With the same times, one that has come and has not been served yet still counts.
               since = CASE WHEN (old.cron, old.timezone) IS DISTINCT FROM (new.cron, new.timezone) THEN at
                            ELSE greatest(old.since, least(at, unserved - interval '1 microsecond')) END
         WHERE s.name = new.name;
    END IF;
    RETURN tellwell.get_schedule(name);
END $$;

CREATE OR REPLACE FUNCTION tellwell.delete_schedule(name text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM tellwell.schedules AS s WHERE s.name = delete_schedule.name;
    IF NOT FOUND THEN
        PERFORM tellwell.refuse('name', 'there is no such schedule', 404);
    END IF;
    PERFORM tellwell.stop_occurrences(name, tellwell.now());
    RETURN '{}';
END $$;

-- Whether a list shows it to a key with these limits.
CREATE OR REPLACE FUNCTION tellwell.sees_schedule(limits jsonb, s tellwell.schedules) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT limits IS NULL OR (
        starts_with(s.name, coalesce(limits ->> 'prefix', ''))
        AND jsonb_build_object('bot', coalesce(s.event ->> 'bot', 'default'), 'kind', s.event ->> 'kind')
            @> (limits - '{prefix,recipients}'::text[])
        AND NOT (limits ? 'recipients' AND s.event #> '{audiences,0}' IS NOT NULL)
        AND NOT EXISTS (SELECT FROM unnest('{$.audiences[*],$.series,$.batch_key,$.reply_to,$.action.id}'::jsonpath[]) AS path,
                               jsonb_path_query(s.event, path) AS id
                         WHERE NOT starts_with(id #>> '{}', limits ->> 'prefix'))
        AND NOT EXISTS (SELECT FROM unnest(s.people) AS id WHERE NOT tellwell.sees_recipient(limits, id)))
$$;

CREATE OR REPLACE FUNCTION tellwell.list_schedules(cursor text DEFAULT NULL, size integer DEFAULT 100) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.page_start(NULL, size);
    SELECT tellwell.page_by('name', ARRAY(
        SELECT tellwell.schedule_json(s) FROM tellwell.schedules AS s
         WHERE name > coalesce(cursor, '') AND tellwell.sees_schedule(tellwell.limits(), s)
         ORDER BY name LIMIT size + 1), size);
$$;

-- `moment` is null for a time on each recipient's clock. An earlier version of the schedule may have published for the
-- same local time, and then nobody gets it from both. Returns the key, or null if there was nothing to do.
CREATE OR REPLACE FUNCTION tellwell.publish_occurrence(
    schedule tellwell.schedules, local_time timestamp, moment timestamptz, next_time timestamp
) RETURNS text LANGUAGE plpgsql SET enable_seqscan = off SET lock_timeout = '50ms' AS $$
DECLARE
    stem text := schedule.name || '@' || to_char(local_time, 'YYYY-MM-DD"T"HH24:MI');
    earlier bigint[] := ARRAY(SELECT id FROM tellwell.events
                               WHERE step = 0 AND key >= stem AND key < stem || '~~'
                                 AND split_part(substr(key, length(stem) + 1), '~', 1) = '');
    own_key text := stem || CASE WHEN earlier <> '{}' THEN '~' || cardinality(earlier) + 1 ELSE '' END;
BEGIN
    IF moment IS NOT NULL AND EXISTS (
        SELECT FROM unnest(earlier) AS e (id)
         WHERE EXISTS (SELECT FROM tellwell.inbox WHERE event_id = e.id OFFSET 0)
            OR EXISTS (SELECT FROM tellwell.steps WHERE event_id = e.id AND ended_at IS NULL OFFSET 0)) THEN
        RETURN NULL;
    END IF;
    PERFORM tellwell.publish_events(
        ARRAY[schedule.event || jsonb_build_object('key', own_key) || CASE WHEN moment IS NULL
              THEN jsonb_build_object('send_at_local', local_time) ELSE jsonb_build_object('send_at', tellwell.iso(moment)) END],
        false, ARRAY[schedule.key_name]);
    IF moment IS NULL THEN
        -- It is published hours before most people's time, and until then must not supersede the one before it.
        UPDATE tellwell.steps
           SET schedule = schedule.name, next_local_time = next_time, not_before = schedule.since,
               not_after = schedule.until, predecessors = earlier, series = NULL,
               version_at = due_at
         WHERE key = own_key AND number = 0;
    END IF;
    RETURN own_key;
END $$;

-- Takes a person out of the schedules that name them. One that is left with nobody to go to is deleted.
CREATE OR REPLACE FUNCTION tellwell.erase_from_schedules(recipient text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    s tellwell.schedules;
    path text[];
BEGIN
    FOR s IN SELECT * FROM tellwell.schedules WHERE recipient = ANY (people) FOR UPDATE LOOP
        FOR path IN SELECT '{recipients}'::text[] UNION ALL SELECT '{except}' UNION ALL SELECT '{action,answerers}'
                     UNION ALL SELECT ARRAY['then', n::text, 'recipients'] FROM generate_series(19, 0, -1) AS n LOOP
            CONTINUE WHEN (s.event #> path ? recipient) IS NOT TRUE;
            s.event := jsonb_set(s.event, path, (s.event #> path) - recipient);
            IF path[1] = 'then' AND s.event #> path = '[]' THEN
                s.event := s.event #- path[:2];
            END IF;
        END LOOP;
        IF s.event -> 'recipients' = '[]' AND coalesce(s.event #> '{audiences,0}', 'null') = 'null' THEN
            PERFORM tellwell.delete_schedule(s.name);
        ELSE
            UPDATE tellwell.schedules SET event = s.event, people = tellwell.people_in(s.event) WHERE name = s.name;
        END IF;
    END LOOP;
END $$;
