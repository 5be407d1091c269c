"""Mistakes in templates that can be found at start, even on a branch that is rarely taken."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from jinja2 import Environment, nodes

from domain.text.tags import ENTITY_TYPES, SOURCE_TAG

VARIABLES = frozenset({"data", "kind", "action", "organizer", "occurred_at", "recipient"})
EXTRA_VARIABLES = {"digest": {"items", "continued"}, "button_gone": {"why"}}
_BATCH_VARIABLES = {"items", "count", "more", "label"}

_PROVIDED_BY_JINJA = {"loop", "caller", "varargs", "kwargs", "self", "super"}
_REFERENCES = (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)
_LOOKS_LIKE_A_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9-]*)(?=/?>|\s+[a-z-]+\s*=|\s+/>)")
# Filters that are given the name of a test, and the position of that argument.
_TAKES_A_TEST = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}


class Mistake(NamedTuple):
    line: int
    description: str


def mistakes(file: str, trees: Mapping[str, nodes.Template], environment: Environment) -> Iterator[Mistake]:
    tree = trees[file]
    yield from _bad_references(tree, trees)
    yield from _unknown_filters(tree, environment)
    yield from _bad_tags(tree)
    for modifier in tree.find_all(nodes.EvalContextModifier):
        yield Mistake(modifier.lineno, "autoescape cannot be changed")
    known = _names_in_reach(file, trees) | environment.globals.keys()
    for name in tree.find_all(nodes.Name):
        if name.name not in known:
            yield Mistake(name.lineno, f"unknown variable or function '{name.name}'")


class FieldRead(NamedTuple):
    file: str
    line: int
    name: str


def names_read(file: str, trees: Mapping[str, nodes.Template]) -> set[str]:
    return {node.name for each in _reached(file, trees) for node in trees[each].find_all(nodes.Name)}


def fields_read(file: str, trees: Mapping[str, nodes.Template]) -> list[FieldRead]:
    """The fields of `data` that are named in so many words. A file with a variable `data` of its own is left out."""
    files = [each for each in sorted(_reached(file, trees)) if "data" not in _defined(trees[each])]
    return [FieldRead(each, line, name) for each in files for line, name in _fields(trees[each])]


def misspelling_of(name: str, declared: Collection[str]) -> str | None:
    """The declared field that `name` misses by one slip. Other undeclared fields are passed to templates on purpose."""
    if name in declared or len(name) < 3:
        return None
    # Names that differ only in digits are not suggested: line2 is no typo for line1.
    others = (each for each in declared if re.sub(r"\d", "", each) != re.sub(r"\d", "", name))
    return next((each for each in others if _near(each) & _near(name)), None)


def _near(name: str) -> set[str]:
    """Two names share one of these if a letter was dropped, added, changed or moved."""
    letters = re.sub("[_-]", "", name.lower())
    return {letters[:place] + letters[place + 1 :] for place in range(len(letters) + 1)}


def _fields(node: nodes.Node) -> Iterator[tuple[int, str]]:
    match node:
        case nodes.Call(node=nodes.Getattr(node=nodes.Name(name="data"), attr=method), args=arguments):
            if method == "get" and arguments and isinstance(arguments[0], nodes.Const):
                yield node.lineno, str(arguments[0].value)
            for argument in arguments:
                yield from _fields(argument)
        case nodes.Getattr(node=nodes.Name(name="data"), attr=name):
            yield node.lineno, name
        case nodes.Getitem(node=nodes.Name(name="data"), arg=nodes.Const(value=name)):
            yield node.lineno, str(name)
        case _:
            for child in node.iter_child_nodes():
                yield from _fields(child)


def _reached(file: str, trees: Mapping[str, nodes.Template]) -> set[str]:
    """The file, and all that it can include, import or extend."""
    reached, waiting = set(), {file}
    while waiting:
        reached.add(current := waiting.pop())
        references = list(trees[current].find_all(_REFERENCES))
        is_fixed = all(isinstance(target, nodes.Const) for each in references for target in _targets(each))
        waiting |= (_referenced(*references) & trees.keys() if is_fixed else trees.keys()) - reached
    return reached


def _targets(reference: nodes.Node) -> list[nodes.Expr]:
    assert isinstance(reference, _REFERENCES)
    target = reference.template
    return target.items if isinstance(target, nodes.List | nodes.Tuple) else [target]


def _referenced(*references: nodes.Node) -> set[str]:
    return {str(t.value) for node in references for t in _targets(node) if isinstance(t, nodes.Const)}


def _bad_references(tree: nodes.Template, trees: Mapping[str, nodes.Template]) -> Iterator[Mistake]:
    for node in tree.find_all(_REFERENCES):
        files = _referenced(node)
        if not all(isinstance(target, nodes.Const) for target in _targets(node)):
            yield Mistake(node.lineno, "another template must be named in quotes")
        elif not files & trees.keys():
            if not getattr(node, "ignore_missing", False):
                yield Mistake(node.lineno, f"there is no template '{', '.join(sorted(files))}'")
        elif isinstance(node, nodes.FromImport):
            offered = _defined(trees[min(files)])
            for name in (name if isinstance(name, str) else name[0] for name in node.names):
                if name not in offered:
                    yield Mistake(node.lineno, f"{min(files)} does not define '{name}'")


def _unknown_filters(tree: nodes.Template, environment: Environment) -> Iterator[Mistake]:
    filters = [(node.lineno, node.name) for node in tree.find_all(nodes.Filter)]
    tests = [(node.lineno, node.name) for node in tree.find_all(nodes.Test)]
    for node in tree.find_all(nodes.Filter):
        if node.name == "map" or node.name in _TAKES_A_TEST:
            for argument in node.args[_TAKES_A_TEST.get(node.name, 0) :][:1]:
                if isinstance(argument, nodes.Const):
                    (filters if node.name == "map" else tests).append((node.lineno, argument.value))
    yield from (Mistake(n, f"unknown filter '{name}'") for n, name in filters if name not in environment.filters)
    yield from (Mistake(n, f"unknown test '{name}'") for n, name in tests if name not in environment.tests)


def _bad_tags(tree: nodes.Template) -> Iterator[Mistake]:
    opened: dict[str, Mistake] = {}
    closed: dict[str, Mistake] = {}
    for text in tree.find_all(nodes.TemplateData):
        for match in _LOOKS_LIKE_A_TAG.finditer(text.data):
            line, name = text.lineno + text.data.count("\n", 0, match.start()), match[2]
            if not SOURCE_TAG.match(text.data, match.start()):
                yield Mistake(line, f"unknown or malformed tag <{name}>; write &lt; for a literal <")
            elif match[1]:
                closed.setdefault(ENTITY_TYPES[name], Mistake(line, f"</{name}> closes nothing"))
            else:
                opened.setdefault(ENTITY_TYPES[name], Mistake(line, f"<{name}> is never closed"))
    # Counting them would refuse a tag that is opened in both branches of an `if` and closed once.
    yield from sorted((opened | closed)[type] for type in opened.keys() ^ closed.keys())


def _defined(tree: nodes.Template) -> set[str]:
    names = {node.name for node in tree.find_all(nodes.Name) if node.ctx != "load"}
    names |= {node.name for node in tree.find_all(nodes.Macro)}
    names |= {node.target for node in tree.find_all(nodes.Import)}
    for node in tree.find_all(nodes.FromImport):
        names |= {name if isinstance(name, str) else name[1] for name in node.names}
    return names


def _names_in_reach(file: str, trees: Mapping[str, nodes.Template]) -> set[str]:
    """A file also sees the names of the files that use it, and of those that it extends."""
    names = {*VARIABLES, *_PROVIDED_BY_JINJA}
    waiting, seen = {file}, set()
    while waiting:
        seen.add(current := waiting.pop())
        name = current.partition(".")[0]
        names |= _defined(trees[current])
        names |= _BATCH_VARIABLES if name.endswith("-batch") else EXTRA_VARIABLES.get(name, set())
        users = {other for other, tree in trees.items() if current in _referenced(*tree.find_all(_REFERENCES))}
        parents = _referenced(*trees[current].find_all(nodes.Extends)) & trees.keys()
        waiting |= (users | parents) - seen
    return names
