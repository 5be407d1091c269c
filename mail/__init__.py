"""The e-mail channel: a message as a mail, and one SMTP transaction to send it."""
