-- False while `locale` is only the default, which Telegram's language may then replace.
ALTER TABLE tellwell.recipients ADD COLUMN has_locale boolean NOT NULL DEFAULT false;

UPDATE tellwell.recipients SET has_locale = true
 WHERE locale <> 'en' OR id IN (SELECT recipient_id FROM tellwell.recipient_changes WHERE changes ? 'locale');

ALTER TABLE tellwell.kinds ADD COLUMN translations jsonb NOT NULL DEFAULT '{}';
