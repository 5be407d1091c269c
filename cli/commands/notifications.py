"""`tellwell explain` and `tellwell retry`: what became of a notification and why, and another attempt at it."""

from dataclasses import asdict

from cli import exits, output
from cli.actor import current_actor
from cli.runtime import session
from cli.send.command import follow, report, require_a_way_to_deliver
from db.core import calls
from db.delivery import manual_retry
from db.delivery.timeline import timeline


def explain(notification_id: int, *, as_json: bool) -> None:
    with session() as (_, conn):
        status = calls.get_notification(conn, notification_id)
        steps = timeline(conn, notification_id)
        of_event = calls.get_steps(conn, status["event_key"]) if status["event_key"] else []
    entries = [asdict(step) | {"at": step.at.isoformat().replace("+00:00", "Z")} for step in steps]
    lines = [*output.status_lines(status), f"Deadline: {status['deadline']}", *output.step_lines(of_event), ""]
    lines += [f"{step.at:%Y-%m-%d %H:%M:%S} UTC  {step.text}" for step in steps]
    output.report({"notification": status, "timeline": entries, "steps": of_event}, lines, as_json=as_json)


def retry(notification_id: int, *, wait: bool, as_json: bool) -> int:
    with session() as (installation, conn):
        sender = calls.get_notification(conn, notification_id)["deliveries"][-1]["sender"]
        require_a_way_to_deliver(installation, conn, sender)
        try:
            manual_retry.retry(conn, notification_id, actor=current_actor())
        except manual_retry.CannotRetry as refusal:
            raise exits.Stop(f"Notification {notification_id} {refusal.problem}", exits.NOT_SENT) from None
        return report(follow(installation, conn, [notification_id], to_the_end=wait), as_json=as_json)
