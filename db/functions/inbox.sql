-- A delivery lives no longer than its inbox record. These two triggers do a foreign key's work, except that they pass
-- over a notification's first delivery, which has the record's id and is stored by the same statement.
CREATE OR REPLACE FUNCTION tellwell.hold_inbox_record() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM tellwell.inbox WHERE id = NEW.inbox_id FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE foreign_key_violation USING MESSAGE = format('the inbox record %s is gone', NEW.inbox_id);
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER a_later_delivery_needs_its_record AFTER INSERT ON tellwell.deliveries
    FOR EACH ROW WHEN (NEW.inbox_id <> NEW.id) EXECUTE FUNCTION tellwell.hold_inbox_record();

CREATE OR REPLACE FUNCTION tellwell.delete_deliveries() RETURNS trigger
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM tellwell.deliveries WHERE inbox_id = ANY (ARRAY(SELECT id FROM gone));
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER deliveries_go_with_their_record AFTER DELETE ON tellwell.inbox
    REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION tellwell.delete_deliveries();

-- Whether a later version has been published for this person, and a worker has yet to make their record of it.
CREATE OR REPLACE FUNCTION tellwell.awaits_later_version(record tellwell.inbox) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN EXISTS (SELECT FROM tellwell.steps
                    WHERE series = record.series AND ended_at IS NULL
                      AND (version_at, event_id) > (record.version_at, record.event_id)
                      AND tellwell.includes(event_id, record.recipient_id));
END $$;

CREATE OR REPLACE FUNCTION tellwell.is_superseded(record tellwell.inbox) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT record.series IS NOT NULL AND (EXISTS (
        SELECT FROM tellwell.inbox AS later
         WHERE later.recipient_id = record.recipient_id AND later.series = record.series
           AND (later.version_at, later.id) > (record.version_at, record.id)) OR tellwell.awaits_later_version(record))
$$;

-- For this one recipient, or for all.
CREATE OR REPLACE FUNCTION tellwell.withdrawn_at(record tellwell.inbox, event tellwell.events) RETURNS timestamptz
LANGUAGE sql IMMUTABLE AS 'SELECT least(record.withdrawn_at, event.withdrawn_at)';

-- These two are PL/pgSQL, or each entry of an inbox would plan them anew.
CREATE OR REPLACE FUNCTION tellwell.choices_of(event tellwell.events) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT coalesce(jsonb_agg(each - 'style'), '[]') FROM jsonb_array_elements(event.choices) AS each);
END $$;

CREATE OR REPLACE FUNCTION tellwell.attachments_of(event tellwell.events) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF event.attachments IS NULL THEN
        RETURN '[]';
    END IF;
    RETURN (SELECT coalesce(jsonb_agg(jsonb_build_object('type', each -> 'type', 'name', each -> 'name',
                                                         'size', each -> 'size', 'url', each -> 'url')), '[]')
              FROM jsonb_array_elements(event.attachments) AS each);
END $$;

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
                   'occurred_at', tellwell.iso(e.occurred_at), 'due_at', tellwell.iso(coalesce(i.due_at, e.due_at)),
                   'translations', coalesce(e.translations, '{}'), 'attachments', tellwell.attachments_of(e),
                   'withdrawn', tellwell.withdrawn_at(i, e) IS NOT NULL, 'superseded', tellwell.is_superseded(i),
                   'action', CASE WHEN tellwell.has_action(e)
                       THEN jsonb_build_object(
                           'id', e.action_id, 'url', e.action_url, 'label', e.action_label,
                           'deadline', tellwell.iso(e.action_deadline), 'choices', tellwell.choices_of(e),
                           'answer', (tellwell.answer_under(e.key, recipient)).choice,
                           'status', action.status, 'available', action.status = 'available') END)
          FROM tellwell.inbox AS i
          JOIN tellwell.events AS e ON e.id = i.event_id
         CROSS JOIN tellwell.action_status(tellwell.withdrawn_at(i, e) IS NOT NULL, tellwell.action_is_open(e),
                                           e.action_deadline, at) AS action (status)
         WHERE i.recipient_id = recipient AND i.id < before AND e.emptied_at IS NULL
           AND tellwell.sees(tellwell.limits(), recipient, e.id)
         ORDER BY i.id DESC LIMIT size + 1), size);
END $$;
