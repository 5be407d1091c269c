"""What a sender will do with its queue once it may send again."""

from datetime import datetime

from console import deployment, ui, words
from console.access import Visit
from db.support import resuming
from domain.health import SenderHealth


def show(visit: Visit, sender: SenderHealth, since: datetime) -> None:
    rate = deployment.current().rate_of(sender.name)
    outlook = resuming.outlook(visit.conn, visit.now, sender=sender.name, held_since=since, per_second=rate)
    stopped = [
        ("Will not send", f"{count:,}: {words.why(reason, sender.channel)}")
        for reason, count in outlook.stopped.most_common()
    ]
    ui.facts(
        [
            ("Will send on resuming", f"{'At most ' if outlook.unchecked else ''}{outlook.will_send:,}"),
            ("Will expire before their turn", f"{outlook.will_expire:,}"),
            ("Will wait for their own time", f"{outlook.will_wait:,}" if outlook.will_wait else None),
            *stopped,
            ("Expired during the hold", f"{outlook.expired_meanwhile:,}"),
        ]
    )
