"""What an action did. Whatever went otherwise than shown stays on the page until it is dismissed."""

from collections.abc import Mapping

import streamlit as st

from console import ui
from console.actions.transient_state import Slot

_RECEIPT: Slot[tuple[str, Mapping[int, object]]] = Slot("receipt")


def give(place: object, headline: str, exceptions: Mapping[int, object]) -> None:
    """`exceptions` are by notification. The page is drawn afresh."""
    if exceptions:
        _RECEIPT.put((headline, exceptions), place)
    else:
        _RECEIPT.drop()
    ui.announce(headline)


def show(place: object) -> None:
    if held := _RECEIPT.get(place):
        headline, exceptions = held.value
        with st.container(border=True):
            ui.notice("warn", headline)
            ui.table(
                {"Notification": ui.notification_link(each), "What happened": what} for each, what in exceptions.items()
            )
            _RECEIPT.dismissal(held, "Dismiss")
