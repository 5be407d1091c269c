"""What people wrote to the bot, and answering it."""

from base64 import b64encode
from functools import partial

import streamlit as st
from markupsafe import Markup

from console import deployment, lists, ui
from console.actions import clicks, export
from console.auth import access
from console.auth.access import NotAllowed, Visit
from console.wording import words
from db.core.calls import Refusal
from db.core.connection import Row
from db.delivery.history import audit
from db.recipients import people
from db.replies import answering
from db.support import search
from db.support.deliveries import entries
from domain.replies.message import MAX_FILE_MEGABYTES, FileState
from domain.senders.routes import DEFAULT_BOT, TELEGRAM, is_chat_address

_REVEALED, _DRAFT = "revealed", "draft"
_LONGEST_ANSWER = 4000
_DOWNLOAD = "application/octet-stream"
_PHOTO_FORMATS = {b"\xff\xd8\xff": "jpeg", b"\x89PNG": "png"}
_FILE_STATES = {
    FileState.FETCHING: "Not fetched from Telegram yet. The bot process keeps trying.",
    FileState.TOO_BIG: f"Not kept, because it is larger than {MAX_FILE_MEGABYTES} MB.",
    FileState.OVER_LIMIT: "Not kept, because this chat had sent too much in 24 hours.",
    FileState.UNAVAILABLE: "Telegram did not hand it over. Ask the person to send it again.",
}
_OVERTAKEN = "This message was answered, marked or deleted meanwhile."


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    if not (asked := ui.asked("id")):
        _lists(visit)
    elif (number := search.as_number(asked)) is not None and (message := answering.read(visit.conn, number)):
        _one(visit, message)
    else:
        ui.title("Replies")
        more = "It may have been erased, or be older than Tellwell is set to keep it."
        ui.notice("warn", f"There is no reply “{asked}”.", more, link=ui.link("All replies", "replies"))


def _lists(visit: Visit) -> None:
    ui.title("Replies", "What people wrote to the bot. This page refreshes itself.")
    if count := answering.count_unanswered(visit.conn):
        ui.heading(f"{count:,} unanswered", "Oldest first. Each stays here until an answer has arrived.")
    none = "No reply is waiting. People's messages are kept only with TELLWELL_REPLIES=keep."
    lists.paged("unanswered", None, partial(answering.unanswered, visit.conn), partial(_table, visit, None), none)
    lists.paged("settled", None, partial(answering.settled, visit.conn), partial(_table, visit, "Dealt with"), "")


def _table(visit: Visit, heading: str | None, rows: list[Row]) -> None:
    if heading:
        ui.heading(heading, "Newest first.")
    latest = entries.read(visit.conn, [row["answers"][-1] for row in rows if row["answers"]])
    states = {each["id"]: each["state"] for each in latest}
    ui.table(
        {
            "Reply": ui.with_note(ui.link(ui.unbroken(f"Reply #{row['id']}"), "replies", id=row["id"]), _sorts(row)),
            "From": ui.with_note(ui.person_link(row["recipient"]), _bot(row)),
            "Replies to": ui.notification_link(row["notification_id"]) if row["notification_id"] else "",
            "State": _badge(row, states.get(row["answers"][-1]) if row["answers"] else None),
            "When": lists.moment(row["at"], visit.now),
        }
        for row in rows
    )


def _sorts(message: Row) -> str:
    return ", ".join(["Text"] * message["has_text"] + [words.label(each["type"]) for each in message["files"]])


def _bot(message: Row) -> str | None:
    return None if message["sender"] == DEFAULT_BOT else words.sender(message["sender"], TELEGRAM)


def _badge(message: Row, state_of_answer: str | None) -> Markup:
    if message["dismissed_by"]:
        return ui.badge("Needs no answer", "plain")
    if not message["is_unanswered"]:
        return ui.badge("Answered", "good")
    if state_of_answer is None:
        return ui.badge("Unanswered", "warn")
    return ui.badge(f"Answer {state_of_answer}", lists.TONES[state_of_answer])


def _one(visit: Visit, message: Row) -> None:
    answers = entries.read(visit.conn, message["answers"])
    badge = _badge(message, answers[-1]["state"] if answers else None)
    about = ["From", ui.person_link(message["recipient"]), badge, "·", ui.link("All replies", "replies")]
    ui.title(f"Reply #{message['id']}", ui.joined(about, " "))
    left, right = st.columns([3, 2], gap="large")
    with right:
        _circumstances(visit, message)
    with left:
        ui.heading("What they wrote", _sorts(message))
        with st.container():
            _content(visit, message)
        ui.heading("Answer", "It quotes their message, and obeys their settings like any other notification.")
        ui.draw(_answers(visit, message, answers))
        if visit.member.is_operator:
            _answer_form(message, is_repeat=any(each["state"] != "failed" for each in answers))
        else:
            st.caption("Only an operator can answer.")
    others = partial(answering.others_of, visit.conn, message)
    lists.paged("others", message["id"], others, partial(_table, visit, "Their other messages"), "")


def _circumstances(visit: Visit, message: Row) -> None:
    tie = message["notification_id"]
    before = None if tie else answering.sent_before(visit.conn, message)
    here = people.occupants(visit.conn, message["sender"], message["chat_id"])
    accounts = here.ids if here.linked and is_chat_address(message["recipient"]) else []
    ui.heading("About it")
    ui.facts(
        [
            ("Received", lists.moment(message["at"], visit.now)),
            ("Through", _bot(message)),
            ("Replies to", tie and ui.notification_link(tie)),
            ("Last sent before it", before and ui.with_note(ui.notification_link(before), "It may be about another.")),
            ("Accounts in this chat", ui.joined(map(ui.person_link, accounts), ", ") or None),
            ("Needs no answer, said", message["dismissed_by"]),
        ]
    )


def _content(visit: Visit, message: Row) -> None:
    here = ui.kept_while_here()
    if not visit.member.is_operator:
        here.pop(_REVEALED, None)
        st.caption("Hidden. Only an operator can reveal it.")
        return
    if not here.get(_REVEALED):
        st.caption("Hidden. Revealing it is recorded under your name.")
        if st.button("Reveal content", icon=":material/visibility:"):
            audit(visit.conn, visit.operator(), "reveal_reply", reply=message["id"])
            here[_REVEALED] = True
            st.rerun()
        return
    bubble = Markup('<figure class="message"><div class="bubble">{}<div dir="auto">{}</div></div></figure>')
    files = ui.joined(_file(visit, each) for each in message["files"])
    ui.draw(bubble.format(files, answering.text_of(visit.conn, message["id"])))
    with st.container(horizontal=True):
        for number, file in enumerate(message["files"], 1):
            if file["state"] == FileState.STORED:
                st.download_button(
                    f"Download file {number}" if len(message["files"]) > 1 else "Download the file",
                    partial(_download, access.identifier(), file),
                    file["name"],
                    _DOWNLOAD,
                    key=f"download.{file['id']}",
                    icon=":material/download:",
                    on_click="ignore",
                )
        st.button("Hide content", icon=":material/visibility_off:", on_click=here.pop, args=(_REVEALED, None))


def _file(visit: Visit, file: Row) -> Markup:
    size = f"{max(file['size'] / 1000, 1):,.0f} kB" if file["size"] else None
    about = " · ".join(filter(None, (words.label(file["type"]), size, _FILE_STATES.get(file["state"]))))
    content = (file["type"] == "photo" and answering.content_of(visit.conn, file["id"])) or b""
    picture = Markup('<img alt="Their photo" src="data:image/{};base64,{}">')
    formats = (name for start, name in _PHOTO_FORMATS.items() if content.startswith(start))
    shown = ui.joined(picture.format(name, b64encode(content).decode()) for name in formats)
    return Markup('<div class="file">{}{}</div>').format(shown, ui.with_note(file["name"], about))


def _download(identify: access.Identifier, file: Row) -> bytes:
    """Runs outside any page, and perhaps long after it was drawn, so it checks the account itself."""
    with deployment.current().pool.connection() as conn:
        member = identify(conn)
        if member is None or not member.is_operator:
            raise NotAllowed
        content = answering.content_of(conn, file["id"])
    if content is None:
        raise LookupError("The file has been deleted.")
    export.keep_until_fetched(content, _DOWNLOAD, file["name"])
    return content


def _answers(visit: Visit, message: Row, answers: list[Row]) -> Markup:
    by = answering.answerers(visit.conn, message)
    return ui.joined(
        ui.notice_html(
            lists.TONES[each["state"]],
            f"Answer by {by.get(each['id'], 'staff')}, {words.relative(each['due_at'], visit.now)}:",
            each["explanation"] or lists.PRUNED,
            link=ui.notification_link(each["id"]),
        )
        for each in answers
    )


def _answer_form(message: Row, *, is_repeat: bool) -> None:
    # The key changes only when this visitor's answer is queued, so a draft outlives whatever a colleague does.
    draft = f"answer.{message['id']}.{ui.kept_while_here().get(_DRAFT, 0)}"
    st.text_area("Your answer", key=draft, max_chars=_LONGEST_ANSWER)
    with st.container():
        again = f"again.{message['id']}.{len(message['answers'])}" if is_repeat else None
        if again:
            st.checkbox("Send another answer, besides the one above", key=again)
    with st.container(horizontal=True):
        clicks.button("Send answer", partial(_send, message, draft, again), key="send", type="primary")
        if message["dismissed_by"]:
            clicks.button("Needs an answer after all", partial(_dismiss, message, undo=True), key="reopen")
        elif message["is_unanswered"]:
            clicks.button("Needs no answer", partial(_dismiss, message, undo=False), key="dismiss")


def _send(shown: Row, draft: str, again: str | None, visit: Visit) -> str:
    actor, text = visit.operator(), st.session_state.get(draft, "").strip()
    if not text:
        return "Write an answer first. Nothing more was sent." if shown["answers"] else "Write an answer first."
    if again and not st.session_state.get(again):
        return "Not sent, because this message has an answer already. Tick the box to send another."
    try:
        if answering.answer(visit.conn, shown, text, actor=actor) is None:
            return f"Nothing more was sent. {_OVERTAKEN}"
    except Refusal as refusal:
        # Caught here, since a run that ends early forgets the draft.
        return f"Not sent. {words.refusal(refusal.field, refusal.problem)}"
    ui.kept_while_here()[_DRAFT] = len(shown["answers"]) + 1
    return "The answer is queued. This page shows what becomes of it."


def _dismiss(shown: Row, visit: Visit, *, undo: bool) -> str:
    if not answering.dismiss(visit.conn, shown, actor=visit.operator(), undo=undo):
        return f"Nothing was changed. {_OVERTAKEN}"
    return "The mark is removed." if undo else "Marked as needing no answer."
