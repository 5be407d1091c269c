"""Commands that run the service, or one of its processes."""

from typing import Annotated

import typer

from cli import output

app = typer.Typer()
_RUN, _PROCESS = "Run everything", "Run one process"


@app.command(rich_help_panel=_RUN)
def demo() -> None:
    """Try everything against local stand-ins for Telegram and a mail server. Needs no setting."""
    from cli.demo.command import demo

    raise typer.Exit(demo())


@app.command(rich_help_panel=_RUN)
def sandbox(
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. With 0, any free port.")] = 8081,
    flood_control: Annotated[bool, typer.Option(help="Answer 429 past Telegram's rate limits.")] = True,
) -> None:
    """Run only the local stand-in for Telegram, for any bot to talk to. Needs no database and no setting."""
    from cli.commands.sandbox import serve

    serve(port, flood_control=flood_control)


@app.command(rich_help_panel=_RUN)
def init(
    token: Annotated[str | None, typer.Argument(help="Left out, it is asked for or read from standard input.")] = None,
    chat: Annotated[int | None, typer.Option(help="Write to the chat with this id, and wait for no /start.")] = None,
    forwarded: Annotated[bool, typer.Option("--forwarded", help="Your own program receives its messages.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the token of another bot.")] = False,
) -> None:
    """Set up a bot: check its token, wait for your /start, write the settings and send a first message."""
    from cli.commands.init import init

    init(token, chat, forwarded=forwarded, replace=replace)


@app.command(rich_help_panel=_RUN)
def up() -> None:
    """Migrate, then run all processes against Telegram."""
    from cli.commands.up import up

    raise typer.Exit(up())


@app.command(rich_help_panel=_PROCESS)
def migrate() -> None:
    """Bring the database's schema up to date."""
    from cli import runtime

    with runtime.plain_errors(long_running=True):
        settings = runtime.read_settings()
        with runtime.reach_database(settings) as installation, installation.connect() as conn:
            applied = runtime.migrate(conn, settings)
    output.say("\n".join(f"Applied {name}" for name in applied) or "The schema is up to date.")


def _add_process(name: str, about: str) -> None:
    @app.command(name, help=about, rich_help_panel=_PROCESS)
    def run() -> None:
        from cli.commands import processes

        getattr(processes, name)()


_add_process("worker", "Deliver what is due. Any number may run.")
_add_process("bot", "Receive people's commands, button presses, blocks and returns.")
_add_process("api", "Serve the HTTP API. Any number may run, on different ports.")
_add_process(
    "gateway", "Speak the Bot API, so that any tool can send through Tellwell. Any number may run, on different ports."
)
_add_process("console", "Serve the support console.")


@app.command(rich_help_panel=_PROCESS)
def bridge(
    forget: Annotated[bool, typer.Option("--forget", help="Stop reporting a stopped bridge as down.")] = False,
) -> None:
    """Stream an agent's answers into a chat, through a bot of its own."""
    from cli.commands.bridge import bridge, forget_stopped

    if forget:
        forget_stopped()
    else:
        bridge()


@app.command(rich_help_panel=_PROCESS)
def alarms(test: Annotated[bool, typer.Option("--test", help="Send a test to each destination.")] = False) -> None:
    """Alert an operator, outside Telegram, when something breaks and when it is well again."""
    from cli.commands.alarms import alarms

    raise typer.Exit(alarms(test=test))


@app.command("test-kit", hidden=True)
def serve_test_kit(folder: str, bot: Annotated[list[str] | None, typer.Option()] = None) -> None:
    """Serve the client's pytest plug-in, which starts this by itself."""
    from cli.kit.serving import serve

    serve(folder, bot or [])
