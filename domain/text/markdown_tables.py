"""A table as bold headings with bullets, because columns do not survive a phone's screen."""

from domain.text.formatted import Entity, Text, join

# Headings are repeated in every row only while that keeps the table within this many times its source.
MAX_GROWTH = 8


def table_as_list(headings: list[Text], rows: list[list[Text]], *, source_length: int) -> Text:
    sizes = [_size(heading) for heading in headings]
    repeated = sum(size for row in rows for size, cell in zip(sizes, row, strict=False) if cell.text)
    heading_line = _bold(join(headings, " | "))
    if repeated > MAX_GROWTH * source_length:
        return join([heading_line, *("• " + join(row, " | ") for row in rows)], "\n")

    records = [record for row in rows if (record := _record(headings, row)).text]
    filled = {column for row in rows for column, cell in enumerate(row) if cell.text}
    if any(heading.text and column not in filled for column, heading in enumerate(headings)):
        records.insert(0, heading_line)
    return join(records, "\n\n")


def _record(headings: list[Text], row: list[Text]) -> Text:
    lines = []
    for column, cell in enumerate(row):
        if cell.text:
            has_heading = column < len(headings) and headings[column].text
            line = join((headings[column], cell), ": ") if has_heading else cell
            lines.append("• " + line if column else _bold(line))
    return join(lines, "\n")


def _bold(text: Text) -> Text:
    return Text(text.text, (Entity("bold", 0, text.units), *text.entities))


def _size(text: Text) -> int:
    """Roughly, in characters; an entity costs as much to handle as a few words."""
    return len(text.text) + sum(20 + len(entity.url or "") for entity in text.entities)
