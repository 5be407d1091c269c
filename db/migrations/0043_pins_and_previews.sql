-- Each is true or null.
ALTER TABLE tellwell.events ADD COLUMN preview boolean, ADD COLUMN pin boolean, ADD COLUMN protect boolean;

-- True until it has been pinned, or Telegram has refused that.
ALTER TABLE tellwell.sent_messages ADD COLUMN to_pin boolean NOT NULL DEFAULT false;
