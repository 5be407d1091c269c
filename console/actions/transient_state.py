"""A value that lasts only while every run of the page draws it, so that it cannot come back later.

The session outlives filters, pages and empty lists. But Streamlit forgets a widget as soon as one run leaves it out,
so the value is tied to the button that dismisses it.
"""

import secrets
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import streamlit as st

T = TypeVar("T")


@dataclass(slots=True)
class Held(Generic[T]):
    value: T
    scope: object
    # For the keys of its widgets, so that no click or tick that was meant for an earlier one counts.
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    was_drawn: bool = False


@dataclass(frozen=True)
class Slot(Generic[T]):
    name: str

    def put(self, value: T, scope: object = None) -> None:
        st.session_state[self.name] = Held(value, scope)

    def get(self, scope: object = None) -> Held[T] | None:
        """Whoever gets it must also draw `dismissal`."""
        held: Held[T] | None = st.session_state.get(self.name)
        if held and held.scope == scope and (not held.was_drawn or held.token in st.session_state):
            return held
        self.drop()
        return None

    def dismissal(self, held: Held[T], label: str) -> None:
        st.button(label, key=held.token, on_click=self.drop)
        held.was_drawn = True

    def drop(self) -> None:
        st.session_state.pop(self.name, None)
