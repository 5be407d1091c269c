-- SQL applies these rules inside applications' transactions. One that Python applies too has a twin of the same
-- name in domain/, and tests/db/test_rules.py checks that the two agree.

CREATE OR REPLACE FUNCTION tellwell.sender_for(channel text, bot text) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN CASE channel WHEN 'telegram' THEN bot ELSE channel END;

-- The last moment at which an event is worth sending. NULL if neither its kind nor its action sets one.
CREATE OR REPLACE FUNCTION tellwell.deadline_of(
    kind tellwell.kinds, occurred_at timestamptz, due_at timestamptz, action_deadline timestamptz
) RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT least(action_deadline, CASE kind.counted_from WHEN 'due' THEN due_at ELSE occurred_at END
                                  + make_interval(secs => kind.lifetime_seconds))
$$;

CREATE OR REPLACE FUNCTION tellwell.action_status(
    withdrawn boolean, available boolean, deadline timestamptz, at timestamptz
) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN CASE WHEN withdrawn THEN 'withdrawn' WHEN NOT available THEN 'closed'
                WHEN deadline <= at THEN 'expired' ELSE 'available' END;

-- Whether an item that a feed posts again is queued again, given how its last delivery ended. A new delivery starts
-- at the first part, so an item that arrived in part is not. A superseded conflict is, since its base can move back.
CREATE OR REPLACE FUNCTION tellwell.feed_wants_another(
    state text, reason text, parts_sent integer, times_queued integer, is_conflict boolean, retry_held boolean
) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN (retry_held AND state IN ('failed', 'uncertain', 'expired'))
        OR (times_queued < 3 AND (
               (parts_sent = 0 AND (state = 'expired' OR (state, reason) = ('failed', 'attempts_exhausted')))
               OR (is_conflict AND (state, reason) = ('suppressed', 'superseded'))));

-- It is PL/pgSQL so that its plans are kept.
CREATE OR REPLACE FUNCTION tellwell.hold_of(
    sender tellwell.senders, at timestamptz, OUT reason text, OUT until timestamptz
) LANGUAGE plpgsql STABLE AS $$
BEGIN
    reason := CASE WHEN (SELECT paused_at FROM tellwell.sending_pause) IS NOT NULL THEN 'sending_paused'
                   WHEN (tellwell.current_credential(sender.name)).refused_at IS NOT NULL THEN 'token_refused'
                   WHEN sender.refused_until > at THEN 'account_refused'
                   WHEN sender.unreachable_since IS NOT NULL THEN
                       CASE sender.channel WHEN 'telegram' THEN 'telegram_unreachable' ELSE 'sender_unreachable' END
                   WHEN sender.held_until > at THEN 'bot_held'
                   WHEN sender.failures >= 3 AND sender.resting_until > at THEN 'sender_failing' END;
    until := CASE reason WHEN 'account_refused' THEN sender.refused_until WHEN 'bot_held' THEN sender.held_until
                         WHEN 'sender_failing' THEN sender.resting_until END;
END $$;

CREATE OR REPLACE FUNCTION tellwell.chat_interval(sender tellwell.senders, address text) RETURNS interval
LANGUAGE sql IMMUTABLE
    RETURN make_interval(secs => greatest(1 / sender.chat_per_second, CASE
        WHEN sender.channel = 'telegram' AND left(address, 1) IN ('-', '@') THEN 60 / sender.group_per_minute END));
