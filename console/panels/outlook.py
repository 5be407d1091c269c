"""What a sender will do with its queue once it may send again."""

from datetime import datetime, timedelta

import streamlit as st

from console import ui
from console.auth.access import Visit
from console.wording import words
from db.monitoring import workers
from db.support import resume_preview
from domain.health.facts import SenderHealth
from domain.states import Reason

_WORTH_A_MENTION = timedelta(seconds=2)
_UNLESS = {
    Reason.TOPIC_CLOSED: "Their topic was closed at the last attempt. They go only if it has been reopened since.",
    Reason.TOPIC_UNKNOWN: "Their topic did not exist at the last attempt.",
}


def show(visit: Visit, sender: SenderHealth, since: datetime) -> None:
    # Only a wait that was asked for has a known end. Any other hold may be lifted at any moment.
    hold = sender.hold
    start = hold.until if hold and hold.until and hold.reason is Reason.BOT_HELD else visit.now
    outlook = resume_preview.outlook(visit.conn, start, sender=sender.name, held_since=since)
    expired = ("Expired during the hold", f"{outlook.expired_meanwhile:,}")
    if sender.name not in workers.senders_served(visit.conn):
        stranded = f"{outlook.total:,}: No running worker has this sender." if outlook.total else None
        ui.facts([("Will send on resuming", "0"), ("Will not send", stranded), expired])
        return
    about = "About " if outlook.unchecked else ""
    takes = (outlook.done_at or start) - start
    ui.facts(
        [
            ("Will send on resuming", f"{about}{outlook.will_send:,}"),
            ("Will expire before their turn", f"{about}{outlook.will_expire:,}"),
            ("Will wait for their own time", f"{outlook.will_wait:,}" if outlook.will_wait else None),
            *(("Will fail", f"{count:,}: {_UNLESS[reason]}") for reason, count in outlook.refused.most_common()),
            *(
                ("Will not send", f"{count:,}: {words.why(reason, sender.channel)}")
                for reason, count in outlook.stopped.most_common()
            ),
            expired,
            ("Sending will take", f"About {words.span(takes)}" if takes >= _WORTH_A_MENTION else None),
        ]
    )
    if outlook.will_expire and start == visit.now:
        st.caption("These figures are for resuming this instant. More may expire with every second.")
    if outlook.unchecked:
        st.caption(f"The first {resume_preview.CHECKED:,} had every check, and the rest only that of the deadline.")
