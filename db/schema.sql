-- Tables, indexes and triggers after all migrations. `./run generate` writes this file, and nothing runs it.
-- The reasons are in migrations/, and the functions in functions/.

CREATE TABLE actions (
    id text COLLATE "C" NOT NULL,
    available boolean NOT NULL,
    since_event bigint NOT NULL DEFAULT 0,
    CONSTRAINT actions_pkey PRIMARY KEY (id)
);

CREATE TABLE addresses (
    recipient_id text COLLATE "C" NOT NULL,
    sender text COLLATE "C" NOT NULL,
    address text COLLATE "C" NOT NULL,
    thread_id integer,
    CONSTRAINT addresses_pkey PRIMARY KEY (recipient_id, sender),
    CONSTRAINT addresses_thread_id_check CHECK (thread_id > 0)
);
CREATE INDEX addresses_by_address ON addresses (address, sender);
CREATE INDEX addresses_by_mailbox ON addresses (lower(address)) WHERE sender = 'email';
CREATE TRIGGER a_changed_mailbox_may_have_unsubscribed AFTER UPDATE ON addresses REFERENCING NEW TABLE AS given FOR EACH STATEMENT EXECUTE FUNCTION restore_opt_outs();
CREATE TRIGGER a_new_mailbox_may_have_unsubscribed AFTER INSERT ON addresses REFERENCING NEW TABLE AS given FOR EACH STATEMENT EXECUTE FUNCTION restore_opt_outs();

CREATE TABLE alerts (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    key_name text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    started_at timestamptz NOT NULL,
    event_id bigint,
    reported_at timestamptz NOT NULL,
    acknowledged_at timestamptz,
    acknowledged_by text,
    acknowledged_name text,
    resolved_at timestamptz,
    CONSTRAINT alerts_pkey PRIMARY KEY (id),
    CONSTRAINT an_acknowledgement_says_who CHECK ((acknowledged_at IS NULL) = (acknowledged_by IS NULL))
);
CREATE INDEX alerts_by_acknowledger ON alerts (acknowledged_by) WHERE acknowledged_by IS NOT NULL;
CREATE INDEX alerts_by_fingerprint ON alerts (key_name, fingerprint, started_at);
CREATE INDEX alerts_open ON alerts (id) WHERE resolved_at IS NULL;
CREATE INDEX alerts_to_prune ON alerts (reported_at);
CREATE TRIGGER no_id_is_given_twice BEFORE INSERT ON alerts FOR EACH STATEMENT EXECUTE FUNCTION skip_ids_if_restored();

CREATE TABLE announcement_drafts (
    author text NOT NULL,
    key text NOT NULL,
    fields jsonb NOT NULL,
    saved_at timestamptz NOT NULL,
    CONSTRAINT announcement_drafts_pkey PRIMARY KEY (author)
);

CREATE TABLE answers (
    notification_id bigint NOT NULL,
    action_id text COLLATE "C" NOT NULL,
    choice text NOT NULL,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    actor_name text,
    CONSTRAINT answers_pkey PRIMARY KEY (notification_id),
    CONSTRAINT answers_notification_id_fkey FOREIGN KEY (notification_id) REFERENCES inbox(id) ON DELETE CASCADE
);
CREATE INDEX answers_by_action ON answers (action_id, at);
CREATE INDEX answers_by_actor ON answers (actor);

CREATE TABLE attempts (
    delivery_id bigint NOT NULL,
    number integer NOT NULL,
    channel text NOT NULL,
    provider text NOT NULL,
    worker text,
    outcome text NOT NULL DEFAULT 'started',
    error text,
    started_at timestamptz NOT NULL,
    completed_at timestamptz,
    elapsed_ms integer,
    lapsed_at timestamptz,
    address text COLLATE "C" NOT NULL,
    thread_id integer,
    parts_confirmed integer NOT NULL DEFAULT 0,
    lease bigint,
    lease_until timestamptz,
    access_epoch integer NOT NULL,
    part integer NOT NULL,
    parts_total integer NOT NULL,
    digest_items bigint[],
    CONSTRAINT attempts_pkey PRIMARY KEY (delivery_id, number),
    CONSTRAINT attempts_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE,
    CONSTRAINT an_outcome_says_when CHECK ((outcome = 'started') = (completed_at IS NULL)),
    CONSTRAINT attempts_number_check CHECK (number > 0),
    CONSTRAINT attempts_outcome_check CHECK (outcome = ANY (ARRAY['started', 'sent', 'failed', 'uncertain'])),
    CONSTRAINT only_a_started_attempt_is_leased CHECK (lease_until IS NULL OR outcome = 'started')
);
CREATE INDEX attempts_leased ON attempts (lease_until) WHERE lease_until IS NOT NULL;

CREATE TABLE audience_sizes (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    audience text COLLATE "C" NOT NULL,
    change bigint NOT NULL,
    is_summed boolean NOT NULL DEFAULT false,
    CONSTRAINT audience_sizes_pkey PRIMARY KEY (id)
);
CREATE INDEX audience_sizes_by_audience ON audience_sizes (audience);
CREATE INDEX audience_sizes_to_sum ON audience_sizes (audience) WHERE NOT is_summed;

CREATE TABLE audiences (
    name text COLLATE "C" NOT NULL,
    label text NOT NULL,
    is_public boolean NOT NULL,
    token text COLLATE "C" NOT NULL DEFAULT "left"(replace(gen_random_uuid()::text, '-', ''), 20),
    bot text COLLATE "C" NOT NULL DEFAULT 'default',
    created_at timestamptz NOT NULL,
    CONSTRAINT audiences_pkey PRIMARY KEY (name),
    CONSTRAINT audiences_token_key UNIQUE (token)
);

CREATE TABLE audit (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    delivery_id bigint,
    detail jsonb NOT NULL DEFAULT '{}'::jsonb,
    CONSTRAINT audit_pkey PRIMARY KEY (id)
);
CREATE INDEX audit_by_action ON audit (action, id);
CREATE INDEX audit_by_actor ON audit (actor, id);
CREATE INDEX audit_by_delivery ON audit (delivery_id) WHERE delivery_id IS NOT NULL;

CREATE TABLE batch_windows (
    recipient_id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    sender text COLLATE "C" NOT NULL,
    batch_key text COLLATE "C" NOT NULL,
    closes_at timestamptz NOT NULL,
    batch_id bigint,
    CONSTRAINT batch_windows_pkey PRIMARY KEY (recipient_id, kind, sender, batch_key)
);
CREATE INDEX batch_windows_to_prune ON batch_windows (closes_at);

CREATE TABLE bots (
    name text COLLATE "C" NOT NULL,
    encrypted_token text NOT NULL,
    is_polled boolean NOT NULL,
    rate_per_second integer,
    version bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    unreadable_at timestamptz,
    CONSTRAINT bots_pkey PRIMARY KEY (name)
);

CREATE TABLE bridge_chats (
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    thread text,
    model text,
    topic bigint NOT NULL DEFAULT 0,
    CONSTRAINT bridge_chats_pkey PRIMARY KEY (bot_id, chat_id, topic)
);

CREATE TABLE bridge_commands (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    topic bigint NOT NULL DEFAULT 0,
    name text NOT NULL,
    argument text NOT NULL,
    started_by text,
    sent_at timestamptz,
    extras text NOT NULL DEFAULT '{}',
    pressed_in bigint,
    CONSTRAINT bridge_commands_pkey PRIMARY KEY (id)
);

CREATE TABLE bridge_failures (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    what text NOT NULL,
    part integer NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    error text NOT NULL,
    at timestamptz NOT NULL,
    CONSTRAINT bridge_failures_pkey PRIMARY KEY (id),
    CONSTRAINT bridge_failures_part_check CHECK (part >= 1),
    CONSTRAINT bridge_failures_state_check CHECK (state = ANY (ARRAY['failed', 'uncertain'])),
    CONSTRAINT bridge_failures_what_check CHECK (what = ANY (ARRAY['answer', 'approval', 'reply']))
);
CREATE INDEX bridge_failures_by_age ON bridge_failures (at);

CREATE TABLE bridge_held_prompts (
    key text NOT NULL,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    topic bigint NOT NULL DEFAULT 0,
    argument text NOT NULL,
    extras text NOT NULL,
    reason text NOT NULL,
    held_at timestamptz NOT NULL,
    offered boolean NOT NULL DEFAULT false,
    queued_at timestamptz,
    "position" bigint NOT NULL GENERATED BY DEFAULT AS IDENTITY,
    CONSTRAINT bridge_held_prompts_pkey PRIMARY KEY (key),
    CONSTRAINT bridge_held_prompts_reason_check CHECK (reason = ANY (ARRAY['late', 'partial', 'busy', 'deciding']))
);
CREATE INDEX bridge_held_prompts_by_chat ON bridge_held_prompts (bot_id, chat_id);

CREATE TABLE bridge_pieces (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    user_id bigint NOT NULL,
    sent_at timestamptz NOT NULL,
    piece text NOT NULL,
    topic bigint NOT NULL DEFAULT 0,
    CONSTRAINT bridge_pieces_pkey PRIMARY KEY (id)
);

CREATE TABLE bridge_threads (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    runtime text NOT NULL,
    thread text NOT NULL,
    title text,
    used_at timestamptz NOT NULL,
    topic bigint,
    CONSTRAINT bridge_threads_pkey PRIMARY KEY (id),
    CONSTRAINT bridge_threads_bot_id_chat_id_runtime_thread_key UNIQUE (bot_id, chat_id, runtime, thread)
);

CREATE TABLE bridge_turns (
    key text NOT NULL,
    "position" bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    bot_id bigint NOT NULL,
    chat_id bigint NOT NULL,
    owner text NOT NULL,
    state text NOT NULL,
    started_at timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    topic bigint NOT NULL DEFAULT 0,
    CONSTRAINT bridge_turns_pkey PRIMARY KEY (key)
);

CREATE TABLE bridge_usernames (
    username text NOT NULL,
    user_id bigint NOT NULL,
    CONSTRAINT bridge_usernames_pkey PRIMARY KEY (username)
);

CREATE TABLE call_counts (
    via text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    method text COLLATE "C" NOT NULL,
    refusal text COLLATE "C" NOT NULL,
    count bigint NOT NULL,
    CONSTRAINT call_counts_pkey PRIMARY KEY (via, key, method, refusal)
) WITH (fillfactor=50);

CREATE TABLE call_targets (
    sender text COLLATE "C" NOT NULL,
    chat text COLLATE "C" NOT NULL,
    message_id bigint NOT NULL,
    delivery_id bigint NOT NULL,
    CONSTRAINT call_targets_pkey PRIMARY KEY (sender, chat, message_id, delivery_id),
    CONSTRAINT call_targets_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE
);
CREATE INDEX call_targets_by_delivery ON call_targets (delivery_id);

CREATE TABLE cap_uses (
    delivery_id bigint NOT NULL,
    notification_id bigint NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    kind text NOT NULL,
    counts_until timestamptz NOT NULL,
    CONSTRAINT cap_uses_pkey PRIMARY KEY (delivery_id)
);
CREATE INDEX cap_uses_by_person ON cap_uses (recipient_id, kind, counts_until);
CREATE INDEX cap_uses_to_prune ON cap_uses (counts_until);

CREATE TABLE change_log (
    only_row boolean NOT NULL DEFAULT true,
    name text NOT NULL DEFAULT "left"(gen_random_uuid()::text, 8),
    last_place bigint NOT NULL DEFAULT 0,
    pruned_through bigint NOT NULL DEFAULT 0,
    CONSTRAINT change_log_pkey PRIMARY KEY (only_row),
    CONSTRAINT change_log_only_row_check CHECK (only_row)
) WITH (fillfactor=10);

CREATE TABLE changes (
    place bigint NOT NULL,
    at timestamptz NOT NULL,
    type text NOT NULL,
    data jsonb NOT NULL,
    CONSTRAINT changes_pkey PRIMARY KEY (place)
);
CREATE INDEX alert_changes_by_author ON changes ((data ->> 'by')) WHERE type ~~ 'alert.%';
CREATE INDEX changes_by_recipient ON changes ((data ->> 'recipient') COLLATE "C", place);

CREATE TABLE credentials (
    fingerprint text NOT NULL,
    bot_id bigint,
    username text,
    adopted_at timestamptz NOT NULL,
    refused_at timestamptz,
    probe_claimed_at timestamptz,
    probed_at timestamptz,
    probe_error text,
    probe_not_before timestamptz,
    sender text COLLATE "C" NOT NULL DEFAULT 'default',
    rejection text,
    rejected_since timestamptz,
    rejected_at timestamptz,
    CONSTRAINT credentials_pkey PRIMARY KEY (fingerprint)
);
CREATE INDEX credentials_by_sender ON credentials (sender, adopted_at DESC);

CREATE TABLE dead_keys (
    fingerprint text COLLATE "C" NOT NULL,
    name text,
    via text NOT NULL,
    source text,
    calls bigint NOT NULL,
    first_at timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    longest_gap interval NOT NULL DEFAULT '00:00:00'::interval,
    CONSTRAINT dead_keys_pkey PRIMARY KEY (fingerprint)
);

CREATE TABLE decisions (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    delivery_id bigint NOT NULL,
    at timestamptz NOT NULL,
    reason text NOT NULL,
    until timestamptz,
    facts jsonb NOT NULL,
    CONSTRAINT decisions_pkey PRIMARY KEY (id),
    CONSTRAINT decisions_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE
);
CREATE INDEX decisions_by_delivery ON decisions (delivery_id);

CREATE TABLE deliveries (
    id bigint NOT NULL DEFAULT nextval('notification_ids'::regclass),
    purpose text NOT NULL DEFAULT 'notification',
    inbox_id bigint,
    event_id bigint,
    recipient_id text COLLATE "C",
    kind text NOT NULL,
    channel text NOT NULL DEFAULT 'telegram',
    priority smallint NOT NULL,
    created_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    deadline timestamptz NOT NULL,
    payload jsonb,
    state text NOT NULL DEFAULT 'pending',
    reason text NOT NULL DEFAULT 'queued',
    not_before timestamptz NOT NULL,
    check_at timestamptz,
    waits_on text COLLATE "C",
    digest_id bigint,
    on_wire boolean NOT NULL DEFAULT false,
    attempts integer NOT NULL DEFAULT 0,
    max_attempts integer NOT NULL DEFAULT 6,
    doubts integer NOT NULL DEFAULT 0,
    plain boolean NOT NULL DEFAULT false,
    parts_sent integer NOT NULL DEFAULT 0,
    parts_total integer NOT NULL DEFAULT 1,
    address text COLLATE "C",
    thread_id integer,
    last_error text,
    retried_at timestamptz,
    finished_at timestamptz,
    kept boolean NOT NULL DEFAULT false,
    verdict_send boolean,
    verdict_reason text,
    verdict_until timestamptz,
    sender text COLLATE "C" NOT NULL DEFAULT 'default',
    operation text NOT NULL DEFAULT 'send',
    message_of bigint,
    message_part integer,
    as_documents smallint[],
    left_out smallint[],
    excused integer NOT NULL DEFAULT 0,
    fallback text[],
    followed_by bigint,
    sent_otherwise boolean NOT NULL DEFAULT false,
    outwaits_hold boolean NOT NULL DEFAULT false,
    touched boolean NOT NULL DEFAULT false,
    notification_id bigint NOT NULL GENERATED ALWAYS AS (COALESCE(inbox_id, id)) STORED,
    listed boolean NOT NULL GENERATED ALWAYS AS ((purpose <> ALL (ARRAY['reply', 'revision'])) AND followed_by IS NULL) STORED,
    files_of bigint,
    unanswered_since timestamptz,
    CONSTRAINT deliveries_pkey PRIMARY KEY (id),
    CONSTRAINT a_doubt_is_never_hidden CHECK ((state = ANY (ARRAY['pending', 'sending', 'sent'])) OR (state = 'uncertain') = (doubts > 0)),
    CONSTRAINT a_notification_has_an_inbox_record CHECK (purpose <> 'notification' OR inbox_id IS NOT NULL),
    CONSTRAINT a_verdict_runs_out CHECK ((verdict_send IS NULL) = (verdict_until IS NULL)),
    CONSTRAINT attempts_are_bounded CHECK ((attempts - excused) >= 0 AND (attempts - excused) <= max_attempts),
    CONSTRAINT deliveries_doubts_check CHECK (doubts >= 0),
    CONSTRAINT deliveries_operation_check CHECK (operation = ANY (ARRAY['send', 'edit', 'delete', 'pin'])) NOT VALID,
    CONSTRAINT deliveries_priority_check CHECK (priority >= 0 AND priority <= 9),
    CONSTRAINT deliveries_purpose_check CHECK (purpose = ANY (ARRAY['notification', 'digest', 'batch', 'backlog', 'welcome_back', 'revision', 'reply'])) NOT VALID,
    CONSTRAINT deliveries_state_check CHECK (state = ANY (ARRAY['pending', 'sending', 'sent', 'failed', 'expired', 'suppressed', 'uncertain'])),
    CONSTRAINT nothing_open_is_forgotten CHECK (finished_at IS NOT NULL OR on_wire OR num_nonnulls(check_at, waits_on, digest_id) > 0),
    CONSTRAINT on_the_wire_means_sending CHECK (NOT on_wire OR state = 'sending'),
    CONSTRAINT only_a_person_allows_a_seventh_attempt CHECK (max_attempts <= 6 OR retried_at IS NOT NULL),
    CONSTRAINT only_what_has_ended_is_followed CHECK (followed_by IS NULL OR finished_at IS NOT NULL),
    CONSTRAINT only_what_is_open_is_queued CHECK (check_at IS NULL AND waits_on IS NULL OR finished_at IS NULL AND NOT on_wire),
    CONSTRAINT sent_means_whole_and_clean CHECK (state <> 'sent' OR parts_sent = parts_total AND last_error IS NULL),
    CONSTRAINT what_has_ended_says_when CHECK ((finished_at IS NULL) = (state = ANY (ARRAY['pending', 'sending'])))
);
CREATE INDEX deliveries_by_digest ON deliveries (digest_id, id) WHERE digest_id IS NOT NULL;
CREATE INDEX deliveries_by_inbox ON deliveries (inbox_id) WHERE inbox_id IS NOT NULL;
CREATE INDEX deliveries_by_kind ON deliveries (kind, state, notification_id) WHERE finished_at IS NOT NULL AND listed;
CREATE INDEX deliveries_by_state ON deliveries (state, notification_id);
CREATE INDEX deliveries_due ON deliveries (sender, priority, check_at, COALESCE(event_id, 0::bigint), id) WHERE check_at IS NOT NULL;
CREATE INDEX deliveries_ended ON deliveries (state, finished_at, id) INCLUDE (reason, kind, sender, due_at, created_at) WHERE finished_at IS NOT NULL AND listed;
CREATE INDEX deliveries_holding_their_place ON deliveries (address, sender, due_at, id) WHERE (state = 'pending' OR state = 'sending' AND NOT on_wire) AND address IS NOT NULL;
CREATE INDEX deliveries_open ON deliveries (sender, deadline) WHERE finished_at IS NULL AND NOT on_wire;
CREATE INDEX deliveries_sampled ON deliveries (finished_at) INCLUDE (kind, sender, due_at, created_at) WHERE state = 'sent' AND listed AND (hashint8(id) % 32) = 0;
CREATE INDEX deliveries_to_prune ON deliveries (finished_at) WHERE finished_at IS NOT NULL AND NOT kept;
CREATE INDEX deliveries_touched ON deliveries (sender) WHERE touched;
CREATE INDEX deliveries_unanswered ON deliveries (sender) WHERE state = 'pending' AND last_error ~~ 'check_unanswered%';
CREATE INDEX deliveries_waiting ON deliveries (waits_on, sender, priority, not_before, id) WHERE waits_on IS NOT NULL;
CREATE INDEX deliveries_waiting_longest ON deliveries (sender, GREATEST(not_before, created_at)) WHERE waits_on IS NOT NULL AND reason = 'chat_busy';
CREATE INDEX deliveries_with_fallback ON deliveries (sender, (
CASE
    WHEN reason = ANY (ARRAY['scheduled', 'outside_hours', 'event_paused', 'awaiting_link', 'snoozed']) THEN check_at
    ELSE '-infinity'::timestamp with time zone
END), deadline) WHERE fallback IS NOT NULL AND (check_at IS NOT NULL OR waits_on IS NOT NULL) AND NOT outwaits_hold;
CREATE INDEX deliveries_with_own_words ON deliveries (deadline) WHERE inbox_id IS NULL AND payload IS NOT NULL;
CREATE INDEX deliveries_without_inbox ON deliveries (recipient_id, id) WHERE inbox_id IS NULL;
CREATE UNIQUE INDEX one_digest_gathers_at_a_time ON deliveries (recipient_id, sender) WHERE purpose = 'digest' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL;
CREATE UNIQUE INDEX one_revision_waits_at_a_time ON deliveries (message_of, message_part) WHERE purpose = 'revision' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL AND priority > 0;
CREATE TRIGGER a_delivery_can_rewind_the_queue AFTER UPDATE OF check_at ON deliveries FOR EACH ROW WHEN (new.check_at < COALESCE(old.check_at, 'infinity'::timestamp with time zone)) EXECUTE FUNCTION note_rewind();
CREATE TRIGGER a_later_delivery_needs_its_record AFTER INSERT ON deliveries FOR EACH ROW WHEN (new.inbox_id <> new.id) EXECUTE FUNCTION hold_inbox_record();
CREATE TRIGGER no_id_is_given_twice BEFORE INSERT ON deliveries FOR EACH STATEMENT EXECUTE FUNCTION skip_ids_if_restored();

CREATE TABLE dramatiq_queue (
    message_id uuid NOT NULL,
    queue_name text NOT NULL,
    state text NOT NULL,
    message jsonb NOT NULL,
    "position" bigint NOT NULL GENERATED BY DEFAULT AS IDENTITY,
    available_at timestamptz NOT NULL DEFAULT now(),
    mtime timestamptz NOT NULL DEFAULT now(),
    worker_id uuid,
    consumed_at timestamptz,
    CONSTRAINT dramatiq_queue_pkey PRIMARY KEY (message_id),
    CONSTRAINT dramatiq_queue_state_check CHECK (state = ANY (ARRAY['queued', 'consumed', 'rejected']))
);
CREATE INDEX dramatiq_queue_queued ON dramatiq_queue (queue_name, available_at, "position") WHERE state = 'queued';

CREATE TABLE dramatiq_result (
    message_id uuid NOT NULL,
    result jsonb,
    expires_at timestamptz,
    CONSTRAINT dramatiq_result_pkey PRIMARY KEY (message_id)
);

CREATE TABLE dramatiq_worker (
    worker_id uuid NOT NULL,
    heartbeat_at timestamptz NOT NULL,
    CONSTRAINT dramatiq_worker_pkey PRIMARY KEY (worker_id)
);

CREATE TABLE early_withdrawals (
    key text COLLATE "C" NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    CONSTRAINT early_withdrawals_pkey PRIMARY KEY (key, recipient_id)
);
CREATE INDEX early_withdrawals_by_recipient ON early_withdrawals (recipient_id);

CREATE TABLE endpoints (
    address text COLLATE "C" NOT NULL,
    paused_at timestamptz,
    pause_reason text,
    resumed_at timestamptz,
    access_epoch integer NOT NULL DEFAULT 0,
    migrated_to text COLLATE "C",
    preference text NOT NULL DEFAULT 'normal',
    lease bigint,
    ready_at timestamptz,
    held_until timestamptz,
    has_waiting boolean NOT NULL DEFAULT false,
    sender text COLLATE "C" NOT NULL DEFAULT 'default',
    access_told_by bigint[],
    recent timestamptz[],
    snoozed_until timestamptz,
    CONSTRAINT endpoints_pkey PRIMARY KEY (address, sender),
    CONSTRAINT a_held_chat_is_not_ready CHECK (ready_at >= held_until),
    CONSTRAINT a_pause_has_a_reason CHECK ((paused_at IS NULL) = (pause_reason IS NULL)),
    CONSTRAINT chats_preference_check CHECK (preference = ANY (ARRAY['normal', 'silent', 'off'])),
    CONSTRAINT endpoints_check CHECK (migrated_to <> address)
);
CREATE INDEX endpoints_by_target ON endpoints (migrated_to, sender) WHERE migrated_to IS NOT NULL;
CREATE INDEX endpoints_paused ON endpoints (paused_at) WHERE paused_at IS NOT NULL;
CREATE INDEX endpoints_with_waiting ON endpoints (sender, ready_at) WHERE has_waiting;

CREATE TABLE erased (
    mark bytea NOT NULL,
    CONSTRAINT erased_pkey PRIMARY KEY (mark)
);

CREATE TABLE erased_opt_outs (
    mark bytea NOT NULL,
    CONSTRAINT erased_opt_outs_pkey PRIMARY KEY (mark)
);

CREATE UNLOGGED TABLE erasures_at_commit (
    recipient_id text COLLATE "C" NOT NULL
);
CREATE CONSTRAINT TRIGGER an_erasure_waits_for_its_commit AFTER INSERT ON erasures_at_commit DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION erase_at_commit();

CREATE TABLE events (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    key text COLLATE "C" NOT NULL,
    content_hash bytea NOT NULL,
    kind text NOT NULL,
    channel text NOT NULL,
    data jsonb NOT NULL,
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
    bot text COLLATE "C" NOT NULL DEFAULT 'default',
    attachments jsonb,
    choices jsonb,
    translations jsonb,
    action_translations jsonb,
    replaces boolean NOT NULL DEFAULT false,
    paused_at timestamptz,
    withdrawn_at timestamptz,
    recalled_at timestamptz,
    emptied_at timestamptz,
    aged_from timestamptz,
    emptied_through text COLLATE "C",
    key_name text COLLATE "C",
    step smallint NOT NULL DEFAULT 0,
    has_steps boolean NOT NULL DEFAULT false,
    audiences text[],
    answerers text[],
    batch_key text COLLATE "C",
    links jsonb,
    priority smallint,
    reply_to text COLLATE "C",
    alert_id bigint,
    preview boolean,
    pin boolean,
    protect boolean,
    CONSTRAINT events_pkey PRIMARY KEY (id),
    CONSTRAINT events_key_step_key UNIQUE (key, step),
    CONSTRAINT an_action_ends_its_event CHECK (deadline <= action_deadline),
    CONSTRAINT events_data_check CHECK (jsonb_typeof(data) = 'object')
);
CREATE INDEX events_by_action ON events (action_id) WHERE action_id IS NOT NULL;
CREATE INDEX events_by_alert ON events (alert_id) WHERE alert_id IS NOT NULL;
CREATE INDEX events_by_answerer ON events USING gin (answerers) WHERE answerers IS NOT NULL;
CREATE INDEX events_to_empty ON events ((kind <> 'gateway'), COALESCE(aged_from, GREATEST(due_at, published_at))) WHERE emptied_at IS NULL;
CREATE INDEX events_with_lasting_files ON events (series) WHERE replaces AND attachments IS NOT NULL;

CREATE TABLE explanations (
    state text NOT NULL,
    reason text NOT NULL,
    explanation text NOT NULL,
    over_telegram boolean NOT NULL DEFAULT true,
    CONSTRAINT explanations_pkey PRIMARY KEY (state, reason, over_telegram)
);

CREATE TABLE feed_signatures (
    subject text COLLATE "C" NOT NULL,
    signature text COLLATE "C" NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    first_posted_at timestamptz NOT NULL,
    notification_id bigint,
    times_queued integer NOT NULL DEFAULT 1,
    earlier_attempts integer NOT NULL DEFAULT 0,
    CONSTRAINT feed_signatures_pkey PRIMARY KEY (subject, signature, recipient_id),
    CONSTRAINT feed_signatures_notification_id_key UNIQUE (notification_id)
);
CREATE INDEX feed_signatures_by_recipient ON feed_signatures (recipient_id);

CREATE TABLE file_uses (
    file bigint NOT NULL,
    event_id bigint NOT NULL,
    CONSTRAINT file_uses_pkey PRIMARY KEY (file, event_id),
    CONSTRAINT file_uses_event_id_fkey FOREIGN KEY (event_id) REFERENCES events(id),
    CONSTRAINT file_uses_file_fkey FOREIGN KEY (file) REFERENCES files(id) ON DELETE CASCADE
);

CREATE TABLE files (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    handle text COLLATE "C" NOT NULL,
    name text NOT NULL,
    content bytea NOT NULL,
    needed_until timestamptz NOT NULL,
    CONSTRAINT files_pkey PRIMARY KEY (id)
);
CREATE INDEX files_by_handle ON files (handle);
CREATE INDEX files_to_prune ON files (needed_until);

CREATE TABLE gateway_calls (
    delivery_id bigint NOT NULL,
    fingerprint bytea NOT NULL,
    called_at timestamptz NOT NULL,
    abandoned_at timestamptz,
    status integer,
    body bytea,
    CONSTRAINT gateway_calls_pkey PRIMARY KEY (delivery_id),
    CONSTRAINT gateway_calls_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE
);
CREATE INDEX gateway_calls_by_fingerprint ON gateway_calls (fingerprint);

CREATE TABLE heartbeats (
    key_name text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    every interval NOT NULL,
    grace interval,
    pinged_at timestamptz NOT NULL,
    down_since timestamptz,
    late_at timestamptz,
    CONSTRAINT heartbeats_pkey PRIMARY KEY (key_name, name),
    CONSTRAINT a_heartbeat_is_down_or_awaited CHECK ((down_since IS NULL) <> (late_at IS NULL))
);
CREATE INDEX heartbeats_awaited ON heartbeats (late_at) WHERE late_at IS NOT NULL;

CREATE UNLOGGED TABLE import_rows (
    line integer NOT NULL,
    id text COLLATE "C" NOT NULL,
    is_new boolean NOT NULL,
    addresses jsonb NOT NULL,
    settings text COLLATE "C" NOT NULL
);

CREATE TABLE inbox (
    id bigint NOT NULL DEFAULT nextval('notification_ids'::regclass),
    event_id bigint NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    series text COLLATE "C",
    version_at timestamptz NOT NULL,
    withdrawn_at timestamptz,
    recalled_at timestamptz,
    read_at timestamptz,
    taken boolean NOT NULL DEFAULT false,
    by_audience boolean NOT NULL DEFAULT false,
    due_at timestamptz,
    CONSTRAINT inbox_pkey PRIMARY KEY (id),
    CONSTRAINT inbox_event_id_recipient_id_key UNIQUE (event_id, recipient_id)
);
CREATE INDEX inbox_by_recipient ON inbox (recipient_id, id);
CREATE INDEX inbox_by_series ON inbox (recipient_id, series, version_at, id) WHERE series IS NOT NULL;
CREATE TRIGGER deliveries_go_with_their_record AFTER DELETE ON inbox REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION delete_deliveries();
CREATE TRIGGER no_id_is_given_twice BEFORE INSERT ON inbox FOR EACH STATEMENT EXECUTE FUNCTION skip_ids_if_restored();

CREATE TABLE inbox_texts (
    event_id bigint NOT NULL,
    locale text COLLATE "C" NOT NULL,
    timezone text COLLATE "C" NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    words jsonb,
    CONSTRAINT inbox_texts_pkey PRIMARY KEY (event_id, locale, timezone, recipient_id)
);

CREATE TABLE incidents (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    cause text NOT NULL,
    sender text COLLATE "C",
    address text COLLATE "C",
    started_at timestamptz NOT NULL,
    ended_at timestamptz,
    CONSTRAINT incidents_pkey PRIMARY KEY (id),
    CONSTRAINT incidents_address_sender_fkey FOREIGN KEY (address, sender) REFERENCES endpoints(address, sender) ON DELETE CASCADE
);
CREATE INDEX incidents_of_endpoints ON incidents (address, sender) WHERE address IS NOT NULL;
CREATE INDEX incidents_of_the_service ON incidents (COALESCE(ended_at, 'infinity'::timestamp with time zone)) WHERE address IS NULL;
CREATE INDEX incidents_to_prune ON incidents (ended_at) WHERE ended_at IS NOT NULL;
CREATE TRIGGER a_pause_belongs_to_those_it_met AFTER INSERT ON incidents FOR EACH ROW WHEN (new.address IS NOT NULL) EXECUTE FUNCTION note_paused_recipients();

CREATE TABLE keys (
    secret_hash text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    scopes text[] NOT NULL,
    bot text,
    kind text,
    recipients text[],
    prefix text,
    created_at timestamptz NOT NULL,
    last_used_at timestamptz,
    revoked_at timestamptz,
    CONSTRAINT keys_pkey PRIMARY KEY (secret_hash),
    CONSTRAINT keys_prefix_check CHECK (prefix <> ''),
    CONSTRAINT keys_recipients_check CHECK (recipients <> '{}'::text[]),
    CONSTRAINT keys_scopes_check CHECK (scopes <> '{}'::text[] AND scopes <@ '{send,read,manage,relay,admin}'::text[])
) WITH (fillfactor=50);
CREATE UNIQUE INDEX one_key_has_a_name_at_a_time ON keys (name) WHERE revoked_at IS NULL;

CREATE TABLE kinds (
    name text NOT NULL,
    label text NOT NULL,
    priority smallint NOT NULL,
    lifetime_seconds integer,
    counted_from text NOT NULL,
    outside_hours text NOT NULL,
    obeys_ignored_organizers boolean NOT NULL,
    retry_uncertain boolean NOT NULL,
    paid_broadcast boolean NOT NULL,
    button text NOT NULL,
    data jsonb NOT NULL,
    ordered boolean NOT NULL DEFAULT false,
    fallback text[] NOT NULL DEFAULT '{}'::text[],
    translations jsonb NOT NULL DEFAULT '{}'::jsonb,
    retry_seconds integer[] NOT NULL DEFAULT '{30,120,600,3600,21600}'::integer[],
    steps jsonb NOT NULL DEFAULT '[]'::jsonb,
    answerers text[],
    unlinked text NOT NULL DEFAULT 'skip',
    batch_seconds integer,
    cap jsonb,
    join_backlog boolean NOT NULL DEFAULT false,
    CONSTRAINT kinds_pkey PRIMARY KEY (name),
    CONSTRAINT kinds_batch_seconds_check CHECK (batch_seconds > 0),
    CONSTRAINT kinds_counted_from_check CHECK (counted_from = ANY (ARRAY['event', 'due'])),
    CONSTRAINT kinds_lifetime_seconds_check CHECK (lifetime_seconds > 0),
    CONSTRAINT kinds_outside_hours_check CHECK (outside_hours = ANY (ARRAY['send', 'wait', 'digest'])),
    CONSTRAINT kinds_priority_check CHECK (priority >= 1 AND priority <= 8),
    CONSTRAINT kinds_unlinked_check CHECK (unlinked = ANY (ARRAY['skip', 'wait']))
);

CREATE TABLE known_names (
    category text NOT NULL,
    folded text NOT NULL,
    name text NOT NULL,
    fallbacks text[],
    CONSTRAINT known_names_pkey PRIMARY KEY (category, folded),
    CONSTRAINT known_names_category_check CHECK (category = ANY (ARRAY['timezone', 'locale']))
);

CREATE TABLE lineage (
    only_row boolean NOT NULL DEFAULT true,
    name uuid NOT NULL DEFAULT gen_random_uuid(),
    written_by xid,
    database oid,
    timeline text,
    folder text,
    server_start timestamptz,
    lost_since timestamptz,
    restored_at timestamptz,
    doubted bigint,
    CONSTRAINT lineage_pkey PRIMARY KEY (only_row),
    CONSTRAINT lineage_only_row_check CHECK (only_row)
);

CREATE TABLE links (
    token_hash bytea NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    expires_at timestamptz NOT NULL,
    sender text COLLATE "C" NOT NULL DEFAULT 'default',
    CONSTRAINT links_pkey PRIMARY KEY (token_hash),
    CONSTRAINT links_recipient_id_fkey FOREIGN KEY (recipient_id) REFERENCES recipients(id) ON DELETE CASCADE
);
CREATE INDEX links_by_recipient ON links (recipient_id);
CREATE INDEX links_to_prune ON links (expires_at);

CREATE TABLE members (
    audience text COLLATE "C" NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    joined_at timestamptz NOT NULL,
    has_left boolean NOT NULL DEFAULT false,
    is_listed boolean NOT NULL DEFAULT true,
    CONSTRAINT members_pkey PRIMARY KEY (audience, recipient_id),
    CONSTRAINT members_check CHECK (is_listed OR has_left)
);
CREATE INDEX members_by_recipient ON members (recipient_id);
CREATE INDEX members_who_left ON members (audience, recipient_id) WHERE has_left;

CREATE TABLE migrations (
    version integer NOT NULL,
    name text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT migrations_pkey PRIMARY KEY (version)
);

CREATE TABLE new_changes (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    type text NOT NULL,
    data jsonb NOT NULL,
    CONSTRAINT new_changes_pkey PRIMARY KEY (id)
);

CREATE TABLE paces (
    sender text COLLATE "C" NOT NULL,
    lanes json NOT NULL,
    last_request_at timestamptz,
    CONSTRAINT paces_pkey PRIMARY KEY (sender),
    CONSTRAINT paces_sender_fkey FOREIGN KEY (sender) REFERENCES senders(name) ON DELETE CASCADE
) WITH (fillfactor=10);

CREATE TABLE paused_recipients (
    incident_id bigint NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    CONSTRAINT paused_recipients_pkey PRIMARY KEY (incident_id, recipient_id),
    CONSTRAINT paused_recipients_incident_id_fkey FOREIGN KEY (incident_id) REFERENCES incidents(id) ON DELETE CASCADE
);
CREATE INDEX paused_recipients_by_recipient ON paused_recipients (recipient_id);

CREATE TABLE pollers (
    bot_id bigint NOT NULL,
    holder text,
    lease_until timestamptz,
    polled_at timestamptz,
    error text,
    conflict_at timestamptz,
    conflicts integer NOT NULL DEFAULT 0,
    gave_up text,
    failing_since timestamptz,
    is_bridge boolean NOT NULL DEFAULT false,
    CONSTRAINT pollers_pkey PRIMARY KEY (bot_id)
);

CREATE TABLE posted_ahead (
    place bigint NOT NULL,
    CONSTRAINT posted_ahead_pkey PRIMARY KEY (place)
);

CREATE TABLE provisional_ids (
    id integer NOT NULL,
    delivery_id bigint NOT NULL,
    place smallint NOT NULL,
    seal text NOT NULL,
    is_given boolean NOT NULL DEFAULT false,
    chat text COLLATE "C",
    message_id bigint,
    file_id text,
    is_resent boolean NOT NULL DEFAULT false,
    CONSTRAINT provisional_ids_pkey PRIMARY KEY (id),
    CONSTRAINT provisional_ids_delivery_id_place_key UNIQUE (delivery_id, place),
    CONSTRAINT provisional_ids_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE
);
CREATE INDEX provisional_ids_by_message ON provisional_ids (chat, message_id) WHERE is_given;

CREATE TABLE pruned_outcomes (
    notification_id bigint NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    channel text NOT NULL,
    CONSTRAINT pruned_outcomes_pkey PRIMARY KEY (notification_id),
    CONSTRAINT pruned_outcomes_notification_id_fkey FOREIGN KEY (notification_id) REFERENCES inbox(id) ON DELETE CASCADE
);

CREATE TABLE pulse (
    only_row boolean NOT NULL DEFAULT true,
    at timestamptz NOT NULL,
    is_synchronous boolean NOT NULL,
    CONSTRAINT pulse_pkey PRIMARY KEY (only_row),
    CONSTRAINT pulse_only_row_check CHECK (only_row)
) WITH (fillfactor=10);

CREATE TABLE readings (
    sender text COLLATE "C" NOT NULL,
    minute timestamptz NOT NULL,
    confirmed bigint NOT NULL,
    failures bigint NOT NULL,
    CONSTRAINT readings_pkey PRIMARY KEY (sender, minute)
);
CREATE INDEX readings_by_minute ON readings (minute);

CREATE TABLE received_files (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    message_id bigint NOT NULL,
    type text NOT NULL,
    name text NOT NULL,
    media_type text NOT NULL,
    size bigint,
    state text NOT NULL,
    telegram_file_id text NOT NULL,
    tries integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL,
    content bytea,
    CONSTRAINT received_files_pkey PRIMARY KEY (id),
    CONSTRAINT received_files_message_id_fkey FOREIGN KEY (message_id) REFERENCES received_messages(id) ON DELETE CASCADE,
    CONSTRAINT received_files_state_check CHECK (state = ANY (ARRAY['fetching', 'stored', 'too_big', 'over_limit', 'unavailable'])),
    CONSTRAINT stored_means_that_the_bytes_are_here CHECK ((state = 'stored') = (content IS NOT NULL))
);
CREATE INDEX received_files_by_message ON received_files (message_id, id);
CREATE INDEX received_files_to_fetch ON received_files (due_at) WHERE state = 'fetching';

CREATE TABLE received_messages (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    recipient_id text COLLATE "C" NOT NULL,
    sender text COLLATE "C" NOT NULL,
    chat_id bigint NOT NULL,
    message_ids bigint[] NOT NULL,
    album text,
    at timestamptz NOT NULL,
    text text NOT NULL,
    notification_id bigint,
    is_announced boolean NOT NULL DEFAULT false,
    answers bigint[] NOT NULL DEFAULT '{}'::bigint[],
    dismissed_by text,
    is_open boolean NOT NULL DEFAULT true,
    CONSTRAINT received_messages_pkey PRIMARY KEY (id)
);
CREATE INDEX received_messages_being_answered ON received_messages (id) WHERE is_open AND answers <> '{}'::bigint[];
CREATE INDEX received_messages_by_chat ON received_messages (chat_id, sender, at);
CREATE INDEX received_messages_by_recipient ON received_messages (recipient_id, id);
CREATE INDEX received_messages_open ON received_messages (id) WHERE is_open;
CREATE INDEX received_messages_to_prune ON received_messages (at);
CREATE TRIGGER no_id_is_given_twice BEFORE INSERT ON received_messages FOR EACH STATEMENT EXECUTE FUNCTION skip_ids_if_restored();

CREATE TABLE rechecks (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    recipient_id text COLLATE "C",
    event_id bigint,
    superseding_event_id bigint,
    action_id text COLLATE "C",
    sender text COLLATE "C",
    delivery_id bigint,
    cause text,
    place bigint,
    with_texts boolean NOT NULL DEFAULT false,
    CONSTRAINT rechecks_pkey PRIMARY KEY (id),
    CONSTRAINT rechecks_check CHECK (num_nonnulls(recipient_id, event_id, superseding_event_id, action_id, delivery_id) = 1)
);
CREATE INDEX rechecks_by_sender ON rechecks (sender, place) WHERE delivery_id IS NOT NULL;
CREATE INDEX rechecks_to_resolve ON rechecks (id) WHERE delivery_id IS NULL;

CREATE TABLE recipient_changes (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    recipient_id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    changes jsonb NOT NULL,
    CONSTRAINT recipient_changes_pkey PRIMARY KEY (id)
);
CREATE INDEX recipient_changes_by_person ON recipient_changes (actor) WHERE actor ~~ 'telegram:%';
CREATE INDEX recipient_changes_by_recipient ON recipient_changes (recipient_id, id);

CREATE TABLE recipients (
    id text COLLATE "C" NOT NULL,
    timezone text NOT NULL DEFAULT 'UTC',
    locale text NOT NULL DEFAULT 'en',
    preference text NOT NULL DEFAULT 'normal',
    permitted boolean NOT NULL DEFAULT true,
    eligible boolean NOT NULL DEFAULT true,
    muted text[] NOT NULL DEFAULT '{}'::text[],
    ignored_organizers text[] NOT NULL DEFAULT '{}'::text[],
    availability jsonb NOT NULL DEFAULT '[]'::jsonb,
    digest_at time without time zone,
    schedule_changed_at timestamptz,
    created_at timestamptz NOT NULL,
    has_locale boolean NOT NULL DEFAULT false,
    snoozed_until timestamptz,
    CONSTRAINT recipients_pkey PRIMARY KEY (id),
    CONSTRAINT recipients_availability_check CHECK (jsonb_typeof(availability) = 'array'),
    CONSTRAINT recipients_id_check CHECK (length(id) >= 1 AND length(id) <= 200),
    CONSTRAINT recipients_preference_check CHECK (preference = ANY (ARRAY['normal', 'silent', 'off']))
);
CREATE TRIGGER details_go_with_their_recipient AFTER DELETE ON recipients FOR EACH ROW EXECUTE FUNCTION delete_details();

CREATE TABLE reviews (
    delivery_id bigint NOT NULL,
    attempts integer NOT NULL,
    actor text NOT NULL,
    at timestamptz NOT NULL,
    note text NOT NULL,
    CONSTRAINT reviews_pkey PRIMARY KEY (delivery_id),
    CONSTRAINT reviews_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE
);

CREATE TABLE schedules (
    name text COLLATE "C" NOT NULL,
    cron text NOT NULL,
    timezone text,
    event jsonb NOT NULL,
    people text[] NOT NULL,
    until timestamptz,
    key_name text COLLATE "C",
    since timestamptz NOT NULL,
    published_through timestamp without time zone,
    check_at timestamptz,
    coming text[],
    last_key text,
    last_error text,
    CONSTRAINT schedules_pkey PRIMARY KEY (name)
);
CREATE INDEX schedules_due ON schedules (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX schedules_failing ON schedules (name) WHERE last_error IS NOT NULL;

CREATE TABLE secrets (
    name text NOT NULL,
    value bytea NOT NULL,
    CONSTRAINT secrets_pkey PRIMARY KEY (name)
);

CREATE TABLE senders (
    name text COLLATE "C" NOT NULL,
    channel text NOT NULL,
    floods jsonb NOT NULL DEFAULT '[]'::jsonb,
    held_since timestamptz,
    held_until timestamptz,
    unreachable_since timestamptz,
    refusal text,
    refused_since timestamptz,
    refused_until timestamptz,
    per_second integer,
    paid_per_second integer,
    is_polled boolean NOT NULL DEFAULT true,
    chat_per_second double precision,
    group_per_minute double precision,
    failures integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    failure text,
    request_failed_at timestamptz,
    resting_until timestamptz,
    is_removed boolean NOT NULL DEFAULT false,
    is_route boolean NOT NULL DEFAULT true,
    CONSTRAINT senders_pkey PRIMARY KEY (name)
) WITH (fillfactor=10);

CREATE TABLE sending_pause (
    only_row boolean NOT NULL DEFAULT true,
    paused_at timestamptz,
    paused_by text,
    CONSTRAINT dispatch_pkey PRIMARY KEY (only_row),
    CONSTRAINT a_pause_says_who CHECK ((paused_at IS NULL) = (paused_by IS NULL)),
    CONSTRAINT dispatch_only_row_check CHECK (only_row)
) WITH (fillfactor=10);

CREATE TABLE sent_messages (
    delivery_id bigint,
    part integer NOT NULL,
    sender text COLLATE "C" NOT NULL,
    address text COLLATE "C" NOT NULL,
    thread_id integer,
    message_id bigint NOT NULL,
    has_button boolean NOT NULL,
    check_at timestamptz,
    album bigint[],
    form text,
    notice text,
    state text NOT NULL DEFAULT 'stands',
    can_edit boolean NOT NULL DEFAULT true,
    can_delete boolean NOT NULL DEFAULT true,
    subject text,
    shows text,
    to_pin boolean NOT NULL DEFAULT false,
    CONSTRAINT sent_messages_delivery_id_part_key UNIQUE (delivery_id, part),
    CONSTRAINT sent_messages_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE,
    CONSTRAINT it_belongs_to_one_thing CHECK ((delivery_id IS NULL) <> (subject IS NULL)),
    CONSTRAINT sent_messages_form_check CHECK (form = ANY (ARRAY['text', 'caption', 'file'])),
    CONSTRAINT sent_messages_state_check CHECK (state = ANY (ARRAY['stands', 'replaced', 'deleted']))
);
ALTER TABLE sent_messages REPLICA IDENTITY FULL;
CREATE INDEX sent_messages_to_check ON sent_messages (sender, check_at) WHERE check_at IS NOT NULL;
CREATE UNIQUE INDEX sent_messages_by_subject ON sent_messages (subject, message_id) WHERE subject IS NOT NULL;

CREATE TABLE sign_in_tries (
    name_hash bytea NOT NULL,
    tries integer NOT NULL,
    counted_until timestamptz NOT NULL,
    CONSTRAINT sign_in_tries_pkey PRIMARY KEY (name_hash)
);

CREATE TABLE silences (
    key_name text COLLATE "C" NOT NULL,
    fingerprint text COLLATE "C" NOT NULL,
    until timestamptz NOT NULL,
    actor text NOT NULL,
    actor_name text,
    CONSTRAINT silences_pkey PRIMARY KEY (key_name, fingerprint)
);
CREATE INDEX silences_by_end ON silences (until);

CREATE TABLE sources (
    name text NOT NULL,
    digest text NOT NULL,
    CONSTRAINT sources_pkey PRIMARY KEY (name)
);

CREATE TABLE splits (
    delivery_id bigint NOT NULL,
    pieces jsonb NOT NULL,
    CONSTRAINT splits_pkey PRIMARY KEY (delivery_id),
    CONSTRAINT splits_delivery_id_fkey FOREIGN KEY (delivery_id) REFERENCES deliveries(id) ON DELETE CASCADE
);

CREATE TABLE staff (
    name text COLLATE "C" NOT NULL,
    role text NOT NULL,
    password_hash text,
    added_at timestamptz NOT NULL,
    signed_out_at timestamptz,
    CONSTRAINT staff_pkey PRIMARY KEY (name),
    CONSTRAINT staff_name_check CHECK (length(name) >= 1 AND length(name) <= 200),
    CONSTRAINT staff_role_check CHECK (role = ANY (ARRAY['viewer', 'operator', 'admin']))
);

CREATE TABLE staff_sessions (
    token_hash bytea NOT NULL,
    name text COLLATE "C" NOT NULL,
    expires_at timestamptz NOT NULL,
    browser bytea NOT NULL,
    CONSTRAINT staff_sessions_pkey PRIMARY KEY (token_hash),
    CONSTRAINT staff_sessions_name_fkey FOREIGN KEY (name) REFERENCES staff(name) ON DELETE CASCADE
);

CREATE TABLE step_checks (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    key text COLLATE "C" NOT NULL,
    CONSTRAINT step_checks_pkey PRIMARY KEY (id)
);

CREATE TABLE step_recipients (
    event_id bigint NOT NULL,
    recipient_id text COLLATE "C" NOT NULL,
    is_excepted boolean NOT NULL,
    CONSTRAINT step_recipients_pkey PRIMARY KEY (event_id, recipient_id)
);
CREATE INDEX step_recipients_by_recipient ON step_recipients (recipient_id);

CREATE TABLE steps (
    event_id bigint NOT NULL,
    key text COLLATE "C" NOT NULL,
    number smallint NOT NULL,
    after interval,
    is_exclusive boolean NOT NULL DEFAULT false,
    sends boolean NOT NULL DEFAULT true,
    repeats boolean NOT NULL DEFAULT false,
    fallback text[],
    series text COLLATE "C",
    version_at timestamptz,
    local_time text,
    schedule text COLLATE "C",
    next_local_time timestamp without time zone,
    not_before timestamptz,
    not_after timestamptz,
    predecessors bigint[] NOT NULL DEFAULT '{}'::bigint[],
    due_at timestamptz,
    check_at timestamptz,
    started_at timestamptz,
    pass_began_at timestamptz,
    reached text COLLATE "C",
    waiting_zones text[] NOT NULL DEFAULT '{}'::text[],
    ended_at timestamptz,
    outcome text,
    doubted_until timestamptz,
    CONSTRAINT steps_pkey PRIMARY KEY (event_id),
    CONSTRAINT steps_key_number_key UNIQUE (key, number),
    CONSTRAINT steps_event_id_fkey FOREIGN KEY (event_id) REFERENCES events(id) ON DELETE CASCADE,
    CONSTRAINT an_ended_step_is_not_checked CHECK (ended_at IS NULL OR check_at IS NULL),
    CONSTRAINT an_ended_step_says_how CHECK ((ended_at IS NULL) = (outcome IS NULL))
);
CREATE INDEX steps_by_schedule ON steps (schedule) WHERE schedule IS NOT NULL AND ended_at IS NULL;
CREATE INDEX steps_by_series ON steps (series) WHERE series IS NOT NULL AND ended_at IS NULL;
CREATE INDEX steps_crossing_zones ON steps (event_id) WHERE local_time IS NOT NULL AND started_at IS NOT NULL AND ended_at IS NULL;
CREATE INDEX steps_due ON steps (check_at, event_id) WHERE check_at IS NOT NULL;
CREATE INDEX steps_expanding ON steps (check_at) WHERE check_at IS NOT NULL AND number = 0 AND local_time IS NULL;

CREATE TABLE tallies (
    name text NOT NULL,
    outcome text NOT NULL,
    reason text NOT NULL,
    count bigint NOT NULL,
    sender text COLLATE "C" NOT NULL DEFAULT 'default',
    CONSTRAINT tallies_pkey PRIMARY KEY (name, outcome, reason, sender)
) WITH (fillfactor=10);

CREATE TABLE texts_wanted (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    event_id bigint,
    recipient_id text COLLATE "C",
    at timestamptz NOT NULL,
    after_id bigint,
    CONSTRAINT texts_wanted_pkey PRIMARY KEY (id),
    CONSTRAINT texts_wanted_check CHECK (num_nonnulls(event_id, recipient_id) = 1)
);
CREATE INDEX texts_wanted_when ON texts_wanted (at);

CREATE TABLE updates (
    id bigint NOT NULL GENERATED ALWAYS AS IDENTITY,
    bot_id bigint NOT NULL,
    update_id bigint NOT NULL,
    chat_id bigint,
    type text NOT NULL,
    payload text,
    state text NOT NULL DEFAULT 'received',
    error text,
    received_at timestamptz NOT NULL,
    is_own boolean NOT NULL DEFAULT true,
    CONSTRAINT updates_pkey PRIMARY KEY (id),
    CONSTRAINT updates_bot_id_update_id_key UNIQUE (bot_id, update_id),
    CONSTRAINT updates_state_check CHECK (state = ANY (ARRAY['received', 'handled', 'set_aside'])),
    CONSTRAINT what_is_set_aside_says_why CHECK ((state = 'set_aside') = (error IS NOT NULL))
);
CREATE INDEX updates_to_prune ON updates (received_at) WHERE state = 'handled';
CREATE INDEX updates_unhandled ON updates (state, bot_id, id) WHERE state <> 'handled';

CREATE TABLE uploads (
    file bigint NOT NULL,
    sender text COLLATE "C" NOT NULL,
    type text NOT NULL,
    name text NOT NULL,
    file_id text,
    busy_until timestamptz,
    refusals integer NOT NULL DEFAULT 0,
    refused_at timestamptz,
    refusal text,
    CONSTRAINT uploads_pkey PRIMARY KEY (file, sender, type, name),
    CONSTRAINT uploads_file_fkey FOREIGN KEY (file) REFERENCES files(id) ON DELETE CASCADE
);

CREATE TABLE watch (
    noted_at timestamptz
) WITH (fillfactor=10);
ALTER TABLE watch REPLICA IDENTITY FULL;

CREATE TABLE webhook (
    only_row boolean NOT NULL DEFAULT true,
    fingerprint text NOT NULL,
    seen_at timestamptz NOT NULL,
    posted_through bigint NOT NULL,
    lease uuid,
    lease_until timestamptz,
    failures integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    retry_at timestamptz,
    failed_place bigint,
    last_status integer,
    last_error text,
    urgent_through bigint NOT NULL DEFAULT 0,
    CONSTRAINT webhook_pkey PRIMARY KEY (only_row),
    CONSTRAINT webhook_only_row_check CHECK (only_row)
) WITH (fillfactor=10);

CREATE TABLE workers (
    name text NOT NULL,
    seen_at timestamptz NOT NULL,
    senders text[] NOT NULL DEFAULT '{default}'::text[],
    CONSTRAINT workers_pkey PRIMARY KEY (name)
);
