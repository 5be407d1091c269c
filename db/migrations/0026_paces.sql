-- Every claim writes a sender's pace, and every delivery reads its route. While a transaction is left open, a row's old
-- versions stay, and each read passes over them. So the two are in different rows.
CREATE TABLE tellwell.paces (
    sender text COLLATE "C" PRIMARY KEY REFERENCES tellwell.senders ON DELETE CASCADE,
    -- For free messages and for paid ones: the next slot and the recent sends, in microseconds since 1970.
    lanes json NOT NULL,
    last_request_at timestamptz
) WITH (fillfactor = 10);
INSERT INTO tellwell.paces SELECT name, paces, last_request_at FROM tellwell.senders;
ALTER TABLE tellwell.senders DROP paces, DROP last_request_at;

-- Moves on whenever a stored delivery is put back into the queue at a time that has passed.
CREATE SEQUENCE tellwell.rewinds;
SELECT nextval('tellwell.rewinds');
