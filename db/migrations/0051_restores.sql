-- Where this database was when a worker last checked it. A restored copy carries the row along, and no longer fits it.
CREATE TABLE tellwell.lineage (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    name uuid NOT NULL DEFAULT gen_random_uuid(),
    -- The row's own xmin. Loading a dump writes the row anew, and nothing else gives it another.
    written_by xid,
    database oid,
    timeline text,
    folder text,
    server_start timestamptz,
    -- Of the last restore: when the record ends, when that was noticed, and how many notifications it put in doubt.
    lost_since timestamptz,
    restored_at timestamptz,
    doubted bigint
);

-- When a worker last ran, by the real clock. It changes each second, so it is kept out of the row that publishing reads.
CREATE TABLE tellwell.pulse (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    at timestamptz NOT NULL,
    is_synchronous boolean NOT NULL
) WITH (fillfactor = 10);

-- For which restore the ids have been moved ahead, and the last notification id before that. They are sequences
-- because, like the move itself, they must hold at once for everyone, and outlast a rollback.
CREATE SEQUENCE tellwell.ids_skipped_for MINVALUE -9223372036854775808 START 0;
CREATE SEQUENCE tellwell.ids_skipped_after MINVALUE 0;

-- What this step sends for a time up to then may have been sent before a restore.
ALTER TABLE tellwell.steps ADD COLUMN doubted_until timestamptz;
