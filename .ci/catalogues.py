"""Brings the gettext catalogues into step with the source: `./run words`. An argument starts a new language."""

import sys
import tomllib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from babel import Locale
from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.pofile import read_po, write_po

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / "domain/translations"
_KINDS = "domain/defaults/kinds.toml"
_KEYWORDS = {**DEFAULT_KEYWORDS, "translatable": None}
_HEADER = """\
# Tellwell's own words in {language}.
# Made by a language model, and not reviewed by a native speaker. Corrections are welcome.
# `./run words` brings this file into step with the source."""


def in_the_source() -> Catalog:
    found = Catalog()
    for name in _files():
        source = (ROOT / name).read_bytes()
        is_python = name.endswith(".py")
        if is_python and b"gettext" not in source and b"translatable" not in source:
            continue
        method = "python" if is_python else "jinja2.ext:babel_extract"
        for _, message, comments, context in extract(method, BytesIO(source), _KEYWORDS, ["Translators:"]):
            found.add(message, locations=[(name, 0)], auto_comments=comments, context=context)
    for kind in tomllib.loads((ROOT / _KINDS).read_text(encoding="utf-8")).values():
        for field in ("label", "button"):
            if field in kind:
                found.add(kind[field], locations=[(_KINDS, 0)], context=f"kind {field}")
    return found


def _files() -> Iterator[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    for package in project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]:
        for file in sorted((ROOT / package).rglob("*")):
            if file.suffix in (".py", ".j2") or file.name.endswith("_page.html"):
                yield file.relative_to(ROOT).as_posix()


def _update(file: Path, source: Catalog) -> None:
    if file.exists():
        catalogue = read_po(BytesIO(file.read_bytes()))
    else:
        header = _HEADER.format(language=Locale.parse(file.stem).english_name)
        catalogue = Catalog(file.stem, header_comment=header, project="Tellwell", version="0.1", fuzzy=False)
        catalogue.msgid_bugs_address = catalogue.last_translator = catalogue.language_team = "none"
        catalogue.revision_date = catalogue.creation_date
    catalogue.update(source, no_fuzzy_matching=True, update_creation_date=False)
    with file.open("wb") as output:
        write_po(output, catalogue, width=120, sort_output=True, ignore_obsolete=True, include_lineno=False)
    missing = [each for each in catalogue if each.id and not any(each.string or ())]
    print(f"{file.relative_to(ROOT)}: {len(missing)} of {len(catalogue)} to translate")


if __name__ == "__main__":
    messages = in_the_source()
    for each in sorted({*FOLDER.glob("*.po"), *(FOLDER / f"{name.lower()}.po" for name in sys.argv[1:])}):
        _update(each, messages)
