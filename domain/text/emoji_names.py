"""Emoji by the names that GitHub, Slack and ntfy give them."""

import re

import emoji

# Not inside a time such as 12:100:30, or an address such as aa:ab:cd.
EMOJI_NAME = re.compile(r"(?<!\w):([a-z0-9_+-]{1,64}):(?::skin-tone-[2-6]:)?(?!\w)", re.ASCII)
_OUTSIDE_CODE = re.compile(rf"`[^`]+`|{EMOJI_NAME.pattern}", re.ASCII)


def emoji_named(name: str) -> str:
    """Empty if there is none. Slack has "large_" before the names of some shapes."""
    for spelling in (name, name.removeprefix("large_")):
        if emoji.is_emoji(found := emoji.emojize(f":{spelling}:", language="alias")):
            return found
    return ""


def with_emoji(text: str) -> str:
    return _OUTSIDE_CODE.sub(lambda found: (found[1] and emoji_named(found[1])) or found[0], text)
