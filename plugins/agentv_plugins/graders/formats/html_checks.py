"""`is-html` and `contains-html`."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pydantic import Field, field_validator

from agentv_core import Context, Grader, SubScore, clip
from agentv_plugins.toolkit.checks import unless


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FRAME = _names("html head body")
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_OF_HEAD = _names("base link meta noscript script style template title")
_RAW = _names("iframe script style textarea title")
_OF_TABLE = _names("caption col colgroup tbody td tfoot th thead tr")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = _names(
    "address article aside blockquote dd details dialog div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hr li main menu nav ol p pre section summary table ul"
)
_OTHERS = _names(
    "a abbr audio b bdi bdo button canvas cite code data datalist del dfn em i ins kbd label "
    "legend map mark math meter object optgroup option output picture progress q rp rt ruby s "
    "samp select slot small span strong sub sup svg time u var video"
)
_STANDARD = _FRAME | _VOID | _OF_HEAD | _RAW | _OF_TABLE | _BLOCKS | _OTHERS
_HOLD_NO_TEXT = (_OF_TABLE - {"caption", "td", "th"}) | {"table"}
"""A browser moves their text out, to just before the table."""

_TOKEN = re.compile(
    r"""<!--.*?(?:-->|\Z) | <[!?][^>]*+>?
    | <(?P<tag>/?[a-z][^\s/>]*+)(?:=\s*+(?:"[^"]*+"?|'[^']*+'?)|[^>])*+(?P<whole>>)?
    | (?P<text>.[^<]*+)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_OPEN_TAG = re.compile(r"(?i)</?[a-z][^>]*+\Z")


def _tokens(source: str) -> Iterator[tuple[str, str]]:
    """`(name, markup)` for a tag, with `/` before the name of an end tag, or `("", text)`."""
    position = 0
    while token := _TOKEN.match(source, position):
        position = token.end()
        if token["text"]:
            yield "", token["text"]
        elif token["whole"]:
            yield (name := token["tag"].lower()), token[0]
            if name in _RAW:
                end = re.compile(f"(?i)</{name}").search(source, position)
                position = end.start() if end else len(source)


class _Nesting:
    """The elements that a browser would hold open, as far as top-level text depends on it."""

    def __init__(self) -> None:
        self.stack: list[str] = []
        self.open: Counter[str] = Counter()

    def start(self, name: str, markup: str) -> None:
        if name in _BLOCKS:
            self.end("p")
        closes_itself = markup.endswith("/>") and (name in ("svg", "math") or self.open["svg"])
        if not (name in _VOID or name in _FRAME or closes_itself):
            self.stack.append(name)
            self.open[name] += 1

    def end(self, name: str) -> None:
        if name in _HEADINGS:  # any of their end tags closes any of them
            name = next((heading for heading in _HEADINGS if self.open[heading]), name)
        while self.open[name]:
            self.open[last := self.stack.pop()] -= 1
            if last == name:
                break

    @property
    def at_top(self) -> bool:
        return len(self.stack) < 4 and _HOLD_NO_TEXT.issuperset(self.stack)


def _after_the_end(source: str) -> str | None:
    ended = False
    for name, markup in _tokens(source):
        if ended and not name and html.unescape(markup).strip():
            return f"there is text outside any element: {clip(markup, 60)}"
        ended = name in ("/body", "/html") if name else ended
    return None


def _fault(source: str) -> str | None:
    if source[:5].lower() == "<?xml":
        return "it is XML"
    if _OPEN_TAG.match(source, max(0, source.rfind("<"))):
        return "it ends in the middle of a tag"
    nesting = _Nesting()
    has_element = has_content = False
    for name, markup in _tokens(source):
        if not name:
            if nesting.at_top and html.unescape(markup).strip():
                return f"there is text outside any element: {clip(markup, 60)}"
        elif name == "body" and not has_content:
            return _after_the_end(source)
        elif name[0] == "/":
            nesting.end(name[1:])
        elif name not in _OF_TABLE or nesting.open["table"]:
            nesting.start(name, markup)
            has_element = has_element or name in _STANDARD or "-" in name
            has_content = has_content or not (name in _OF_HEAD or name in _FRAME)
    return None if has_element else "it has no HTML element"


class _Html(Grader):
    value: Any = Field(default=None, description="Must be empty.")

    @field_validator("value")
    @classmethod
    def _is_empty(cls, value: object) -> object:
        if value and value is not True:
            raise ValueError(
                "would not be looked for, as this check takes no value; "
                "add a `contains` or `regex` check for it"
            )
        return value


class IsHtml(_Html):
    """The output has a standard or custom element, and no text outside its elements."""

    reads_whole_reply = True

    def compute_score(self, ctx: Context) -> bool | SubScore:
        return unless(_fault(ctx.output.strip()))

    def describe(self) -> str:
        return "Output is HTML"


_OPENING = r"<[a-z][a-z\d-]*+"
_COMMON = "html|head|body|div|span|p|a|img|h[1-6]|[uo]l|li|table|t[rdh]|form|input|button|script"
_SIGNS = {
    rf"<(?:{_COMMON}|style|link|meta|[bh]r)(?:/|\s[^<>]*+)?>|<!doctype\s+html": 2,
    rf"{_OPENING}(?:\s[^<>]*+)?>": 1,
    rf"{_OPENING}(?:/|\s[^<>]*+(?<=/))>": 1,
    r"</[a-z][a-z\d-]*+\s*+>": 1,
    r"&(?:[a-z]++|#\d++|#x[\da-f]++);": 1,
    r"<!--(?:[^-]|-(?!-))*+-->": 1,
    r"""\s[a-z-]++=\s*+["'][^"']*+["']""": 1,
}


class ContainsHtml(_Html):
    """The output has a common HTML tag, a doctype, or two weaker signs of HTML.

    The weaker signs are any opening, closing or self-closing tag, an entity, a comment and an
    attribute.
    """

    def compute_score(self, ctx: Context) -> bool:
        signs = (n for sign, n in _SIGNS.items() if re.search(sign, ctx.output, re.I | re.A))
        return sum(signs) >= 2

    def describe(self) -> str:
        return "Output contains HTML"
