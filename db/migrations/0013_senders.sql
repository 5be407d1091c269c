-- Applications may be publishing. Giving up on these locks before a deadlock is detected, and asking again,
-- spares their transactions.
DO $$
BEGIN
    SET LOCAL lock_timeout = '100ms';
    LOOP
        BEGIN
            LOCK tellwell.kinds, tellwell.recipients, tellwell.events, tellwell.inbox, tellwell.deliveries,
                tellwell.feed_signatures, tellwell.rechecks, tellwell.chats, tellwell.dispatch, tellwell.links,
                tellwell.credentials, tellwell.explanations;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.1);
        END;
    END LOOP;
    SET LOCAL lock_timeout TO DEFAULT;
END $$;

-- Functions are defined in db/functions/, which is applied after the migrations. These have no place there.
DROP VIEW tellwell.bot_hold, tellwell.current_credential;
DROP FUNCTION tellwell.nudge, tellwell.add_recipients, tellwell.current_chat, tellwell.recipient_fields,
    tellwell.is_superseded, tellwell.feed_wants_another, tellwell.store_event;

CREATE TABLE tellwell.sources (name text PRIMARY KEY, digest text NOT NULL);

-- One row for each configured way out. Its pace and holds change only under its lock.
CREATE TABLE tellwell.senders (
    name text COLLATE "C" PRIMARY KEY,
    channel text NOT NULL,
    -- Whose addresses it uses: its own, but for a plug-in that is handed the chat of the bot `default`.
    addressed_by text COLLATE "C" NOT NULL,
    -- For free messages and for paid ones: the next slot and the recent sends, in microseconds since 1970.
    paces json NOT NULL DEFAULT '{}',
    last_request_at timestamptz,
    floods jsonb NOT NULL DEFAULT '[]',
    held_since timestamptz,
    held_until timestamptz,
    connect_failures integer NOT NULL DEFAULT 0,
    connect_failed_at timestamptz,
    unreachable_since timestamptz,
    refusal text,
    refused_since timestamptz,
    refused_until timestamptz
) WITH (fillfactor = 10);
INSERT INTO tellwell.senders (name, channel, addressed_by, paces, last_request_at, floods, held_since, held_until,
                              connect_failures, connect_failed_at, unreachable_since)
SELECT 'default', 'telegram', 'default', paces, last_request_at, floods, least(held_until, last_request_at),
       held_until, connect_failures, connect_failed_at, unreachable_since
  FROM tellwell.dispatch;

ALTER TABLE tellwell.dispatch RENAME TO sending_pause;
ALTER TABLE tellwell.sending_pause DROP paces, DROP last_request_at, DROP floods, DROP held_until,
    DROP connect_failures, DROP connect_failed_at, DROP unreachable_since;

-- A sender that is no bot has one row, named after it, for its probes.
ALTER TABLE tellwell.credentials ADD sender text COLLATE "C" NOT NULL DEFAULT 'default', ALTER bot_id DROP NOT NULL;
ALTER TABLE tellwell.links ADD sender text COLLATE "C" NOT NULL DEFAULT 'default';
ALTER TABLE tellwell.rechecks ADD sender text COLLATE "C" NOT NULL DEFAULT 'default';
ALTER TABLE tellwell.workers ADD senders text[] NOT NULL DEFAULT '{default}';
-- Rows of its own, so that no sender waits for another's commit.
ALTER TABLE tellwell.tallies ADD sender text COLLATE "C" NOT NULL DEFAULT 'default',
    DROP CONSTRAINT tallies_pkey, ADD PRIMARY KEY (name, outcome, reason, sender);

-- Where a sender reaches a recipient. Applications write this table, and workers write `endpoints`.
CREATE TABLE tellwell.addresses (
    recipient_id text COLLATE "C" REFERENCES tellwell.recipients ON DELETE CASCADE,
    sender text COLLATE "C",
    address text COLLATE "C" NOT NULL,
    thread_id integer CHECK (thread_id > 0),
    PRIMARY KEY (recipient_id, sender)
);
INSERT INTO tellwell.addresses
SELECT id, 'default', chat_id::text, thread_id FROM tellwell.recipients WHERE chat_id IS NOT NULL AND NOT is_address;
CREATE INDEX addresses_by_address ON tellwell.addresses (address, sender);
ALTER TABLE tellwell.recipients DROP chat_id, DROP thread_id, DROP is_address;

ALTER TABLE tellwell.chats RENAME TO endpoints;
ALTER TABLE tellwell.endpoints RENAME id TO address;
ALTER TABLE tellwell.endpoints DROP CONSTRAINT chats_pkey, DROP CONSTRAINT chats_check;
DROP INDEX tellwell.chats_with_waiting, tellwell.chats_paused;
ALTER TABLE tellwell.endpoints
    ADD sender text COLLATE "C" NOT NULL DEFAULT 'default',
    ALTER address TYPE text COLLATE "C", ALTER migrated_to TYPE text COLLATE "C",
    ADD PRIMARY KEY (address, sender), ADD CHECK (migrated_to <> address);
CREATE INDEX endpoints_with_waiting ON tellwell.endpoints (sender, ready_at) WHERE has_waiting;
CREATE INDEX endpoints_paused ON tellwell.endpoints (paused_at) WHERE paused_at IS NOT NULL;

-- Publishing neither makes nor locks a recipient. One without a row has the default settings.
ALTER TABLE tellwell.inbox DROP CONSTRAINT inbox_recipient_id_fkey;
ALTER TABLE tellwell.feed_signatures DROP CONSTRAINT feed_signatures_recipient_id_fkey;

-- Keyed hashes of the ids of erased recipients, so that an import does not bring them back.
CREATE TABLE tellwell.erased (mark bytea PRIMARY KEY);

ALTER TABLE tellwell.explanations ADD over_telegram boolean NOT NULL DEFAULT true,
    DROP CONSTRAINT explanations_pkey, ADD PRIMARY KEY (state, reason, over_telegram);
ALTER TABLE tellwell.kinds ADD ordered boolean NOT NULL DEFAULT false, ADD fallback text[] NOT NULL DEFAULT '{}';
ALTER TABLE tellwell.events ADD bot text COLLATE "C" NOT NULL DEFAULT 'default';

-- A record's place in its series: the event's own occurred_at, or else when it was published. Those that had
-- taken a future send_at move to just before now, in the order that they had, so that the next one published wins.
ALTER TABLE tellwell.inbox RENAME occurred_at TO version_at;
UPDATE tellwell.inbox AS i SET version_at = ahead.version_at
  FROM (SELECT id, at - dense_rank() OVER (ORDER BY occurred_at DESC) * interval '1 microsecond' AS version_at
          FROM tellwell.events, tellwell.now() AS at
         WHERE series IS NOT NULL AND occurred_at = due_at AND occurred_at > at) AS ahead
 WHERE i.event_id = ahead.id;

-- What stands in a chat: one row for each part that was confirmed.
CREATE TABLE tellwell.sent_messages (
    delivery_id bigint NOT NULL,
    -- Below 0 for a copy that was never confirmed, of which only a press has told.
    part integer NOT NULL,
    sender text COLLATE "C" NOT NULL,
    address text COLLATE "C" NOT NULL,
    thread_id integer,
    message_id bigint NOT NULL,
    has_button boolean NOT NULL,
    -- When to see whether it still says what is true.
    check_at timestamptz,
    -- The ids of all the messages of an album. `message_id` is the one with the caption.
    album bigint[],
    -- Null where it was not recorded. It is then what the event gives today.
    form text CHECK (form IN ('text', 'caption', 'file')),
    -- What an edit has made it say, if it no longer reads as it was sent.
    notice text,
    state text NOT NULL DEFAULT 'stands' CHECK (state IN ('stands', 'replaced', 'deleted')),
    can_edit boolean NOT NULL DEFAULT true,
    can_delete boolean NOT NULL DEFAULT true,
    PRIMARY KEY (delivery_id, part)
);
INSERT INTO tellwell.sent_messages (delivery_id, part, sender, address, thread_id, message_id, has_button, check_at,
                                    notice, can_edit, can_delete)
SELECT d.id, d.parts_total - 1, CASE d.channel WHEN 'telegram' THEN 'default' ELSE d.channel END, d.chat_id::text,
       d.thread_id, d.message_id, has_button, CASE WHEN has_button THEN d.button_check_at END,
       (SELECT min('closed') FROM tellwell.deliveries
         WHERE inbox_id = d.id AND purpose = 'button_removal' AND state = 'sent'),
       d.digest_id IS NULL, d.digest_id IS NULL
  FROM tellwell.deliveries AS d LEFT JOIN tellwell.events AS e ON e.id = d.event_id,
       LATERAL (SELECT d.purpose = 'notification' AND d.digest_id IS NULL AND e.action_url IS NOT NULL)
           AS b (has_button)
 WHERE d.message_id IS NOT NULL AND d.chat_id IS NOT NULL;
CREATE INDEX sent_messages_to_check ON tellwell.sent_messages (sender, check_at) WHERE check_at IS NOT NULL;

DROP INDEX tellwell.deliveries_due, tellwell.deliveries_waiting_on_chat, tellwell.deliveries_open,
    tellwell.deliveries_on_other_channels, tellwell.deliveries_by_state, tellwell.deliveries_with_live_buttons,
    tellwell.deliveries_ended, tellwell.one_digest_gathers_at_a_time, tellwell.a_button_is_removed_once;
ALTER TABLE tellwell.deliveries RENAME chat_id TO address;
ALTER TABLE tellwell.deliveries RENAME waits_on_chat TO waits_on;
ALTER TABLE tellwell.deliveries
    ADD sender text COLLATE "C" NOT NULL DEFAULT 'default',
    ADD operation text NOT NULL DEFAULT 'send' CHECK (operation IN ('send', 'edit', 'delete')),
    -- The sent message that this one edits or deletes.
    ADD message_of bigint,
    ADD message_part integer,
    -- The places of attachments that go as documents though they are photos, and of those that do not go at all.
    ADD as_documents smallint[],
    ADD left_out smallint[],
    -- How many attempts met a refusal of the sender, and so do not count against it.
    ADD excused integer NOT NULL DEFAULT 0,
    -- The senders to fall back to, in order, and the delivery that one of them was given.
    ADD fallback text[],
    ADD followed_by bigint,
    -- A delivery before it has been confirmed after all.
    ADD sent_otherwise boolean NOT NULL DEFAULT false,
    -- None of those senders could take it during a hold, so it waits for the hold to end.
    ADD outwaits_hold boolean NOT NULL DEFAULT false,
    -- A change has touched it, and the sweep has yet to decide on it again.
    ADD touched boolean NOT NULL DEFAULT false;
ALTER TABLE tellwell.deliveries
    ALTER address TYPE text COLLATE "C", ALTER waits_on TYPE text COLLATE "C",
    DROP message_id, DROP button_check_at,
    ADD notification_id bigint NOT NULL GENERATED ALWAYS AS (coalesce(inbox_id, id)) STORED,
    -- Whether it stands for a notification in lists and counts.
    ADD listed boolean NOT NULL
        GENERATED ALWAYS AS (purpose NOT IN ('reply', 'revision') AND followed_by IS NULL) STORED,
    DROP CONSTRAINT deliveries_purpose_check,
    DROP CONSTRAINT a_notification_is_its_inbox_record, DROP CONSTRAINT attempts_are_bounded,
    ADD CONSTRAINT a_notification_has_an_inbox_record CHECK (purpose <> 'notification' OR inbox_id IS NOT NULL),
    ADD CONSTRAINT attempts_are_bounded CHECK (attempts - excused BETWEEN 0 AND max_attempts),
    ADD CONSTRAINT only_what_has_ended_is_followed CHECK (followed_by IS NULL OR finished_at IS NOT NULL);
UPDATE tellwell.deliveries
   SET sender = channel, waits_on = NULL, check_at = CASE WHEN waits_on IS NULL THEN check_at ELSE not_before END
 WHERE channel <> 'telegram';
UPDATE tellwell.deliveries
   SET purpose = 'revision', operation = 'edit', message_of = (payload ->> 'of')::bigint,
       message_part = (SELECT part FROM tellwell.sent_messages WHERE delivery_id = (payload ->> 'of')::bigint),
       payload = NULL
 WHERE purpose = 'button_removal';
ALTER TABLE tellwell.deliveries
    ADD CHECK (purpose IN ('notification', 'digest', 'welcome_back', 'revision', 'reply'));
UPDATE tellwell.deliveries SET operation = 'edit' WHERE purpose = 'reply' AND payload ->> 'edits' IS NOT NULL;
-- A hold may have kept a withdrawal from taking effect.
UPDATE tellwell.deliveries AS d SET touched = true FROM tellwell.inbox AS i
 WHERE d.finished_at IS NULL AND i.id = d.inbox_id AND (i.withdrawn_at IS NOT NULL OR i.series IS NOT NULL);

CREATE INDEX deliveries_due ON tellwell.deliveries (sender, priority, check_at, id) WHERE check_at IS NOT NULL;
CREATE INDEX deliveries_waiting ON tellwell.deliveries (waits_on, sender, priority, not_before, id)
    WHERE waits_on IS NOT NULL;
CREATE INDEX deliveries_open ON tellwell.deliveries (sender, deadline) WHERE finished_at IS NULL AND NOT on_wire;
-- The conditions of these two do not imply that of deliveries_open, so their queries cannot fall for that index.
CREATE INDEX deliveries_touched ON tellwell.deliveries (sender) WHERE touched;
CREATE INDEX deliveries_with_fallback ON tellwell.deliveries
    (sender, (CASE WHEN reason IN ('scheduled', 'outside_hours', 'event_paused') THEN check_at ELSE '-infinity' END),
     deadline)
    WHERE fallback IS NOT NULL AND (check_at IS NOT NULL OR waits_on IS NOT NULL) AND NOT outwaits_hold;
CREATE INDEX deliveries_holding_their_place ON tellwell.deliveries (address, sender, due_at, id)
    WHERE state = 'pending' AND address IS NOT NULL;
CREATE INDEX deliveries_by_state ON tellwell.deliveries (state, notification_id);
-- Serves the charts and the lists of causes without a visit to the table.
CREATE INDEX deliveries_ended ON tellwell.deliveries (state, finished_at, id) INCLUDE (reason, kind, due_at, created_at)
    WHERE finished_at IS NOT NULL AND listed;
CREATE UNIQUE INDEX one_digest_gathers_at_a_time ON tellwell.deliveries (recipient_id, sender)
    WHERE purpose = 'digest' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL;
-- What a revision says is decided when it goes, so one that has yet to go serves for any number of changes.
-- One that answers a press has the priority 0, and waits for no worker's insert.
CREATE UNIQUE INDEX one_revision_waits_at_a_time ON tellwell.deliveries (message_of, message_part)
    WHERE purpose = 'revision' AND state = 'pending' AND attempts = 0 AND retried_at IS NULL AND priority > 0;
ALTER TABLE tellwell.sent_messages ADD FOREIGN KEY (delivery_id) REFERENCES tellwell.deliveries ON DELETE CASCADE;

ALTER TABLE tellwell.attempts RENAME chat_id TO address;
ALTER TABLE tellwell.attempts ALTER address TYPE text COLLATE "C";
