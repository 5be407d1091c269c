"""The Bot API's methods: each takes a call and gives its result or raises a Refusal."""
