"""Loads kinds and templates: the built-in ones, and a deployment's own on top."""

from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from config import PREFIX, SettingsError
from domain.content.composition import BATCH_SUFFIX, DEFAULT_BATCH
from domain.content.kind_file import KindError, read_kinds
from domain.content.kinds import Kind
from domain.text.templates import TemplateError, Templates

_KINDS_FILE = "kinds.toml"
_OWN_TEMPLATES = {"digest", "welcome_back", "button_gone", DEFAULT_BATCH}


@dataclass(frozen=True, slots=True)
class Catalog:
    kinds: dict[str, Kind]
    templates: Templates
    # The kinds whose template reads `recipient`. For any other, one rendering serves a timezone and a locale.
    personal_kinds: frozenset[str]

    @property
    def has_paid_kinds(self) -> bool:
        return any(kind.paid_broadcast for kind in self.kinds.values())


def load_catalog(folder: Path | None, languages: Collection[str] | None = None) -> Catalog:
    """Raises SettingsError for any mistake in the folder, so that none waits to fail a delivery."""
    sources = _read(files("domain") / "defaults")
    kinds = read_kinds(sources.pop(_KINDS_FILE), base={})
    try:
        sources |= _read(folder) if folder else {}
        kinds = read_kinds(sources.pop(_KINDS_FILE, ""), base=kinds)
        for kind in kinds.values():
            sources |= _inherited(kind, sources)
        templates = Templates(sources, languages)
        _check_pairs(kinds, templates, sources)
    except KindError as error:
        raise SettingsError(f"{PREFIX}KINDS_DIR: {_KINDS_FILE}: {error}") from None
    except TemplateError as error:
        raise SettingsError(f"{PREFIX}KINDS_DIR: {error}") from None
    except OSError as error:
        raise SettingsError(f"{PREFIX}KINDS_DIR: cannot read {error.filename}: {error.strerror}") from None
    return Catalog(kinds, templates, frozenset(kind for kind in kinds if templates.reads(kind, "recipient")))


def _read(folder: Traversable) -> dict[str, str]:
    sources = {}
    for file in folder.iterdir():
        name = file.name.lower()
        if name == _KINDS_FILE or (name.endswith(".j2") and not name.startswith(".")):
            try:
                sources[name if name == _KINDS_FILE else file.name] = file.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                raise TemplateError(f"{file.name} is not UTF-8 text. Save it again as UTF-8.") from None
    return sources


def _inherited(kind: Kind, sources: dict[str, str]) -> dict[str, str]:
    """The templates of the kind that it is like, in all their languages, where it has none of its own."""
    names = {f"{kind.like}{suffix}": kind.name + suffix for suffix in ("", BATCH_SUFFIX) if kind.like}
    files = [file.split(".", 1) for file in sources]
    wanted = {theirs: own for theirs, own in names.items() if all(name != own for name, _ in files)}
    return {f"{wanted[name]}.{rest}": sources[f"{name}.{rest}"] for name, rest in files if name in wanted}


def _check_pairs(kinds: dict[str, Kind], templates: Templates, sources: dict[str, str]) -> None:
    for name, kind in kinds.items():
        if not templates.has(name):
            raise TemplateError(f"the kind {name} needs a template, {name}.j2, or another kind's through like")
        templates.check_fields(name, kind.data)
    for file in sources:
        name = file.partition(".")[0]
        if name.removesuffix(BATCH_SUFFIX) not in kinds and name not in _OWN_TEMPLATES and not name.startswith("_"):
            raise TemplateError(
                f"{file} belongs to no kind. Add [{name}] to {_KINDS_FILE}, or begin a shared part's name with _"
            )
