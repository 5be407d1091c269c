ALTER TABLE tellwell.events
    -- Each has `type` and `name`, and either `url`, or `file` and `size`.
    ADD attachments jsonb,
    -- Each has `id`, `label` and `closes`.
    ADD choices jsonb,
    -- By locale: the fields of `data` that differ, and the labels of the action.
    ADD translations jsonb,
    ADD action_translations jsonb,
    ADD replaces boolean NOT NULL DEFAULT false,
    -- These concern all of its recipients. On the event they cost one row, however many those are.
    ADD paused_at timestamptz,
    ADD withdrawn_at timestamptz,
    ADD recalled_at timestamptz;
ALTER TABLE tellwell.inbox ADD recalled_at timestamptz;
-- A change that touches a large event is worked off in batches, in the order of its recipients.
ALTER TABLE tellwell.rechecks ADD after_recipient text COLLATE "C" NOT NULL DEFAULT '';
-- As a worker last had them in its settings, for estimates.
ALTER TABLE tellwell.senders ADD per_second integer, ADD paid_per_second integer;

CREATE TABLE tellwell.files (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- What applications call it: a hash of the name and the content. It is not unique, or two open
    -- transactions that store the same file would wait for each other.
    handle text COLLATE "C" NOT NULL,
    name text NOT NULL,
    content bytea NOT NULL,
    -- Retention counts from here. Pruning moves it on to the deadline of the last event that has the file.
    needed_until timestamptz NOT NULL
);
-- Uncompressed, a piece of it can be read without the rest.
ALTER TABLE tellwell.files ALTER content SET STORAGE EXTERNAL;
CREATE INDEX files_by_handle ON tellwell.files (handle);
CREATE INDEX files_to_prune ON tellwell.files (needed_until);

CREATE TABLE tellwell.file_uses (
    file bigint REFERENCES tellwell.files ON DELETE CASCADE,
    event_id bigint REFERENCES tellwell.events,
    PRIMARY KEY (file, event_id)
);

-- What a bot knows of a file. Telegram's id of it holds for one bot, one type and the first name.
CREATE TABLE tellwell.uploads (
    file bigint REFERENCES tellwell.files ON DELETE CASCADE,
    sender text COLLATE "C",
    type text,
    name text,
    file_id text,
    -- A request is uploading it, and the others wait for its id.
    busy_until timestamptz,
    refusals integer NOT NULL DEFAULT 0,
    refused_at timestamptz,
    refusal text,
    PRIMARY KEY (file, sender, type, name)
);

CREATE TABLE tellwell.answers (
    notification_id bigint PRIMARY KEY REFERENCES tellwell.inbox ON DELETE CASCADE,
    action_id text COLLATE "C" NOT NULL,
    choice text NOT NULL,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    -- What a group is shown. It goes when the delivery is pruned.
    actor_name text
);
CREATE INDEX answers_by_action ON tellwell.answers (action_id, at);
CREATE INDEX answers_by_actor ON tellwell.answers (actor);

DROP FUNCTION tellwell.check_data(jsonb, tellwell.kinds);

-- Finds the names of a chat.
CREATE INDEX endpoints_by_target ON tellwell.endpoints (migrated_to, sender) WHERE migrated_to IS NOT NULL;
