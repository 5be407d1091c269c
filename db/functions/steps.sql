-- Makes the notifications of steps. domain/steps/decision.py says when, and db/steps/ reads and writes for it.

-- Whether a step lists this person, or has one of their audiences.
CREATE OR REPLACE FUNCTION tellwell.includes(step bigint, recipient text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT NOT is_excepted FROM tellwell.step_recipients WHERE (event_id, recipient_id) = (step, recipient)),
                    tellwell.is_member(recipient, (SELECT audiences FROM tellwell.events AS e WHERE id = includes.step AND e.step = 0)));
END $$;

-- The events of ordered kinds that are being expanded. One that an application has held up for minutes is passed.
CREATE OR REPLACE FUNCTION tellwell.ordered_expansions() RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    at timestamptz := tellwell.now();
BEGIN
    RETURN nullif(ARRAY(
        SELECT event_id FROM tellwell.steps AS s
         WHERE check_at BETWEEN at - interval '3 minutes' AND at AND number = 0 AND local_time IS NULL
           AND (SELECT paused_at IS NULL AND (SELECT ordered FROM tellwell.kinds WHERE name = e.kind)
                  FROM tellwell.events AS e WHERE id = s.event_id)
         ORDER BY check_at LIMIT 50), '{}');
END $$;

-- Whether one of those fell due before this delivery, and has yet to get to its recipient.
CREATE OR REPLACE FUNCTION tellwell.is_behind_expansion(expansions bigint[], d tellwell.deliveries) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM tellwell.events AS e
         WHERE id = ANY (expansions) AND (due_at, id) < (d.due_at, d.event_id) AND tellwell.sender_for(channel, bot) = d.sender
           AND tellwell.includes(id, d.recipient_id)
           AND NOT EXISTS (SELECT FROM tellwell.inbox WHERE (event_id, recipient_id) = (e.id, d.recipient_id) OFFSET 0));
END $$;

-- The open steps that list a person, or have one of their audiences and are going round the time zones.
CREATE OR REPLACE FUNCTION tellwell.steps_that_may_include(recipient text) RETURNS SETOF tellwell.steps
LANGUAGE plpgsql STABLE ROWS 2 SET enable_seqscan = off AS $$
DECLARE
    theirs text[];
BEGIN
    RETURN QUERY SELECT * FROM tellwell.steps WHERE ended_at IS NULL AND event_id = ANY (ARRAY(
        SELECT event_id FROM tellwell.step_recipients WHERE recipient_id = recipient));
    theirs := ARRAY(SELECT audience FROM tellwell.members WHERE recipient_id = recipient);
    RETURN QUERY SELECT * FROM tellwell.steps AS s
                  WHERE theirs <> '{}' AND local_time IS NOT NULL AND started_at IS NOT NULL AND ended_at IS NULL
                    AND (SELECT audiences FROM tellwell.events WHERE id = s.event_id) && theirs;
END $$;

-- The records that an event's follow-ups have made for this recipient of it, and for those who never had it. The second
-- sort counts only for its first recipient, so that it is found once.
CREATE OR REPLACE FUNCTION tellwell.follow_ups_of(event bigint, recipient text) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE ROWS 2 SET enable_seqscan = off AS $$
DECLARE
    later bigint[] := ARRAY(SELECT id FROM tellwell.events
                             WHERE key = (SELECT key FROM tellwell.events WHERE id = event) AND step > 0);
BEGIN
    RETURN QUERY SELECT id FROM tellwell.inbox WHERE event_id = ANY (later) AND recipient_id = recipient;
    IF recipient = (SELECT min(recipient_id) FROM tellwell.inbox WHERE event_id = event) THEN
        RETURN QUERY SELECT i.id FROM tellwell.inbox AS i WHERE event_id = ANY (ARRAY(
            SELECT event_id FROM tellwell.steps WHERE event_id = ANY (later) AND NOT repeats));
    END IF;
END $$;

-- Whether anyone has this event, or is still to get it.
CREATE OR REPLACE FUNCTION tellwell.has_readers(event bigint) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM tellwell.inbox WHERE event_id = event) OR EXISTS (
        SELECT FROM tellwell.steps AS s WHERE event_id = event AND ended_at IS NULL AND CASE
               WHEN repeats THEN tellwell.has_readers((tellwell.events_under(key))[1])
               ELSE (SELECT audiences FROM tellwell.events WHERE id = event) IS NOT NULL
                    OR EXISTS (SELECT FROM tellwell.step_recipients WHERE event_id = event AND NOT is_excepted) END);
END $$;

-- The answer that someone gave to any step of an event.
CREATE OR REPLACE FUNCTION tellwell.answer_under(event_key text, recipient text) RETURNS tellwell.answers
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT a FROM tellwell.events AS e,
                   LATERAL (SELECT id FROM tellwell.inbox WHERE (event_id, recipient_id) = (e.id, recipient) OFFSET 0) AS i,
                   LATERAL (SELECT answers FROM tellwell.answers WHERE notification_id = i.id OFFSET 0) AS given (a)
             WHERE e.key = event_key LIMIT 1);
END $$;

-- Whether a later version has replaced what a follow-up repeats: for this person if they had it, or else for all.
CREATE OR REPLACE FUNCTION tellwell.is_overtaken(event_key text, recipient text) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    first bigint := (SELECT id FROM tellwell.events WHERE key = event_key AND step = 0 AND series IS NOT NULL);
BEGIN
    RETURN first IS NOT NULL AND coalesce(
        (SELECT tellwell.is_superseded(i) FROM tellwell.inbox AS i WHERE (event_id, recipient_id) = (first, recipient)),
        EXISTS (SELECT FROM tellwell.inbox WHERE event_id = first)
        AND NOT EXISTS (SELECT FROM tellwell.inbox AS i WHERE event_id = first AND NOT tellwell.is_superseded(i)));
END $$;

CREATE OR REPLACE FUNCTION tellwell.can_be_taken(event tellwell.events) RETURNS boolean LANGUAGE sql IMMUTABLE
    AS $$ SELECT (event.choices @> '[{"closes": true}]') IS TRUE $$;

-- Whether someone whom this event went to has neither declined it, nor is certainly out of reach. An answer declines
-- only where another choice would have taken the offer.
CREATE OR REPLACE FUNCTION tellwell.is_still_with_someone(event tellwell.events) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM tellwell.inbox AS i
         WHERE event_id = event.id AND withdrawn_at IS NULL
           AND (EXISTS (SELECT FROM tellwell.deliveries
                         WHERE inbox_id = i.id AND purpose = 'notification'
                           AND (state NOT IN ('failed', 'expired', 'suppressed') OR parts_sent > 0) OFFSET 0)
                OR EXISTS (SELECT FROM tellwell.pruned_outcomes
                            WHERE notification_id = i.id AND state IN ('sent', 'uncertain') OFFSET 0))
           AND NOT (tellwell.can_be_taken(event) AND (tellwell.answer_under(event.key, recipient_id)).at IS NOT NULL));
END $$;

-- Whether a follow-up need not wait for its time. One that sends looks at the last step that went to anyone. The mark
-- at the end looks at every offer that can still be answered.
CREATE OR REPLACE FUNCTION tellwell.has_nobody_to_wait_for(step tellwell.steps) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    earlier tellwell.events;
BEGIN
    FOR earlier IN SELECT * FROM tellwell.events AS e
                    WHERE key = step.key AND e.step < step.number
                      AND EXISTS (SELECT FROM tellwell.inbox WHERE event_id = e.id OFFSET 0) ORDER BY e.step DESC LOOP
        IF tellwell.is_still_with_someone(earlier) AND (step.sends OR tellwell.action_is_open(earlier)) THEN
            RETURN false;
        END IF;
        EXIT WHEN step.sends;
    END LOOP;
    RETURN true;
END $$;

-- How many people an event's steps have asked, and how many of them have answered.
CREATE OR REPLACE FUNCTION tellwell.count_answers(event_key text, OUT asked bigint, OUT answered bigint)
LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT count(DISTINCT i.recipient_id), count(DISTINCT i.recipient_id) FILTER (
               WHERE EXISTS (SELECT FROM tellwell.answers WHERE notification_id = i.id OFFSET 0))
      FROM tellwell.events AS e, LATERAL (SELECT * FROM tellwell.inbox WHERE event_id = e.id OFFSET 0) AS i
     WHERE e.key = event_key
$$;

-- The next `most` people after `after`, by id, that a step may have to notify. Someone in two audiences comes once.
CREATE OR REPLACE FUNCTION tellwell.candidates(step tellwell.steps, audiences text[], after text, most bigint)
RETURNS TABLE (id text, by_audience boolean, joined_at timestamptz) LANGUAGE sql STABLE AS $$
    SELECT recipient_id, bool_and(by_audience), min(joined_at) FROM (
        (SELECT recipient_id, false AS by_audience, '-infinity'::timestamptz AS joined_at FROM tellwell.step_recipients
          WHERE event_id = step.event_id AND recipient_id > after AND NOT is_excepted ORDER BY recipient_id LIMIT most)
         UNION ALL
        SELECT m.* FROM unnest(audiences) AS name, LATERAL (
               SELECT recipient_id, true, joined_at FROM tellwell.members
                WHERE audience = name COLLATE "C" AND recipient_id > after AND NOT has_left
                ORDER BY recipient_id LIMIT most) AS m
         WHERE step.number = 0
         UNION ALL
        (SELECT recipient_id, by_audience, '-infinity' FROM tellwell.inbox
          WHERE step.repeats AND event_id = (SELECT id FROM tellwell.events AS e WHERE key = step.key AND e.step = 0)
            AND recipient_id > after AND withdrawn_at IS NULL ORDER BY recipient_id LIMIT most)
    ) AS found GROUP BY recipient_id ORDER BY recipient_id LIMIT most
$$;

-- Whether a candidate is still to get a notification from this step.
CREATE OR REPLACE FUNCTION tellwell.is_owed(step tellwell.steps, audiences text[], recipient text, by_audience boolean)
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF step.number > 0 THEN
        RETURN (tellwell.answer_under(step.key, recipient)).at IS NULL AND NOT tellwell.is_overtaken(step.key, recipient)
           AND (NOT by_audience OR tellwell.is_member(recipient, audiences));
    END IF;
    RETURN NOT EXISTS (SELECT FROM tellwell.inbox
                        WHERE event_id = ANY (step.predecessors || step.event_id) AND recipient_id = recipient);
END $$;

-- The next candidates, each marked with whether they get a notification. A step that makes one pass for its first time
-- has nobody twice, which spares a large audience the look-ups.
CREATE OR REPLACE FUNCTION tellwell.owed_by(step tellwell.steps, audiences text[], after text, most bigint)
RETURNS TABLE (id text, by_audience boolean, joined_at timestamptz, is_owed boolean) LANGUAGE sql STABLE AS $$
    SELECT c.*, CASE WHEN c.id IN (SELECT recipient_id FROM tellwell.step_recipients
                                    WHERE event_id = step.event_id AND is_excepted) THEN false
                     WHEN step.number = 0 AND step.local_time IS NULL THEN true
                     ELSE tellwell.is_owed(step, audiences, c.id, c.by_audience) END
      FROM tellwell.candidates(step, audiences, after, most) AS c
$$;

-- How many people step 0 has yet to notify, as its audiences stand now.
CREATE OR REPLACE FUNCTION tellwell.count_unexpanded(event tellwell.events) RETURNS bigint
LANGUAGE plpgsql STABLE SET work_mem = '64MB' SET jit = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    step tellwell.steps := (SELECT s FROM tellwell.steps AS s WHERE event_id = event.id AND ended_at IS NULL);
BEGIN
    IF step.event_id IS NULL OR event.withdrawn_at IS NOT NULL THEN
        RETURN 0;
    ELSIF step.started_at IS NULL AND cardinality(event.audiences) = 1 AND step.predecessors = '{}'
          AND NOT EXISTS (SELECT FROM tellwell.step_recipients WHERE event_id = event.id) THEN
        RETURN tellwell.audience_size(event.audiences[1]);
    END IF;
    RETURN (SELECT count(*) FROM tellwell.owed_by(
                step, event.audiences, CASE WHEN step.local_time IS NULL THEN coalesce(step.reached, '') ELSE '' END, NULL)
             WHERE is_owed);
END $$;

-- False if an application's transaction has the action, or has closed it since the step was decided on.
CREATE OR REPLACE FUNCTION tellwell.end_earlier_offers(event tellwell.events) RETURNS boolean
LANGUAGE plpgsql SET lock_timeout = '20ms' AS $$
BEGIN
    INSERT INTO tellwell.actions AS old VALUES (event.action_id, true, event.id)
        ON CONFLICT ON CONSTRAINT actions_pkey DO UPDATE SET since_event = event.id
     WHERE tellwell.is_open_for(old, event.id);
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    PERFORM tellwell.recheck(action => event.action_id);
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION tellwell.end_steps(event_key text, first integer, last integer, how text, at timestamptz)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    WITH ended AS (
        UPDATE tellwell.steps SET ended_at = at, outcome = how, check_at = NULL, reached = NULL, pass_began_at = NULL
         WHERE key = event_key AND number BETWEEN first AND last AND ended_at IS NULL RETURNING event_id
    )
    DELETE FROM tellwell.step_recipients WHERE event_id = ANY (ARRAY(SELECT event_id FROM ended));
END $$;

-- The next step counts from `since`. It is looked at now, in case it need not wait.
CREATE OR REPLACE FUNCTION tellwell.hand_over_step(step tellwell.steps, how text, since timestamptz, at timestamptz)
RETURNS void LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM tellwell.end_steps(step.key, step.number, step.number, how, at);
    UPDATE tellwell.steps SET due_at = since + after, check_at = at
     WHERE key = step.key AND number = step.number + 1 AND ended_at IS NULL;
END $$;

-- Makes the notifications of the next `most` candidates. For a local time, `zones` has the moment of each time zone
-- whose turn it is. Returns the sender that has something new, if any.
CREATE OR REPLACE FUNCTION tellwell.expand_step(step tellwell.steps, most integer, zones jsonb, at timestamptz)
RETURNS text LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET jit = off SET work_mem = '32MB' AS $$
DECLARE
    event tellwell.events := (SELECT e FROM tellwell.events AS e WHERE id = step.event_id);
    policy tellwell.kinds := (SELECT k FROM tellwell.kinds AS k WHERE name = event.kind);
    part record;
    own tellwell.events;
    drafts tellwell.draft[] := '{}';
    seen bigint := 0;
    last text COLLATE "C";
    waiting text[] := CASE WHEN step.reached IS NULL THEN '{}' ELSE step.waiting_zones END;
BEGIN
    IF step.started_at IS NULL AND step.number > 0 THEN
        UPDATE tellwell.events
           SET due_at = at, deadline = coalesce(tellwell.deadline_of(policy, at, at, action_deadline), deadline)
         WHERE id = event.id RETURNING * INTO event;
    END IF;
    FOR part IN
        SELECT c.is_owed AND (moment IS NULL OR c.joined_at <= greatest(moment, event.published_at)) AS is_owed,
               c.by_audience, CASE WHEN moment IS NULL THEN zone END AS waiting_zone, moment,
               array_agg(c.id ORDER BY c.id COLLATE "C") AS ids
          FROM tellwell.owed_by(step, event.audiences, coalesce(step.reached, ''), most) AS c,
               LATERAL (SELECT CASE WHEN zones IS NOT NULL THEN coalesce(
                   (SELECT timezone FROM tellwell.recipients WHERE id = c.id COLLATE "C"), 'UTC') END OFFSET 0) AS z (zone),
               LATERAL (SELECT (zones ->> zone)::timestamptz) AS m (moment)
         GROUP BY 1, 2, 3, 4
    LOOP
        seen := seen + cardinality(part.ids);
        last := greatest(last, part.ids[cardinality(part.ids)] COLLATE "C");
        IF part.is_owed AND part.waiting_zone IS NOT NULL THEN
            waiting := array_remove(waiting, part.waiting_zone::text) || part.waiting_zone::text;
        ELSIF part.is_owed THEN
            own := event;
            own.published_at := at;
            own.audiences := CASE WHEN part.by_audience THEN event.audiences END;
            IF part.moment IS NOT NULL THEN
                own.due_at := part.moment;
                own.deadline := coalesce(tellwell.deadline_of(policy, part.moment, part.moment, event.action_deadline),
                                         event.deadline);
            END IF;
            -- A kind that is gone has no priority, and its notifications fail with that reason.
            drafts := drafts || ROW(event.id, own, event.bot, part.ids, step.fallback,
                                    coalesce(event.priority, policy.priority, 8), step.version_at, NULL, NULL
                                   )::tellwell.draft;
        END IF;
    END LOOP;
    PERFORM tellwell.store_notifications(drafts, false) WHERE drafts <> '{}';
    IF step.doubted_until IS NOT NULL THEN
        PERFORM tellwell.doubt_after_restore(ARRAY(
            SELECT (SELECT id FROM tellwell.inbox WHERE (event_id, recipient_id) = (step.event_id, recipient COLLATE "C"))
              FROM unnest(drafts) AS made, unnest(made.recipients) AS recipient
             WHERE zones IS NULL OR (made.event).due_at <= step.doubted_until));
    END IF;
    -- Each of these goes through all of the event's records, so they are asked for at the ends of a pass only.
    IF step.reached IS NULL AND drafts <> '{}' OR step.reached IS NOT NULL AND seen < most THEN
        INSERT INTO tellwell.texts_wanted (event_id, at)
        SELECT event.id, tellwell.text_wanted_at(at) WHERE tellwell.has_inbox_text(event.kind);
        PERFORM tellwell.recheck(superseding_event => event.id) WHERE event.series IS NOT NULL;
    END IF;
    UPDATE tellwell.steps
       SET started_at = coalesce(started_at, at), check_at = at, waiting_zones = waiting,
           pass_began_at = CASE WHEN step.reached IS NULL THEN at ELSE pass_began_at END,
           reached = CASE WHEN seen = most THEN last END
     WHERE event_id = event.id;
    IF seen < most AND zones IS NULL THEN
        PERFORM tellwell.hand_over_step(step, 'done', coalesce(step.started_at, at), at);
    END IF;
    RETURN CASE WHEN drafts <> '{}' THEN tellwell.sender_for(event.channel, event.bot) END;
END $$;

-- Carries out one decision of domain/steps/decision.py. Returns the sender that has something new, if any.
CREATE OR REPLACE FUNCTION tellwell.apply_to_step(
    step_id bigint, verb text, outcome text, until timestamptz, most integer, zones jsonb, at timestamptz
) RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    step tellwell.steps := (SELECT s FROM tellwell.steps AS s WHERE event_id = step_id);
BEGIN
    IF step.is_exclusive AND step.started_at IS NULL AND (verb = 'expand' OR outcome = 'unanswered') THEN
        IF NOT tellwell.end_earlier_offers((SELECT e FROM tellwell.events AS e WHERE id = step_id)) THEN
            verb := 'wait';
            until := at + interval '1 second';
        END IF;
    END IF;
    CASE verb
    WHEN 'expand' THEN
        RETURN tellwell.expand_step(step, most, zones, at);
    WHEN 'wait' THEN
        UPDATE tellwell.steps SET check_at = until WHERE event_id = step_id;
    WHEN 'finish' THEN
        PERFORM tellwell.hand_over_step(step, outcome, at, at);
        PERFORM tellwell.note_change('action.unanswered', jsonb_build_object(
                    'action_id', action_id, 'event_key', key, 'kind', kind, 'asked', asked, 'answered', answered))
           FROM tellwell.events, tellwell.count_answers(key) WHERE outcome = 'unanswered' AND id = step_id;
    WHEN 'stop' THEN
        PERFORM tellwell.end_steps(step.key, step.number, 99, outcome, at);
    END CASE;
    RETURN NULL;
END $$;

-- Brings forward the steps that something has happened to. One that is locked, or is in a pass, keeps one request.
CREATE OR REPLACE FUNCTION tellwell.take_step_checks(at timestamptz) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    asked record;
BEGIN
    FOR asked IN SELECT key, array_agg(id) AS ids FROM (
                     SELECT * FROM tellwell.step_checks ORDER BY id LIMIT 2000 FOR UPDATE SKIP LOCKED) AS c GROUP BY key
    LOOP
        -- Only the first open step has anything to decide.
        WITH first AS (
            SELECT event_id FROM tellwell.steps WHERE key = asked.key AND ended_at IS NULL ORDER BY number LIMIT 1
        ), woken AS (
            UPDATE tellwell.steps SET check_at = least(check_at, at)
             WHERE event_id = (SELECT event_id FROM tellwell.steps
                                WHERE event_id = (SELECT event_id FROM first) AND ended_at IS NULL
                                  FOR NO KEY UPDATE SKIP LOCKED)
            RETURNING reached IS NULL OR local_time IS NULL AS is_served
        )
        DELETE FROM tellwell.step_checks
         WHERE id = ANY (asked.ids)
           AND (id <> asked.ids[1] OR NOT EXISTS (SELECT FROM first) OR (SELECT is_served FROM woken));
    END LOOP;
END $$;

-- For when something has happened to these events that may start or stop a step of theirs.
CREATE OR REPLACE FUNCTION tellwell.check_steps_of(ids bigint[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO tellwell.step_checks (key)
    SELECT DISTINCT e.key FROM unnest(ids) AS given (id),
           LATERAL (SELECT key FROM tellwell.events WHERE id = given.id AND has_steps OFFSET 0) AS e
$$;

-- After an answer, the person's messages from the other steps show it too, and the next step may start.
CREATE OR REPLACE FUNCTION tellwell.spread_answer(notification bigint, event_key text, recipient text) RETURNS void
LANGUAGE sql AS $$
    INSERT INTO tellwell.step_checks (key) VALUES (event_key);
    INSERT INTO tellwell.rechecks (sender, delivery_id, cause, place)
    SELECT d.sender, d.id, 'event', 1
      FROM tellwell.events AS e,
           LATERAL (SELECT id FROM tellwell.inbox WHERE (event_id, recipient_id) = (e.id, recipient) OFFSET 0) AS i,
           LATERAL (SELECT * FROM tellwell.deliveries WHERE inbox_id = i.id OFFSET 0) AS d
     WHERE e.key = event_key AND i.id <> notification AND d.purpose = 'notification';
$$;

-- Leaves these people out of the steps that have yet to notify them. The locks make the caller and a worker that is
-- expanding the event take turns. Returns how many notifications that spares.
CREATE OR REPLACE FUNCTION tellwell.except_from_steps(event_key text, recipients text[]) RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
    step bigint;
    spared bigint := 0;
BEGIN
    PERFORM FROM tellwell.events AS e WHERE key = event_key ORDER BY e.step FOR NO KEY UPDATE;
    FOR step IN SELECT event_id FROM tellwell.steps WHERE key = event_key AND ended_at IS NULL FOR NO KEY UPDATE LOOP
        spared := spared + (SELECT count(*) FROM unnest(recipients) AS given (id) WHERE tellwell.includes(step, given.id)
                               AND NOT EXISTS (SELECT FROM tellwell.inbox WHERE (event_id, recipient_id) = (step, given.id)));
        PERFORM tellwell.name_in_step(step, to_jsonb(recipients), true);
    END LOOP;
    RETURN spared;
END $$;

-- The deadline that an event's readers are told: its action's, or when an exclusive step is to pass the offer on.
CREATE OR REPLACE FUNCTION tellwell.offered_until(event tellwell.events) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN least(event.action_deadline, greatest(event.due_at, event.published_at) + (
        SELECT sum(after) FROM tellwell.steps
         WHERE key = event.key AND number > event.step
           AND number <= (SELECT min(number) FROM tellwell.steps WHERE key = event.key AND number > event.step AND is_exclusive)
           -- Follow-ups of a local time count from the last person's, which is not known yet.
           AND NOT EXISTS (SELECT FROM tellwell.steps WHERE event_id = event.id AND local_time IS NOT NULL)));
END $$;

-- The steps of an event, for its progress.
CREATE OR REPLACE FUNCTION tellwell.steps_json(event_key text) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object(
               'number', s.number, 'state', state, 'sends', s.sends, 'exclusive', s.is_exclusive, 'channel', e.channel,
               'after_seconds', extract(epoch FROM s.after)::bigint, 'send_at_local', s.local_time,
               'due_at', tellwell.iso(CASE WHEN s.ended_at IS NULL AND s.started_at IS NULL THEN s.due_at END),
               'started_at', tellwell.iso(s.started_at), 'ended_at', tellwell.iso(s.ended_at),
               'notified', (SELECT count(*) FROM tellwell.inbox WHERE event_id = e.id),
               'explanation', (SELECT explanation FROM tellwell.explanations AS x
                                WHERE (x.state, x.reason) = ('step', standing.state) AND over_telegram))
               ORDER BY s.number), '[]')
      FROM tellwell.steps AS s JOIN tellwell.events AS e ON e.id = s.event_id, LATERAL (
           SELECT CASE WHEN s.ended_at IS NOT NULL THEN s.outcome
                       WHEN e.withdrawn_at IS NOT NULL THEN 'withdrawn'
                       WHEN e.paused_at IS NOT NULL THEN 'paused'
                       WHEN tellwell.is_handled(e.alert_id) THEN 'alert_handled'
                       WHEN s.local_time IS NOT NULL THEN 'awaiting_local_time'
                       WHEN s.started_at IS NOT NULL THEN 'expanding' ELSE 'waiting' END) AS standing (state)
     WHERE s.key = event_key
$$;
