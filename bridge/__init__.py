"""Streaming chat between Telegram and an agent runtime."""
