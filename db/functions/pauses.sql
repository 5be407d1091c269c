CREATE OR REPLACE FUNCTION tellwell.note_paused_recipients() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tellwell.paused_recipients
    SELECT DISTINCT NEW.id, recipient
      FROM tellwell.recipients_at(NEW.sender, NEW.address) AS recipient
        -- The test kit restores all tables at once, so these rows may exist already.
        ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER a_pause_belongs_to_those_it_met AFTER INSERT ON tellwell.incidents
    FOR EACH ROW WHEN (NEW.address IS NOT NULL) EXECUTE FUNCTION tellwell.note_paused_recipients();

-- A recipient's pauses: those that began while the endpoint was theirs, and any that applies now. A chat: address
-- stands for the chat itself, and has all of its pauses.
CREATE OR REPLACE FUNCTION tellwell.pauses_of(recipient text) RETURNS SETOF tellwell.incidents LANGUAGE sql STABLE AS $$
    SELECT i.* FROM tellwell.paused_recipients JOIN tellwell.incidents AS i ON i.id = incident_id
     WHERE recipient_id = recipient
     UNION
    SELECT i.* FROM tellwell.endpoints_of(recipient) AS own
      JOIN tellwell.incidents AS i ON i.address = own.address AND i.sender = own.sender
     WHERE i.ended_at IS NULL OR recipient LIKE 'chat:%'
$$;
