-- Notices that the database has gone back in time. domain/backups/lineage.py decides whether writes were lost.

CREATE OR REPLACE FUNCTION tellwell.whereabouts(OUT database oid, OUT timeline text, OUT folder text)
LANGUAGE plpgsql AS $$
BEGIN
    database := (SELECT oid FROM pg_database WHERE datname = current_database());
    -- Only the embedded server has this setting.
    folder := coalesce(current_setting('tellwell.folder', true), '');
    BEGIN
        timeline := left(pg_walfile_name(pg_current_wal_lsn()), 8);
    -- Some hosted services have no log of PostgreSQL's own, or hide it.
    EXCEPTION WHEN insufficient_privilege OR feature_not_supported OR object_not_in_prerequisite_state THEN
        timeline := '';
    END;
END $$;

-- True from a restore or a start of the server until a worker has checked what happened. Every round asks this.
CREATE OR REPLACE FUNCTION tellwell.is_unchecked() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM tellwell.lineage
         WHERE only_row AND NOT (xmin = written_by AND server_start = pg_postmaster_start_time()
                                 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())));
END $$;

CREATE OR REPLACE FUNCTION tellwell.is_synchronous() RETURNS boolean LANGUAGE sql STABLE
    RETURN current_setting('synchronous_standby_names') <> ''
       AND current_setting('synchronous_commit') NOT IN ('off', 'local');

-- Moves each sequence past all that the lost time can have drawn from it, once for each restore. That time is measured
-- by the real clock, since the bound is how fast a server can store rows.
CREATE OR REPLACE FUNCTION tellwell.skip_ids() RETURNS void LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    most_in_a_second CONSTANT bigint := 100000;
    turn CONSTANT bigint := x'7E111D55'::bigint;
    this_restore bigint := hashtextextended(concat((SELECT xmin FROM tellwell.lineage), tellwell.whereabouts()), 0);
    gap bigint := most_in_a_second * greatest(extract(epoch FROM clock_timestamp() - coalesce(
        (SELECT at FROM tellwell.pulse), (SELECT min(applied_at) FROM tellwell.migrations))), 1);
BEGIN
    -- The session's lock, since the transaction may be an application's, and stay open.
    PERFORM pg_advisory_lock(turn);
    IF (SELECT last_value FROM tellwell.ids_skipped_for) <> this_restore THEN
        PERFORM setval('tellwell.ids_skipped_after', last_value) FROM tellwell.notification_ids;
        -- The one that cycles has the gateway's provisional ids, which are 32 bits wide and drawn far more slowly.
        PERFORM setval(format('tellwell.%I', sequencename), CASE
                    WHEN cycle THEN min_value + (used - min_value + least(gap / 100, span / 10)) % span
                    ELSE used + gap END)
           FROM pg_sequences, LATERAL (SELECT coalesce(last_value, start_value), max_value - min_value) AS s (used, span)
          WHERE schemaname = 'tellwell' AND NOT starts_with(sequencename, 'ids_skipped_');
        PERFORM setval('tellwell.ids_skipped_for', this_restore);
    END IF;
    PERFORM pg_advisory_unlock(turn);
EXCEPTION WHEN OTHERS OR query_canceled THEN
    PERFORM pg_advisory_unlock(turn);
    RAISE;
END $$;

-- An application can publish before any worker has noticed the restore.
CREATE OR REPLACE FUNCTION tellwell.skip_ids_if_restored() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF tellwell.is_unchecked() THEN
        PERFORM tellwell.skip_ids() FROM tellwell.lineage
          WHERE only_row AND NOT (xmin = written_by AND ROW(database, timeline, folder) = tellwell.whereabouts());
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER no_id_is_given_twice BEFORE INSERT ON tellwell.inbox
    EXECUTE FUNCTION tellwell.skip_ids_if_restored();
CREATE OR REPLACE TRIGGER no_id_is_given_twice BEFORE INSERT ON tellwell.deliveries
    EXECUTE FUNCTION tellwell.skip_ids_if_restored();
CREATE OR REPLACE TRIGGER no_id_is_given_twice BEFORE INSERT ON tellwell.alerts
    EXECUTE FUNCTION tellwell.skip_ids_if_restored();
CREATE OR REPLACE TRIGGER no_id_is_given_twice BEFORE INSERT ON tellwell.received_messages
    EXECUTE FUNCTION tellwell.skip_ids_if_restored();

-- Puts on record that these deliveries may have been sent in the lost time. Returns how many they are.
CREATE OR REPLACE FUNCTION tellwell.doubt_after_restore(ids bigint[]) RETURNS bigint LANGUAGE sql AS $$
    WITH doubted AS (
        UPDATE tellwell.deliveries SET doubts = doubts + 1, last_error = 'restored' WHERE id = ANY (ids) RETURNING id
    )
    SELECT count(*) FROM doubted
$$;
