"""Buttons on a page that refreshes itself.

Streamlit forgets a click if the next run no longer draws its button, as happens when a colleague was quicker. So a
click is kept with what its button stood for, and the page carries it out before it reads anything.
"""

from collections.abc import Callable
from typing import Any

import streamlit as st

from console import ui
from console.auth.access import NotAllowed, Visit

# Returns what to tell of its result. That is Markdown, so it holds no user's text.
Action = Callable[[Visit], str]
_CLICKED = "clicked"


def button(label: str, action: Action, *, key: str, **looks: Any) -> None:
    st.button(label, key=key, on_click=ui.kept_while_here().__setitem__, args=(_CLICKED, action), **looks)


def carry_out(visit: Visit) -> None:
    if action := ui.kept_while_here().pop(_CLICKED, None):
        try:
            result = action(visit)
        except NotAllowed:
            result = "Nothing was done: your role no longer allows that."
        st.toast(result, duration="long")
