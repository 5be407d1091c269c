-- These two cost a query for each recipient of an event. An inbox record is stored with its event and its first
-- delivery, and no event is deleted. functions/inbox.sql has the triggers that keep the rest of the second rule.
ALTER TABLE tellwell.inbox DROP CONSTRAINT inbox_event_id_fkey;
ALTER TABLE tellwell.deliveries DROP CONSTRAINT deliveries_inbox_id_fkey;
-- The same for each person of an import. Whoever writes to these tables has the recipient locked, and a trigger in
-- functions/recipients.sql deletes their rows with them.
ALTER TABLE tellwell.addresses DROP CONSTRAINT addresses_recipient_id_fkey;
ALTER TABLE tellwell.recipient_changes DROP CONSTRAINT recipient_changes_recipient_id_fkey;

-- An event that has been checked, with what its inbox records and deliveries need. `fallback` names channels, and
-- `version_at` is its place in its series.
CREATE TYPE tellwell.draft AS (
    id bigint, event tellwell.events, bot text, recipients text[], fallback text[], priority smallint,
    version_at timestamptz
);

-- The rows of a file on their way in. An import deletes its own before it commits, so nobody else ever sees them.
-- A temporary table would need a right that careful administrators take away.
CREATE UNLOGGED TABLE tellwell.import_rows (
    line integer NOT NULL,
    id text COLLATE "C" NOT NULL,
    is_new boolean NOT NULL,
    addresses jsonb NOT NULL,
    settings text COLLATE "C" NOT NULL
);
-- What an import does to one person, and to all those who had and get the same settings.
CREATE TYPE tellwell.import_step AS (
    line integer, id text COLLATE "C", is_new boolean, chat bigint[], moved jsonb, its_case integer, its_notice integer
);
CREATE TYPE tellwell.import_case AS (person tellwell.recipients, is_revised boolean, bot text COLLATE "C", changes jsonb);

DROP FUNCTION IF EXISTS tellwell.read_event(jsonb, timestamptz), tellwell.check_data(jsonb, tellwell.kinds, text),
    tellwell.attach(bigint, jsonb, jsonb);
