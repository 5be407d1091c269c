-- The announcement that an operator is writing. `key` is the one that its event will have, so it is sent at most once.
CREATE TABLE tellwell.announcement_drafts (
    author text PRIMARY KEY,
    key text NOT NULL,
    fields jsonb NOT NULL,
    saved_at timestamptz NOT NULL
);
