CREATE OR REPLACE FUNCTION tellwell.as_choices(value jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    choices jsonb;
    given record;
    id text;
BEGIN
    FOR given IN SELECT entry, format('action.choices[%s]', n - 1) AS field
                   FROM jsonb_array_elements(tellwell.as_list(value, 'action.choices', 8))
                        WITH ORDINALITY AS entries (entry, n) LOOP
        PERFORM tellwell.check_object(given.entry, given.field, '{id,label,closes,style}');
        id := tellwell.as_name(tellwell.required(given.entry -> 'id', given.field || '.id'), given.field || '.id');
        IF choices @> jsonb_build_array(jsonb_build_object('id', id)) THEN
            PERFORM tellwell.refuse(given.field || '.id', 'is already the id of another choice');
        END IF;
        choices := coalesce(choices, '[]') || jsonb_strip_nulls(jsonb_build_object(
            'id', id,
            'label', tellwell.as_text(tellwell.required(given.entry -> 'label', given.field || '.label'),
                                      given.field || '.label', 64),
            'closes', coalesce(tellwell.as_flag(given.entry -> 'closes', given.field || '.closes'), false),
            'style', tellwell.as_choice(given.entry -> 'style', given.field || '.style', '{primary,success,danger}')));
    END LOOP;
    RETURN choices;
END $$;

CREATE OR REPLACE FUNCTION tellwell.has_action(event tellwell.events) RETURNS boolean LANGUAGE sql IMMUTABLE
    AS 'SELECT num_nonnulls(event.action_id, event.action_url, event.action_deadline) > 0';

-- An action without a row is open. If an event reopens an action, it stays closed for earlier events.
CREATE OR REPLACE FUNCTION tellwell.is_open_for(action tellwell.actions, event bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE AS 'SELECT (action.available AND action.since_event <= event) IS NOT FALSE';

CREATE OR REPLACE FUNCTION tellwell.action_is_open(event tellwell.events) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM tellwell.actions AS a
                        WHERE a.id = event.action_id AND NOT tellwell.is_open_for(a, event.id));
END $$;

-- The events that closing or reopening this action affects.
CREATE OR REPLACE FUNCTION tellwell.latest_offers(action text) RETURNS bigint[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT e.id FROM tellwell.actions AS a JOIN tellwell.events AS e ON e.action_id = a.id
                  WHERE a.id = action AND e.id >= a.since_event)
$$;

CREATE OR REPLACE FUNCTION tellwell.require_action(id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM tellwell.events WHERE action_id = require_action.id)
       AND NOT EXISTS (SELECT FROM tellwell.actions AS a WHERE a.id = require_action.id) THEN
        PERFORM tellwell.refuse('id', 'no event has this action', 404);
    END IF;
END $$;

-- True for the one caller that finds the action available. Concurrent callers wait for that one's commit. Given an
-- event, the action must also be open for that one.
CREATE OR REPLACE FUNCTION tellwell.close_action(id text, event bigint DEFAULT NULL) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tellwell.actions AS old VALUES (id, false)
        ON CONFLICT ON CONSTRAINT actions_pkey DO UPDATE SET available = false
     WHERE tellwell.is_open_for(old, coalesce(event, old.since_event));
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM tellwell.recheck(action => close_action.id);
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION tellwell.put_action(id text, body jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    is_available boolean;
    taker text;
    offers bigint[];
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{available,taken_by,missing_ok}');
    is_available := tellwell.as_flag(tellwell.required(body -> 'available', 'available'), 'available');
    taker := tellwell.as_name(body -> 'taken_by', 'taken_by');
    IF is_available AND taker IS NOT NULL THEN
        PERFORM tellwell.refuse('taken_by', 'goes only with closing an action');
    ELSIF tellwell.as_flag(body -> 'missing_ok', 'missing_ok') THEN
        PERFORM tellwell.as_name(tellwell.required(to_jsonb(id), 'id'), 'id');
    ELSE
        PERFORM tellwell.require_action(id);
    END IF;
    IF is_available THEN
        INSERT INTO tellwell.actions VALUES (id, true)
            ON CONFLICT ON CONSTRAINT actions_pkey DO UPDATE SET available = true;
        offers := tellwell.latest_offers(id);
        UPDATE tellwell.inbox SET taken = false WHERE taken AND event_id = ANY (offers);
    ELSIF NOT tellwell.close_action(id) THEN
        -- It was closed already, and events may have been published with it since.
        PERFORM tellwell.recheck(action => put_action.id);
    END IF;
    IF taker IS NOT NULL THEN
        offers := tellwell.latest_offers(id);
        UPDATE tellwell.inbox SET taken = true WHERE recipient_id = taker AND event_id = ANY (offers);
    END IF;
    RETURN jsonb_build_object('id', id, 'available', is_available);
END $$;

CREATE OR REPLACE FUNCTION tellwell.get_action(id text) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.require_action(id);
    SELECT jsonb_build_object(
        'id', id, 'available', NOT EXISTS (SELECT FROM tellwell.actions AS a WHERE a.id = get_action.id AND NOT available),
        'answers', ARRAY(
            SELECT jsonb_build_object('recipient', i.recipient_id, 'choice', a.choice, 'at', tellwell.iso(a.at),
                                      'by', a.actor, 'notification', i.id, 'event_key', e.key)
              FROM tellwell.answers AS a JOIN tellwell.inbox AS i ON i.id = a.notification_id
              JOIN tellwell.events AS e ON e.id = i.event_id
             WHERE a.action_id = get_action.id AND tellwell.sees_recipient((SELECT tellwell.limits()), i.recipient_id)
             ORDER BY a.at, i.id));
$$;
