"""What a notification said. It is hidden until an operator reveals it."""

import streamlit as st

from console import ui, words
from console.access import Visit
from db.history import audit
from db.support import details

_REVEALED = "revealed"


def show(visit: Visit, notification_id: int) -> None:
    if not visit.member.is_operator:
        st.caption("Hidden. Only an operator can reveal it.")
        return
    if st.session_state.get(_REVEALED) != notification_id:
        st.caption("Hidden. Revealing it is recorded under your name.")
        if st.button("Reveal content", icon=":material/visibility:"):
            audit(visit.conn, visit.operator(), "reveal", delivery_id=notification_id)
            st.session_state[_REVEALED] = notification_id
            st.rerun()
        return
    content = details.content(visit.conn, notification_id)
    if content is None:
        st.caption("Tellwell made this message itself, so it has no content of its own.")
        return
    fields = [*content["data"].items(), ("button", content["label"]), ("link", content["url"])]
    fields += [("choice", each["label"]) for each in content["choices"]]
    fields += [(each["type"], each["name"] or each["url"]) for each in content["attachments"]]
    ui.facts((words.label(name), ui.verbatim(str(value))) for name, value in fields if value is not None)
    st.button("Hide content", icon=":material/visibility_off:", on_click=st.session_state.pop, args=(_REVEALED, None))
