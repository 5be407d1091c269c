-- Does for all of import_rows what change_recipient does for one, by the same rules. tests/db/test_importing.py holds
-- the two together.

-- Each row with what its person has now. Rows that ask for the same settings, of people who had the same, are one case.
CREATE OR REPLACE FUNCTION tellwell.import_by_case() RETURNS TABLE (
    line integer, id text, is_new boolean, addresses jsonb, settings text, old_settings bytea, address text,
    thread_id integer, email text
) LANGUAGE sql STABLE AS $$
    SELECT i.line, i.id, i.is_new, i.addresses, i.settings, old.settings, old.address, old.thread_id, old.email
      FROM tellwell.import_rows AS i LEFT JOIN LATERAL (
           SELECT sha256(record_send(ROW(
                      r.timezone, r.locale, r.has_locale, r.preference, r.permitted, r.eligible, r.muted,
                      r.ignored_organizers, r.availability, r.digest_at, r.snoozed_until))) AS settings,
                  a.address, a.thread_id,
                  (SELECT address FROM tellwell.addresses WHERE recipient_id = i.id AND sender = 'email') AS email
             FROM tellwell.recipients AS r LEFT JOIN tellwell.addresses AS a
               ON a.recipient_id = r.id AND a.sender = coalesce(
                      -- Looking for the word is much quicker than parsing.
                      CASE WHEN strpos(i.settings, '"bot"') > 0 THEN i.settings::jsonb ->> 'bot' END, 'default')
            WHERE r.id = i.id AND NOT i.is_new OFFSET 0) AS old ON true
     ORDER BY i.settings, old.settings
$$;

-- What the rows would change. It writes nothing, and works out each case once. `faults` has the refusals by line.
CREATE OR REPLACE FUNCTION tellwell.plan_import(
    actor text, OUT steps tellwell.import_step[], OUT cases tellwell.import_case[], OUT notices jsonb[], OUT faults jsonb
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    given record;
    last_settings text;
    last_old_settings bytea;
    is_same_case boolean;
    old tellwell.recipients;
    new tellwell.recipients;
    bot text;
    recipient text;
    chat bigint[];
    moved jsonb;
    shape integer;
    notice_of integer[];
    faulty_lines text[] := '{}';
    refusals text[] := '{}';
BEGIN
    FOR given IN SELECT * FROM tellwell.import_by_case() LOOP
        is_same_case := (given.settings, given.old_settings) IS NOT DISTINCT FROM (last_settings, last_old_settings);
        BEGIN
            recipient := tellwell.as_recipient_id(to_jsonb(given.id), 'id');
            IF NOT is_same_case THEN
                last_settings := NULL;
                bot := tellwell.as_bot(given.settings::jsonb -> 'bot');
            END IF;
            -- It names its own chat.
            IF recipient LIKE 'chat:%' THEN
                SELECT address, thread_id INTO given.address, given.thread_id FROM tellwell.address_of(recipient, bot);
            END IF;
            chat := tellwell.chat_after(recipient, given.addresses, given.address, given.thread_id);
            moved := tellwell.chat_changes(given.address, given.thread_id, chat, bot);
            IF given.addresses ? 'email' THEN
                moved := moved || tellwell.change_of('email', to_jsonb(given.email),
                                                     to_jsonb(tellwell.as_mailbox(given.addresses -> 'email')));
            END IF;
            IF NOT is_same_case THEN
                old := CASE WHEN given.is_new THEN tellwell.default_recipient()
                            ELSE (SELECT r FROM tellwell.recipients AS r WHERE id = recipient) END;
                new := tellwell.with_settings(old, given.settings::jsonb);
                cases := cases || ROW(new, new IS DISTINCT FROM old, bot,
                                      tellwell.settings_changes(old, new))::tellwell.import_case;
                notice_of := '{}';
                last_settings := given.settings;
                last_old_settings := given.old_settings;
            END IF;
            -- A notice names the addresses that changed and leaves out their values, so a case needs only a few.
            shape := (moved ? 'chat_id')::integer + 2 * (moved ? 'thread_id')::integer + 4 * (moved ? 'email')::integer;
            IF notice_of[shape] IS NULL THEN
                notices := notices || tellwell.recipient_notice((cases[cardinality(cases)]).changes || moved, actor);
                notice_of[shape] := cardinality(notices);
            END IF;
            steps := steps || ROW(given.line, recipient, given.is_new, chat, moved, cardinality(cases),
                                  notice_of[shape])::tellwell.import_step;
        EXCEPTION WHEN SQLSTATE 'TW000' THEN
            faulty_lines := faulty_lines || given.line::text;
            refusals := refusals || SQLERRM;
        END;
    END LOOP;
    faults := jsonb_object(faulty_lines, refusals);
END $$;

-- Returns the lines of those who were new, and whom another transaction has created meanwhile. It leaves them alone.
-- A generic plan reaches any entry of `cases` in one step. A custom one would walk a copy of it from the start.
CREATE OR REPLACE FUNCTION tellwell.store_import(
    steps tellwell.import_step[], cases tellwell.import_case[], notices jsonb[], actor text, now timestamptz
) RETURNS integer[] LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    late integer[];
BEGIN
    WITH added AS (
        INSERT INTO tellwell.recipients (id, timezone, locale, has_locale, preference, permitted, eligible, muted,
                                         ignored_organizers, availability, digest_at, schedule_changed_at, created_at)
        SELECT id, (person).timezone, (person).locale, (person).has_locale, (person).preference, (person).permitted,
               (person).eligible, (person).muted, (person).ignored_organizers, (person).availability, (person).digest_at,
               CASE WHEN tellwell.moves_schedule(changes) THEN now END, now
          FROM (SELECT id, (cases[its_case]).person, (cases[its_case]).changes
                  -- In one order for all imports, which keeps two from deadlocking.
                  FROM (SELECT id, its_case FROM unnest(steps) WHERE is_new ORDER BY id) AS sorted OFFSET 0) AS new
            ON CONFLICT DO NOTHING
        RETURNING id
    )
    SELECT CASE WHEN (SELECT count(*) FROM added) = (SELECT count(*) FROM unnest(steps) WHERE is_new) THEN '{}'
                ELSE ARRAY(SELECT line FROM unnest(steps) WHERE is_new AND id NOT IN (SELECT id FROM added)) END
      INTO late;

    WITH revised AS (
        UPDATE tellwell.recipients AS r
           SET (timezone, locale, has_locale, preference, permitted, eligible, muted, ignored_organizers, availability,
                digest_at)
             = ((person).timezone, (person).locale, (person).has_locale, (person).preference, (person).permitted,
                (person).eligible, (person).muted, (person).ignored_organizers, (person).availability, (person).digest_at),
               schedule_changed_at = CASE WHEN tellwell.moves_schedule(changes) THEN now ELSE schedule_changed_at END
          FROM (SELECT id, (cases[its_case]).person, (cases[its_case]).changes FROM unnest(steps)
                 WHERE NOT is_new AND (cases[its_case]).is_revised OFFSET 0) AS new
         WHERE r.id = new.id
    ), changed AS MATERIALIZED (
        SELECT * FROM unnest(steps)
         WHERE (moved <> '{}' OR (cases[its_case]).changes <> '{}') AND line NOT IN (SELECT unnest(late)) ORDER BY line
    ), moves AS NOT MATERIALIZED (
        SELECT id, (cases[its_case]).bot AS sender, chat[1]::text AS address, chat[2] AS thread_id, is_new
          FROM changed WHERE chat IS NOT NULL
         UNION ALL
        SELECT id, 'email', moved #>> '{email,to}', NULL, is_new FROM changed WHERE moved ? 'email'
    ), unlinked AS (
        DELETE FROM tellwell.addresses WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM tellwell.addresses WHERE recipient_id = moves.id AND sender = moves.sender)
              FROM moves WHERE address IS NULL))
    ), linked AS (
        -- Apart from the rest, since allowing for a conflict nearly doubles the cost of a row.
        INSERT INTO tellwell.addresses SELECT id, sender, address, thread_id FROM moves WHERE address IS NOT NULL AND is_new
    ), relinked AS (
        INSERT INTO tellwell.addresses SELECT id, sender, address, thread_id FROM moves WHERE address IS NOT NULL AND NOT is_new
            ON CONFLICT (recipient_id, sender) DO UPDATE SET address = excluded.address, thread_id = excluded.thread_id
    ), history AS (
        INSERT INTO tellwell.recipient_changes (recipient_id, at, actor, changes)
        SELECT id, now, store_import.actor, (cases[its_case]).changes || moved FROM changed
    ), told AS (
        INSERT INTO tellwell.new_changes (at, type, data)
        SELECT now, 'recipient.changed', notices[its_notice] || jsonb_build_object('recipient', id) FROM changed
    )
    INSERT INTO tellwell.rechecks (recipient_id, with_texts)
    SELECT id, tellwell.changes_texts((cases[its_case]).changes) FROM changed
     WHERE moved <> '{}' OR tellwell.needs_recheck((cases[its_case]).changes);

    -- The first test spares most installations a look-up for each row.
    PERFORM tellwell.carry_over_audiences(id, (cases[its_case]).bot, chat[1]::text) FROM unnest(steps)
      WHERE EXISTS (SELECT FROM tellwell.members WHERE recipient_id LIKE 'chat:%')
        AND moved #>> '{chat_id,to}' IS NOT NULL AND line <> ALL (late)
        AND EXISTS (SELECT FROM tellwell.members WHERE recipient_id = 'chat:' || chat[1] OFFSET 0)
      ORDER BY line;
    RETURN late;
END $$;

-- Takes the rows out of import_rows, and stores them unless there are `faults`. The caller has locked those who are
-- not new, and gives the `late` ones again.
CREATE OR REPLACE FUNCTION tellwell.import_recipients(actor text, OUT faults jsonb, OUT late integer[])
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET work_mem = '64MB' AS $$
DECLARE
    plan record := tellwell.plan_import(actor);
BEGIN
    DELETE FROM tellwell.import_rows;
    faults := plan.faults;
    late := CASE faults WHEN '{}' THEN tellwell.store_import(plan.steps, plan.cases, plan.notices, actor, tellwell.now())
                        ELSE '{}' END;
END $$;
