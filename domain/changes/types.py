"""What the application is told."""

from fnmatch import filter as matching

from domain.states import State

TYPES = (
    *(f"notification.{state}" for state in State if not state.is_open),
    "action.answered",
    "action.unanswered",
    *(f"alert.{what}" for what in ("acknowledged", "unacknowledged", "silenced", "unsilenced", "resolved")),
    "audience.joined",
    "audience.left",
    "message.received",
    *(f"recipient.{what}" for what in ("linked", "paused", "returned", "changed")),
)


def chosen_types(listed: str) -> frozenset[str]:
    """From names, or patterns such as `recipient.*`, with commas or spaces between them."""
    found = [matching(TYPES, name) for name in listed.replace(",", " ").split()]
    if not found or not all(found):
        raise ValueError(f"must list some of {', '.join(TYPES)}, or a family such as recipient.*")
    return frozenset().union(*found)
