-- Written by record.py. It goes on top of migrations 0001 to 0012.
DELETE FROM tellwell.dispatch;
DELETE FROM tellwell.secrets;
INSERT INTO tellwell.recipients (id, chat_id, thread_id, timezone, locale, preference, permitted, eligible, muted, ignored_organizers, availability, digest_at, schedule_changed_at, created_at) OVERRIDING SYSTEM VALUE VALUES
('behind the pause','2003',NULL,'UTC','en','normal','true','true','{}','{}','[]',NULL,NULL,'2027-07-14 11:55:00+00'),
('behind the refusal','2002',NULL,'UTC','en','normal','true','true','{}','{}','[]',NULL,NULL,'2027-07-14 11:55:00+00'),
('met the refusal','2001',NULL,'UTC','en','normal','true','true','{}','{}','[]',NULL,NULL,'2027-07-14 11:55:00+00'),
('short-lived','2004',NULL,'UTC','en','normal','true','true','{}','{}','[]',NULL,NULL,'2027-07-14 12:00:00+00');
INSERT INTO tellwell.events (id, key, content_hash, kind, channel, data, silent, organizer, series, action_id, action_url, action_label, action_deadline, occurred_at, due_at, deadline, published_at) OVERRIDING SYSTEM VALUE VALUES
('1','met the refusal',E'\\x3f16d21574791864bfd9240e05942ffe3f7c75af6eaae3aa095f89ec88d92234','invitation','telegram','{"title": "«met the refusal»"}','false',NULL,NULL,NULL,NULL,NULL,NULL,'2027-07-14 11:55:00+00','2027-07-14 11:55:00+00','2027-07-15 11:55:00+00','2027-07-14 11:55:00+00'),
('2','behind the refusal',E'\\x864ee5e44e1c016a8222d90659c1b83700c43b3332113de42f4aaa395fdb2f60','invitation','telegram','{"title": "«behind the refusal»"}','false',NULL,NULL,NULL,NULL,NULL,NULL,'2027-07-14 11:55:00+00','2027-07-14 11:55:00+00','2027-07-15 11:55:00+00','2027-07-14 11:55:00+00'),
('3','behind the pause',E'\\xa9ad72ae43d7d13685efa9642d89c2e5ddd49266d0fb6c0f7585d575b31d9aa9','invitation','telegram','{"title": "«behind the pause»"}','false',NULL,NULL,NULL,NULL,NULL,NULL,'2027-07-14 11:55:00+00','2027-07-14 11:55:00+00','2027-07-15 11:55:00+00','2027-07-14 11:55:00+00'),
('4','short-lived',E'\\x0d1b0769fe49d0ceb0b928d191d6b0e42da8b72abc0c695af5ddbf92014a35ae','reminder','telegram','{"title": "«short-lived»"}','false',NULL,NULL,NULL,NULL,NULL,NULL,'2027-07-14 12:00:00+00','2027-07-14 12:00:00+00','2027-07-14 12:02:00+00','2027-07-14 12:00:00+00');
INSERT INTO tellwell.inbox (id, event_id, recipient_id, series, occurred_at, withdrawn_at) OVERRIDING SYSTEM VALUE VALUES
('1','1','met the refusal',NULL,'2027-07-14 11:55:00+00',NULL),
('2','2','behind the refusal',NULL,'2027-07-14 11:55:00+00',NULL),
('3','3','behind the pause',NULL,'2027-07-14 11:55:00+00',NULL),
('4','4','short-lived',NULL,'2027-07-14 12:00:00+00',NULL);
INSERT INTO tellwell.deliveries (id, purpose, inbox_id, event_id, recipient_id, kind, channel, priority, created_at, due_at, deadline, payload, state, reason, not_before, check_at, waits_on_chat, digest_id, on_wire, attempts, max_attempts, doubts, plain, parts_sent, parts_total, chat_id, thread_id, message_id, last_error, retried_at, finished_at, button_check_at, kept, verdict_send, verdict_reason, verdict_until) OVERRIDING SYSTEM VALUE VALUES
('1','notification','1','1','met the refusal','invitation','telegram','5','2027-07-14 11:55:00+00','2027-07-14 11:55:00+00','2027-07-15 11:55:00+00',NULL,'pending','retry_scheduled','2027-07-14 11:55:00+00','2027-07-14 11:55:00+00',NULL,NULL,'false','1','6','0','false','0','1','2001',NULL,NULL,'token_refused: 401 Unauthorized',NULL,NULL,NULL,'false',NULL,NULL,NULL),
('2','notification','2','2','behind the refusal','invitation','telegram','5','2027-07-14 11:55:00+00','2027-07-14 11:55:00+00','2027-07-15 11:55:00+00',NULL,'pending','queued','2027-07-14 11:55:00+00','2027-07-14 11:55:00+00',NULL,NULL,'false','0','6','0','false','0','1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'false',NULL,NULL,NULL),
('3','notification','3','3','behind the pause','invitation','telegram','5','2027-07-14 11:55:00+00','2027-07-14 11:55:00+00','2027-07-15 11:55:00+00',NULL,'pending','queued','2027-07-14 11:55:00+00','2027-07-14 11:55:00+00',NULL,NULL,'false','0','6','0','false','0','1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'false',NULL,NULL,NULL),
('4','notification','4','4','short-lived','reminder','telegram','1','2027-07-14 12:00:00+00','2027-07-14 12:00:00+00','2027-07-14 12:02:00+00',NULL,'pending','queued','2027-07-14 12:00:00+00','2027-07-14 12:00:00+00',NULL,NULL,'false','0','6','0','false','0','1',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'false',NULL,NULL,NULL);
INSERT INTO tellwell.attempts (delivery_id, number, channel, provider, worker, outcome, error, started_at, completed_at, elapsed_ms, lapsed_at, chat_id, thread_id, parts_confirmed, lease, lease_until, access_epoch, part, parts_total, digest_items) OVERRIDING SYSTEM VALUE VALUES
('1','1','telegram','telegram-bot-api','old-worker','failed','token_refused: 401 Unauthorized','2027-07-14 11:55:00+00','2027-07-14 11:55:00+00','6',NULL,'2001',NULL,'0',NULL,NULL,'0','0','1',NULL);
INSERT INTO tellwell.audit (id, at, actor, action, delivery_id, detail) OVERRIDING SYSTEM VALUE VALUES
('1','2027-07-14 11:55:00+00','telegram','token_refused',NULL,'{"fingerprint": "d06c295d3721"}'),
('2','2027-07-14 11:55:00+00','olga','pause_sending',NULL,'{}');
INSERT INTO tellwell.chats (id, paused_at, pause_reason, resumed_at, access_epoch, migrated_to, preference, lease, ready_at, held_until, has_waiting) OVERRIDING SYSTEM VALUE VALUES
('2001',NULL,NULL,NULL,'0',NULL,'normal',NULL,'2027-07-14 11:55:00+00',NULL,'false');
INSERT INTO tellwell.credentials (fingerprint, bot_id, username, adopted_at, refused_at, probe_claimed_at, probed_at, probe_error, probe_not_before) OVERRIDING SYSTEM VALUE VALUES
('d06c295d3721','7000000001','sandbox_bot','2027-06-04 12:00:00+00','2027-07-14 11:55:00+00','2027-07-14 12:00:00+00','2027-07-14 12:00:00+00','token_refused: 401 Unauthorized','2027-07-14 12:00:00+00');
INSERT INTO tellwell.dispatch (only_row, paces, last_request_at, floods, held_until, connect_failures, connect_failed_at, unreachable_since, paused_at, paused_by) OVERRIDING SYSTEM VALUE VALUES
('true','{"free":[1815566099901020,[[1815566100016273,1]]]}','2027-07-14 11:55:00+00','[]',NULL,'0',NULL,NULL,'2027-07-14 11:55:00+00','olga');
INSERT INTO tellwell.kinds (name, label, priority, lifetime_seconds, counted_from, outside_hours, obeys_ignored_organizers, retry_uncertain, paid_broadcast, button, data) OVERRIDING SYSTEM VALUE VALUES
('commitment_update','Changes to your plans','3','86400','event','send','false','true','false','See what changed','{"body": "text?", "title": "text", "starts_at": "time?"}'),
('discovery','Suggestions','6','604800','event','digest','true','true','false','Take a look','{"body": "text?", "title": "text", "starts_at": "time?"}'),
('feed','Activity','4','86400','event','send','true','false','false','Open','{"text": "text"}'),
('invitation','Invitations','5','86400','event','wait','true','true','false','Answer','{"body": "text?", "title": "text", "starts_at": "time?"}'),
('message','Messages','4','86400','event','send','true','true','false','Open','{"text": "text", "format": "format?"}'),
('reminder','Reminders','1','120','due','send','false','true','false','Open','{"body": "text?", "title": "text", "starts_at": "time?"}'),
('seat_offer','Seat offers','2',NULL,'event','send','false','true','false','Take the seat','{"body": "text?", "title": "text", "starts_at": "time?"}');
INSERT INTO tellwell.recipient_changes (id, recipient_id, at, actor, changes) OVERRIDING SYSTEM VALUE VALUES
('1','met the refusal','2027-07-14 11:55:00+00','application','{"chat_id": {"to": 2001, "from": null}}'),
('2','behind the refusal','2027-07-14 11:55:00+00','application','{"chat_id": {"to": 2002, "from": null}}'),
('3','behind the pause','2027-07-14 11:55:00+00','application','{"chat_id": {"to": 2003, "from": null}}'),
('4','short-lived','2027-07-14 12:00:00+00','application','{"chat_id": {"to": 2004, "from": null}}');
INSERT INTO tellwell.secrets (name, value) OVERRIDING SYSTEM VALUE VALUES
('signing',E'\\x86274e7f9bd7be651117db3f6c1eb35ef2746d47342b4c01efe9896ea5b61ce6');
INSERT INTO tellwell.tallies (name, outcome, reason, count) OVERRIDING SYSTEM VALUE VALUES
('attempts','failed','token_refused','1');
INSERT INTO tellwell.workers (name, seen_at) OVERRIDING SYSTEM VALUE VALUES
('old-worker','2027-07-14 12:00:00+00');
SELECT setval('tellwell.recipient_changes_id_seq', 4);
SELECT setval('tellwell.events_id_seq', 4);
SELECT setval('tellwell.notification_ids', 4);
SELECT setval('tellwell.rechecks_id_seq', 4);
SELECT setval('tellwell.audit_id_seq', 2);
SELECT setval('tellwell.dramatiq_queue_position_seq', 5);
