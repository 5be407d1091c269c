ALTER TABLE tellwell.dispatch ADD COLUMN paused_at timestamptz, ADD COLUMN paused_by text,
    ADD CONSTRAINT a_pause_says_who CHECK ((paused_at IS NULL) = (paused_by IS NULL));

CREATE OR REPLACE VIEW tellwell.bot_hold AS
    SELECT CASE WHEN paused_at IS NOT NULL THEN 'sending_paused'
                WHEN (SELECT refused_at FROM tellwell.current_credential) IS NOT NULL THEN 'token_refused'
                WHEN unreachable_since IS NOT NULL THEN 'telegram_unreachable'
                WHEN held_until > tellwell.now() THEN 'bot_held' END AS reason,
           held_until
      FROM tellwell.dispatch;
