-- What has become, for this delivery's recipient, of the event that it replies to and of that one's follow-ups.
CREATE OR REPLACE FUNCTION tellwell.reply_target(event tellwell.events, own tellwell.deliveries, chat text) RETURNS json
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN (
        SELECT json_build_object(
                   'message_id', coalesce(
                       max((SELECT max(message_id) FROM tellwell.sent_messages
                             WHERE delivery_id = d.id AND (sender, address) = (own.sender, chat) AND state <> 'deleted')),
                       tellwell.quoted_message(event.reply_to, own.sender, chat)),
                   'is_open', bool_or(d.id IS NOT NULL AND d.finished_at IS NULL) IS TRUE,
                   'may_have_arrived', bool_or(d.parts_sent > 0 OR d.doubts > 0 OR d.state = 'sent' OR EXISTS (
                       SELECT FROM tellwell.pruned_outcomes
                        WHERE notification_id = i.id AND state IN ('sent', 'uncertain'))) IS TRUE)
          FROM tellwell.events AS e
         CROSS JOIN LATERAL (SELECT id FROM tellwell.inbox
                              WHERE (event_id, recipient_id) = (e.id, own.recipient_id) OFFSET 0) AS i
          LEFT JOIN LATERAL (SELECT * FROM tellwell.deliveries
                              WHERE inbox_id = i.id AND purpose = 'notification' OFFSET 0) AS d ON true
         WHERE e.key = event.reply_to AND e.channel = event.channel);
END $$;
