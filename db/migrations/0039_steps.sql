-- A follow-up is an event of its own, under the key of the event that it follows. That one is step 0.
ALTER TABLE tellwell.events
    ADD step smallint NOT NULL DEFAULT 0,
    ADD has_steps boolean NOT NULL DEFAULT false,
    ADD audiences text[],
    ADD answerers text[],
    ADD batch_key text COLLATE "C",
    DROP CONSTRAINT events_key_key,
    ADD UNIQUE (key, step);
CREATE INDEX events_by_answerer ON tellwell.events USING gin (answerers) WHERE answerers IS NOT NULL;

ALTER TABLE tellwell.inbox
    -- They have it only as a member, so leaving stops it.
    ADD by_audience boolean NOT NULL DEFAULT false,
    -- Set where a worker made the record, since the time may be this person's own.
    ADD due_at timestamptz;

ALTER TABLE tellwell.kinds
    ADD steps jsonb NOT NULL DEFAULT '[]',
    ADD answerers text[],
    ADD unlinked text NOT NULL DEFAULT 'skip' CHECK (unlinked IN ('skip', 'wait'));

ALTER TABLE tellwell.recipients ADD snoozed_until timestamptz;
ALTER TABLE tellwell.endpoints ADD snoozed_until timestamptz;

CREATE TABLE tellwell.audiences (
    name text COLLATE "C" PRIMARY KEY,
    label text NOT NULL,
    is_public boolean NOT NULL,
    -- Names it in a link and on a button, where its own name may not fit.
    token text COLLATE "C" NOT NULL UNIQUE DEFAULT left(replace(gen_random_uuid()::text, '-', ''), 20),
    -- The bot through which people join.
    bot text COLLATE "C" NOT NULL DEFAULT 'default',
    created_at timestamptz NOT NULL
);

-- A foreign key would cost a query for each row. Whoever adds members has the audience locked.
CREATE TABLE tellwell.members (
    audience text COLLATE "C" NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    joined_at timestamptz NOT NULL,
    -- They left by themselves, and only they can undo that.
    has_left boolean NOT NULL DEFAULT false,
    -- False once the application has removed someone who had left.
    is_listed boolean NOT NULL DEFAULT true,
    PRIMARY KEY (audience, recipient_id),
    CHECK (is_listed OR has_left)
);
CREATE INDEX members_by_recipient ON tellwell.members (recipient_id);

-- An audience's size is the sum of its rows. Writers only add rows, so none waits for another, and a worker sums them.
CREATE TABLE tellwell.audience_sizes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    audience text COLLATE "C" NOT NULL,
    change bigint NOT NULL,
    is_summed boolean NOT NULL DEFAULT false
);
CREATE INDEX audience_sizes_by_audience ON tellwell.audience_sizes (audience);
CREATE INDEX audience_sizes_to_sum ON tellwell.audience_sizes (audience) WHERE NOT is_summed;

-- An event whose notifications a worker makes when their time comes: one for audiences, one for a time on each
-- person's clock, or a follow-up.
CREATE TABLE tellwell.steps (
    event_id bigint PRIMARY KEY REFERENCES tellwell.events ON DELETE CASCADE,
    key text COLLATE "C" NOT NULL,
    number smallint NOT NULL,
    after interval,
    is_exclusive boolean NOT NULL DEFAULT false,
    -- False for the last step that only marks when nobody has answered.
    sends boolean NOT NULL DEFAULT true,
    -- It goes to those whom step 0 went to.
    repeats boolean NOT NULL DEFAULT false,
    fallback text[],
    -- It supersedes the earlier versions in this series from the moment that it is published.
    series text COLLATE "C",
    version_at timestamptz,

    -- A date and a time, or only a time of day.
    local_time text,
    -- For an occurrence of a schedule: the local time of the next one, the span in which the schedule holds, and the
    -- events that earlier versions of the schedule made for the same time.
    schedule text COLLATE "C",
    next_local_time timestamp,
    not_before timestamptz,
    not_after timestamptz,
    predecessors bigint[] NOT NULL DEFAULT '{}',

    -- Null until the step before has made its notifications.
    due_at timestamptz,
    check_at timestamptz,
    started_at timestamptz,
    -- During a pass through its recipients: when that began, the last id that it has dealt with, and the time zones of
    -- those whom it has left waiting.
    pass_began_at timestamptz,
    reached text COLLATE "C",
    waiting_zones text[] NOT NULL DEFAULT '{}',
    ended_at timestamptz,
    outcome text,
    UNIQUE (key, number),
    CONSTRAINT an_ended_step_says_how CHECK ((ended_at IS NULL) = (outcome IS NULL)),
    CONSTRAINT an_ended_step_is_not_checked CHECK (ended_at IS NULL OR check_at IS NULL)
);
CREATE INDEX steps_due ON tellwell.steps (check_at, event_id) WHERE check_at IS NOT NULL;
CREATE INDEX steps_expanding ON tellwell.steps (check_at)
    WHERE check_at IS NOT NULL AND number = 0 AND local_time IS NULL;
CREATE INDEX steps_by_series ON tellwell.steps (series) WHERE series IS NOT NULL AND ended_at IS NULL;
CREATE INDEX steps_by_schedule ON tellwell.steps (schedule) WHERE schedule IS NOT NULL AND ended_at IS NULL;
CREATE INDEX steps_crossing_zones ON tellwell.steps (event_id)
    WHERE local_time IS NOT NULL AND started_at IS NOT NULL AND ended_at IS NULL;

-- Those whom an open step names, to be notified or to be left out.
CREATE TABLE tellwell.step_recipients (
    event_id bigint NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    is_excepted boolean NOT NULL,
    PRIMARY KEY (event_id, recipient_id)
);
CREATE INDEX step_recipients_by_recipient ON tellwell.step_recipients (recipient_id);

-- Asks a worker to look at the steps under a key before their time. Updating them would mean waiting for their locks.
CREATE TABLE tellwell.step_checks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text COLLATE "C" NOT NULL
);

CREATE TABLE tellwell.schedules (
    name text COLLATE "C" PRIMARY KEY,
    cron text NOT NULL,
    -- Null for each recipient's own.
    timezone text,
    event jsonb NOT NULL,
    -- Every recipient that the event names, for export and erasure.
    people text[] NOT NULL,
    until timestamptz,
    key_name text COLLATE "C",
    -- Only occurrences after this count.
    since timestamptz NOT NULL,
    -- The local time of the latest occurrence that this version of it has published.
    published_through timestamp,
    check_at timestamptz,
    -- The next five times. Null until they have been worked out.
    coming text[],
    last_key text,
    last_error text
);
CREATE INDEX schedules_due ON tellwell.schedules (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX schedules_failing ON tellwell.schedules (name) WHERE last_error IS NOT NULL;

-- What waits for a link or for the end of a snooze does not wait for its sender either.
DROP INDEX tellwell.deliveries_with_fallback;
CREATE INDEX deliveries_with_fallback ON tellwell.deliveries (
    sender,
    (CASE WHEN reason IN ('scheduled', 'outside_hours', 'event_paused', 'awaiting_link', 'snoozed') THEN check_at
          ELSE '-infinity' END),
    deadline
) WHERE fallback IS NOT NULL AND (check_at IS NOT NULL OR waits_on IS NOT NULL) AND NOT outwaits_hold;

-- What step_input.sql has read of an event that has steps.
ALTER TYPE tellwell.draft ADD ATTRIBUTE plan jsonb;

-- Its arguments change.
DROP FUNCTION IF EXISTS tellwell.close_action(text);
