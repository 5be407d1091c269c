"""The attempts that have just failed, by cause: what a surge of failures is made of."""

from console import lists, ui
from console.auth.access import Visit
from console.wording import words
from db.support.deliveries import failing_attempts
from domain.health.facts import SURGE_WINDOW


def show(visit: Visit) -> None:
    window = words.span(SURGE_WINDOW)
    about = f"What failed or went unconfirmed in the last {window}, whether or not it is tried again. "
    ui.title("Failing attempts", ui.joined([about, ui.link("Deliveries that failed for good", "failed")]))
    causes = failing_attempts.by_cause(visit.conn, visit.now - SURGE_WINDOW)
    if not causes:
        ui.empty(f"No attempt has failed in the last {window}.")
        return
    ui.table(
        {
            "Cause": ui.with_note(words.why(each["reason"], each["channel"], past=True), each["last_error"]),
            "Sender": words.sender(each["sender"], each["channel"]),
            "Failures": ui.with_note(f"{each['count']:,}", each["still_open"] and f"{each['still_open']:,} still open"),
            "For example": ui.notification_link(each["example"]) if each["example"] else "A reply of the bot",
            "Latest": lists.moment(each["latest"], visit.now),
        }
        for each in causes
    )
