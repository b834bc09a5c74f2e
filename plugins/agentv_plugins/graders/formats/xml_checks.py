"""`is-xml` and `contains-xml`. No entity is ever expanded or fetched."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Annotated, Any
from xml.parsers import expat

from pydantic import BeforeValidator, Field

from agentv_core import Context, SubScore, to_text
from agentv_plugins.toolkit.checks import DataGrader, unless
from agentv_plugins.toolkit.data.values import snake_keys

_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <\?.*?(?:\?>|\Z)
    | <(?P<closes>/?)(?P<name>(?!\d)[\w:][\w:.-]*+)(?P<rest>(?:[^<>"']++|"[^"]*+"|'[^']*+')*+)>""",
    re.VERBOSE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s="'/]++)(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'))?""")


@dataclass(slots=True)
class _Element:
    name: str
    attributes: str = ""
    children: list[_Element] = field(default_factory=list)

    def named(self, name: str) -> list[_Element]:
        """Its children of that name. `@_id` is the attribute `id`."""
        if name.startswith("@_"):
            return [_Element(name)] if name[2:] in _ATTRIBUTE.findall(self.attributes) else []
        return [child for child in self.children if child.name == name]


def _outermost(text: str) -> _Element:
    """The balanced elements that are inside no other, as the children of one root."""
    opened = [root := _Element("")]

    def abandon() -> None:
        root.children += [child for element in opened[1:] for child in element.children]
        del opened[1:]

    for tag in _MARKUP.finditer(text):
        if not tag["name"]:
            continue
        if not tag["closes"]:
            empty = tag["rest"].rstrip().endswith("/")
            (opened[-1].children if empty else opened).append(_Element(tag["name"], tag["rest"]))
        elif opened[-1].name == tag["name"]:
            closed = opened.pop()
            opened[-1].children.append(closed)
        else:
            abandon()
    abandon()
    return root


def _has_path(root: _Element, path: str) -> bool:
    groups = [[root]]
    for step in path.split("."):
        if step.isdecimal():  # one of several elements of the same name
            groups = [group[int(step) : int(step) + 1] for group in groups]
        else:
            groups = [element.named(step) for group in groups for element in group]
    return any(groups)


def _paths(value: Any) -> list[str]:
    if isinstance(value, dict) and value:
        value = snake_keys(value).get("required_elements")
        if not isinstance(value, list):
            raise ValueError("an object here needs a list of `requiredElements`")
    if isinstance(value, str):
        return [path.strip() for path in value.split(",") if path.strip()]
    if value and not isinstance(value, list):
        raise ValueError(f"must be a list of paths such as order.id, not {to_text(value)}")
    return [to_text(path) for path in value or ()]


class _Xml(DataGrader):
    value: Annotated[list[str], BeforeValidator(_paths, list[str] | str | dict[str, list[str]])] = (
        Field(default=[], description="Dotted paths that must exist, from the outermost element.")
    )

    def _missing(self, root: _Element) -> str | None:
        missing = [path for path in self.value if not _has_path(root, path)]
        return f"missing {', '.join(missing)}" if missing else None

    def _says(self, claim: str) -> str:
        return f"{claim} with the elements: {', '.join(self.value)}" if self.value else claim


def _refuse_subset(name: str, system: object, public: object, has_subset: bool) -> None:
    if has_subset:
        raise ValueError("a DOCTYPE may not have declarations of its own")


class IsXml(_Xml):
    """The whole output is one well-formed XML document."""

    reads_whole_reply = True

    def compute_score(self, ctx: Context) -> bool | SubScore:
        parser = expat.ParserCreate(namespace_separator="\x01")
        parser.StartDoctypeDeclHandler = _refuse_subset
        try:
            parser.Parse(ctx.output, True)
        except (expat.ExpatError, ValueError) as error:
            return unless(f"not XML: {error}")
        return not self.value or unless(self._missing(_outermost(ctx.output)))

    def describe(self) -> str:
        return self._says("Output is valid XML")


class ContainsXml(_Xml):
    """The output has a balanced or self-closing element in it."""

    def compute_score(self, ctx: Context) -> bool | SubScore:
        root = _outermost(ctx.output)
        return unless(self._missing(root) if root.children else "no XML element found")

    def describe(self) -> str:
        return self._says("Output contains XML")
