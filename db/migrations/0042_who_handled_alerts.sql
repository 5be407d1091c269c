-- Erasure finds what a person did about alerts.
CREATE INDEX alerts_by_acknowledger ON tellwell.alerts (acknowledged_by) WHERE acknowledged_by IS NOT NULL;
CREATE INDEX alert_changes_by_author ON tellwell.changes ((data ->> 'by')) WHERE type LIKE 'alert.%';
