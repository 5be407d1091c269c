-- The inbox as a site shows it. No template can run here, so a worker stores the texts (actors/upkeep/inbox_texts.py).

-- A little ahead, so that the text is there when the event falls due.
CREATE OR REPLACE FUNCTION tellwell.text_wanted_at(due_at timestamptz) RETURNS timestamptz LANGUAGE sql STABLE
    RETURN due_at - interval '1 minute';

CREATE OR REPLACE FUNCTION tellwell.has_inbox_text(kind text) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN kind <> 'gateway';

-- The texts of the next `readers` inbox records of each request. `last_id` is set if the request may have more.
-- OFFSET 0 keeps each an index lookup. The JIT would cost far more than the query.
CREATE OR REPLACE FUNCTION tellwell.needed_texts(requests bigint[], personal text[], readers integer)
RETURNS TABLE (request bigint, event_id bigint, locale text, timezone text, recipient_id text, notification_id bigint,
               is_missing boolean, last_id bigint)
LANGUAGE sql STABLE SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
    WITH needed AS (
        SELECT w.id AS request, i.event_id, coalesce(r.locale, 'en') AS locale, coalesce(r.timezone, 'UTC') AS timezone,
               CASE WHEN e.kind = ANY (personal) THEN i.recipient_id ELSE '' END AS recipient_id,
               min(i.id) AS notification_id, bool_or(e.emptied_at IS NULL AND tellwell.has_inbox_text(e.kind)) AS has_text,
               max(i.id) FILTER (WHERE i.n = readers) AS last_id
          FROM tellwell.texts_wanted AS w CROSS JOIN LATERAL (
               (SELECT id, event_id, recipient_id, row_number() OVER (ORDER BY recipient_id) AS n FROM tellwell.inbox
                 WHERE event_id = w.event_id
                   AND recipient_id > coalesce((SELECT recipient_id FROM tellwell.inbox WHERE id = w.after_id), '')
                 ORDER BY recipient_id LIMIT readers)
                UNION ALL
               (SELECT id, event_id, recipient_id, row_number() OVER (ORDER BY recipient_id, id) FROM tellwell.inbox
                 WHERE recipient_id = w.recipient_id AND (recipient_id, id) > (w.recipient_id, coalesce(w.after_id, 0))
                 ORDER BY recipient_id, id LIMIT readers)) AS i
         CROSS JOIN LATERAL (SELECT kind, emptied_at FROM tellwell.events WHERE id = i.event_id OFFSET 0) AS e
          LEFT JOIN LATERAL (SELECT locale, timezone FROM tellwell.recipients WHERE id = i.recipient_id OFFSET 0)
               AS r ON true
         WHERE w.id = ANY (requests) GROUP BY 1, 2, 3, 4, 5
    )
    SELECT request, event_id, locale, timezone, recipient_id, notification_id, has_text AND NOT EXISTS (
               SELECT FROM tellwell.inbox_texts AS t
                WHERE t.event_id = n.event_id AND t.locale = n.locale AND t.timezone = n.timezone
                  AND t.recipient_id = n.recipient_id OFFSET 0), last_id
      FROM needed AS n ORDER BY event_id
$$;

-- The records that someone sees, each with the time at which it appeared.
CREATE OR REPLACE FUNCTION tellwell.shown_to(recipient text, at timestamptz)
RETURNS TABLE (id bigint, shown_at timestamptz, is_read boolean) LANGUAGE sql STABLE AS $$
    SELECT i.id, greatest(i.due_at, e.due_at, e.published_at), i.read_at IS NOT NULL
      FROM tellwell.inbox AS i JOIN tellwell.events AS e ON e.id = i.event_id
     WHERE i.recipient_id = recipient AND e.due_at <= at AND tellwell.has_inbox_text(e.kind) AND e.emptied_at IS NULL
       AND tellwell.withdrawn_at(i, e) IS NULL
       AND (tellwell.limits() IS NULL OR tellwell.sees_event(tellwell.limits(), e.id))
       AND (e.paused_at IS NULL OR i.read_at IS NOT NULL
            OR EXISTS (SELECT FROM tellwell.deliveries WHERE inbox_id = i.id AND state = 'sent')
            OR EXISTS (SELECT FROM tellwell.pruned_outcomes WHERE notification_id = i.id AND state = 'sent'))
       -- A version that has appeared stays until the next one does. One that was replaced before then never appears.
       AND (i.series IS NULL OR NOT EXISTS (
               -- The order ties it to the series' index, in which the next version is the next entry.
               SELECT FROM (SELECT event_id FROM tellwell.inbox AS later
                             WHERE later.recipient_id = i.recipient_id AND later.series = i.series
                               AND (later.version_at, later.id) > (i.version_at, i.id)
                             ORDER BY later.version_at, later.id OFFSET 0) AS later
                WHERE (SELECT next.due_at <= at OR next.published_at < e.due_at OR next.id < e.id
                         FROM tellwell.events AS next WHERE next.id = later.event_id)))
$$;

-- What stands in for the template's text while there is none: the event's own words, in the closest translation.
CREATE OR REPLACE FUNCTION tellwell.plain_words(event tellwell.events, locale text) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    kind tellwell.kinds := (SELECT k FROM tellwell.kinds AS k WHERE name = event.kind);
    said jsonb := CASE WHEN event.translations IS NULL THEN event.data
                       ELSE tellwell.translated(event.data, event.translations, locale) END;
    words text := coalesce(nullif(concat_ws(E'\n\n', coalesce(said ->> 'title', said ->> 'subject'),
                                            coalesce(said ->> 'body', said ->> 'text')), ''), kind.label, event.kind);
BEGIN
    RETURN jsonb_build_object(
        'text', words, 'label', coalesce(event.action_label, kind.button), 'choices', tellwell.choices_of(event),
        'html', replace(replace(replace(replace(replace(replace(words,
            '&', '&amp;'), '<', '&lt;'), '>', '&gt;'), '"', '&quot;'), '''', '&#x27;'), E'\n', '<br>'));
END $$;

-- It goes into an href, where another scheme could run a script.
CREATE OR REPLACE FUNCTION tellwell.is_linkable(url text) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN url ~* '^(https?://|mailto:|tg:)\S+$';

CREATE OR REPLACE FUNCTION tellwell.inbox_entry(notification bigint, shown_at timestamptz, at timestamptz) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    i tellwell.inbox;
    e tellwell.events;
    reader record;
    rendered jsonb;
    words jsonb;
    outcome record;
    answer text;
    status text;
BEGIN
    SELECT * INTO i FROM tellwell.inbox WHERE id = notification;
    SELECT * INTO e FROM tellwell.events WHERE id = i.event_id;
    SELECT coalesce(min(locale), 'en') AS locale, coalesce(min(timezone), 'UTC') AS timezone INTO reader
      FROM tellwell.recipients WHERE id = i.recipient_id;
    SELECT t.words INTO rendered FROM tellwell.inbox_texts AS t
     WHERE t.event_id = e.id AND t.locale = reader.locale AND t.timezone = reader.timezone
       AND t.recipient_id IN ('', i.recipient_id);
    words := rendered;
    IF words IS NULL THEN
        words := tellwell.plain_words(e, reader.locale);
    END IF;
    SELECT state, channel, reason INTO outcome FROM tellwell.pruned_outcomes WHERE notification_id = i.id;
    IF NOT FOUND THEN
        SELECT state, channel, (tellwell.standing_of(d)).reason INTO outcome
          FROM tellwell.deliveries AS d WHERE id = (SELECT tellwell.latest_delivery(i.id));
    END IF;
    IF tellwell.has_action(e) THEN
        answer := (tellwell.answer_under(e.key, i.recipient_id)).choice;
        status := CASE
            WHEN i.taken OR e.choices @> jsonb_build_array(jsonb_build_object('id', answer, 'closes', true)) THEN 'taken'
            WHEN answer IS NOT NULL THEN 'answered'
            ELSE tellwell.action_status(false, tellwell.action_is_open(e), e.action_deadline, at) END;
    END IF;
    RETURN jsonb_build_object(
        'id', i.id, 'event_key', e.key, 'kind', e.kind, 'at', tellwell.iso(shown_at), 'read', i.read_at IS NOT NULL,
        'text', words -> 'text', 'html', words -> 'html', 'rendered', rendered IS NOT NULL,
        'attachments', tellwell.attachments_of(e),
        'links', ARRAY(SELECT each - 'is_app' FROM jsonb_array_elements(e.links) AS each
                        WHERE tellwell.is_linkable(each ->> 'url')),
        'state', outcome.state, 'channel', outcome.channel, 'reason', outcome.reason,
        'action', CASE WHEN status IS NOT NULL THEN jsonb_build_object(
            'id', e.action_id, 'label', words -> 'label',
            'deadline', tellwell.iso(CASE WHEN e.has_steps THEN tellwell.offered_until(e) ELSE e.action_deadline END),
            'url', CASE WHEN tellwell.is_linkable(e.action_url) THEN e.action_url END,
            'choices', coalesce(nullif(words -> 'choices', 'null'), '[]'), 'answer', answer,
            'status', status, 'available', status = 'available',
            'notice', CASE status WHEN 'answered' THEN words -> 'answers' -> answer
                                  ELSE words -> 'notices' -> status END) END);
END $$;

CREATE OR REPLACE FUNCTION tellwell.count_unread(recipient text) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    at timestamptz := tellwell.now();
BEGIN
    PERFORM tellwell.as_recipient_id(to_jsonb(recipient), 'id');
    RETURN jsonb_build_object('unread', (SELECT count(*) FROM tellwell.shown_to(recipient, at) WHERE NOT is_read));
END $$;

CREATE OR REPLACE FUNCTION tellwell.view_inbox(
    recipient text, cursor text DEFAULT NULL, size integer DEFAULT 100, unread_only boolean DEFAULT false
) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    RETURN tellwell.count_unread(recipient) || tellwell.inbox_page(ARRAY[recipient], cursor, size, unread_only);
END $$;

-- An id that is not in this person's inbox is passed over, so a site may hand on what a browser sent.
CREATE OR REPLACE FUNCTION tellwell.mark_read(recipient text, body jsonb DEFAULT '{}') RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    at timestamptz := tellwell.now();
    ids bigint[];
    as_read boolean;
    marked bigint;
BEGIN
    PERFORM tellwell.as_recipient_id(to_jsonb(recipient), 'id');
    PERFORM tellwell.check_object(body, 'body', '{ids,read}');
    as_read := coalesce(tellwell.as_flag(body -> 'read', 'read'), true);
    IF tellwell.is_given(body -> 'ids') THEN
        PERFORM tellwell.refuse(format('ids[%s]', n - 1), 'must be the id of a notification')
           FROM jsonb_array_elements_text(tellwell.as_list(body -> 'ids', 'ids', 1000)) WITH ORDINALITY AS given (id, n)
          WHERE (id ~ '^[0-9]{1,18}$') IS NOT TRUE;
        ids := ARRAY(SELECT jsonb_array_elements_text(body -> 'ids'));
    END IF;
    UPDATE tellwell.inbox SET read_at = CASE WHEN as_read THEN at END
     WHERE (read_at IS NULL) = as_read AND id = ANY (ARRAY(
               SELECT id FROM tellwell.shown_to(recipient, at)
                WHERE is_read <> as_read AND (ids IS NULL OR id = ANY (ids))));
    GET DIAGNOSTICS marked = ROW_COUNT;
    RETURN tellwell.count_unread(recipient) || jsonb_build_object('marked', marked);
END $$;
