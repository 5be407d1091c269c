"""Options that several groups of commands take."""

from typing import Annotated

import typer


def one_id_each(ids: list[str] | None) -> list[str] | None:
    """For ids that have no outcome to show: `ada,ben` would quietly count as one person, who does not exist."""
    if any("," in each for each in ids or ()):
        raise typer.BadParameter("give each id on its own, without commas. An id that has a comma can come in a file.")
    return ids


AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
# Help is markup, in which `:ID:` names an emoji unless a tag divides it.
ToRecipients = Annotated[
    list[str] | None,
    typer.Option("--to", help="A recipient's id, chat:ID, chat:[none]ID[/none]:TOPIC or chat:@NAME. Repeatable."),
]
ToAudiences = Annotated[list[str] | None, typer.Option("--audience", help="An audience's name. Repeatable.")]
