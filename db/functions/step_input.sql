-- Reads and stores the parts of an event that a worker carries out later: `audiences`, `send_at_local` and `then`.

-- A date and a time, or a time of day, spelt one way.
CREATE OR REPLACE FUNCTION tellwell.as_local_time(value jsonb, field text) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    clock CONSTANT text := '([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?$';
    typed text := value #>> '{}';
BEGIN
    BEGIN
        IF typed IS NULL THEN
            RETURN NULL;
        ELSIF typed ~ ('^' || clock) THEN
            RETURN typed::time::text;
        ELSIF typed ~ ('^[2-8][0-9]{3}-[0-9]{2}-[0-9]{2}[T ]' || clock) THEN
            RETURN to_jsonb(typed::timestamp) #>> '{}';
        END IF;
    EXCEPTION WHEN data_exception THEN
        NULL;
    END;
    PERFORM tellwell.refuse(field, 'must be a time without a zone, such as 2027-11-08T08:00, or 08:00 for the next one');
END $$;

-- From the first to the last moment at which some clock on earth shows that time.
CREATE OR REPLACE FUNCTION tellwell.local_span(local_time text, at timestamptz) RETURNS tstzrange LANGUAGE sql STABLE
    RETURN CASE WHEN local_time LIKE '%T%'
                THEN tstzrange((local_time::timestamp - interval '14 hours') AT TIME ZONE 'UTC',
                               (local_time::timestamp + interval '12 hours') AT TIME ZONE 'UTC')
                ELSE tstzrange(at, at + interval '25 hours') END;

-- Each step with the same fields, so that two lists that say the same are equal.
CREATE OR REPLACE FUNCTION tellwell.as_steps(value jsonb, event tellwell.events, kind tellwell.kinds) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    steps jsonb := '[]';
    given record;
    step jsonb;
BEGIN
    FOR given IN SELECT entry, format('then[%s]', n - 1) AS field, n = jsonb_array_length(value) AS is_last
                   FROM jsonb_array_elements(tellwell.as_list(value, 'then', 20)) WITH ORDINALITY AS entries (entry, n)
    LOOP
        PERFORM tellwell.check_object(given.entry, given.field, '{after,recipients,channel,data,exclusive}');
        step := jsonb_build_object(
            'seconds', tellwell.as_seconds(tellwell.required(given.entry -> 'after', given.field || '.after'),
                                           given.field || '.after'),
            'channel', tellwell.as_choice(given.entry -> 'channel', given.field || '.channel', tellwell.known_channels()),
            'exclusive', tellwell.as_flag(given.entry -> 'exclusive', given.field || '.exclusive') IS TRUE,
            'recipients', CASE WHEN tellwell.is_given(given.entry -> 'recipients') THEN ARRAY(
                SELECT id FROM unnest(tellwell.as_people(given.entry -> 'recipients', given.field || '.recipients', 10000))
                    AS id ORDER BY id COLLATE "C") END,
            'data', CASE WHEN tellwell.is_given(given.entry -> 'data')
                         THEN tellwell.check_data(given.entry -> 'data', kind, given.field || '.data') END);
        step := step || jsonb_build_object(
            'sends', NOT given.is_last OR num_nonnulls(step ->> 'channel', step ->> 'recipients', step ->> 'data') > 0);
        IF step -> 'recipients' = '[]' THEN
            PERFORM tellwell.refuse(given.field || '.recipients', 'must name at least one recipient');
        ELSIF event.action_id IS NULL AND step -> 'exclusive' = 'true' THEN
            PERFORM tellwell.refuse('action.id', format('is required, since %s is exclusive', given.field));
        ELSIF event.action_id IS NULL AND step -> 'sends' = 'false' THEN
            PERFORM tellwell.refuse(given.field, 'a last step with only after sends nothing, and reports an action that '
                                    'nobody answered. Give the event an action.id, or the step a channel, data or recipients');
        END IF;
        steps := steps || step;
    END LOOP;
    RETURN steps;
END $$;

-- What `store_steps` needs of a body. `said` is the part of it that the event's hash covers.
CREATE OR REPLACE FUNCTION tellwell.read_plan(body jsonb, event tellwell.events, kind tellwell.kinds) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    audiences text[] := ARRAY(SELECT name FROM unnest(tellwell.as_names(body -> 'audiences', 'audiences', 50)) AS name
                               ORDER BY name COLLATE "C");
    said jsonb := jsonb_build_object(
        'audiences', nullif(audiences, '{}'),
        'except', nullif(ARRAY(SELECT id FROM unnest(tellwell.as_people(body -> 'except', 'except', 100000)) AS id
                                ORDER BY id COLLATE "C"), '{}'),
        'local_time', tellwell.as_local_time(body -> 'send_at_local', 'send_at_local'));
    steps jsonb := tellwell.as_steps(coalesce(nullif(body -> 'then', 'null'), kind.steps), event, kind);
BEGIN
    -- A repeat is answered as such, even after its audience has been deleted.
    PERFORM tellwell.refuse(format('audiences[%s]', n - 1), 'there is no such audience')
       FROM jsonb_array_elements_text(nullif(body -> 'audiences', 'null')) WITH ORDINALITY AS given (wanted, n)
      WHERE NOT EXISTS (SELECT FROM tellwell.audiences WHERE name = wanted)
        AND NOT EXISTS (SELECT FROM tellwell.events WHERE key = event.key);
    said := jsonb_strip_nulls(said);
    RETURN said || jsonb_build_object(
        'steps', steps, 'is_deferred', said ?| '{audiences,local_time}',
        'said', said || CASE WHEN tellwell.is_given(body -> 'then') THEN jsonb_build_object('then', steps) ELSE '{}' END);
END $$;

CREATE OR REPLACE FUNCTION tellwell.name_in_step(event bigint, named jsonb, excepted boolean) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO tellwell.step_recipients SELECT event, jsonb_array_elements_text(nullif(named, 'null')), excepted
        ON CONFLICT (event_id, recipient_id) DO UPDATE SET is_excepted = true WHERE excepted
$$;

-- For an event that this transaction has just stored. A follow-up's event is stored now too, so that whatever is done
-- to the key reaches it. Its times are estimates until it starts.
CREATE OR REPLACE FUNCTION tellwell.store_steps(draft tellwell.draft) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb := draft.plan;
    is_deferred boolean := plan -> 'is_deferred';
    first tellwell.events := (SELECT e FROM tellwell.events AS e WHERE id = draft.id);
    kind tellwell.kinds := (SELECT k FROM tellwell.kinds AS k WHERE name = first.kind);
    starts_at timestamptz := greatest(first.due_at, first.published_at, CASE WHEN plan ? 'local_time'
                                      THEN upper(tellwell.local_span(plan ->> 'local_time', first.published_at)) END);
    event tellwell.events;
    step record;
BEGIN
    IF is_deferred THEN
        INSERT INTO tellwell.steps (event_id, key, number, fallback, series, version_at, local_time, due_at, check_at)
        VALUES (first.id, first.key, 0, draft.fallback, first.series, coalesce(draft.version_at, first.published_at),
                plan ->> 'local_time', first.due_at, first.due_at);
        PERFORM tellwell.name_in_step(first.id, plan -> 'recipients', false);
        PERFORM tellwell.name_in_step(first.id, plan -> 'except', true);
        PERFORM tellwell.enqueue('advance', '') WHERE first.due_at <= first.published_at;
    END IF;
    FOR step IN SELECT entry.*, n, make_interval(secs => seconds) AS after
                  FROM jsonb_array_elements(plan -> 'steps') WITH ORDINALITY AS entries (each, n),
                       jsonb_to_record(each) AS entry (seconds integer, channel text, exclusive boolean, recipients jsonb,
                                                       data jsonb, sends boolean) ORDER BY n
    LOOP
        starts_at := starts_at + step.after;
        event := first;
        event.id := tellwell.new_event_id();
        event.step := step.n;
        -- As a version of the series it would retire the first message's buttons, or quietly edit that message.
        event.series := NULL;
        event.replaces := false;
        event.channel := coalesce(step.channel, first.channel);
        event.audiences := CASE WHEN step.recipients IS NULL THEN first.audiences END;
        IF step.data IS NOT NULL OR NOT step.sends THEN
            event.data := coalesce(step.data, '{}');
            event.translations := NULL;
        END IF;
        event.due_at := starts_at;
        event.deadline := coalesce(tellwell.deadline_of(kind, starts_at, starts_at, first.action_deadline), starts_at);
        INSERT INTO tellwell.events OVERRIDING SYSTEM VALUE SELECT event.*;
        INSERT INTO tellwell.file_uses SELECT DISTINCT (each ->> 'file')::bigint, event.id
          FROM jsonb_array_elements(event.attachments) AS each WHERE each ? 'file';
        INSERT INTO tellwell.steps (event_id, key, number, after, is_exclusive, sends, repeats, fallback, due_at, check_at)
        SELECT event.id, event.key, step.n, step.after, step.exclusive, step.sends, step.recipients IS NULL, draft.fallback,
               due, CASE WHEN due > first.action_deadline THEN first.action_deadline ELSE due END
          FROM (SELECT CASE WHEN step.n = 1 AND NOT is_deferred THEN starts_at END) AS planned (due);
        PERFORM tellwell.name_in_step(event.id, step.recipients, false) WHERE step.recipients IS NOT NULL;
    END LOOP;
END $$;

-- Adds to the answer to publishing what is known of an event whose notifications are still to be made.
CREATE OR REPLACE FUNCTION tellwell.answer_with_steps(answer jsonb, draft tellwell.draft) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    expected bigint := coalesce(jsonb_array_length(draft.plan -> 'recipients'), 0) + (
        SELECT coalesce(sum(tellwell.audience_size(name)), 0) FROM unnest((draft.event).audiences) AS name);
    event tellwell.events;
BEGIN
    SELECT * INTO event FROM tellwell.events WHERE key = answer ->> 'key' ORDER BY step DESC LIMIT 1;
    IF draft.plan -> 'is_deferred' = 'true' THEN
        answer := answer || jsonb_build_object('expected', expected);
    END IF;
    -- The first offer may have ended, or have had nobody yet, while the event goes on.
    IF answer ->> 'not_sending' IN ('no_recipients', 'deadline_passed', 'action_unavailable') THEN
        answer := answer || jsonb_build_object('not_sending', CASE
            WHEN event.action_deadline <= (draft.event).published_at THEN 'action_expired'
            WHEN event.deadline <= (draft.event).published_at THEN 'deadline_passed'
            WHEN NOT tellwell.action_is_open(event) THEN 'action_unavailable'
            -- People can still join before a later time.
            WHEN expected = 0 AND event.step = 0 AND event.due_at <= (draft.event).published_at
                 AND NOT draft.plan ? 'local_time' THEN 'no_recipients' END);
    END IF;
    RETURN answer;
END $$;

-- Null unless some of `size` notifications would still be waiting at the deadline, even with nothing else to send.
CREATE OR REPLACE FUNCTION tellwell.shortfall(draft tellwell.draft, size bigint) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
               'recipients', size, 'in_time', in_time, 'seconds_needed', ceil(size / pace::numeric),
               'explanation', format('At %s messages a second, at most %s of %s can be reached before the deadline, %s. '
                                     'All of them take %s seconds.', pace, to_char(in_time, 'FM999,999,999,990'),
                                     to_char(size, 'FM999,999,999,990'), tellwell.iso((draft.event).deadline),
                                     to_char(ceil(size / pace::numeric), 'FM999,999,999,990')))
      FROM tellwell.senders AS s, tellwell.kinds AS k, tellwell.pace_of(s, k) AS pace,
           LATERAL (SELECT floor(pace * extract(epoch FROM (draft.event).deadline - greatest(
               (draft.event).due_at, (draft.event).published_at)))::bigint) AS room (in_time)
     WHERE s.name = tellwell.sender_for((draft.event).channel, draft.bot) AND k.name = (draft.event).kind
       AND in_time < size AND in_time > 0
$$;
