"""Everything that speaks to Telegram: the transport, the poller and the commands that people type."""
