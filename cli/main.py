"""The commands and their options. Each imports its work when it runs, so that `--help` answers at once."""

import sys
from typing import Annotated

import typer

from cli import exits, output

app = typer.Typer(
    name="tellwell",
    help="Delivers an application's notifications over Telegram.",
    no_args_is_help=True,
    add_completion=False,
    # Those tracebacks show errors' messages, which can hold a token or someone's text.
    pretty_exceptions_enable=False,
)
_RUN, _PROCESS, _WORK = "Run everything", "Run one process", "Day to day"
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Wait = Annotated[bool, typer.Option("--wait", help="Stay through the retries, until it is sent or given up.")]


@app.command(rich_help_panel=_RUN)
def demo() -> None:
    """Try everything against a local stand-in for Telegram. Needs no setting."""
    from cli.demo import demo

    raise typer.Exit(demo())


@app.command(rich_help_panel=_RUN)
def up() -> None:
    """Migrate, then run all processes against Telegram."""
    from cli.up import up

    raise typer.Exit(up())


@app.command(rich_help_panel=_PROCESS)
def migrate() -> None:
    """Bring the database's schema up to date."""
    from cli import runtime

    with runtime.plain_errors(long_running=True):
        settings = runtime.read_settings()
        with runtime.reach_database(settings) as database, database.connect() as conn:
            applied = runtime.migrate(conn, settings)
    output.say("\n".join(f"Applied {name}" for name in applied) or "The schema is up to date.")


@app.command(rich_help_panel=_PROCESS)
def worker() -> None:
    """Deliver what is due. Any number may run."""
    from cli import processes

    processes.worker()


@app.command(rich_help_panel=_PROCESS)
def bot() -> None:
    """Receive people's commands, button presses, blocks and returns."""
    from cli import processes

    processes.bot()


@app.command(rich_help_panel=_PROCESS)
def api() -> None:
    """Serve the HTTP API. Any number may run, on different ports."""
    from cli import processes

    processes.api()


@app.command(rich_help_panel=_PROCESS)
def console() -> None:
    """Serve the support console."""
    from cli import processes

    processes.console()


@app.command(rich_help_panel=_WORK)
def send(
    to: Annotated[list[str], typer.Option(help="A recipient's id, chat:ID or chat:ID:TOPIC. May be repeated.")],
    text: Annotated[str | None, typer.Argument(help="The message. Standard input if left out, or -.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Read the text as Markdown.")] = False,
    silent: Annotated[bool, typer.Option("--silent", help="Deliver without sound.")] = False,
    key: Annotated[str | None, typer.Option(help="Sending again with the same key sends nothing.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the message and the decision only.")] = False,
    wait: Wait = False,
    as_json: AsJson = False,
) -> None:
    """Send a message and report the outcome. Exits 0 sent or queued, 1 not sent, 2 wrong usage, 3 uncertain."""
    from cli.send import Options, send

    options = Options(
        to=to,
        text=_standard_input() if text in (None, "-") else str(text),
        key=key,
        markdown=markdown,
        silent=silent,
        dry_run=dry_run,
        wait=wait,
        as_json=as_json,
    )
    raise typer.Exit(send(options))


def _standard_input() -> str:
    if sys.stdin.isatty():
        raise exits.Stop("Give the text as an argument, or pipe it in.", exits.WRONG_USAGE)
    # Enough to be over the limit on data, which is then named, without reading an endless pipe.
    data = sys.stdin.buffer.read(2**20 + 1)
    if len(data) > 2**20:
        raise exits.Stop("data: may take at most 256 KiB as JSON", exits.WRONG_USAGE)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise exits.Stop("Standard input is not UTF-8 text.", exits.WRONG_USAGE) from None


def main() -> None:
    try:
        app()
    except exits.Stop as stop:
        output.warn(str(stop))
        sys.exit(stop.code)
