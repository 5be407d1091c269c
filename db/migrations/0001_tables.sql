-- Every due time, deadline, lease and hold comes from here, so redefining it moves the clock for all
-- processes. It is not now(): an application's transaction may have begun long before it publishes.
CREATE FUNCTION tellwell.now() RETURNS timestamptz LANGUAGE sql AS 'SELECT pg_catalog.clock_timestamp()';

-- What SQL must know of the code. These three tables are filled at start.
CREATE TABLE tellwell.kinds (
    name text PRIMARY KEY,
    label text NOT NULL,
    priority smallint NOT NULL CHECK (priority BETWEEN 1 AND 8),
    lifetime_seconds integer CHECK (lifetime_seconds > 0),
    counted_from text NOT NULL CHECK (counted_from IN ('event', 'due')),
    outside_hours text NOT NULL CHECK (outside_hours IN ('send', 'wait', 'digest')),
    obeys_ignored_organizers boolean NOT NULL,
    retry_uncertain boolean NOT NULL,
    paid_broadcast boolean NOT NULL,
    button text NOT NULL,
    data jsonb NOT NULL
);

CREATE TABLE tellwell.known_names (
    category text CHECK (category IN ('timezone', 'locale')),
    folded text,
    name text NOT NULL,
    PRIMARY KEY (category, folded)
);

CREATE TABLE tellwell.explanations (
    state text,
    reason text,
    explanation text NOT NULL,
    PRIMARY KEY (state, reason)
);

-- Applications write the next tables, perhaps in a transaction that stays open. No worker waits for that.
CREATE TABLE tellwell.recipients (
    id text COLLATE "C" PRIMARY KEY CHECK (length(id) BETWEEN 1 AND 200),
    chat_id bigint CHECK (chat_id <> 0),
    thread_id integer CHECK (thread_id > 0),
    timezone text NOT NULL DEFAULT 'UTC',
    locale text NOT NULL DEFAULT 'en',
    preference text NOT NULL DEFAULT 'normal' CHECK (preference IN ('normal', 'silent', 'off')),
    permitted boolean NOT NULL DEFAULT true,
    eligible boolean NOT NULL DEFAULT true,
    muted text[] NOT NULL DEFAULT '{}',
    ignored_organizers text[] NOT NULL DEFAULT '{}',
    availability jsonb NOT NULL DEFAULT '[]' CHECK (jsonb_typeof(availability) = 'array'),
    digest_at time,
    schedule_changed_at timestamptz,
    created_at timestamptz NOT NULL,
    is_address boolean NOT NULL GENERATED ALWAYS AS (id LIKE 'chat:%') STORED,
    CONSTRAINT a_topic_is_in_a_chat CHECK (thread_id IS NULL OR chat_id IS NOT NULL),
    CONSTRAINT an_address_has_its_chat CHECK (NOT is_address OR chat_id IS NOT NULL)
);
CREATE INDEX recipients_by_chat ON tellwell.recipients (chat_id) WHERE chat_id IS NOT NULL;

CREATE TABLE tellwell.recipient_changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    recipient_id text COLLATE "C" NOT NULL REFERENCES tellwell.recipients ON DELETE CASCADE,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    -- {"field": {"from": old, "to": new}}
    changes jsonb NOT NULL
);
CREATE INDEX recipient_changes_by_recipient ON tellwell.recipient_changes (recipient_id, id);

CREATE TABLE tellwell.events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text COLLATE "C" NOT NULL UNIQUE,
    content_hash bytea NOT NULL,
    kind text NOT NULL,
    channel text NOT NULL,
    data jsonb NOT NULL CHECK (jsonb_typeof(data) = 'object'),
    silent boolean NOT NULL,
    organizer text,
    series text COLLATE "C",
    action_id text COLLATE "C",
    action_url text,
    action_label text,
    action_deadline timestamptz,
    occurred_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    deadline timestamptz NOT NULL,
    published_at timestamptz NOT NULL,
    CONSTRAINT an_action_ends_its_event CHECK (deadline <= action_deadline)
);
CREATE INDEX events_by_action ON tellwell.events (action_id) WHERE action_id IS NOT NULL;

-- An action with no row is available. So publishers that share an action never wait for each other.
CREATE TABLE tellwell.actions (
    id text COLLATE "C" PRIMARY KEY,
    available boolean NOT NULL
);

-- A notification's inbox record and its delivery have the same id.
CREATE SEQUENCE tellwell.notification_ids;

CREATE TABLE tellwell.inbox (
    id bigint PRIMARY KEY DEFAULT nextval('tellwell.notification_ids'),
    event_id bigint NOT NULL REFERENCES tellwell.events,
    recipient_id text COLLATE "C" NOT NULL REFERENCES tellwell.recipients ON DELETE CASCADE,
    -- Copied from the event, so that one index probe tells whether a record is superseded.
    series text COLLATE "C",
    occurred_at timestamptz NOT NULL,
    withdrawn_at timestamptz,
    UNIQUE (event_id, recipient_id)
);
CREATE INDEX inbox_by_recipient ON tellwell.inbox (recipient_id, id);
CREATE INDEX inbox_by_series ON tellwell.inbox (recipient_id, series, occurred_at, id) WHERE series IS NOT NULL;

-- Asks the sweep to look again at what a change touches. Updating those deliveries at once would lock
-- them for as long as the application's transaction stays open.
CREATE TABLE tellwell.rechecks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    recipient_id text COLLATE "C",
    event_id bigint,
    superseding_event_id bigint,
    action_id text COLLATE "C",
    CHECK (num_nonnulls(recipient_id, event_id, superseding_event_id, action_id) = 1)
);

-- The rest belongs to Tellwell's own processes. Applications only ever insert deliveries.
CREATE TABLE tellwell.deliveries (
    id bigint PRIMARY KEY DEFAULT nextval('tellwell.notification_ids'),
    purpose text NOT NULL DEFAULT 'notification'
        CHECK (purpose IN ('notification', 'digest', 'welcome_back', 'button_removal', 'reply')),
    inbox_id bigint REFERENCES tellwell.inbox ON DELETE CASCADE,
    event_id bigint,
    recipient_id text COLLATE "C",
    kind text NOT NULL,
    channel text NOT NULL DEFAULT 'telegram',
    priority smallint NOT NULL CHECK (priority BETWEEN 0 AND 9),
    created_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    deadline timestamptz NOT NULL,
    -- The content of a reply; for a button's removal, the message to edit.
    payload jsonb,

    state text NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'sending', 'sent', 'failed', 'expired', 'suppressed', 'uncertain')),
    reason text NOT NULL DEFAULT 'queued',
    not_before timestamptz NOT NULL,
    check_at timestamptz,
    waits_on_chat bigint,
    digest_id bigint,
    on_wire boolean NOT NULL DEFAULT false,
    attempts integer NOT NULL DEFAULT 0,
    max_attempts integer NOT NULL DEFAULT 6,
    doubts integer NOT NULL DEFAULT 0 CHECK (doubts >= 0),
    plain boolean NOT NULL DEFAULT false,
    parts_sent integer NOT NULL DEFAULT 0,
    parts_total integer NOT NULL DEFAULT 1,
    chat_id bigint,
    thread_id integer,
    message_id bigint,
    last_error text,
    retried_at timestamptz,
    finished_at timestamptz,
    -- When to see whether the button of the sent message still leads anywhere.
    button_check_at timestamptz,
    -- Pruning has looked at it, and something still needs it.
    kept boolean NOT NULL DEFAULT false,

    CONSTRAINT a_notification_is_its_inbox_record CHECK (purpose <> 'notification' OR inbox_id = id),
    CONSTRAINT attempts_are_bounded CHECK (attempts BETWEEN 0 AND max_attempts),
    CONSTRAINT only_a_person_allows_a_seventh_attempt CHECK (max_attempts <= 6 OR retried_at IS NOT NULL),
    CONSTRAINT what_has_ended_says_when CHECK ((finished_at IS NULL) = (state IN ('pending', 'sending'))),
    CONSTRAINT only_what_is_open_is_queued CHECK (
        (check_at IS NULL AND waits_on_chat IS NULL) OR (finished_at IS NULL AND NOT on_wire)),
    CONSTRAINT nothing_open_is_forgotten CHECK (
        finished_at IS NOT NULL OR on_wire OR num_nonnulls(check_at, waits_on_chat, digest_id) > 0),
    CONSTRAINT on_the_wire_means_sending CHECK (NOT on_wire OR state = 'sending'),
    CONSTRAINT a_doubt_is_never_hidden CHECK (
        state IN ('pending', 'sending', 'sent') OR (state = 'uncertain') = (doubts > 0)),
    CONSTRAINT sent_means_whole_and_clean CHECK (
        state <> 'sent' OR (parts_sent = parts_total AND last_error IS NULL))
);
CREATE INDEX deliveries_due ON tellwell.deliveries (priority, check_at, id) WHERE check_at IS NOT NULL;
CREATE INDEX deliveries_waiting_on_chat ON tellwell.deliveries (waits_on_chat, priority, not_before, id)
    WHERE waits_on_chat IS NOT NULL;
CREATE INDEX deliveries_open ON tellwell.deliveries (deadline) WHERE finished_at IS NULL AND NOT on_wire;
CREATE INDEX deliveries_on_other_channels ON tellwell.deliveries (check_at)
    WHERE check_at IS NOT NULL AND channel <> 'telegram';
CREATE INDEX deliveries_by_inbox ON tellwell.deliveries (inbox_id) WHERE inbox_id IS NOT NULL;
CREATE INDEX deliveries_without_inbox ON tellwell.deliveries (recipient_id, id) WHERE inbox_id IS NULL;
CREATE INDEX deliveries_by_state ON tellwell.deliveries (state, id);
CREATE INDEX deliveries_to_prune ON tellwell.deliveries (finished_at) WHERE finished_at IS NOT NULL AND NOT kept;
CREATE INDEX deliveries_by_digest ON tellwell.deliveries (digest_id, id) WHERE digest_id IS NOT NULL;
CREATE INDEX deliveries_with_live_buttons ON tellwell.deliveries (button_check_at)
    WHERE state = 'sent' AND button_check_at IS NOT NULL;
CREATE UNIQUE INDEX one_digest_gathers_at_a_time ON tellwell.deliveries (recipient_id, channel)
    WHERE purpose = 'digest' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL;
CREATE UNIQUE INDEX a_button_is_removed_once ON tellwell.deliveries (inbox_id)
    WHERE purpose = 'button_removal' AND state <> 'suppressed';

CREATE TABLE tellwell.attempts (
    delivery_id bigint REFERENCES tellwell.deliveries ON DELETE CASCADE,
    number integer CHECK (number > 0),
    channel text NOT NULL,
    provider text NOT NULL,
    -- Which process made its latest request, and so whose log to read.
    worker text,
    outcome text NOT NULL DEFAULT 'started' CHECK (outcome IN ('started', 'sent', 'failed', 'uncertain')),
    error text,
    started_at timestamptz NOT NULL,
    completed_at timestamptz,
    elapsed_ms integer,
    -- When it counted as uncertain for want of a report, which may have come since.
    lapsed_at timestamptz,
    chat_id bigint NOT NULL,
    thread_id integer,
    parts_confirmed integer NOT NULL DEFAULT 0,
    -- The latest request. Its lease stays until the worker reports, so a report counts exactly once.
    lease bigint,
    lease_until timestamptz,
    access_epoch integer NOT NULL,
    part integer NOT NULL,
    parts_total integer NOT NULL,
    digest_items bigint[],
    PRIMARY KEY (delivery_id, number),
    CONSTRAINT an_outcome_says_when CHECK ((outcome = 'started') = (completed_at IS NULL)),
    CONSTRAINT only_a_started_attempt_is_leased CHECK (lease_until IS NULL OR outcome = 'started')
);
CREATE INDEX attempts_leased ON tellwell.attempts (lease_until) WHERE lease_until IS NOT NULL;

-- The pieces of a long message, kept so that a retry resumes with the same split.
CREATE TABLE tellwell.splits (
    delivery_id bigint PRIMARY KEY REFERENCES tellwell.deliveries ON DELETE CASCADE,
    pieces jsonb NOT NULL
);

-- Each decision not to send, with the facts of that moment.
CREATE TABLE tellwell.decisions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    delivery_id bigint NOT NULL REFERENCES tellwell.deliveries ON DELETE CASCADE,
    at timestamptz NOT NULL,
    reason text NOT NULL,
    until timestamptz,
    facts jsonb NOT NULL
);
CREATE INDEX decisions_by_delivery ON tellwell.decisions (delivery_id);

CREATE TABLE tellwell.chats (
    id bigint PRIMARY KEY,
    paused_at timestamptz,
    pause_reason text,
    resumed_at timestamptz,
    access_epoch integer NOT NULL DEFAULT 0,
    migrated_to bigint CHECK (migrated_to <> id),
    -- Chosen in the chat itself. It rules all in a group, and a private chat's address while nobody is linked.
    preference text NOT NULL DEFAULT 'normal' CHECK (preference IN ('normal', 'silent', 'off')),
    -- The lease of the one request that may be in flight.
    lease bigint,
    ready_at timestamptz,
    held_until timestamptz,
    has_waiting boolean NOT NULL DEFAULT false,
    CONSTRAINT a_pause_has_a_reason CHECK ((paused_at IS NULL) = (pause_reason IS NULL)),
    CONSTRAINT a_held_chat_is_not_ready CHECK (ready_at >= held_until)
);
CREATE INDEX chats_with_waiting ON tellwell.chats (ready_at) WHERE has_waiting;
CREATE INDEX chats_paused ON tellwell.chats (paused_at) WHERE paused_at IS NOT NULL;

-- One row, which all workers share: the pace, and the holds on the bot.
CREATE TABLE tellwell.dispatch (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- For free messages and for paid ones: the next slot and the recent sends, in microseconds since 1970.
    paces json NOT NULL DEFAULT '{}',
    last_request_at timestamptz,
    floods jsonb NOT NULL DEFAULT '[]',
    held_until timestamptz,
    connect_failures integer NOT NULL DEFAULT 0,
    connect_failed_at timestamptz,
    unreachable_since timestamptz
) WITH (fillfactor = 10);
INSERT INTO tellwell.dispatch DEFAULT VALUES;

CREATE TABLE tellwell.credentials (
    fingerprint text PRIMARY KEY,
    bot_id bigint NOT NULL,
    username text,
    -- When a process last took it into use. The latest is the current one.
    adopted_at timestamptz NOT NULL,
    refused_at timestamptz,
    probe_claimed_at timestamptz,
    probed_at timestamptz,
    probe_error text,
    probe_not_before timestamptz
);

CREATE TABLE tellwell.tallies (
    name text,
    outcome text,
    reason text,
    count bigint NOT NULL,
    PRIMARY KEY (name, outcome, reason)
) WITH (fillfactor = 10);

CREATE TABLE tellwell.workers (
    name text PRIMARY KEY,
    seen_at timestamptz NOT NULL
);

CREATE TABLE tellwell.audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    delivery_id bigint,
    detail jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX audit_by_delivery ON tellwell.audit (delivery_id) WHERE delivery_id IS NOT NULL;
