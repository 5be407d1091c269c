-- A person's change leaves one row, from which a worker finds both the deliveries and the inbox's texts that it touches.
ALTER TABLE tellwell.rechecks ADD COLUMN with_texts boolean NOT NULL DEFAULT false;

DROP FUNCTION IF EXISTS tellwell.recheck, tellwell.want_texts, tellwell.moves_deliveries;

-- They now give JSON as text.
DROP FUNCTION IF EXISTS tellwell.export, tellwell.export_records, tellwell.export_chat, tellwell.export_deliveries,
    tellwell.export_audit, tellwell.export_recipient;
