-- The number of times that a table has doubled.
CREATE OR REPLACE FUNCTION tellwell.magnitude(of_table regclass) RETURNS integer LANGUAGE sql
    RETURN floor(ln(pg_relation_size(of_table)::float8 + 1) / ln(2::float8));

-- A connection keeps its plans until a table's statistics change, which autovacuum does at most once a minute. A plan
-- made for a nearly empty table scans all of it, so this drops the plans whenever a table that sending fills has doubled.
CREATE OR REPLACE FUNCTION tellwell.replan_if_grown() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sizes text := concat_ws(' ', tellwell.magnitude('tellwell.endpoints'), tellwell.magnitude('tellwell.attempts'),
                            tellwell.magnitude('tellwell.deliveries'));
BEGIN
    IF sizes IS DISTINCT FROM current_setting('tellwell.planned_for', true) THEN
        DISCARD PLANS;
        PERFORM set_config('tellwell.planned_for', sizes, false);
    END IF;
END $$;
