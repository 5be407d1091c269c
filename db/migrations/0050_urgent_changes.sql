-- Every urgent change up to this place has been posted, so the search for the next one reads no change twice.
ALTER TABLE tellwell.webhook ADD COLUMN urgent_through bigint NOT NULL DEFAULT 0;

-- The changes after `posted_through` that have been posted all the same, because they went ahead of their turn.
CREATE TABLE tellwell.posted_ahead (place bigint PRIMARY KEY);

-- OFFSET 0 keeps this an index lookup for each change that is read, and never a join of the whole tables.
CREATE VIEW tellwell.unposted_changes AS
SELECT place, at, type, data FROM tellwell.changes AS c
 WHERE place > (SELECT posted_through FROM tellwell.webhook)
   AND NOT EXISTS (SELECT FROM tellwell.posted_ahead WHERE place = c.place OFFSET 0);

-- With the place, a recipient's waiting changes are found without reading their past ones.
DROP INDEX tellwell.changes_by_recipient;
CREATE INDEX changes_by_recipient ON tellwell.changes ((data ->> 'recipient') COLLATE "C", place);
