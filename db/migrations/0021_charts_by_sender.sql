-- Applications may be publishing. Giving up on this lock before a deadlock is detected spares their transactions.
DO $$
BEGIN
    SET LOCAL lock_timeout = '100ms';
    LOOP
        BEGIN
            LOCK tellwell.deliveries;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.1);
        END;
    END LOOP;
    SET LOCAL lock_timeout TO DEFAULT;
END $$;

-- With the sender, so that one sender's charts and causes need no visit to the table either.
DROP INDEX tellwell.deliveries_ended;
CREATE INDEX deliveries_ended ON tellwell.deliveries (state, finished_at, id)
    INCLUDE (reason, kind, sender, due_at, created_at) WHERE finished_at IS NOT NULL AND listed;
