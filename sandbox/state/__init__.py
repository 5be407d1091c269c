"""What the sandbox knows: bots, chats, files, updates and allowances."""
