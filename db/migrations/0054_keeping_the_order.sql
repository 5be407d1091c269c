-- Later messages keep behind one whose live check gets no answer, for a time that counts from here.
ALTER TABLE tellwell.deliveries ADD COLUMN unanswered_since timestamptz;

-- They also keep behind one that waits between two of its parts.
DROP INDEX tellwell.deliveries_holding_their_place;
CREATE INDEX deliveries_holding_their_place ON tellwell.deliveries (address, sender, due_at, id)
    WHERE (state = 'pending' OR state = 'sending' AND NOT on_wire) AND address IS NOT NULL;
