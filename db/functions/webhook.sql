-- `domain/changes/order.py` says which changes are urgent, and gives these functions its `types` and `author`.
-- They disable sequential scans for the reason given in `changes.sql`.

CREATE OR REPLACE FUNCTION tellwell.is_urgent_change(type text, data jsonb, types text[], author text) RETURNS boolean
LANGUAGE sql IMMUTABLE
    RETURN type = ANY (types) OR data ->> 'by' IS NOT DISTINCT FROM author;

-- Records that the changes at the places `done` are posted, and renews the lease.
-- Returns how many tries in a row have failed, or NULL if the lease has been lost.
CREATE OR REPLACE FUNCTION tellwell.advance_webhook(held uuid, renewal interval, done bigint[], types text[], author text)
RETURNS integer LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    was tellwell.webhook;
    -- Read first, so that a change which is placed meanwhile lies beyond it.
    log_end bigint := (SELECT last_place FROM tellwell.change_log);
    posted bigint;
    urgent bigint;
BEGIN
    SELECT * INTO was FROM tellwell.webhook WHERE lease = held FOR UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    posted := least(log_end, (SELECT place - 1 FROM tellwell.unposted_changes
                               WHERE place <> ALL (done) ORDER BY place LIMIT 1));
    urgent := least(log_end, (SELECT place - 1 FROM tellwell.unposted_changes
                               WHERE place > greatest(was.urgent_through, posted) AND place <> ALL (done)
                                 AND tellwell.is_urgent_change(type, data, types, author) ORDER BY place LIMIT 1));
    INSERT INTO tellwell.posted_ahead SELECT place FROM unnest(done) AS place WHERE place > posted ON CONFLICT DO NOTHING;
    DELETE FROM tellwell.posted_ahead WHERE place > was.posted_through AND place <= posted;
    UPDATE tellwell.webhook SET posted_through = posted, urgent_through = urgent, lease_until = tellwell.now() + renewal;
    -- The change that failed has been posted, skipped or erased.
    IF was.failures > 0 AND NOT EXISTS (SELECT FROM tellwell.unposted_changes WHERE place = was.failed_place) THEN
        PERFORM tellwell.end_webhook_failure();
        RETURN 0;
    END IF;
    RETURN was.failures;
END $$;

CREATE OR REPLACE FUNCTION tellwell.end_webhook_failure() RETURNS void LANGUAGE sql AS $$
    UPDATE tellwell.webhook
       SET failures = 0, failing_since = NULL, retry_at = NULL, failed_place = NULL, last_status = NULL, last_error = NULL
$$;

-- The waiting changes among which the next `size` to be posted are: the one that failed, the next urgent ones,
-- their recipients' earlier ones, and the oldest of all.
CREATE OR REPLACE FUNCTION tellwell.changes_to_post(size integer, types text[], author text)
RETURNS TABLE (place bigint, is_urgent boolean, has_failed boolean, body jsonb)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
#variable_conflict use_column
DECLARE
    webhook tellwell.webhook := (SELECT w FROM tellwell.webhook AS w);
    log text := (SELECT name FROM tellwell.change_log);
BEGIN
    RETURN QUERY
    WITH urgent AS (
        SELECT * FROM (SELECT * FROM tellwell.unposted_changes
                        WHERE place > webhook.urgent_through ORDER BY place LIMIT size) AS next
         WHERE tellwell.is_urgent_change(type, data, types, author)
    ), candidates AS (
        SELECT * FROM tellwell.unposted_changes WHERE place = webhook.failed_place
        UNION ALL
        SELECT * FROM urgent
        UNION ALL
        SELECT earlier.*
          FROM (SELECT data ->> 'recipient' AS recipient, max(place) AS last FROM urgent GROUP BY 1) AS hurried,
               LATERAL (SELECT * FROM tellwell.unposted_changes
                         WHERE (data ->> 'recipient') COLLATE "C" = recipient AND place < last
                         ORDER BY place LIMIT size) AS earlier
        UNION ALL
        (SELECT * FROM tellwell.unposted_changes ORDER BY place LIMIT size)
    )
    SELECT DISTINCT ON (place) place, tellwell.is_urgent_change(type, data, types, author),
           place IS NOT DISTINCT FROM webhook.failed_place, tellwell.change_json(log, place, at, type, data)
      FROM candidates;
END $$;
