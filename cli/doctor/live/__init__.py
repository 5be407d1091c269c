"""`tellwell doctor --live`: tries what Tellwell assumes about Telegram, in a chat of the user's own."""
