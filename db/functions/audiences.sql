-- Named sets of recipients. steps.sql makes the notifications of an event that is published to one.

CREATE OR REPLACE FUNCTION tellwell.audience_size(name text) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(change), 0)::bigint FROM tellwell.audience_sizes WHERE audience = name
$$;

CREATE OR REPLACE FUNCTION tellwell.note_size_change(name text, change bigint) RETURNS void LANGUAGE sql AS $$
    INSERT INTO tellwell.audience_sizes (audience, change) VALUES (name, change)
$$;

CREATE OR REPLACE FUNCTION tellwell.is_member(recipient text, audiences text[]) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF EXISTS (SELECT FROM tellwell.members WHERE audience = ANY (audiences) AND recipient_id = recipient AND NOT has_left)
    THEN
        RETURN true;
    END IF;
    -- A chat's membership moves to the account that is linked to it.
    RETURN recipient LIKE 'chat:%' AND EXISTS (
        SELECT FROM tellwell.addresses AS a JOIN tellwell.members AS m USING (recipient_id)
         WHERE a.address = substr(recipient, 6) AND m.audience = ANY (audiences) AND NOT m.has_left);
END $$;

-- The lock keeps it from being deleted meanwhile, and blocks no other writer.
CREATE OR REPLACE FUNCTION tellwell.hold_audience(wanted text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM tellwell.audiences WHERE name = wanted FOR KEY SHARE;
    IF NOT FOUND THEN
        PERFORM tellwell.refuse('name', 'there is no such audience', 404);
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tellwell.audience_json(audience tellwell.audiences) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
        'name', audience.name, 'label', audience.label, 'public', audience.is_public, 'bot', audience.bot,
        'size', tellwell.audience_size(audience.name),
        'url', CASE WHEN audience.is_public
                    THEN 'https://t.me/' || tellwell.bot_username(audience.bot) || '?start=join-' || audience.token END)
$$;

CREATE OR REPLACE FUNCTION tellwell.get_audience(name text) RETURNS jsonb
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    found_one jsonb := (SELECT tellwell.audience_json(a) FROM tellwell.audiences AS a WHERE a.name = get_audience.name);
BEGIN
    IF found_one IS NULL THEN
        PERFORM tellwell.refuse('name', 'there is no such audience', 404);
    END IF;
    RETURN found_one;
END $$;

-- A field that is left out keeps its value.
CREATE OR REPLACE FUNCTION tellwell.put_audience(name text, body jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    given tellwell.audiences;
BEGIN
    given.name := tellwell.as_name(tellwell.required(to_jsonb(name), 'name'), 'name');
    PERFORM tellwell.check_object(body, 'body', '{label,public,bot}');
    given.label := tellwell.as_text(body -> 'label', 'label', 64);
    given.is_public := tellwell.as_flag(body -> 'public', 'public');
    given.bot := CASE WHEN tellwell.is_given(body -> 'bot') THEN tellwell.as_bot(body -> 'bot') END;
    INSERT INTO tellwell.audiences AS old (name, label, is_public, bot, created_at)
    VALUES (given.name, coalesce(given.label, left(given.name, 64)), given.is_public IS TRUE,
            coalesce(given.bot, 'default'), tellwell.now())
        ON CONFLICT ON CONSTRAINT audiences_pkey DO UPDATE
       SET label = coalesce(given.label, old.label), is_public = coalesce(given.is_public, old.is_public),
           bot = coalesce(given.bot, old.bot);
    RETURN tellwell.get_audience(name);
END $$;

CREATE OR REPLACE FUNCTION tellwell.delete_audience(name text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM tellwell.refuse('name', CASE WHEN tellwell.sees_schedule(tellwell.limits(), s) THEN 'the schedule ' || s.name
                                         ELSE 'a schedule' END || ' publishes to it. Change that first', 409)
       FROM tellwell.schedules AS s WHERE s.event -> 'audiences' ? delete_audience.name AND s.check_at IS NOT NULL
      LIMIT 1;
    DELETE FROM tellwell.audiences AS a WHERE a.name = delete_audience.name;
    IF NOT FOUND THEN
        PERFORM tellwell.refuse('name', 'there is no such audience', 404);
    END IF;
    DELETE FROM tellwell.members WHERE audience = name;
    PERFORM tellwell.note_size_change(name, -tellwell.audience_size(name));
    RETURN '{}';
END $$;

-- A page in the order of `field`, from one entry more than it holds.
CREATE OR REPLACE FUNCTION tellwell.page_by(field text, entries jsonb[], size integer) RETURNS jsonb
LANGUAGE sql IMMUTABLE
    RETURN jsonb_build_object('items', entries[1:size],
                              'next', CASE WHEN cardinality(entries) > size THEN entries[size] ->> field END);

CREATE OR REPLACE FUNCTION tellwell.list_audiences(cursor text DEFAULT NULL, size integer DEFAULT 100) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.page_start(NULL, size);
    SELECT tellwell.page_by('name', ARRAY(
        SELECT tellwell.audience_json(a) FROM (
            SELECT * FROM tellwell.audiences
             WHERE name > coalesce(cursor, '') AND starts_with(name, coalesce(tellwell.limits() ->> 'prefix', ''))
               AND bot = coalesce(tellwell.limits() ->> 'bot', bot)
             ORDER BY name LIMIT size + 1) AS found, LATERAL (SELECT ROW(found.*)::tellwell.audiences) AS whole (a)
         ORDER BY name), size);
$$;

CREATE OR REPLACE FUNCTION tellwell.list_members(name text, cursor text DEFAULT NULL, size integer DEFAULT 100)
RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_sort = off SET jit = off
AS $$
    SELECT tellwell.page_start(NULL, size), tellwell.get_audience(name);
    SELECT tellwell.page(ARRAY(
        SELECT jsonb_build_object('id', recipient_id, 'joined_at', tellwell.iso(joined_at)) FROM tellwell.members
         WHERE audience = name AND recipient_id > coalesce(cursor, '') AND NOT has_left
           AND tellwell.sees_recipient(tellwell.limits(), recipient_id)
         ORDER BY recipient_id LIMIT size + 1), size);
$$;

-- Someone who has left stays out. Returns how many are new, and how many of them have left.
CREATE OR REPLACE FUNCTION tellwell.add_members(name text, ids text[], OUT added bigint, OUT have_left bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off AS $$
BEGIN
    -- In one order for all callers, which keeps two of them from deadlocking.
    INSERT INTO tellwell.members (audience, recipient_id, joined_at)
    SELECT name, id, (SELECT tellwell.now()) FROM unnest(ids) AS id ORDER BY id COLLATE "C" ON CONFLICT DO NOTHING;
    GET DIAGNOSTICS added = ROW_COUNT;
    have_left := 0;
    IF added < cardinality(ids) THEN
        UPDATE tellwell.members SET is_listed = true WHERE audience = name AND has_left AND recipient_id = ANY (ids);
        GET DIAGNOSTICS have_left = ROW_COUNT;
    END IF;
    PERFORM tellwell.note_size_change(name, added) WHERE added > 0;
END $$;

CREATE OR REPLACE FUNCTION tellwell.remove_members(name text, ids text[]) RETURNS bigint
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off AS $$
DECLARE
    removed bigint;
BEGIN
    DELETE FROM tellwell.members WHERE audience = name AND recipient_id = ANY (ids) AND NOT has_left;
    GET DIAGNOSTICS removed = ROW_COUNT;
    IF removed < cardinality(ids) THEN
        UPDATE tellwell.members SET is_listed = false WHERE audience = name AND recipient_id = ANY (ids) AND has_left;
    END IF;
    PERFORM tellwell.note_size_change(name, -removed) WHERE removed > 0;
    RETURN removed;
END $$;

-- Makes `ids` the members, apart from those who have left. A key with a prefix removes only those that it can see.
CREATE OR REPLACE FUNCTION tellwell.remove_other_members(name text, ids text[]) RETURNS bigint
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan SET jit = off AS $$
BEGIN
    -- Two calls at once would otherwise leave the members of both.
    PERFORM FROM tellwell.audiences AS a WHERE a.name = remove_other_members.name FOR NO KEY UPDATE;
    RETURN tellwell.remove_members(name, ARRAY(
        SELECT recipient_id FROM tellwell.members
         WHERE audience = name AND is_listed AND tellwell.sees_recipient((SELECT tellwell.limits()), recipient_id)
        EXCEPT SELECT unnest(ids)));
END $$;

CREATE OR REPLACE FUNCTION tellwell.change_members(name text, body jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET work_mem = '32MB' AS $$
DECLARE
    is_set boolean := tellwell.is_given(body -> 'set');
    adding text[];
    removing text[];
    removed bigint;
    joined record;
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{add,remove,set}');
    IF is_set = (tellwell.is_given(body -> 'add') OR tellwell.is_given(body -> 'remove')) THEN
        PERFORM tellwell.refuse('body', 'takes add and remove, or else set');
    END IF;
    adding := CASE WHEN is_set THEN tellwell.as_people(body -> 'set', 'set', 100000)
                   ELSE tellwell.as_people(body -> 'add', 'add', 100000) END;
    removing := tellwell.as_people(body -> 'remove', 'remove', 100000);
    PERFORM tellwell.refuse('remove', format('%s is in add too', id))
       FROM (SELECT unnest(removing) INTERSECT SELECT unnest(adding) LIMIT 1) AS both_lists (id);
    PERFORM tellwell.hold_audience(name);
    removed := CASE WHEN is_set THEN tellwell.remove_other_members(name, adding)
                    ELSE tellwell.remove_members(name, removing) END;
    joined := tellwell.add_members(name, adding);
    RETURN jsonb_build_object('name', name, 'size', tellwell.audience_size(name), 'added', joined.added,
                              'removed', removed, 'left', joined.have_left);
END $$;

-- A person's own choice. They can join a public audience, and return to one for which the application still lists
-- them. False if nothing changed.
CREATE OR REPLACE FUNCTION tellwell.choose_audience(name text, recipient text, follows boolean, actor text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    is_public boolean := (SELECT a.is_public FROM tellwell.audiences AS a WHERE a.name = choose_audience.name
                             FOR KEY SHARE);
BEGIN
    UPDATE tellwell.members
       SET has_left = NOT follows, is_listed = true, joined_at = CASE WHEN follows THEN tellwell.now() ELSE joined_at END
     WHERE audience = name AND recipient_id = recipient AND has_left = follows AND (is_listed OR is_public);
    IF NOT FOUND AND follows AND is_public THEN
        INSERT INTO tellwell.members VALUES (name, recipient, tellwell.now()) ON CONFLICT DO NOTHING;
    END IF;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM tellwell.note_size_change(name, CASE WHEN follows THEN 1 ELSE -1 END);
    PERFORM tellwell.note_change(CASE WHEN follows THEN 'audience.joined' ELSE 'audience.left' END,
                                 jsonb_build_object('audience', name, 'recipient', recipient));
    PERFORM tellwell.add_recipient(recipient, tellwell.now());
    INSERT INTO tellwell.recipient_changes (recipient_id, at, actor, changes)
    VALUES (recipient, tellwell.now(), actor, jsonb_build_object(
        'audience', jsonb_build_object('from', CASE WHEN NOT follows THEN name END, 'to', CASE WHEN follows THEN name END)));
    RETURN true;
END $$;

-- Sums the sizes that have changed. An event that is still going round the time zones looks for the newcomers.
CREATE OR REPLACE FUNCTION tellwell.sum_audience_sizes() RETURNS void
LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
    WITH gone AS (
        DELETE FROM tellwell.audience_sizes WHERE id = ANY (ARRAY(
            SELECT id FROM tellwell.audience_sizes WHERE audience = ANY (ARRAY(
                SELECT audience FROM tellwell.audience_sizes WHERE NOT is_summed LIMIT 1000)) FOR UPDATE SKIP LOCKED))
        RETURNING *
    ), sums AS (
        INSERT INTO tellwell.audience_sizes (audience, change, is_summed)
        SELECT audience, sum(change), true FROM gone GROUP BY audience HAVING sum(change) <> 0
    )
    INSERT INTO tellwell.step_checks (key)
    SELECT s.key FROM tellwell.steps AS s
     WHERE s.local_time IS NOT NULL AND s.started_at IS NOT NULL AND s.ended_at IS NULL
       AND EXISTS (SELECT FROM gone WHERE change > 0 AND NOT is_summed)
       AND (SELECT audiences FROM tellwell.events WHERE id = s.event_id)
           && ARRAY(SELECT audience::text COLLATE "default" FROM gone WHERE change > 0 AND NOT is_summed)
$$;
