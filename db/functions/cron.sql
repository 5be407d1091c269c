-- Checks a cron expression where it is given. A worker reads it with a library (domain/schedules/occurrences.py), and
-- tests/schedules holds that the library takes all that is accepted here.

-- The values that one field of it stands for, or null if it is not valid.
CREATE OR REPLACE FUNCTION tellwell.cron_values(field text, lowest integer, highest integer, names text[])
RETURNS integer[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    item text;
    parts text[];
    first integer;
    last integer;
    found integer[] := '{}';
BEGIN
    FOR n IN 1 .. coalesce(cardinality(names), 0) LOOP
        field := regexp_replace(field, '\m' || names[n] || '\M', (lowest + n - 1)::text, 'g');
    END LOOP;
    FOREACH item IN ARRAY string_to_array(field, ',') LOOP
        parts := regexp_match(item, '^(?:\*|([0-9]{1,2})(?:-([0-9]{1,2}))?)(?:/([1-9][0-9]?))?$');
        first := coalesce(parts[1]::integer, lowest);
        last := coalesce(parts[2]::integer, CASE WHEN parts[3] IS NULL THEN parts[1]::integer END, highest);
        IF parts IS NULL OR NOT (lowest <= first AND first <= last AND last <= highest) THEN
            RETURN NULL;
        END IF;
        found := found || ARRAY(SELECT generate_series(first, last, coalesce(parts[3]::integer, 1)));
    END LOOP;
    RETURN ARRAY(SELECT DISTINCT unnest(found) ORDER BY 1);
END $$;

CREATE OR REPLACE FUNCTION tellwell.as_cron(value jsonb, in_each_zone boolean) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    fields text[] := regexp_split_to_array(
        upper(btrim(tellwell.as_text(tellwell.required(value, 'cron'), 'cron', 200), E' \t\r\n')), '\s+');
    minutes integer[] := tellwell.cron_values(fields[1], 0, 59, NULL);
    days integer[];
    months integer[];
    bad text;
BEGIN
    IF cardinality(fields) <> 5 THEN
        PERFORM tellwell.refuse('cron', 'must have five fields: minute, hour, day, month and weekday, as in "0 8 * * MON"');
    END IF;
    -- L is a month's last day. FRI#2 is its second Friday, and 5L its last.
    days := tellwell.cron_values(regexp_replace(fields[3], '(^|,)L(?=,|$)', '\11', 'g'), 1, 31, NULL);
    months := tellwell.cron_values(fields[4], 1, 12, '{JAN,FEB,MAR,APR,MAY,JUN,JUL,AUG,SEP,OCT,NOV,DEC}');
    bad := CASE WHEN minutes IS NULL THEN 'minute must lie from 0 to 59'
                WHEN tellwell.cron_values(fields[2], 0, 23, NULL) IS NULL THEN 'hour must lie from 0 to 23'
                WHEN days IS NULL THEN 'day must lie from 1 to 31, or be L for the last'
                WHEN months IS NULL THEN 'month must lie from 1 to 12, or JAN to DEC'
                WHEN tellwell.cron_values(regexp_replace(fields[5], '(^|,)(?:([0-7]|[A-Z]{3})#[1-5]|([0-7])L)(?=,|$)',
                                                         '\1\2\3', 'g'), 0, 7, '{SUN,MON,TUE,WED,THU,FRI,SAT}') IS NULL
                    THEN 'weekday must lie from 0 to 7, or SUN to SAT'
                WHEN days[1] > (SELECT max(('{31,29,31,30,31,30,31,31,30,31,30,31}'::integer[])[month])
                                  FROM unnest(months) AS month) THEN 'day does not occur in that month'
                WHEN in_each_zone AND cardinality(minutes) > 1
                    THEN 'minute must be one number, since a schedule in each recipient''s zone runs at most hourly' END;
    IF bad IS NOT NULL THEN
        PERFORM tellwell.refuse('cron', 'the ' || bad);
    END IF;
    RETURN array_to_string(fields, ' ');
END $$;
