"""Each sender and its credentials, and the controls over sending as a whole. The console never has a token."""

import uuid
from functools import partial

import streamlit as st

from console import attention, lists, outlook, ui, words
from console.access import Visit
from db import controls
from db.connection import Row
from db.support import entries, health, people
from db.support.health import Health, SenderDetails
from domain.senders import TELEGRAM
from domain.states import Reason


def show(visit: Visit) -> None:
    ui.title("Credentials", "Each sender, and whatever holds up sending. This page refreshes itself.")
    state = health.read(visit.conn)
    concerns = attention.of_the_service(state, visit.now)
    notices = ui.joined(ui.notice_html(each.tone, each.headline, each.steps) for each in concerns)
    ui.draw(notices or ui.notice_html("good", "Nothing is holding up sending."))
    left, right = st.columns(2, gap="large")
    with left:
        for sender in state.senders:
            name = words.sender(sender.health.name, sender.health.channel)
            ui.heading(name if len(state.senders) > 1 or not state.bots else "The bot")
            _credential(visit, sender)
            if sender.health.poller is not None:
                _polling(visit, sender)
            elif sender.health.forwarded is not None:
                since = sender.health.forwarded.unhandled_since
                waiting = lists.moment(since, visit.now) if since else "None"
                ui.facts([("Updates", "The application forwards them"), ("Oldest that waits", waiting)])
        if visit.member.is_operator and st.button("Check now", icon=":material/sync:"):
            controls.ask_for_probe(visit.conn, actor=visit.operator())
            ui.announce(
                "A worker will check each sender." if state.seen.workers else "It will be checked when a worker runs."
            )
    with right:
        _sending(visit, state)
        _test_message(visit, state)
    ui.heading("Updates set aside", "They had no effect. What people typed is never shown.")
    when_empty = "Every update from Telegram was handled. One that could not be would appear here."
    lists.paged("set_aside", None, partial(health.set_aside, visit.conn), partial(_set_aside, visit), when_empty)


def _credential(visit: Visit, sender: SenderDetails) -> None:
    credential = sender.credential
    if credential is None:
        if sender.health.channel == TELEGRAM:
            ui.empty("No worker has used a token yet. The bot's name and the token's fingerprint would appear here.")
        else:
            ui.empty("No worker has checked its server yet.")
        return
    refused = ui.badge("Refused", "bad")
    account = (
        ui.with_note(refused, sender.health.holds.refusal) if sender.health.held_for is Reason.ACCOUNT_REFUSED else None
    )
    if credential["refused_at"]:
        verdict = refused
    elif credential["probe_error"] or not credential["probed_at"] or sender.health.holds.unreachable_since:
        verdict = ui.badge("Not confirmed", "warn")
    else:
        verdict = ui.badge("Accepted", "good")
    name = f"@{credential['username']}" if credential["username"] else "Not known yet"
    of_a_bot = [
        ("Bot", ui.with_note(name, f"Id {credential['bot_id']}")),
        ("Token's fingerprint", ui.joined([credential["fingerprint"], verdict], " ")),
        # A frozen bot's token is still good, and a new one would not help.
        ("Account", account),
    ]
    ui.facts(
        [
            *(of_a_bot if credential["bot_id"] else [("Account", account or verdict)]),
            ("Last check", lists.moment(credential["probed_at"], visit.now) if credential["probed_at"] else "Never"),
            ("Its error", credential["probe_error"]),
        ]
    )


def _polling(visit: Visit, sender: SenderDetails) -> None:
    poller = sender.poller
    if poller is None:
        ui.empty("The bot process has never polled. Its last poll and any conflict would appear here.")
        return
    conflicts = "None"
    if poller["conflict_at"]:
        conflicts = f"{poller['conflicts']} in a row, the last {words.relative(poller['conflict_at'], visit.now)}"
    ui.facts(
        [
            ("Poller", ui.badge("Listening", "good") if sender.is_polling else ui.badge("Silent", "bad")),
            ("Last poll", lists.moment(poller["polled_at"], visit.now) if poller["polled_at"] else "Never"),
            ("Conflicts", conflicts),
            ("Last error", poller["error"]),
        ]
    )


def _sending(visit: Visit, state: Health) -> None:
    paused_at = state.seen.paused_at
    senders = state.seen.senders
    ui.heading("Sending")
    if paused_at:
        ui.say(words.why(Reason.SENDING_PAUSED))
    elif not any(each.hold for each in senders):
        ui.say("There is no hold. A pause stops every message, while deadlines keep running.")
    for sender in senders:
        name = f"{words.sender(sender.name, sender.channel)}: " if len(senders) > 1 else ""
        if sender.hold:
            also = " Resuming does not lift this hold, and these figures are for when it ends." if paused_at else ""
            ui.say(name + words.why(sender.hold.reason, sender.channel) + also)
            outlook.show(visit, sender, min(sender.hold.since, paused_at or sender.hold.since))
        elif paused_at:
            if name:
                ui.say(f"{name}It has no hold of its own.")
            outlook.show(visit, sender, paused_at)
    if not visit.member.is_operator:
        st.caption("Only an operator can pause or resume sending, ask for a check or send a test.")
    elif paused_at:
        if st.button("Resume sending", type="primary", icon=":material/play_arrow:"):
            controls.resume_sending(visit.conn, actor=visit.operator())
            ui.announce("The pause is lifted.")
    else:
        # Two steps, so that the second half of a double click on Resume does not pause again.
        with st.popover("Pause all sending", icon=":material/pause:"):
            st.caption("Nobody gets anything until an operator resumes. Reminders and offers may expire.")
            if st.button("Pause now", type="primary"):
                controls.pause_sending(visit.conn, actor=visit.operator())
                ui.announce("All sending is paused.")


def _test_message(visit: Visit, state: Health) -> None:
    if not visit.member.is_operator:
        return
    ui.heading("Send a test message", "It obeys the person's settings, like any other.")
    with st.form("test", border=False):
        to = ui.cleaned(st.text_input("Recipient id, or chat:ID", max_chars=200)).strip()
        names = {words.sender(each.name, each.channel): each.name for each in state.seen.senders}
        sender = names[st.selectbox("Through", names) if len(names) > 1 else next(iter(names))]
        submitted = st.form_submit_button("Send test", icon=":material/send:")
    if submitted and not to.startswith("chat:") and people.person(visit.conn, to) is None:
        ui.notice("warn", f"There is no recipient “{to}”.")
    elif submitted:
        # The same test within ten seconds is a double click, and its repeated key sends nothing.
        asked, at, key = st.session_state.get("test.asked", (None, visit.now, ""))
        if asked != (to, sender) or (visit.now - at).total_seconds() > 10:
            key = str(uuid.uuid4())
            st.session_state["test.asked"] = ((to, sender), visit.now, key)
        sent = controls.send_test(visit.conn, to, actor=visit.operator(), sender=sender, key=key)
        st.session_state["test.sent"] = sent
    if "test.sent" in st.session_state:
        for test in entries.read(visit.conn, [st.session_state["test.sent"]]):
            link = ui.notification_link(test["id"])
            ui.notice(lists.TONES[test["state"]], "Your test:", test["explanation"] or lists.PRUNED, link=link)


def _set_aside(visit: Visit, rows: list[Row]) -> None:
    ui.table(
        ("Received", "Update", "Chat", "Why"),
        (
            (
                lists.moment(row["received_at"], visit.now),
                ui.with_note(words.label(row["type"]), row["update_id"]),
                ui.link(row["chat_id"], "search", q=row["chat_id"]) if row["chat_id"] else "Unknown",
                f"It {row['error']}",
            )
            for row in rows
        ),
    )
