-- Audiences as the people in a chat see them.

-- Those that a recipient may be put into from a phone. Where clubs share a deployment by their keys' prefixes, what one
-- of them publishes must not reach the inbox of another's account.
CREATE OR REPLACE FUNCTION tellwell.audiences_for(recipient text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT name FROM tellwell.audiences
    EXCEPT
    SELECT theirs.name
      FROM (SELECT DISTINCT prefix FROM tellwell.keys WHERE NOT starts_with(recipient, prefix)) AS other, LATERAL (
           SELECT name FROM tellwell.audiences WHERE name >= prefix AND name < prefix || chr(1114111) OFFSET 0) AS theirs
$$;

-- The entry of the history in which someone last joined or left an audience by themselves.
CREATE OR REPLACE FUNCTION tellwell.last_choice(recipient text, audience text) RETURNS tellwell.recipient_changes
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT c FROM tellwell.recipient_changes AS c
             WHERE recipient_id = recipient AND audience IN (changes #>> '{audience,from}', changes #>> '{audience,to}')
             ORDER BY id DESC LIMIT 1);
END $$;

-- Gives an account what was joined and left in the chat that it has just been linked to. A membership moves, so that
-- nothing comes twice. One that the application gave to the chat's address stays there.
CREATE OR REPLACE FUNCTION tellwell.carry_over_audiences(account text, bot text, chat text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    address text := 'chat:' || chat;
    chosen record;
BEGIN
    PERFORM FROM tellwell.members WHERE recipient_id = address LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    FOR chosen IN
        SELECT a.name, m.has_left, choice.actor
          FROM tellwell.members AS m JOIN tellwell.audiences AS a ON a.name = m.audience,
               tellwell.last_choice(address, m.audience) AS choice
         WHERE m.recipient_id = address AND (m.has_left OR a.bot = carry_over_audiences.bot)
           AND choice.id > coalesce((tellwell.last_choice(account, a.name)).id, 0)
           AND a.name IN (SELECT tellwell.audiences_for(account))
         ORDER BY a.name FOR KEY SHARE OF a
    LOOP
        -- As someone who has left, they can return even to an audience that is no longer public.
        INSERT INTO tellwell.members (audience, recipient_id, joined_at, has_left, is_listed)
        VALUES (chosen.name, account, tellwell.now(), true, NOT chosen.has_left) ON CONFLICT DO NOTHING;
        PERFORM tellwell.choose_audience(chosen.name, account, NOT chosen.has_left, chosen.actor);
        IF NOT chosen.has_left AND tellwell.is_member(account, ARRAY[chosen.name]) THEN
            PERFORM tellwell.remove_members(chosen.name, ARRAY[address]);
            PERFORM tellwell.note_change('audience.left', jsonb_build_object('audience', chosen.name, 'recipient', address));
        END IF;
    END LOOP;
END $$;
