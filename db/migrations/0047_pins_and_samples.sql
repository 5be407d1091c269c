-- A pin is an operation of its own, so that staff can tell it from an edit.
ALTER TABLE tellwell.deliveries DROP CONSTRAINT deliveries_operation_check,
    ADD CONSTRAINT deliveries_operation_check CHECK (operation IN ('send', 'edit', 'delete', 'pin')) NOT VALID;

-- One in 32 of what was sent, from which the console charts a busy period (db/support/charts.py).
CREATE INDEX deliveries_sampled ON tellwell.deliveries (finished_at) INCLUDE (kind, sender, due_at, created_at)
 WHERE state = 'sent' AND listed AND hashint8(id) % 32 = 0;
