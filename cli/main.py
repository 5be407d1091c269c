"""The `tellwell` command."""

import sys
from typing import Annotated

import typer

from cli import exits, output
from cli.usage import admin, daily, running

app = typer.Typer(
    name="tellwell",
    help="Delivers an application's notifications over Telegram.",
    no_args_is_help=True,
    add_completion=False,
    # Those tracebacks show errors' messages, which can hold a token or someone's text.
    pretty_exceptions_enable=False,
)
app.add_typer(running.app)
app.add_typer(daily.app)
app.add_typer(admin.app)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        output.say(f"tellwell {version('tellwell')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    output.tolerate_any_text()
    try:
        app()
    except exits.Stop as stop:
        output.warn(str(stop))
        sys.exit(stop.code)
