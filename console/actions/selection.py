"""Picking rows of a list."""

from collections.abc import Sequence

import streamlit as st

from db.core.connection import Row


def choose(label: str, shown: Sequence[Row], placeholder: str, *, key: str) -> list[int]:
    """What was chosen stays chosen when it leaves the list, or Streamlit would drop it without a word."""
    known: dict[int, str] = st.session_state.get(f"{label}.names", {})
    names = {each: known[each] for each in st.session_state.get(key, ()) if each in known}
    names |= {row["id"]: f"#{row['id']} to {row['recipient']}" for row in shown}
    st.session_state[f"{label}.names"] = names
    return st.multiselect(
        label, sorted(names, reverse=True), format_func=names.__getitem__, placeholder=placeholder, key=key
    )
