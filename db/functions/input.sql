-- Input is checked here and nowhere else, so a refusal has the same words over HTTP and over SQL.
-- The SQLSTATE is TW plus the HTTP status. No message repeats the content of `data`.
--
-- A batch runs these for each of its events. PL/pgSQL evaluates an assignment or a condition directly, and starts the
-- executor for a PERFORM or a query, which costs ten times as much. So good input meets as few of those as it can.
-- STABLE spares it a new snapshot for each expression.
CREATE OR REPLACE FUNCTION tellwell.refuse(field text, problem text, status integer DEFAULT 422) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING MESSAGE = field || ': ' || problem, ERRCODE = 'TW' || status, COLUMN = field;
END $$;

-- A null counts as left out.
CREATE OR REPLACE FUNCTION tellwell.is_given(value jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN coalesce(value <> 'null', false);

CREATE OR REPLACE FUNCTION tellwell.is_name(value jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN jsonb_typeof(value) = 'string' AND length(value #>> '{}') <= 200
       AND (value #>> '{}') ~ '\S' AND (value #>> '{}') !~ '[\x01-\x1f\x7f]';

CREATE OR REPLACE FUNCTION tellwell.is_recipient_id(id text) RETURNS boolean LANGUAGE sql IMMUTABLE
    RETURN id NOT LIKE 'chat:%'
        OR id ~ '^chat:(-?[1-9][0-9]{0,15}|@[A-Za-z][A-Za-z0-9_]{2,31})(:[1-9][0-9]{0,8})?$';

CREATE OR REPLACE FUNCTION tellwell.unknown_key(value jsonb, allowed text[]) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN (SELECT left(key, 60) FROM jsonb_object_keys(value) AS key WHERE key <> ALL (allowed) LIMIT 1);

-- Subtracting is quicker, but it unpacks what remains, at up to 200 times its size.
CREATE OR REPLACE FUNCTION tellwell.has_only(value jsonb, allowed text[]) RETURNS boolean LANGUAGE sql STABLE
    RETURN CASE WHEN jsonb_typeof(value) IS DISTINCT FROM 'object' THEN false
                WHEN pg_column_size(value) < 65536 THEN value - allowed = '{}'
                ELSE tellwell.unknown_key(value, allowed) IS NULL END;

-- Whether it takes more than `most` bytes as JSON. It is written out only once that is known to be cheap.
CREATE OR REPLACE FUNCTION tellwell.is_larger(value jsonb, most integer) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Without the cast, it would be parsed in every call.
    numbers CONSTANT jsonpath := 'strict $.** ? (@.type() == "number")'::jsonpath;
    number text;
    digits integer := 0;
BEGIN
    IF pg_column_size(value) > 8 * most THEN
        RETURN true;
    -- 1e100000 is stored in a few bytes, and written out in full. A small value cannot hold enough of those to matter.
    ELSIF pg_column_size(value) > 1024 AND jsonb_path_exists(value, numbers) THEN
        FOR number IN SELECT each::text FROM jsonb_path_query(value, numbers) AS each LOOP
            digits := digits + length(number);
            EXIT WHEN digits > most;
        END LOOP;
    END IF;
    RETURN digits > most OR octet_length(value::text) > most;
END $$;

CREATE OR REPLACE FUNCTION tellwell.check_object(value jsonb, field text, allowed text[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    stranger text;
BEGIN
    IF tellwell.has_only(value, allowed) THEN
        RETURN;
    ELSIF jsonb_typeof(value) IS DISTINCT FROM 'object' THEN
        PERFORM tellwell.refuse(field, 'must be a JSON object');
    END IF;
    stranger := tellwell.unknown_key(value, allowed);
    PERFORM tellwell.refuse(CASE field WHEN 'body' THEN stranger ELSE field || '.' || stranger END,
                            'is not a known field; ' || coalesce(
                                'the fields are ' || nullif(array_to_string(allowed, ', '), ''), 'there are none'));
END $$;

CREATE OR REPLACE FUNCTION tellwell.required(value jsonb, field text) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT tellwell.is_given(value) THEN
        PERFORM tellwell.refuse(field, 'is required');
    END IF;
    RETURN value;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_name(value jsonb, field text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF tellwell.is_given(value) AND NOT tellwell.is_name(value) THEN
        PERFORM tellwell.refuse(field, 'must be a string of 1 to 200 characters, without control characters');
    END IF;
    RETURN value #>> '{}';
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_text(value jsonb, field text, longest integer)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF tellwell.is_given(value) AND (
        jsonb_typeof(value) <> 'string' OR length(value #>> '{}') > longest OR (value #>> '{}') !~ '\S'
    ) THEN
        PERFORM tellwell.refuse(field, format('must be a string of 1 to %s characters', longest));
    END IF;
    RETURN value #>> '{}';
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_flag(value jsonb, field text) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF tellwell.is_given(value) AND jsonb_typeof(value) <> 'boolean' THEN
        PERFORM tellwell.refuse(field, 'must be true or false');
    END IF;
    RETURN (value #>> '{}')::boolean;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_choice(value jsonb, field text, choices text[])
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF tellwell.is_given(value) AND (value #>> '{}') <> ALL (choices) THEN
        PERFORM tellwell.refuse(field, 'must be one of ' || array_to_string(choices, ', '));
    END IF;
    RETURN value #>> '{}';
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_instant(value jsonb, field text) RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    -- Stricter than PostgreSQL, which would also take "tomorrow", and read a time with no zone in its own.
    shape CONSTANT text := '^(19[7-9][0-9]|[2-8][0-9]{3})-[0-9]{2}-[0-9]{2}[T ]([01][0-9]|2[0-3]):[0-5][0-9]'
                           '(:[0-5][0-9](\.[0-9]{1,9})?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)$';
    problem CONSTANT text := 'must be a date and time with a zone, such as 2027-11-08T17:00:00Z, '
                             'in the years 1970 to 8999';
BEGIN
    IF NOT tellwell.is_given(value) THEN
        RETURN NULL;
    ELSIF (value #>> '{}') !~ shape THEN
        PERFORM tellwell.refuse(field, problem);
    END IF;
    BEGIN
        RETURN (value #>> '{}')::timestamptz;
    EXCEPTION WHEN data_exception THEN
        PERFORM tellwell.refuse(field, problem);
    END;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_time_of_day(value jsonb, field text) RETURNS time LANGUAGE plpgsql AS $$
BEGIN
    IF tellwell.is_given(value) AND (value #>> '{}') !~ '^(([01]?[0-9]|2[0-3]):[0-5][0-9]|24:00)(:00)?$' THEN
        PERFORM tellwell.refuse(field, 'must be a time of day such as "09:00"');
    END IF;
    RETURN (value #>> '{}')::time;
END $$;

-- A duration, as domain/text/durations.py reads one in kinds.toml.
CREATE OR REPLACE FUNCTION tellwell.as_seconds(value jsonb, field text) RETURNS integer LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts text[] := regexp_match(lower(btrim(value #>> '{}')),
                                 '^([0-9]{1,9}) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)$');
    seconds bigint := parts[1]::bigint * CASE left(parts[2], 1) WHEN 's' THEN 1 WHEN 'm' THEN 60 WHEN 'h' THEN 3600
                                                                ELSE 86400 END;
BEGIN
    IF tellwell.is_given(value) AND parts IS NULL THEN
        PERFORM tellwell.refuse(field, 'must be a duration such as "90s", "2m", "24h" or "7d"');
    ELSIF seconds NOT BETWEEN 1 AND 366 * 86400 THEN
        PERFORM tellwell.refuse(field, 'must lie between 1 second and 366 days');
    END IF;
    RETURN seconds;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_list(value jsonb, field text, most integer) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF NOT tellwell.is_given(value) THEN
        RETURN '[]';
    ELSIF jsonb_typeof(value) <> 'array' THEN
        PERFORM tellwell.refuse(field, 'must be a list');
    ELSIF jsonb_array_length(value) > most THEN
        PERFORM tellwell.refuse(field, format('may hold at most %s entries', to_char(most, 'FM999,999')));
    END IF;
    RETURN value;
END $$;

-- Each name once, in the order given.
CREATE OR REPLACE FUNCTION tellwell.as_names(value jsonb, field text, most integer)
RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    list jsonb := tellwell.as_list(value, field, most);
BEGIN
    PERFORM tellwell.as_name(tellwell.required(entry, place), place)
       FROM (SELECT entry, format('%s[%s]', field, n - 1) AS place
               FROM jsonb_array_elements(list) WITH ORDINALITY AS entries (entry, n)
              WHERE NOT tellwell.is_name(entry) LIMIT 1) AS first_bad;
    RETURN ARRAY(SELECT name FROM jsonb_array_elements_text(list) WITH ORDINALITY AS entries (name, n)
                  GROUP BY name ORDER BY min(n));
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_whole_number(value jsonb, field text, shape text) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF tellwell.is_given(value) AND (value #>> '{}') !~ shape THEN
        PERFORM tellwell.refuse(field, 'must be the whole number that Telegram gave as its id');
    END IF;
    RETURN (value #>> '{}')::bigint;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_known_name(value jsonb, field text, example text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    known text;
BEGIN
    SELECT name INTO known FROM tellwell.known_names
     WHERE category = field AND folded = lower(translate(value #>> '{}', '_ ', '--'));
    IF tellwell.is_given(value) AND NOT FOUND THEN
        PERFORM tellwell.refuse(field, format('must be a known %s, such as %s', field, example));
    END IF;
    RETURN known;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_recipient_id(value jsonb, field text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF tellwell.is_name(value) AND tellwell.is_recipient_id(value #>> '{}') THEN
        RETURN value #>> '{}';
    END IF;
    PERFORM tellwell.as_name(tellwell.required(value, field), field);
    PERFORM tellwell.refuse(field, 'an address must be chat:<id> or chat:<id>:<topic>, with whole numbers, '
                                   'or chat:@name for a public channel or group');
END $$;

-- Each recipient once, in the order given. There may be none.
CREATE OR REPLACE FUNCTION tellwell.as_people(value jsonb, field text, most integer) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids text[] := tellwell.as_names(value, field, most);
BEGIN
    PERFORM tellwell.as_recipient_id(to_jsonb(id), format('%s[%s]', field, n - 1))
       FROM jsonb_array_elements_text(nullif(value, 'null')) WITH ORDINALITY AS entries (id, n)
      WHERE NOT tellwell.is_recipient_id(id);
    RETURN ids;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_recipient_ids(value jsonb) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    ids text[];
BEGIN
    IF jsonb_typeof(value) = 'array' AND value -> 0 IS NOT NULL AND value -> 1 IS NULL THEN
        RETURN ARRAY[tellwell.as_recipient_id(value -> 0, 'recipients[0]')];
    END IF;
    ids := tellwell.as_people(tellwell.required(value, 'recipients'), 'recipients', 100000);
    IF cardinality(ids) = 0 THEN
        PERFORM tellwell.refuse('recipients', 'must name at least one recipient');
    END IF;
    RETURN ids;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_mailbox(value jsonb) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    mailbox text := btrim(value #>> '{}');
    word CONSTANT text := '[^][\s\x01-\x1f\x7f-\xa0\u2028\u2029@<>(),;:"\\.]+';
BEGIN
    IF tellwell.is_given(value) AND (
        octet_length(mailbox) > 254 OR mailbox !~ format('^%1$s(\.%1$s)*@%1$s(\.%1$s)*$', word)
    ) THEN
        PERFORM tellwell.refuse('email', 'must be one address, such as ada@example.org, with no name around it');
    END IF;
    RETURN mailbox;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_kind(value jsonb, field text) RETURNS tellwell.kinds LANGUAGE plpgsql AS $$
DECLARE
    kind tellwell.kinds;
BEGIN
    SELECT * INTO kind FROM tellwell.kinds WHERE name = tellwell.required(value, field) #>> '{}';
    IF NOT FOUND THEN
        PERFORM tellwell.refuse(field, 'must be one of ' || coalesce(string_agg(name, ', ' ORDER BY name), ''))
           FROM tellwell.kinds;
    END IF;
    RETURN kind;
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_bot(value jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    bot text := coalesce(tellwell.as_name(value, 'bot'), 'default');
BEGIN
    IF bot = 'default' THEN
        RETURN bot;
    ELSIF NOT EXISTS (SELECT FROM tellwell.routes JOIN tellwell.senders AS s USING (name)
                       WHERE name = bot AND s.channel = 'telegram' AND NOT s.is_removed) THEN
        PERFORM tellwell.refuse('bot', 'must be one of ' || array_to_string(names[:20], ', ')
                                       || CASE WHEN cardinality(names) > 20 THEN ', …' ELSE '' END)
           FROM (SELECT array_agg(name ORDER BY name) AS names
                   FROM tellwell.routes JOIN tellwell.senders AS s USING (name)
                  WHERE s.channel = 'telegram' AND NOT s.is_removed) AS known;
    END IF;
    RETURN bot;
END $$;

CREATE OR REPLACE FUNCTION tellwell.known_channels() RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT channel FROM tellwell.routes UNION SELECT 'email' ORDER BY 1)
$$;

-- Null when it is left out, and then the kind's own counts.
CREATE OR REPLACE FUNCTION tellwell.as_fallback(value jsonb) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    known text[];
BEGIN
    IF NOT tellwell.is_given(value) THEN
        RETURN NULL;
    END IF;
    known := tellwell.known_channels();
    PERFORM tellwell.as_choice(entry, format('fallback[%s]', n - 1), known)
       FROM jsonb_array_elements(tellwell.as_list(value, 'fallback', 10)) WITH ORDINALITY AS entries (entry, n);
    RETURN tellwell.as_names(value, 'fallback', 10);
END $$;

-- Returns the data as it is.
CREATE OR REPLACE FUNCTION tellwell.check_data(data jsonb, kind tellwell.kinds, field text DEFAULT 'data')
RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
DECLARE
    types jsonb := kind.data;
    names jsonb := jsonb_path_query_array(types, '$.keyvalue().key');
    name text;
    type text;
    value jsonb;
    instant timestamptz;
    choice text;
BEGIN
    IF jsonb_typeof(data) <> 'object' THEN
        PERFORM tellwell.refuse(field, 'must be a JSON object');
    ELSIF tellwell.is_larger(data, 262144) THEN
        PERFORM tellwell.refuse(field, 'may take at most 256 KiB as JSON');
    ELSIF jsonb_path_exists(data, 'strict $.**{16} ? (@.type() == "object" || @.type() == "array")') THEN
        PERFORM tellwell.refuse(field, 'may be nested at most 16 deep');
    END IF;
    FOR place IN 0 .. jsonb_array_length(names) - 1 LOOP
        name := names ->> place;
        type := types ->> name;
        value := data -> name;
        IF NOT tellwell.is_given(value) THEN
            CONTINUE WHEN type LIKE '%?';
            PERFORM tellwell.required(value, field || '.' || name);
        ELSIF type IN ('text', 'text?') THEN
            IF jsonb_typeof(value) <> 'string' THEN
                PERFORM tellwell.refuse(field || '.' || name, 'must be a string');
            ELSIF type = 'text' AND (value #>> '{}') !~ '\S' THEN
                PERFORM tellwell.refuse(field || '.' || name, 'must not be blank');
            END IF;
        ELSIF type IN ('time', 'time?') THEN
            IF length(value #>> '{}') = 10 AND (value #>> '{}') ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' THEN
                value := to_jsonb((value #>> '{}') || 'T00:00Z');
            END IF;
            instant := tellwell.as_instant(value, field || '.' || name);
        ELSIF type IN ('format', 'format?') THEN
            choice := tellwell.as_choice(value, field || '.' || name, '{plain,markdown,markup}');
        -- As text, a number keeps its digits through any JSON library. domain/text/template_numbers.py reads it.
        ELSIF type IN ('number', 'number?') AND jsonb_typeof(value) <> 'number'
              AND (value #>> '{}') !~ '^-?[0-9]{1,40}(\.[0-9]{1,40})?([Ee][+-]?[0-9]{1,2})?$' THEN
            PERFORM tellwell.refuse(field || '.' || name, 'must be a number');
        END IF;
    END LOOP;
    RETURN data;
END $$;
