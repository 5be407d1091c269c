"""A form that adds something once for each filling, however often it is clicked."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from console import ui
from console.auth.access import Visit
from db.core.calls import Refusal


def _mark() -> str:
    return secrets.token_hex(8)


@dataclass(slots=True)
class AddingForm:
    """Streamlit empties a widget whose key changes, and forgets what it held."""

    # Changes with each success, so that a refusal loses nothing that was typed.
    filling: str = field(default_factory=_mark)
    # Changes with each submission. The button has it too, so a second click belongs to no button.
    submission: str = field(default_factory=_mark)
    is_submitted: bool = False
    refusal: Refusal | None = None

    def key(self, name: str, *, is_secret: bool = False) -> str:
        return f"{name}.{self.submission if is_secret else self.filling}"

    def value(self, name: str) -> Any:
        return st.session_state.get(self.key(name))

    def text(self, name: str) -> str:
        return str(self.value(name) or "").strip()

    def take_secret(self, name: str) -> str:
        return str(st.session_state.pop(self.key(name, is_secret=True), "")).strip()

    def carry_out(self, visit: Visit, add: Callable[[Visit, "AddingForm"], None]) -> None:
        """Call it before the page reads anything. It runs even if the form is no longer drawn for this account."""
        if not self.is_submitted:
            return
        self.is_submitted, self.refusal = False, None
        try:
            add(visit, self)
            self.filling = _mark()
        except Refusal as refusal:
            # A copy, since the traceback's frames hold what was typed.
            self.refusal = Refusal(refusal.field, refusal.problem, refusal.status)
        finally:
            self.submission = _mark()

    @contextmanager
    def drawn(self, label: str) -> Iterator[None]:
        def submit(submission: str) -> None:
            self.is_submitted = submission == self.submission

        with st.form(self.key("form"), border=False):
            yield
            if self.refusal:
                field_name = self.refusal.field.partition("[")[0].replace("_", " ").capitalize()
                ui.notice("bad", "Nothing was changed.", f"{field_name}: {self.refusal.problem.removesuffix('.')}.")
            key = self.key("submit", is_secret=True)
            st.form_submit_button(label, key=key, type="primary", on_click=submit, args=(self.submission,))


def here() -> AddingForm:
    form: AddingForm = ui.kept_while_here().setdefault("adding", AddingForm())
    return form
