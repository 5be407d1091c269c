-- Applications may be publishing. Giving up on these locks before a deadlock is detected spares their transactions.
DO $$
BEGIN
    SET LOCAL lock_timeout = '100ms';
    LOOP
        BEGIN
            LOCK tellwell.inbox, tellwell.actions;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.1);
        END;
    END LOOP;
    SET LOCAL lock_timeout TO DEFAULT;
END $$;

ALTER TABLE tellwell.inbox
    ADD read_at timestamptz,
    -- The application closed the action, and said that this recipient took it.
    ADD taken boolean NOT NULL DEFAULT false;
-- The event that last opened it again. For those before that one it stays closed.
ALTER TABLE tellwell.actions ADD since_event bigint NOT NULL DEFAULT 0;

-- An event as its readers see it. All who share a locale and a timezone share the row.
CREATE TABLE tellwell.inbox_texts (
    event_id bigint,
    locale text COLLATE "C",
    timezone text COLLATE "C",
    -- Empty unless the templates name the recipient.
    recipient_id text COLLATE "C",
    -- Null if the template failed.
    words jsonb,
    made_at timestamptz NOT NULL,
    PRIMARY KEY (event_id, locale, timezone, recipient_id)
);
CREATE INDEX inbox_texts_to_prune ON tellwell.inbox_texts (made_at);

-- Asks a worker for the texts of a new event, or of someone whose locale or timezone has changed.
CREATE TABLE tellwell.texts_wanted (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    event_id bigint,
    recipient_id text COLLATE "C",
    at timestamptz NOT NULL,
    CHECK (num_nonnulls(event_id, recipient_id) = 1)
);
CREATE INDEX texts_wanted_when ON tellwell.texts_wanted (at);
INSERT INTO tellwell.texts_wanted (event_id, at)
SELECT id, due_at FROM tellwell.events WHERE due_at > (SELECT tellwell.now() - interval '30 days');

-- Keys that were withdrawn before any event had them. Publishing the event takes its rows away.
CREATE TABLE tellwell.early_withdrawals (
    key text COLLATE "C",
    -- Empty for all of its recipients.
    recipient_id text COLLATE "C",
    PRIMARY KEY (key, recipient_id)
);
CREATE INDEX early_withdrawals_by_recipient ON tellwell.early_withdrawals (recipient_id);
