"""Options that several groups of commands take."""

from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
# Help is markup, in which `:ID:` names an emoji unless a tag divides it.
ToRecipients = Annotated[
    list[str] | None,
    typer.Option("--to", help="A recipient's id, chat:ID, chat:[none]ID[/none]:TOPIC or chat:@NAME. Repeatable."),
]
ToAudiences = Annotated[list[str] | None, typer.Option("--audience", help="An audience's name. Repeatable.")]
