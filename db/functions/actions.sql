CREATE OR REPLACE FUNCTION tellwell.as_choices(value jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    choices jsonb;
    given record;
    id text;
BEGIN
    FOR given IN SELECT entry, format('action.choices[%s]', n - 1) AS field
                   FROM jsonb_array_elements(tellwell.as_list(value, 'action.choices', 8))
                        WITH ORDINALITY AS entries (entry, n) LOOP
        PERFORM tellwell.check_object(given.entry, given.field, '{id,label,closes}');
        id := tellwell.as_name(tellwell.required(given.entry -> 'id', given.field || '.id'), given.field || '.id');
        IF choices @> jsonb_build_array(jsonb_build_object('id', id)) THEN
            PERFORM tellwell.refuse(given.field || '.id', 'is already the id of another choice');
        END IF;
        choices := coalesce(choices, '[]') || jsonb_build_object(
            'id', id,
            'label', tellwell.as_text(tellwell.required(given.entry -> 'label', given.field || '.label'),
                                      given.field || '.label', 64),
            'closes', coalesce(tellwell.as_flag(given.entry -> 'closes', given.field || '.closes'), false));
    END LOOP;
    RETURN choices;
END $$;

CREATE OR REPLACE FUNCTION tellwell.require_action(id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM tellwell.events WHERE action_id = require_action.id) THEN
        PERFORM tellwell.refuse('id', 'no event has this action', 404);
    END IF;
END $$;

-- True for the one caller that finds it available. Any other waits here for that one to commit.
CREATE OR REPLACE FUNCTION tellwell.close_action(id text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tellwell.actions AS old VALUES (id, false)
        ON CONFLICT ON CONSTRAINT actions_pkey DO UPDATE SET available = false WHERE old.available;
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
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{available}');
    is_available := tellwell.as_flag(tellwell.required(body -> 'available', 'available'), 'available');
    PERFORM tellwell.require_action(id);
    IF is_available THEN
        INSERT INTO tellwell.actions VALUES (id, true)
            ON CONFLICT ON CONSTRAINT actions_pkey DO UPDATE SET available = true;
    ELSIF NOT tellwell.close_action(id) THEN
        -- It was closed already, and events may have been published with it since.
        PERFORM tellwell.recheck(action => put_action.id);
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
                                      'by', a.actor, 'notification', i.id)
              FROM tellwell.answers AS a JOIN tellwell.inbox AS i ON i.id = a.notification_id
             WHERE a.action_id = get_action.id ORDER BY a.at, i.id));
$$;
