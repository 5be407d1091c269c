"""Each sender's credentials, and the controls over sending as a whole. No token is ever shown."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

import streamlit as st

from console import lists, ui
from console.actions import clicks, test_message
from console.auth.access import Visit
from console.panels import attention, sender_list
from console.wording import words
from db.core.connection import Row
from db.monitoring import workers
from db.monitoring.health import snapshot
from db.senders import controls
from db.support import health
from db.support.deliveries import resume_preview
from domain.health import Snapshot
from domain.health.facts import PollerHealth, SenderHealth, Verdict
from domain.states import Reason

_TONES: dict[Verdict, ui.Tone] = {Verdict.ACCEPTED: "good", Verdict.REFUSED: "bad"}
_WORTH_A_MENTION = timedelta(seconds=2)
_UNLESS = {
    Reason.TOPIC_CLOSED: "Their topic was closed at the last attempt. They go only if it has been reopened since.",
    Reason.TOPIC_UNKNOWN: "Their topic did not exist at the last attempt.",
}


def show(visit: Visit) -> None:
    clicks.carry_out(visit)
    ui.title("Credentials", "Each sender, and whatever holds up sending. This page refreshes itself.")
    seen = snapshot(visit.conn)
    concerns = [*attention.of_the_service(seen), *attention.of_updates(health.last_set_aside_at(visit.conn), visit.now)]
    ui.draw(attention.notices(concerns, on="credentials") or ui.notice_html("good", "Nothing is holding up sending."))
    left, right = st.columns(2, gap="large")
    with left:
        shown = sender_list.paged("credentials", seen, partial(_senders, visit, seen))
        if visit.member.is_operator and st.button("Check now", icon=":material/sync:"):
            controls.ask_for_probe(visit.conn, actor=visit.operator())
            ui.announce(
                "A worker will check each sender." if seen.workers else "It will be checked when a worker runs."
            )
    with right:
        _sending(visit, seen, shown)
        test_message.offer(visit, seen)
    ui.heading("Updates set aside", "They had no effect. What people typed is never shown.")
    when_empty = "Every update from Telegram was handled. One that could not be would appear here."
    lists.paged("set_aside", None, partial(health.set_aside, visit.conn), partial(_set_aside, visit), when_empty)


def _senders(visit: Visit, seen: Snapshot, senders: Sequence[SenderHealth]) -> None:
    for sender in senders:
        is_only_bot = len(seen.senders) == 1 and sender.sort.has_bots
        ui.heading("The bot" if is_only_bot else words.sender(sender.name, sender.channel))
        _credential(visit, sender)
        if sender.poller is not None:
            _polling(visit, sender.poller)
        elif sender.forwarded is not None:
            since = sender.forwarded.unhandled_since
            waiting = lists.moment(since, visit.now) if since else "None"
            ui.facts([("Updates", "The application forwards them"), ("Oldest that waits", waiting)])


def _credential(visit: Visit, sender: SenderHealth) -> None:
    credential = sender.credential
    if credential is None:
        if sender.sort.has_bots:
            ui.empty("No worker has used a token yet. The bot's name and the token's fingerprint would appear here.")
        else:
            ui.empty("No worker has checked its server yet.")
        return
    is_refused = sender.held_for is Reason.ACCOUNT_REFUSED
    account = ui.with_note(ui.badge("Refused", "bad"), sender.holds.refusal) if is_refused else None
    verdict = sender.verdict(visit.now)
    badge = ui.badge(words.label(verdict), _TONES.get(verdict, "warn"))
    name = f"@{credential.username}" if credential.username else "Not known yet"
    of_a_bot = [
        ("Bot", ui.with_note(name, f"Id {credential.bot_id}")),
        ("Token's fingerprint", ui.joined([credential.fingerprint, badge], " ")),
        # A frozen bot's token is still good, and a new one would not help.
        ("Account", account),
    ]
    ui.facts(
        [
            *(of_a_bot if credential.bot_id else [("Account", account or badge)]),
            ("Last check", lists.moment(sender.checked_at, visit.now) if sender.checked_at else "Never"),
            ("Its error", credential.probe_error),
        ]
    )


def _polling(visit: Visit, poller: PollerHealth) -> None:
    if poller.polled_at is None and poller.trouble is None:
        ui.empty("The bot process has never polled. Its last poll and any conflict would appear here.")
        return
    conflicts, state = "None", poller.state(visit.now)
    if poller.conflict_at:
        conflicts = f"{poller.conflicts} in a row, the last {words.relative(poller.conflict_at, visit.now)}"
    ui.facts(
        [
            ("Poller", ui.badge(words.label(state), attention.POLLING_TONES[state])),
            ("Last good poll", lists.moment(poller.polled_at, visit.now) if poller.polled_at else "Never"),
            ("Conflicts", conflicts),
            ("Last error", poller.trouble),
        ]
    )


def _sending(visit: Visit, seen: Snapshot, shown: Sequence[SenderHealth]) -> None:
    paused_at, senders = seen.paused_at, seen.senders
    ui.heading("Sending")
    if paused_at:
        ui.say(words.why(Reason.SENDING_PAUSED))
    elif not any(each.hold for each in senders):
        ui.say("There is no hold. A pause stops all but recalls, while deadlines keep running.")
    if len(shown) < len(senders) and (paused_at or any(each.hold for each in senders)):
        st.caption("Only the senders that this page lists are told of here.")
    for sender in shown:
        name = f"{words.sender(sender.name, sender.channel)}: " if len(senders) > 1 else ""
        if sender.hold:
            also = " Resuming does not lift this hold, and these figures are for when it ends." if paused_at else ""
            ui.say(name + words.why(sender.hold.reason, sender.channel) + also)
            _outlook(visit, sender, min(sender.hold.since, paused_at or sender.hold.since))
        elif paused_at:
            if name:
                ui.say(f"{name}It has no hold of its own.")
            _outlook(visit, sender, paused_at)
    if not visit.member.is_operator:
        st.caption("Only an operator can pause or resume sending, ask for a check or send a test.")
    elif paused_at:
        resume = partial(_resume, paused_at)
        clicks.button("Resume sending", resume, key="resume", type="primary", icon=":material/play_arrow:")
    else:
        # Two steps, so that the second half of a double click on Resume does not pause again.
        with st.popover("Pause all sending", icon=":material/pause:"):
            st.caption("Nobody gets anything until an operator resumes. Reminders and offers may expire.")
            clicks.button("Pause now", _pause, key="pause", type="primary")


def _pause(visit: Visit) -> str:
    is_done = controls.pause_sending(visit.conn, actor=visit.operator())
    return "All sending is paused." if is_done else "Nothing was done: sending had been paused already."


def _resume(paused_at: datetime, visit: Visit) -> str:
    is_done = controls.resume_sending(visit.conn, actor=visit.operator(), paused_at=paused_at)
    return "The pause is lifted." if is_done else "Nothing was done: someone else had lifted that pause."


def _set_aside(visit: Visit, rows: list[Row]) -> None:
    ui.table(
        {
            "Received": lists.moment(row["received_at"], visit.now),
            "Update": ui.with_note(words.label(row["type"]), row["update_id"]),
            "Chat": ui.link(row["chat_id"], "search", q=row["chat_id"]) if row["chat_id"] else "Unknown",
            "Why": f"It {row['error']}",
        }
        for row in rows
    )


def _outlook(visit: Visit, sender: SenderHealth, since: datetime) -> None:
    """What the sender will do with its queue once it may send again."""
    # Only a wait that was asked for has a known end. Any other hold may be lifted at any moment.
    hold = sender.hold
    start = hold.until if hold and hold.until and hold.reason is Reason.BOT_HELD else visit.now
    outlook = resume_preview.outlook(visit.conn, start, sender=sender.name, held_since=since)
    expired = ("Expired during the hold", f"{outlook.expired_meanwhile:,}")
    if sender.name not in workers.senders_served(visit.conn):
        stranded = f"{outlook.total:,}: No running worker has this sender." if outlook.total else None
        ui.facts([("Will send on resuming", "0"), ("Will not send", stranded), expired])
        return
    about = "About " if outlook.unchecked else ""
    takes = (outlook.done_at or start) - start
    ui.facts(
        [
            ("Will send on resuming", f"{about}{outlook.will_send:,}"),
            ("Will expire before their turn", f"{about}{outlook.will_expire:,}"),
            ("Will go on waiting", f"{outlook.will_wait:,}" if outlook.will_wait else None),
            *(("Will fail", f"{count:,}: {_UNLESS[reason]}") for reason, count in outlook.refused.most_common()),
            *(
                ("Will not send", f"{count:,}: {words.why(reason, sender.channel)}")
                for reason, count in outlook.stopped.most_common()
            ),
            expired,
            ("Sending will take", f"About {words.span(takes)}" if takes >= _WORTH_A_MENTION else None),
        ]
    )
    if outlook.will_expire and start == visit.now:
        st.caption("These figures are for resuming this instant. More may expire with every second.")
    if outlook.unchecked:
        st.caption(f"The first {resume_preview.CHECKED:,} had every check, and the rest only that of the deadline.")
