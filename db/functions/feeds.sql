-- Reads one item of a feed. Its signature is null if a bot or an ignored author wrote it.
CREATE OR REPLACE FUNCTION tellwell.read_feed_item(item jsonb, field text, subject text, ignored text[], at timestamptz)
RETURNS tellwell.feed_item LANGUAGE plpgsql AS $$
DECLARE
    result tellwell.feed_item;
    kind text;
    id text;
    edited_at timestamptz;
    paths text[];
BEGIN
    PERFORM tellwell.check_object(item, field, '{kind,id,text,at,edited_at,author,bot,url,base,paths}');
    IF tellwell.is_larger(item, 262144) THEN
        PERFORM tellwell.refuse(field, 'may take at most 256 KiB as JSON');
    END IF;
    kind := tellwell.as_name(tellwell.required(item -> 'kind', field || '.kind'), field || '.kind');
    result.is_conflict := kind = 'conflict';
    PERFORM tellwell.required(item -> name, field || '.' || name)
       FROM unnest(CASE WHEN result.is_conflict THEN '{base,paths}' ELSE '{id,text,at}' END::text[]) AS name;
    -- Forges number their comments, and 7 is the same item as "7".
    id := tellwell.as_name(CASE WHEN jsonb_typeof(item -> 'id') = 'number'
                                THEN to_jsonb(trim_scale((item -> 'id')::numeric)::text) ELSE item -> 'id' END,
                           field || '.id');
    IF jsonb_typeof(item -> 'text') NOT IN ('string', 'null') THEN
        PERFORM tellwell.refuse(field || '.text', 'must be a string');
    END IF;
    edited_at := tellwell.as_instant(item -> 'edited_at', field || '.edited_at');
    result.version_at := tellwell.as_instant(item -> 'at', field || '.at');
    result.author := tellwell.as_name(item -> 'author', field || '.author');
    result.url := tellwell.as_text(item -> 'url', field || '.url', 2000);
    result.series := 'feed:' || md5(jsonb_build_array(subject, kind, id)::text);
    result.data := jsonb_build_object('subject', subject, 'kind', kind, 'text', item -> 'text',
                                      'author', result.author, 'edited', edited_at <> result.version_at);

    IF result.is_conflict THEN
        paths := ARRAY(
            SELECT DISTINCT tellwell.as_text(tellwell.required(path, place), place, 4096) COLLATE "C"
              FROM jsonb_array_elements(tellwell.as_list(item -> 'paths', field || '.paths', 10000))
                   WITH ORDINALITY AS entries (path, n), format('%s.paths[%s]', field, n - 1) AS place
             ORDER BY 1);
        result.data := result.data || jsonb_build_object(
            'base', tellwell.as_name(item -> 'base', field || '.base'), 'paths', paths);
        result.signature := concat_ws(':', kind, subject, item ->> 'base',
                                      left(encode(sha256(convert_to(to_jsonb(paths)::text, 'UTF8')), 'hex'), 32));
        -- A conflict's own timestamp does not tell which base is newer, so the one posted last counts as newest.
        result.version_at := at;
    ELSE
        result.version_at := coalesce(edited_at, result.version_at);
        result.signature := concat_ws(':', replace(replace(kind, '%', '%25'), ':', '%3A'), id,
                                      tellwell.iso(result.version_at));
    END IF;
    -- The subject and the signature share an index entry with a recipient's id, and PostgreSQL limits its size.
    IF octet_length(subject || result.signature) > 1800 THEN
        PERFORM tellwell.refuse(field, 'its signature and the subject may take at most 1,800 bytes together');
    END IF;
    IF tellwell.as_flag(item -> 'bot', field || '.bot') OR lower(result.author) = ANY (ignored) THEN
        result.signature := NULL;
    END IF;
    RETURN result;
END $$;

CREATE OR REPLACE FUNCTION tellwell.get_feed(subject text) RETURNS jsonb
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT tellwell.as_name(tellwell.required(to_jsonb(subject), 'subject'), 'subject');
    WITH owed AS (
        SELECT s.*, d.state, d.reason, d.finished_at, s.earlier_attempts + d.attempts AS attempts,
               d.state NOT IN ('sent', 'suppressed') AND tellwell.withdrawn_at(i, e) IS NULL
                   AND NOT tellwell.is_superseded(i) AS is_waiting
          FROM tellwell.feed_signatures AS s
          JOIN tellwell.deliveries AS d ON d.id = tellwell.latest_delivery(s.notification_id)
          JOIN tellwell.inbox AS i ON i.id = s.notification_id
          JOIN tellwell.events AS e ON e.id = i.event_id
         WHERE s.subject = get_feed.subject AND tellwell.sees(tellwell.limits(), s.recipient_id, e.id)
    )
    SELECT jsonb_build_object(
        'version', 1, 'subject', get_feed.subject,
        'delivered', (SELECT coalesce(jsonb_object_agg(signature, got), '{}') FROM (
                          SELECT signature, jsonb_object_agg(recipient_id, tellwell.iso(finished_at)) AS got
                            FROM owed WHERE state = 'sent' GROUP BY signature) AS sent),
        'undelivered', coalesce(jsonb_agg(
            jsonb_build_object('signature', signature, 'recipient', recipient_id, 'id', notification_id,
                               'state', state, 'reason', reason, 'times_queued', times_queued,
                               'held', is_waiting AND finished_at IS NOT NULL)
            ORDER BY notification_id) FILTER (WHERE state <> 'sent'), '[]'),
        'attempts', coalesce(sum(attempts), 0),
        'held_since', tellwell.iso(min(first_posted_at) FILTER (WHERE is_waiting)))
      FROM owed;
$$;

CREATE OR REPLACE FUNCTION tellwell.post_feed(body jsonb) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    feed_subject text;
    recipients text[];
    ignored text[];
    retry_held boolean;
    items tellwell.feed_item[];
    item record;
    event tellwell.events;
    policy tellwell.kinds;
    drafts tellwell.draft[] := '{}';
    signatures text[] := '{}';
    queued jsonb;
BEGIN
    PERFORM tellwell.check_object(body, 'body', '{subject,recipients,items,ignore_authors,retry_held,bot}');
    event.bot := tellwell.as_bot(body -> 'bot');
    event.key_name := tellwell.key_name();
    feed_subject := tellwell.as_name(tellwell.required(body -> 'subject', 'subject'), 'subject');
    recipients := tellwell.as_recipient_ids(body -> 'recipients');
    ignored := ARRAY(SELECT lower(name)
                       FROM unnest(tellwell.as_names(body -> 'ignore_authors', 'ignore_authors', 1000)) AS name);
    retry_held := coalesce(tellwell.as_flag(body -> 'retry_held', 'retry_held'), false);
    IF jsonb_array_length(tellwell.as_list(tellwell.required(body -> 'items', 'items'), 'items', 10000))
        * cardinality(recipients) > 100000 THEN
        PERFORM tellwell.refuse('items', 'items times recipients may be at most 100,000');
    END IF;
    items := ARRAY(
        SELECT (array_agg(parsed ORDER BY n))[1]
          FROM jsonb_array_elements(body -> 'items') WITH ORDINALITY AS entries (entry, n),
               tellwell.read_feed_item(entry, format('items[%s]', n - 1), feed_subject, ignored, at) AS parsed
         WHERE parsed.signature IS NOT NULL GROUP BY parsed.signature ORDER BY min(n));

    -- The caller that inserts or locks a signature's row queues its message. All callers insert in one order, to avoid
    -- deadlocks.
    INSERT INTO tellwell.feed_signatures (subject, signature, recipient_id, first_posted_at)
    SELECT feed_subject, seen.signature, recipient, at FROM unnest(items) AS seen, unnest(recipients) AS recipient
     WHERE NOT EXISTS (SELECT FROM tellwell.feed_signatures AS s
                        WHERE (s.subject, s.signature, s.recipient_id) = (feed_subject, seen.signature, recipient))
     ORDER BY seen.signature COLLATE "C", recipient COLLATE "C"
        ON CONFLICT DO NOTHING;
    -- A signature that another caller or a manual retry has locked is skipped, since they will queue it.
    FOR item IN
        SELECT s.notification_id, seen.is_conflict
          FROM unnest(items) AS seen CROSS JOIN unnest(recipients) AS recipient
          JOIN tellwell.feed_signatures AS s
            ON (s.subject, s.signature, s.recipient_id) = (feed_subject, seen.signature, recipient)
          JOIN tellwell.deliveries AS d ON d.id = tellwell.latest_delivery(s.notification_id)
         WHERE tellwell.feed_wants_another(d.state, d.reason, d.parts_sent, s.times_queued, seen.is_conflict,
                                           retry_held)
           FOR UPDATE OF s SKIP LOCKED
    LOOP
        -- The rule is checked again, because a manual retry may have committed just before the lock was taken.
        UPDATE tellwell.feed_signatures AS s
           SET notification_id = NULL, times_queued = times_queued + 1,
               earlier_attempts = earlier_attempts + d.attempts
          FROM tellwell.deliveries AS d
         WHERE s.notification_id = item.notification_id AND d.id = tellwell.latest_delivery(item.notification_id)
           AND tellwell.feed_wants_another(d.state, d.reason, d.parts_sent, s.times_queued, item.is_conflict,
                                           retry_held);
    END LOOP;

    -- The deadline counts from now, however old the item is.
    policy := tellwell.as_kind('"feed"', 'kind');
    event.deadline := coalesce(tellwell.deadline_of(policy, at, at, NULL), at + interval '24 hours');
    SELECT 'feed', 'telegram', false, '', at, at
      INTO event.kind, event.channel, event.silent, event.content_hash, event.due_at, event.published_at;
    FOR item IN
        SELECT seen.*, owed.recipients FROM unnest(items) WITH ORDINALITY AS seen JOIN (
            SELECT signature, array_agg(recipient_id) AS recipients FROM tellwell.feed_signatures
             WHERE notification_id IS NULL AND subject = feed_subject GROUP BY signature) AS owed USING (signature)
         ORDER BY seen.version_at, seen.ordinality
    LOOP
        SELECT concat(tellwell.limits() ->> 'prefix', 'feed:', gen_random_uuid()), item.data, item.author, item.series,
               item.url, item.version_at
          INTO event.key, event.data, event.organizer, event.series, event.action_url, event.occurred_at;
        event.id := tellwell.new_event_id();
        drafts := drafts || ROW(event.id, event, event.bot, item.recipients, policy.fallback, policy.priority,
                                CASE WHEN NOT item.is_conflict THEN item.version_at END, NULL, NULL)::tellwell.draft;
        signatures := signatures || item.signature;
    END LOOP;
    PERFORM tellwell.store_drafts(drafts);
    WITH noted AS (
        INSERT INTO tellwell.feed_signatures (subject, signature, recipient_id, first_posted_at, notification_id)
        SELECT feed_subject, new.signature, i.recipient_id, at, i.id
          FROM unnest(ARRAY(SELECT id FROM unnest(drafts)), signatures) AS new (event_id, signature),
               LATERAL (SELECT id, recipient_id FROM tellwell.inbox WHERE event_id = new.event_id OFFSET 0) AS i
            -- Every row exists. Unlike a join, this finds each by its key, whatever the statistics say.
            ON CONFLICT (subject, signature, recipient_id) DO UPDATE SET notification_id = excluded.notification_id
        RETURNING notification_id AS id, recipient_id AS recipient, signature
    )
    SELECT coalesce(jsonb_agg(noted ORDER BY id), '[]') INTO queued FROM noted;
    RETURN tellwell.get_feed(feed_subject) || jsonb_build_object('queued', queued);
END $$;
