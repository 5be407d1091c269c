CREATE TABLE tellwell.staff (
    name text COLLATE "C" PRIMARY KEY CHECK (length(name) BETWEEN 1 AND 200),
    role text NOT NULL CHECK (role IN ('viewer', 'operator')),
    -- Null for someone whom an identity provider or a proxy signs in.
    password_hash text,
    added_at timestamptz NOT NULL
);

-- Only a token's hash is kept, so reading the table signs nobody in.
CREATE TABLE tellwell.staff_sessions (
    token_hash bytea PRIMARY KEY,
    name text COLLATE "C" NOT NULL REFERENCES tellwell.staff ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);

-- Unknown names are counted too, so that the limit does not tell which exist. They are hashed,
-- because people type their password into the wrong box.
CREATE TABLE tellwell.sign_in_tries (
    name_hash bytea PRIMARY KEY,
    tries integer NOT NULL,
    counted_until timestamptz NOT NULL
);

CREATE TABLE tellwell.reviews (
    delivery_id bigint PRIMARY KEY REFERENCES tellwell.deliveries ON DELETE CASCADE,
    -- A review covers this many attempts. A later one that is also in doubt needs another.
    attempts integer NOT NULL,
    actor text NOT NULL,
    at timestamptz NOT NULL,
    note text NOT NULL
);

-- Serves the charts and the lists of causes without a visit to the table. A delivery enters it once, on ending.
CREATE INDEX deliveries_ended ON tellwell.deliveries (state, finished_at, id) INCLUDE (reason, kind, due_at, created_at)
    WHERE finished_at IS NOT NULL AND purpose NOT IN ('reply', 'button_removal');

CREATE INDEX audit_by_actor ON tellwell.audit (actor, id);
CREATE INDEX audit_by_action ON tellwell.audit (action, id);
