"""An action that is asked about first. Confirming carries out what the question was made from, and only once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from console import ui
from console.actions import clicks
from console.actions.transient_state import Slot
from console.auth.access import Visit


@dataclass(frozen=True, slots=True)
class Question:
    headline: str
    more: object
    # The button's label. That is Markdown, so it holds no user's text.
    yes: str
    action: clicks.Action


_ASKED: Slot[Question] = Slot("confirmation")


def ask(about: object, question: Question) -> None:
    """`about` is what the page shows. The question is dropped when that changes."""
    _ASKED.put(question, about)


def is_shown(about: object) -> bool:
    """Draws the open question, if there is one."""
    if (held := _ASKED.get(about)) is None:
        return False

    def confirm(visit: Visit) -> str:
        _ASKED.drop()
        return held.value.action(visit)

    ui.notice("warn", held.value.headline, held.value.more)
    with st.container(horizontal=True):
        # Cancel takes the place of the button that asked, so the second half of a double click confirms nothing.
        _ASKED.dismissal(held, "Cancel")
        clicks.button(held.value.yes, confirm, key=f"{held.token}.confirm", type="primary")
    return True


def button(label: str, about: object, question: Callable[[], Question], *, icon: str) -> None:
    """A button that gives way to its question."""
    if not is_shown(about) and st.button(label, key=f"ask {about}", icon=f":material/{icon}:"):
        ask(about, question())
        st.rerun()


def leaving(action: clicks.Action) -> clicks.Action:
    """For removing what the page is about, after which it goes back to its list."""
    return partial(_then_leave, action)


def _then_leave(action: clicks.Action, visit: Visit) -> str:
    result = action(visit)
    st.query_params.clear()
    ui.announce(result)
    return result
