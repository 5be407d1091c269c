"""The bridge's messages that failed or may not have arrived. They belong to a turn, so nobody can retry them."""

from functools import partial

from console import lists, ui
from console.auth.access import Visit
from console.wording import words
from db.core.connection import Row
from db.support import bridge
from domain.states import State


def show(visit: Visit, state: State) -> None:
    """Nothing at all where no bridge has had such trouble."""
    fetch = partial(bridge.failures, visit.conn, state)
    if not fetch(None).rows:
        return

    def draw(rows: list[Row]) -> None:
        ui.table(
            {
                "Message": f"{words.label(row['what'])}, part {row['part']}",
                "Chat": row["chat_id"],
                "State": lists.state_badge(row["state"]),
                "What happened": ui.with_note(words.why(row["reason"], past=True), row["error"]),
                "When": lists.moment(row["at"], visit.now),
            }
            for row in rows
        )

    ui.heading("From the agent bridge", "These cannot be retried here. The person can ask the agent again.")
    lists.paged(f"bridge.{state}", state, fetch, draw, "")
