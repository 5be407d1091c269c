-- Output never depends on the caller's TimeZone or DateStyle.
CREATE OR REPLACE FUNCTION tellwell.iso(at timestamptz) RETURNS text LANGUAGE sql STABLE
    RETURN (to_jsonb(at AT TIME ZONE 'UTC') #>> '{}') || 'Z';

-- Lists run from the newest down, and a cursor is the id of the last entry seen.
CREATE OR REPLACE FUNCTION tellwell.page_start(cursor text, size integer) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    IF size IS NULL OR size NOT BETWEEN 1 AND 1000 THEN
        PERFORM tellwell.refuse('limit', 'must be a whole number from 1 to 1000');
    ELSIF cursor !~ '^[0-9]{1,18}$' THEN
        PERFORM tellwell.refuse('cursor', 'must be the "next" of an earlier page');
    END IF;
    RETURN coalesce(cursor::bigint, 9223372036854775807);
END $$;

-- Takes one entry more than the page holds, which shows whether another page follows.
CREATE OR REPLACE FUNCTION tellwell.page(entries jsonb[], size integer) RETURNS jsonb LANGUAGE sql IMMUTABLE
    RETURN jsonb_build_object('items', entries[1:size],
                              'next', CASE WHEN cardinality(entries) > size THEN entries[size] ->> 'id' END);
