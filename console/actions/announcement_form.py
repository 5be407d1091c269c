"""The fields of an announcement. The draft in the database is the truth, and each field only shows and changes it."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, time
from functools import cache, partial
from importlib.resources import files as package_files
from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from console import ui
from console.actions import clicks
from console.auth import uploads
from console.auth.access import Visit
from console.wording import words
from db.content import files
from db.core.calls import Refusal
from db.core.connection import Row
from db.support.announcing import announcements
from domain.content.announcement import MAIN, MOST_FILES, Draft, Timing
from domain.content.kinds import Kind

_EDITS, _UPLOADER, _REFUSED = "compose.edits", "compose.uploader", "compose.refused"
_MOST_CHARACTERS = 20_000
_TIMINGS = {Timing.NOW: "Now", Timing.IN_ZONE: "At a set time", Timing.LOCAL: "On each person's clock"}
_MARKDOWN = "Markdown works: `**bold**`, `*italic*`, `[a link](https://example.com)`, lists and quotes."


def save(visit: Visit) -> None:
    """Stores what has been typed or uploaded. It stays in the session until the database has it."""
    if edits := st.session_state.get(_EDITS):
        announcements.change(visit.conn, visit.operator(), edits)
        del st.session_state[_EDITS]
    if uploaded := st.session_state.get(_uploader_key()):
        ui.kept_while_here()[_REFUSED] = [problem for each in uploaded if (problem := _attach(visit, each))]
        # A new key empties the uploader.
        st.session_state[_UPLOADER] = st.session_state.get(_UPLOADER, 0) + 1


def version_name(version: str) -> str:
    return "Main text" if version == MAIN else words.language(version)


def message(draft: Draft, kind: Kind, kinds: Mapping[str, Kind], languages: Sequence[str]) -> None:
    field = partial(_field, draft)
    script = (package_files("console") / "assets" / "typing.js").read_text(encoding="utf-8")
    st.sidebar.html(f"<script>{script}</script>", unsafe_allow_javascript=True)
    if len(kinds) > 1:
        about = "The kind sets the wording around your text, and whether it waits for a person's hours."
        st.selectbox("Kind", kinds, format_func=words.label, help=about, **field("kind", shown=kind.name))
    _version(draft, kind, MAIN)
    st.text_input("Button's link", placeholder="https://", max_chars=2000, live=True, **field("url", ""))
    st.multiselect(
        "Translations",
        list(dict.fromkeys([*languages, *draft.versions[1:]])),
        format_func=words.language,
        accept_new_options=True,
        placeholder="Choose a language, or type a code such as fr",
        help="Whoever has none of these languages gets the main text.",
        **field("languages", [], stored=lambda chosen: [each for each in chosen if _is_a_locale(each)]),
    )
    for each in draft.versions[1:]:
        with st.container(border=True):
            _version(draft, kind, each)
    _files(draft)
    st.checkbox("Deliver without sound", **field("silent", False))


def addressing(draft: Draft, audiences: Mapping[str, Row], bots: Sequence[str], bot: str) -> None:
    def audience_name(name: str) -> str:
        if (found := audiences.get(name)) is None:
            return f"{name} (deleted)"
        label = f"{found['label']} · " if found["label"] not in (None, name) else ""
        return f"{label}{name} ({found['size']:,})"

    field = partial(_field, draft)
    offered = list(dict.fromkeys([*audiences, *draft.audiences]))
    st.multiselect("Audiences", offered, format_func=audience_name, select_all=False, **field("audiences", []))
    if len(bots) > 1:
        st.selectbox("Bot", bots, **field("bot", shown=bot))
    st.radio("When", _TIMINGS, format_func=_TIMINGS.__getitem__, horizontal=True, **field("timing", shown=draft.timing))
    if draft.timing is not Timing.NOW:
        day, clock = st.columns(2)
        day.date_input("Day", None, format="YYYY-MM-DD", **field("day", read=date.fromisoformat, stored=_as_text))
        clock.time_input("Time", None, **field("time", read=time.fromisoformat, stored=_as_text))
    if draft.timing is Timing.IN_ZONE:
        st.selectbox("Time zone", _zones(), **field("zone", "UTC"))


def _version(draft: Draft, kind: Kind, version: str) -> None:
    field, language = partial(_field, draft), "" if version == MAIN else f" in {words.language(version)}"
    if "title" in kind.data:
        st.text_input(f"Title{language}", max_chars=500, live=True, **field(f"title.{version}", ""))
    st.text_area(f"Text{language}", height=160, max_chars=_MOST_CHARACTERS, **field(f"text.{version}", ""))
    if version == MAIN:
        st.caption(
            _MARKDOWN if "format" in kind.data else "This kind shows the text as it is typed, without formatting."
        )
    st.text_input(f"Button's label{language}", max_chars=64, live=True, **field(f"label.{version}", ""))


def _field(
    draft: Draft,
    name: str,
    empty: object = None,
    *,
    shown: object = None,
    read: Callable[[Any], object] = lambda value: value,
    stored: Callable[[Any], object] = lambda value: value,
) -> dict[str, Any]:
    """A widget's arguments."""
    key, kept = f"compose.{name}", draft.fields.get(name)
    value = shown or (empty if kept is None else read(kept))
    # Only if it differs, since setting it would overwrite what is being typed.
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def note() -> None:
        typed = st.session_state[key]
        st.session_state.setdefault(_EDITS, {})[name] = stored(typed.replace("\0", "") if type(typed) is str else typed)

    return {"key": key, "on_change": note}


def _files(draft: Draft) -> None:
    uploads.offer()
    st.file_uploader("Files", accept_multiple_files=True, key=_uploader_key())
    for problem in ui.kept_while_here().get(_REFUSED, ()):
        ui.notice("bad", "A file was not added.", problem)
    for each in draft.files:
        with st.container(horizontal=True, vertical_alignment="center"):
            ui.say(each["name"])
            clicks.button("Remove", partial(_detach, each["id"]), key=f"remove.{each['id']}", icon=":material/close:")


def _uploader_key() -> str:
    return f"{_UPLOADER}.{st.session_state.get(_UPLOADER, 0)}"


def _attach(visit: Visit, upload: Any) -> str | None:
    """What is wrong with it, if anything."""
    author = visit.operator()
    try:
        with visit.conn.transaction():
            attached = announcements.draft_of(visit.conn, author, lock=True).files
            if len(attached) >= MOST_FILES:
                raise Refusal("files", f"a message can have at most {MOST_FILES} files")
            new = files.put(visit.conn, upload.name, upload.getvalue())
            announcements.change(visit.conn, author, {"files": attached if new in attached else [*attached, new]})
    except Refusal as refusal:
        return f"{upload.name}: {refusal.problem}."
    return None


def _detach(file: str, visit: Visit) -> str:
    author = visit.operator()
    with visit.conn.transaction():
        attached = announcements.draft_of(visit.conn, author, lock=True).files
        left = [each for each in attached if each["id"] != file]
        if left == attached:
            return "The draft no longer had that file."
        announcements.change(visit.conn, author, {"files": left})
    return "The file is removed."


def _is_a_locale(typed: str) -> bool:
    return typed.isprintable() and words.language(typed) != typed


def _as_text(value: date | time | None) -> str | None:
    return None if value is None else value.isoformat()


@cache
def _zones() -> list[str]:
    # The signs of "Etc/GMT+3" and its like are the opposite of what people expect.
    return ["UTC", *sorted(each for each in available_timezones() if "/" in each and not each.startswith("Etc/"))]
