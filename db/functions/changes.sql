-- Tells the application of something, if the caller commits. Erasure finds it by the key `recipient` of `data`.
CREATE OR REPLACE FUNCTION tellwell.note_change(type text, data jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tellwell.new_changes (at, type, data) VALUES (tellwell.now(), note_change.type, note_change.data);
END $$;
