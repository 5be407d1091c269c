"""Reads what a tool is about to do from its input. No protocol names the parameters, so these are the names in use."""

import json
import re
import shlex
from collections.abc import Iterable, Sequence

from domain.bridge.events import FileEdit, Subject, well_formed

_COMMAND = ("command", "cmd")
_PATH = ("path", "file_path", "filePath", "filepath")
_OLD = ("old_string", "oldString", "old_str", "old_text", "oldText", "search")
_NEW = ("new_string", "newString", "new_str", "new_text", "newText", "replace")
_PATCH = ("patch", "patchText", "diff")
_LISTS_OF_EDITS = ("edits", "changes", "replace")

Fields = dict[str, object]


def subject_of(given: object, *, edits: Sequence[FileEdit] = (), paths: Iterable[str] = ()) -> Subject:
    """`edits` and `paths` are what the runtime has stated beside the input. What is not recognised is a parameter."""
    rest: Fields = dict(given) if isinstance(given, dict) else {} if given in (None, "") else {"input": given}
    command, patch, path = _take_command(rest), _take(rest, _PATCH) or "", _take(rest, _PATH)
    read = _take_edits(rest, path)
    every = (*edits, *(edit for edit in read if not any(_shows(stated, edit) for stated in edits)))
    named = dict.fromkeys(filter(None, (path, *paths)))
    return Subject(
        command=command,
        edits=every,
        patch="" if _repeats(patch, edits) else patch,
        paths=tuple(each for each in named if not any(_is_file(edit.path, each) for edit in every)),
        parameters=tuple((well_formed(name), as_text(value)) for name, value in rest.items() if value is not None),
    )


def title_beside(title: str, subject: Subject | None) -> str:
    """Agents tend to quote the command in the title, and it is to be read once."""
    if subject is None or not subject.command.strip():
        return title
    quoted = re.fullmatch(rf"(?:(.*?):?\s+)?`?{re.escape(subject.command.strip())}`?", title.strip(), re.DOTALL)
    return title if quoted is None else quoted[1] or "Run a command"


def as_text(value: object) -> str:
    return well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _name(fields: Fields, names: Sequence[str]) -> str | None:
    """None of two rivals, since there is no telling which the tool obeys. Both then show as parameters."""
    present = [name for name in names if fields.get(name) is not None]
    return present[0] if len(present) == 1 and isinstance(fields[present[0]], str) else None


def _take(fields: Fields, names: Sequence[str]) -> str | None:
    name = _name(fields, names)
    return None if name is None else well_formed(fields.pop(name))


def _take_command(fields: Fields) -> str:
    words = fields.get("command")
    if isinstance(words, list) and words and all(isinstance(word, str) for word in words):
        fields["command"] = shlex.join(words)
    return _take(fields, _COMMAND) or ""


def _take_edit(fields: Fields, path: str | None) -> FileEdit | None:
    if path and _name(fields, _OLD) and _name(fields, _NEW):
        return FileEdit(path, _take(fields, _OLD), _take(fields, _NEW) or "")
    if path and (content := _take(fields, ["content"])) is not None:
        return FileEdit(path, None, content)
    return None


def _take_edits(fields: Fields, path: str | None) -> list[FileEdit]:
    found = [edit] if (edit := _take_edit(fields, path)) else []
    for name in _LISTS_OF_EDITS:
        listed = fields.get(name)
        if isinstance(listed, list) and listed and all(isinstance(each, dict) for each in listed):
            entries = [dict(each) for each in listed]
            edits = [_take_edit(entry, _take(entry, _PATH) or path) for entry in entries]
            # A list that is not wholly understood stays a parameter, so that none of it is lost.
            if all(edits) and not any(entries):
                found += filter(None, edits)
                del fields[name]
    return found


def _is_file(stated: str, given: str) -> bool:
    return stated == given or (not given.startswith("/") and stated.endswith("/" + given.removeprefix("./")))


def _shows(stated: FileEdit, read: FileEdit) -> bool:
    """Whether the runtime's diff is the input's edit. One that says something else is shown beside it."""
    if not _is_file(stated.path, read.path):
        return False
    if read.old is None or stated.old is None:
        return stated.new == read.new
    return read.old in stated.old and stated.new in (stated.old.replace(read.old, read.new, n) for n in (1, -1))


def _repeats(patch: str, edits: Sequence[FileEdit]) -> bool:
    """Whether the edits have every line that the patch adds or removes, and every file that it names."""
    sides = {
        "-": {line.strip() for edit in edits for line in (edit.old or "").splitlines()},
        "+": {line.strip() for edit in edits for line in edit.new.splitlines()},
    }
    headers = {f"{mark} {edit.path}" for edit in edits for mark in ("---", "+++", "Index:")}

    def is_known(line: str) -> bool:
        if line.strip() in headers or line.startswith((" ", "@@", "===", "\\")):
            return True
        return not line or line[1:].strip() in sides.get(line[0], ())

    return bool(edits) and all(map(is_known, patch.splitlines()))
