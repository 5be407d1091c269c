"""Who may act, and the record of what they did."""
