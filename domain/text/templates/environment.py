"""Jinja, set up so that only a template's own text can format a message."""

from collections.abc import Mapping, MutableMapping
from typing import Any

from jinja2 import DictLoader, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from domain.text.tags import protected
from domain.text.templates.filters import plain, template_filters, translated
from domain.text.templates.values import Missing, MissingKeyOrMethod, printable

# `dict` comes first because isinstance tests it far faster than Mapping.
_MAPPINGS = (dict, Mapping)
_MAPPING_METHODS = ("get", "items", "keys", "values")
_OWN_FILTERS = ("when", "money", "markdown", "formatted")
# These filters would turn a null into the word "None".
_TEXT_FILTERS = (*_OWN_FILTERS, "upper", "lower", "title", "capitalize", "trim", "replace", "string")
# These names hold a space, so that no template can refer to them.
_PRINTABLE = "printable value"
_PLAIN = "plain text"


class TemplateEnvironment(ImmutableSandboxedEnvironment):
    def __init__(self, sources: Mapping[str, str]) -> None:
        super().__init__(
            loader=DictLoader(dict(sources)),
            autoescape=True,
            undefined=Missing,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            cache_size=-1,
            auto_reload=False,
        )
        self.filters = template_filters() | {_PRINTABLE: printable, _PLAIN: plain}
        del self.globals["lipsum"]
        self.globals["_"] = translated

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        # Jinja's default is a ChainMap, which it copies key by key for every rendering.
        return self.globals | dict(d or {})

    def getattr(self, obj: Any, attribute: str) -> Any:
        """On a mapping, only keys: `data.items` is the user's list, not the method of dict."""
        if not isinstance(obj, _MAPPINGS):
            return super().getattr(obj, attribute)
        if attribute in obj:
            return obj[attribute]
        if attribute in _MAPPING_METHODS:
            return MissingKeyOrMethod(attribute, getattr(obj, attribute))
        return Missing(name=attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Mapping):
            return obj[argument] if argument in obj else Missing(name=argument)
        return super().getitem(obj, argument)

    def compile(self, source: Any, name: Any = None, filename: Any = None, *args: Any, **kwargs: Any) -> Any:
        tree = self.parse(source, name) if isinstance(source, str) else source
        _guard_output(tree)
        tree.set_environment(self)
        # With the template's name as its file name, a traceback tells where rendering failed.
        return super().compile(tree, name, name, *args, **kwargs)


def _guard_output(tree: nodes.Template) -> None:
    for text in tree.find_all(nodes.TemplateData):
        text.data = protected(text.data)
    for output in list(tree.find_all(nodes.Output)):
        output.nodes = [
            node if isinstance(node, nodes.TemplateData) else _through(_PRINTABLE, node, _name_of(node))
            for node in output.nodes
        ]
    for joined in list(tree.find_all(nodes.Concat)):
        joined.nodes = [_through(_PRINTABLE, node, _name_of(node)) for node in joined.nodes]
    for node in list(tree.find_all(nodes.Filter)):
        if node.name in _TEXT_FILTERS and node.node is not None:
            node.node = _through(_PRINTABLE, node.node, _name_of(node.node))
    # A slice of a macro's output could end in the middle of a tag or of "&amp;".
    for item in list(tree.find_all(nodes.Getitem)):
        item.node = _through(_PLAIN, item.node)
    # Jinja takes whatever a filter makes of a block for markup.
    for block in list(tree.find_all((nodes.FilterBlock, nodes.AssignBlock))):
        if isinstance(block, nodes.FilterBlock | nodes.AssignBlock) and block.filter is not None:
            block.filter = _through("escape", block.filter)


def _through(filter_name: str, node: nodes.Expr, *arguments: object) -> nodes.Filter:
    constants = [nodes.Const(argument, lineno=node.lineno) for argument in arguments]
    return nodes.Filter(node, filter_name, constants, [], None, None, lineno=node.lineno)


def _name_of(node: nodes.Expr) -> str | None:
    if isinstance(node, nodes.Getattr):
        return node.attr
    return node.name if isinstance(node, nodes.Name) else None
