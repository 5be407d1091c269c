CREATE OR REPLACE FUNCTION tellwell.as_file_name(value jsonb, field text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    -- A file's name must not become a path on the device that saves it. Bidirectional control characters are removed
    -- too, since they can disguise its extension.
    name text := regexp_replace(regexp_replace(tellwell.as_name(value, field), '^.*[/\\]', ''),
                                '[\u0080-\u009f\u200e\u200f\u2028-\u202e\u2066-\u2069]', '', 'g');
BEGIN
    IF name !~ '[^.\s]' THEN
        PERFORM tellwell.refuse(field, 'must be a file''s name, such as ticket.pdf');
    END IF;
    RETURN name;
END $$;

CREATE OR REPLACE FUNCTION tellwell.check_file_size(size bigint, field text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF size > 50 * 1024 * 1024 THEN
        PERFORM tellwell.refuse(field, 'a file may take at most 50 MB', 413);
    ELSIF coalesce(size, 0) = 0 THEN
        PERFORM tellwell.refuse(field, 'the file is empty');
    END IF;
END $$;

CREATE OR REPLACE FUNCTION tellwell.handle_of_digest(name text, digest bytea) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN left(encode(sha256(digest || convert_to(name, 'UTF8')), 'hex'), 40);

CREATE OR REPLACE FUNCTION tellwell.handle_of(name text, content bytea) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN tellwell.handle_of_digest(name, sha256(content));

-- FOR KEY SHARE keeps the file from being pruned during the transaction, and blocks no other writer.
CREATE OR REPLACE FUNCTION tellwell.find_file(wanted text) RETURNS bigint LANGUAGE sql AS $$
    SELECT id FROM tellwell.files WHERE handle = wanted ORDER BY id LIMIT 1 FOR KEY SHARE
$$;

CREATE OR REPLACE FUNCTION tellwell.store_file(name text, content bytea, prefix text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    own_name text := tellwell.as_file_name(tellwell.required(to_jsonb(name), 'name'), 'name');
    own_handle text;
    stored bigint;
BEGIN
    PERFORM tellwell.check_file_size(octet_length(content), 'content');
    own_handle := prefix || tellwell.handle_of(own_name, content);
    stored := tellwell.find_file(own_handle);
    IF stored IS NULL THEN
        INSERT INTO tellwell.files (handle, name, content, needed_until)
        VALUES (own_handle, own_name, store_file.content, tellwell.now());
    ELSE
        -- SKIP LOCKED is safe: a transaction that has the row locked is extending `needed_until` too.
        UPDATE tellwell.files SET needed_until = greatest(needed_until, tellwell.now())
         WHERE id = (SELECT id FROM tellwell.files WHERE id = stored FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN jsonb_build_object('id', own_handle, 'name', own_name, 'size', octet_length(content));
END $$;

-- A key's prefix begins its files' ids too, so that it can neither attach another's file nor learn that there is one.
CREATE OR REPLACE FUNCTION tellwell.put_file(name text, content bytea) RETURNS jsonb
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN tellwell.store_file(name, content, coalesce(tellwell.limits() ->> 'prefix', ''));
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_content(value jsonb, field text) RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    content bytea;
BEGIN
    -- The size is estimated before decoding. 0.73 is base64's ratio, less an allowance for line breaks.
    PERFORM tellwell.check_file_size(greatest(pg_column_size(value) * 0.73, 1)::bigint, field);
    BEGIN
        content := decode(CASE jsonb_typeof(value) WHEN 'string' THEN value #>> '{}' ELSE '?' END, 'base64');
    EXCEPTION WHEN data_exception THEN
        PERFORM tellwell.refuse(field, 'must be the file''s bytes in base64');
    END;
    PERFORM tellwell.check_file_size(octet_length(content), field);
    RETURN content;
END $$;

-- Validates attachments, and stores nothing. Each that is not a URL gets its file's `handle`, so that a repeat of the
-- event has the same hash.
CREATE OR REPLACE FUNCTION tellwell.as_attachments(value jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    attachments jsonb;
    given record;
    name text;
    source jsonb;
BEGIN
    FOR given IN SELECT entry, format('attachments[%s]', n - 1) AS field
                   FROM jsonb_array_elements(tellwell.as_list(value, 'attachments', 10))
                        WITH ORDINALITY AS entries (entry, n) LOOP
        PERFORM tellwell.check_object(given.entry, given.field, '{type,name,content,file,url}');
        PERFORM tellwell.as_choice(tellwell.required(given.entry -> 'type', given.field || '.type'),
                                   given.field || '.type', '{photo,video,animation,audio,voice,document}');
        name := tellwell.as_file_name(given.entry -> 'name', given.field || '.name');
        CASE ARRAY(SELECT key FROM unnest('{content,file,url}'::text[]) AS key
                    WHERE tellwell.is_given(given.entry -> key))
        WHEN '{content}' THEN
            name := coalesce(name, CASE given.entry ->> 'type' WHEN 'photo' THEN 'photo.jpg' END);
            PERFORM tellwell.required(to_jsonb(name), given.field || '.name');
            source := jsonb_build_object('handle', tellwell.handle_of(
                name, tellwell.as_content(given.entry -> 'content', given.field || '.content')));
        WHEN '{file}' THEN
            source := jsonb_build_object('handle', tellwell.as_name(given.entry -> 'file', given.field || '.file'));
        WHEN '{url}' THEN
            IF tellwell.as_text(given.entry -> 'url', given.field || '.url', 2000)
                   !~* '^https?://[^\s\x01-\x1f\x7f/]+(/[^\s\x01-\x1f\x7f]*)?$' THEN
                PERFORM tellwell.refuse(given.field || '.url', 'must begin with https:// or http://, and hold no space');
            END IF;
            source := jsonb_build_object('url', given.entry -> 'url');
        ELSE
            PERFORM tellwell.refuse(given.field, 'needs exactly one of content, file and url');
        END CASE;
        attachments := coalesce(attachments, '[]')
                    || (source || jsonb_build_object('type', given.entry -> 'type', 'name', name));
    END LOOP;
    RETURN attachments;
END $$;

-- A location is kept as an attachment whose URL is a map. So it is laid out, rescued, linked from a mail and erased as one.
CREATE OR REPLACE FUNCTION tellwell.as_location(value jsonb) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    axis record;
    point numeric[];
BEGIN
    PERFORM tellwell.check_object(value, 'location', '{latitude,longitude}');
    FOR axis IN VALUES ('latitude', 90), ('longitude', 180) LOOP
        IF (jsonb_typeof(value -> axis.column1) = 'number'
            AND value -> axis.column1 BETWEEN to_jsonb(-axis.column2) AND to_jsonb(axis.column2)) IS NOT TRUE THEN
            PERFORM tellwell.refuse('location.' || axis.column1, format('must be a number from -%1$s to %1$s', axis.column2));
        END IF;
        point := point || trim_scale(round((value ->> axis.column1)::numeric, 6));
    END LOOP;
    RETURN jsonb_build_object(
        'type', 'location', 'point', point, 'name', format('📍 %s, %s', point[1], point[2]),
        'url', format('https://www.openstreetmap.org/?mlat=%s&mlon=%s', point[1], point[2]));
END $$;

-- Stores a new event's files, and returns its attachments. `checked` is what as_attachments made of `given`.
CREATE OR REPLACE FUNCTION tellwell.attach(event bigint, checked jsonb, given jsonb, field text) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    attachment jsonb;
    stored bigint;
BEGIN
    FOR place IN 0 .. coalesce(jsonb_array_length(checked), 0) - 1 LOOP
        attachment := checked -> place;
        CONTINUE WHEN attachment ? 'url';
        IF tellwell.is_given(given #> ARRAY[place::text, 'content']) THEN
            PERFORM tellwell.store_file(attachment ->> 'name',
                                        decode(given #>> ARRAY[place::text, 'content'], 'base64'), '');
        END IF;
        stored := tellwell.find_file(attachment ->> 'handle');
        IF stored IS NULL THEN
            PERFORM tellwell.refuse(format('%s[%s].file', field, place),
                                    'there is no such file. It may be past retention; store it again');
        END IF;
        INSERT INTO tellwell.file_uses VALUES (stored, event) ON CONFLICT DO NOTHING;
        SELECT jsonb_set(checked, ARRAY[place::text], jsonb_build_object(
                   'type', attachment -> 'type', 'name', coalesce(attachment ->> 'name', name),
                   'file', id, 'size', octet_length(content)))
          INTO checked FROM tellwell.files WHERE id = stored;
    END LOOP;
    RETURN checked;
END $$;
