"""What the pytest fixture `tellwell_kit` gives a test."""

from tellwell_client.testing._kit import Kit
from tellwell_client.testing._phone import Phone
from tellwell_client.testing._records import Event, Mail, Message

__all__ = ["Event", "Kit", "Mail", "Message", "Phone"]
