"""`tellwell event`: follows and controls an event that has been published."""

from typing import TYPE_CHECKING, Annotated

import typer

from cli import output
from cli.actor import current_actor
from cli.options import AsJson
from domain.content.broadcasts import Control

if TYPE_CHECKING:
    from db.core.calls import Json

app = typer.Typer(help="Follow, pause, resume or withdraw an event, or list its answers.", no_args_is_help=True)

Key = Annotated[str, typer.Argument(metavar="KEY", help="The key with which it was published.")]


@app.command()
def show(key: Key, as_json: AsJson = False) -> None:
    """Say how far an event is, and when it should be done."""
    from cli.runtime import session
    from db.core import calls

    with session() as (_, conn):
        progress = calls.get_event(conn, key)
    output.report(progress, _progress_lines(progress), as_json=as_json)


@app.command()
def pause(key: Key) -> None:
    """Send no more of an event until it is resumed. Its deadline keeps running."""
    _control(key, Control.PAUSE)


@app.command()
def resume(key: Key) -> None:
    """Go on sending a paused event."""
    _control(key, Control.RESUME)


@app.command()
def withdraw(
    key: Key,
    to: Annotated[list[str] | None, typer.Option(help="Only for this recipient. May be repeated.")] = None,
    recall: Annotated[bool, typer.Option("--recall", help="Also delete what has been sent.")] = False,
) -> None:
    """Stop what is still unsent, for good."""
    from cli.runtime import session
    from db.monitoring import workers
    from db.support.announcing import broadcasts

    with session() as (_, conn):
        wanted = Control.RECALL if recall else Control.WITHDRAW
        withdrawn = broadcasts.apply(conn, key, wanted, actor=current_actor(), recipients=to)["withdrawn"]
        output.say(f"Withdrew {output.counted(withdrawn, 'notification')}.")
        if recall:
            output.say("What was sent is being taken back. `tellwell event show` says how far that is.")
            if not workers.alive(conn):
                output.warn_of_no_worker()


@app.command()
def answers(
    action_id: Annotated[str, typer.Argument(metavar="ACTION", help="The event's action.id.")], as_json: AsJson = False
) -> None:
    """List who has chosen what, oldest first."""
    from cli.runtime import session
    from db.core import calls

    with session() as (_, conn):
        action = calls.get_action(conn, action_id)
    count = output.counted(len(action["answers"]), "answer")
    heading = f"Action {action['id']} is {'not closed' if action['available'] else 'closed'}, with {count}."
    lines = (f"{each['at']}  {each['recipient']} chose {each['choice']}, by {each['by']}" for each in action["answers"])
    output.report(action, [heading, *lines], as_json=as_json)


def _control(key: str, wanted: Control) -> None:
    from cli.runtime import session
    from db.core import calls
    from db.support.announcing import broadcasts

    with session() as (_, conn):
        broadcasts.apply(conn, key, wanted, actor=current_actor())
        output.say("\n".join(_progress_lines(calls.get_event(conn, key))))


def _progress_lines(progress: "Json") -> list[str]:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count)

    states = listed(progress["states"] | {"pruned": progress["pruned"]})
    lines = [f"Event {progress['key']}, to {output.counted(progress['total'], 'recipient')}: {states or 'none'}."]
    if progress["audiences"]:
        lines.append(f"Audiences: {', '.join(progress['audiences'])}.")
    if progress["unexpanded"]:
        lines.append(f"Of the pending, {progress['unexpanded']:,} have no notification yet. A worker makes those.")
    if progress["withdrawn"]:
        lines.append("It is withdrawn.")
    elif progress["paused"]:
        lines.append(f"It is paused. What is unsent expires at {progress['deadline']}.")
    elif progress["estimated_done_at"]:
        lines.append(f"It should be done at {progress['estimated_done_at'][:19]}Z.")
    elif not progress["done"] and all(step["ended_at"] for step in progress["steps"]):
        lines.append("There is no estimate while its sender is on hold or has never run. See `tellwell doctor`.")
    if progress["recall"]:
        lines.append(f"Recall: {listed(progress['recall'])}.")
    return [*lines, *output.step_lines(progress["steps"])]
