ALTER TABLE tellwell.staff DROP CONSTRAINT staff_role_check,
    ADD CONSTRAINT staff_role_check CHECK (role IN ('viewer', 'operator', 'admin'));

-- The console lists who has left an audience without reading its members.
CREATE INDEX members_who_left ON tellwell.members (audience, recipient_id) WHERE has_left;
