"""Sets apart what a criterion spells out, so that the words around it can be matched."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from agentv_plugins.analyzer.checks import SLOT

_FIRST = 0xE000
LITERAL = "[\ue000-\ue3ff]"
"""Matches the private-use character that stands for a literal."""

QUOTED = re.compile(r"""``?[^`]+``?|"[^"]+"|“[^”]+”|(?<!\w)['‘].+?['’](?!\w)""")
_PIECE = re.compile(
    rf"(?P<quoted>{QUOTED.pattern})|(?P<slot>\{{\{{[^{{}}]*\}}\}})"
    r"|(?<= )(?:The )?(?P<names>[A-Z][a-z]+(?: [A-Z][a-z]+)+)(?![\w'’-]|\.\w)"
    r"|(?P<bare>#\[\w+\]|(?:\.(?=\w))?[\w@/$#-](?:[\w@/$#=+'’.:-]*[\w+/])?(?:\(\)|\[\d*\])?)"
)
_CODE = re.compile(
    r"\w[_=@]\w|[a-z]:[a-z]|\w\w\.\w\w|[a-z][A-Z]|\(\)|\[|::|^(?:--|[/@.])[A-Za-z]|^[A-Z]+-?\d"
    r"|^[A-Z][a-z]+(?:-[A-Za-z]+)*-[Bb]y$"  # a commit's trailer
    r"|[a-z]\d+[a-z]|^(?![A-Za-z/]+\b$).*\w/.*/"  # but low/medium/high is a list of words
)
CALL = re.compile(r"\w\((?!s\))[^)]")
"""A call with arguments, which code can hold in variables, name or lay out in many ways."""
_ORDINARY = re.compile(
    "AI|ASSISTANT|SHOULD|JSON|XML|URLs?|UUID|ID|NOT|MUST|ONLY|AND|OR|NEVER|ANY|ALL|Markdown|Mermaid|YAML|YYYY-MM-DD|json.loads"
)
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_FIGURES = {word: str(value) for value, word in enumerate(_NUMBERS.split())}


class Literal(NamedTuple):
    text: str
    kind: str
    """`quoted`, `code` (an identifier, a path or the like), `name`, `slot` (has a var) or
    `capitals`, which may be a text (YES) or a whole class of them (PII)."""
    quote: str = ""
    """The mark that opens it, if any."""


@dataclass(frozen=True, slots=True)
class Masked:
    """A criterion in lower case, with numbers as figures and one character for each literal."""

    text: str
    literals: tuple[Literal, ...]

    def within(self, part: str) -> list[Literal]:
        return [self.literals[ord(mark) - _FIRST] for mark in re.findall(LITERAL, part)]


def mask(criterion: str, slots: frozenset[str] = frozenset()) -> Masked:
    literals: list[Literal] = []

    def replace(piece: re.Match[str]) -> str:
        text = piece[0]
        if piece["quoted"]:
            has_var = any(slot[1] in slots for slot in SLOT.finditer(text))
            inner = text.strip("`") if text[0] == "`" else text[1:-1]
            literal = Literal(inner, "slot" if has_var else "quoted", text[0])
        elif (slot := SLOT.fullmatch(text)) and slot[1] in slots:
            literal = Literal(text, "slot")
        elif piece["names"]:
            literal = Literal(piece["names"], "name")
        elif piece["slot"] or _ORDINARY.fullmatch(text):
            return text.lower()
        elif _CODE.search(text):
            literal = Literal(text, "code")
        elif len(text) > 1 and text.isalpha() and text.isupper():
            literal = Literal(text, "capitals")
        elif piece.start() and re.fullmatch("[A-Z][a-z]+", text):
            literal = Literal(text, "name")
        else:
            return _FIGURES.get(text.lower(), text.lower().replace("’", "'"))
        literals.append(literal)
        return chr(_FIRST + len(literals) - 1)

    text = _PIECE.sub(replace, re.sub(LITERAL, "\ufffd", criterion.strip()))
    return Masked(" ".join(text.split()).rstrip(".?"), tuple(literals))


def listed(item: str) -> str:
    """A pattern for one or more of these, as English lists them."""
    return rf"(?:{item})(?:(?:,? (?:and|or|nor)|,) (?:{item}))*"


def with_ands(said: str) -> str:
    """A list whose commas stand for "and", with that word in their place."""
    return said if " or " in said else re.sub(", (?:and )?", " and ", said)


def is_choice(said: str, count: int, *, negated: bool) -> bool | None:
    """Whether any one item of a list is meant, or else all. `None` if that is open to doubt."""
    either = re.search(r"\b(?:or|nor|(?:1|any) of)\b", said)
    both = re.search(r"\b(?:and|both|all)\b", said)
    if count == 1:
        return False
    if bool(either) == bool(both) or (negated and both):
        return None
    return bool(either)
