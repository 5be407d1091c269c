"""From templates and Markdown to text with entities, in pieces that Telegram accepts."""
