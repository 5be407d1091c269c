"""A deployment's templates: checked once, then rendered for one person at a time."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from traceback import walk_tb

from jinja2 import Template, TemplateSyntaxError

from domain.recipients.languages import offered
from domain.text.formatted import Text
from domain.text.locales import fallbacks, known_locale
from domain.text.tags import cleaned_from_tags
from domain.text.templates.checks import FieldRead, fields_read, misspelling_of, mistakes, names_read
from domain.text.templates.environment import TemplateEnvironment
from domain.text.templates.filters import READER, Reader
from domain.text.templates.values import MissingValue, UnusableValue
from domain.text.words import Words, words

_FILE_NAME = re.compile(r"(?P<name>[^.]+)(?:\.(?P<locale>.+))?\.j2")
_NO_LOCALE = ""
_TRANSLATES = re.compile(r"""(?<![\w.])_\(\s*["']""")


class TemplateError(Exception):
    """Names the template and the line, and never holds a user's value."""


class Templates:
    def __init__(self, sources: Mapping[str, str], languages: Collection[str] | None = None) -> None:
        """Compile `sources`, keyed by file name: "reminder.j2", "reminder.pt_BR.j2", "_shared.j2"."""
        self.languages = offered(languages)
        self._files = set(sources)
        self._names = {word for source in sources.values() for word in re.findall(r"[\w-]+", source)}
        self._translating = {file for file, source in sources.items() if _TRANSLATES.search(source)}
        self._versions: dict[tuple[str, str], Template] = {}
        self._chosen = lru_cache(maxsize=1024)(self._choose)
        self._words = lru_cache(maxsize=256)(partial(words, among=languages))
        compiled, self._reads, self._fields = _compiled(sources)
        for file, template in compiled.items():
            version = _version(file)
            if version in self._versions:
                raise TemplateError(f"{file}: {self._versions[version].name} is for the same locale")
            self._versions[version] = template

    def has(self, name: str) -> bool:
        """True when `name` can be rendered in every locale. A shared part is not a template of its own."""
        return (name, _NO_LOCALE) in self._versions and not name.startswith("_")

    def reads(self, name: str, variable: str) -> bool:
        """Whether `name` may use this value, in any locale or in a part that it includes."""
        return any(variable in self._reads[each.name or ""] for key, each in self._versions.items() if key[0] == name)

    def locales_of(self, name: str) -> list[str]:
        """Those for which `name` has a file of its own."""
        return sorted(locale for own, locale in self._versions if own == name and locale != _NO_LOCALE)

    def fields_of(self, name: str) -> list[str]:
        """The fields of `data` that `name` reads, in any locale."""
        files = (each.name or "" for key, each in self._versions.items() if key[0] == name)
        return list(dict.fromkeys(read.name for file in files for read in self._fields[file]))

    def check_fields(self, name: str, declared: Collection[str]) -> None:
        """Raises TemplateError if `name`, in any locale, misspells one of these fields of `data`."""
        for version in (each for key, each in self._versions.items() if key[0] == name):
            for read in self._fields[version.name or ""]:
                if meant := misspelling_of(read.name, declared):
                    raise TemplateError(
                        f"{read.file}, line {read.line}: the kind {name} has no field data.{read.name}. Did you mean "
                        f'data.{meant}? If not, add {read.name} = "any?" to its data in kinds.toml'
                    )

    def words(self, locale: str) -> Words:
        return self._words(locale)

    def render(self, name: str, values: Mapping[str, object], *, timezone: str, locale: str) -> Text:
        """Cleaned text, from the version that is closest to the locale."""
        template, spoken = self._chosen(name, locale)
        reader = READER.set(Reader(timezone, spoken))
        try:
            return cleaned_from_tags(template.render(values))
        except Exception as error:
            problem = f"{self._place(error) or template.name}: {self._description(error)}"
        finally:
            READER.reset(reader)
        # Raised out here so that the original, which may quote a value, is not chained to it.
        raise TemplateError(problem)

    def _choose(self, name: str, locale: str) -> tuple[Template, Words]:
        if not self.has(name):
            raise TemplateError(f"there is no template {name}.j2")
        candidates = ((name, candidate) for candidate in (*fallbacks(locale), _NO_LOCALE))
        version = next(filter(self._versions.__contains__, candidates))
        template = self._versions[version]
        # A template with fixed words has one language, which the built-in parts that it includes must speak too.
        spoken = locale if template.name in self._translating else version[1]
        return template, replace(self.words(spoken), locale=locale)

    def _place(self, error: Exception) -> str | None:
        frames = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
        return next((f"{file}, line {line}" for file, line in reversed(frames) if file in self._files), None)

    def _description(self, error: Exception) -> str:
        if isinstance(error, UnusableValue):
            return str(error)
        if isinstance(error, MissingValue):
            # In `data[data.key]` the name is itself a value, so only the templates' own words are repeated.
            is_safe = isinstance(error.name, str) and error.name in self._names
            return f"'{error.name}' has no value" if is_safe else "a value is missing"
        return f"a value does not suit the template ({type(error).__name__})"


def _compiled(
    sources: Mapping[str, str],
) -> tuple[dict[str, Template], dict[str, set[str]], dict[str, list[FieldRead]]]:
    """By file: the template, the names that it reads, and the fields of `data` that it reads."""
    environment = TemplateEnvironment(sources)
    try:
        trees = {file: environment.parse(source, file) for file, source in sources.items()}
        for file in trees:
            if mistake := next(mistakes(file, trees, environment), None):
                raise TemplateError(f"{file}, line {mistake.line}: {mistake.description}")
        reads = {file: names_read(file, trees) for file in trees}
        fields = {file: fields_read(file, trees) for file in trees}
        return {file: environment.get_template(file) for file in sources}, reads, fields
    except TemplateSyntaxError as error:
        raise TemplateError(f"{error.name}, line {error.lineno}: {error.message}") from None


def _version(file: str) -> tuple[str, str]:
    match = _FILE_NAME.fullmatch(file)
    if match is None:
        raise TemplateError(f"{file}: a template's file is named NAME.j2 or NAME.LOCALE.j2")
    if match["locale"] is None:
        return match["name"], _NO_LOCALE
    names = fallbacks(match["locale"])
    if not names or known_locale(names[0]) is None:
        raise TemplateError(f"{file}: '{match['locale']}' is not a known locale")
    return match["name"], names[0]
