"""Which conversation a message or a button belongs to."""

import re
from dataclasses import dataclass

NO_TOPIC = 0
_WITH_TOPIC = re.compile(r"(.*)@([0-9]{1,10})", re.DOTALL)


@dataclass(frozen=True, slots=True)
class ConversationKey:
    """Each has its own threads, model, turn and waiting prompts. Only the pace is shared by a chat's conversations."""

    bot_id: int
    chat_id: int
    topic: int = NO_TOPIC

    @property
    def thread_id(self) -> int | None:
        """The topic as Telegram takes it."""
        return None if self.topic == NO_TOPIC else self.topic


def with_topic(data: str, topic: int) -> str:
    """A button's data names its topic, since a press on a message that has become inaccessible does not."""
    return data if topic == NO_TOPIC else f"{data}@{topic}"


def without_topic(data: str) -> tuple[str, int | None]:
    found = _WITH_TOPIC.fullmatch(data)
    return (found[1], int(found[2])) if found else (data, None)
