CREATE OR REPLACE FUNCTION tellwell.is_superseded(record tellwell.inbox) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT record.series IS NOT NULL AND EXISTS (
        SELECT FROM tellwell.inbox AS later
         WHERE later.recipient_id = record.recipient_id AND later.series = record.series
           AND (later.version_at, later.id) > (record.version_at, record.id))
$$;

-- For this one recipient, or for all.
CREATE OR REPLACE FUNCTION tellwell.withdrawn_at(record tellwell.inbox, event tellwell.events) RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS 'SELECT least(record.withdrawn_at, event.withdrawn_at)';

CREATE OR REPLACE FUNCTION tellwell.attachments_of(event tellwell.events) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT coalesce(jsonb_agg(jsonb_build_object('type', each -> 'type', 'name', each -> 'name',
                                                 'size', each -> 'size', 'url', each -> 'url')), '[]')
      FROM jsonb_array_elements(event.attachments) AS each
$$;

CREATE OR REPLACE FUNCTION tellwell.get_inbox(recipient text, cursor text DEFAULT NULL, size integer DEFAULT 100)
RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    at timestamptz := tellwell.now();
    before bigint := tellwell.page_start(cursor, size);
BEGIN
    PERFORM tellwell.existing_recipient(recipient);
    RETURN tellwell.page(ARRAY(
        SELECT jsonb_build_object(
                   'id', i.id, 'event_key', e.key, 'kind', e.kind, 'data', e.data, 'organizer', e.organizer,
                   'occurred_at', tellwell.iso(e.occurred_at), 'due_at', tellwell.iso(e.due_at),
                   'translations', coalesce(e.translations, '{}'), 'attachments', tellwell.attachments_of(e),
                   'withdrawn', tellwell.withdrawn_at(i, e) IS NOT NULL, 'superseded', tellwell.is_superseded(i),
                   'action', CASE WHEN tellwell.has_action(e)
                       THEN jsonb_build_object(
                           'id', e.action_id, 'url', e.action_url, 'label', e.action_label,
                           'deadline', tellwell.iso(e.action_deadline), 'choices', coalesce(e.choices, '[]'),
                           'answer', (SELECT choice FROM tellwell.answers WHERE notification_id = i.id),
                           'status', action.status, 'available', action.status = 'available') END)
          FROM tellwell.inbox AS i
          JOIN tellwell.events AS e ON e.id = i.event_id
         CROSS JOIN tellwell.action_status(tellwell.withdrawn_at(i, e) IS NOT NULL, tellwell.action_is_open(e),
                                           e.action_deadline, at) AS action (status)
         WHERE i.recipient_id = recipient AND i.id < before
         ORDER BY i.id DESC LIMIT size + 1), size);
END $$;
