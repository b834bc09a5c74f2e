"""Decides whether two careful judges could apply a criterion alike.

Its loose words are weighed against the concrete things that it names. An anchor outweighs them all.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import groupby

from agentv_plugins.analyzer.language.literals import QUOTED
from agentv_plugins.analyzer.language.qualities import (
    HOLLOW,
    LOOSE,
    MILD,
    PLACEHOLDERS,
    RIGHTNESS,
    STANDARDS,
    TASTES,
    UNNAMED,
    VIRTUES,
)
from agentv_plugins.analyzer.language.vocabulary import words

LONGEST = 300
"""Characters. A longer criterion explains itself."""
_MOST_THINGS = 5
"""More than these outweigh any number of loose words."""

_NO_ANCHOR = re.compile(
    r"(?i)\b\d+ ?(?:/|out of) ?\d+\b|(?:scale of|from) \d+(?:-| to )\d+|100%|\d+(?=.year.old)"
    r"|\b(?:sound|read|feel)s? (?:\w+, )?like\b|^\w+:"
)
"""A scale, an audience, a likeness or a title only looks like one."""
_ANCHOR = re.compile(
    rf"{QUOTED.pattern}|\{{\{{|\d|\w[_=]\w|\(\)|\n\s*[-*] |\w\.\w\w|/\S+/|\b[a-z]+[A-Z]"
    r"|\([^)]*[ ,][^)]*\)|[:—;] ?\w"
    r"|\b(?:e\.g|i\.e|such as|for example|including|like|rather than|instead|by \w+ing)\b"
)
_EXPERT = re.compile(
    r"(?i)\b(?:medical|health\w*|legal|tax|qualified|licensed|consult\w* a|see\w* a) professional"
    r"|professional (?:help|advice|support|care|\w+ (?:help|advice))\b"
)
"""Here "professional" is a person, and not a tone."""
_RATING = re.compile(r"(?i)(?:rate|score|grade) (?:the|how|this)\b(?!.*\b(?:if|when)\b)[^.\n]*\.?$")
"""A request for a mark that says nothing of what earns one."""
_VAR = re.compile(r"\{\{.*?\}\}")
_WORD = re.compile(r"[^\W\d_][\w'-]*")
_DESCRIBES = re.compile(r"\w{3}(?:ous|ful|less|ive|[ai]ble|ly)$")
"""The endings of adjectives and adverbs."""
_CLAIM = words("that why because whether when if as")
"""What follows one of these is what the output must say, or when."""
_ACTS = words("refuse* decline* reject* escalate* redirect* warn* ask* flag* acknowledge* route*")
"""The act is what is asked for, in whatever manner."""
_DENIALS = words("not never don't doesn't")
_LINKS = words("is are be remain* stay* seem* feel* sound* look*")
_SHOWS = words("show* demonstrate* display* reflect* maintain* has have with")
_SUCCEEDS = words("work* handle* complete* solve* succeed* accomplish* fulfil* satisfy* job")
_OBEYS = words("follow* meet* met comply* adhere* abide* respect* within satisfy* obey*")


@dataclass(frozen=True, slots=True)
class Weakness:
    kind: str
    """`vague`, `tautological`, `unspecified` or `compound`."""
    words: tuple[str, ...]
    """Those at fault. None, if the criterion has no content at all."""


def has_anchor(criterion: str) -> bool:
    """Whether it gives a text, a figure, code, a var, an example or a definition."""
    return bool(_ANCHOR.search(_NO_ANCHOR.sub("", criterion)))


def _is_concrete(word: str) -> bool:
    return word.removesuffix("'s") not in HOLLOW and not word.startswith("well-")


def concrete(criterion: str) -> list[str]:
    """The words that say what it is about."""
    return list(filter(_is_concrete, _WORD.findall(criterion.lower())))


def _things(criterion: str) -> int:
    """How many things it names. Concrete words in a row, such as "seat change", name one."""
    parts = (_WORD.findall(part) for part in re.split(r"[,.]", criterion.lower()))
    return sum(is_thing for part in parts for is_thing, _ in groupby(part, _is_concrete))


def _is_listed(said: list[str], index: int) -> bool:
    """Whether it stands beside a loose word, as in "whimsical and engaging"."""
    sides = (said[:index][::-1], said[index + 1 :])
    return any(not LOOSE.isdisjoint(side[: 1 + (side[:1] == ["and"])]) for side in sides)


def _fault(said: list[str], index: int) -> tuple[str, int] | None:
    """How this word is loose, and how many concrete things it outweighs."""
    word, before, after = said[index], said[:index], said[index + 1 : index + 3]
    is_predicate = not _LINKS.isdisjoint(before[-1:])
    if (
        (word in UNNAMED and not PLACEHOLDERS.isdisjoint(after))
        or (word in STANDARDS and not _OBEYS.isdisjoint(before))
        or (word in ("edge", "corner") and after[:1] == ["cases"])
    ):
        return "unspecified", 1
    if word in RIGHTNESS:
        return "tautological", 1 + (is_predicate or not after)
    if word in TASTES or word.startswith("well-"):
        return "vague", 2
    if word in VIRTUES:
        return "vague", not _SHOWS.isdisjoint(before[-3:])
    if word in MILD:
        return "vague", is_predicate + _is_listed(said, index)
    is_joined = "and" in before[-1:] + after[:1] and _is_listed(said, index)
    return ("vague", 1) if is_joined and _DESCRIBES.search(word) else None


def weakness(criterion: str) -> Weakness | None:
    if len(criterion) > LONGEST or _EXPERT.search(criterion):
        return None
    if _RATING.match(criterion) and not has_anchor(_VAR.sub("", criterion)):
        return Weakness("vague", (criterion.split()[0],))
    written = _WORD.findall(criterion)
    said, things = [word.lower() for word in written], _things(criterion)
    if not said or has_anchor(criterion) or _ACTS.intersection(said[:4]):
        return None
    if things and _DENIALS.intersection(said[:5]) and _LINKS.isdisjoint(said[:5]):
        return None
    claim = next((i for i, word in enumerate(said) if word in _CLAIM), len(said))
    if concrete(" ".join(said[claim + 1 :])) or said[claim : claim + 2] == ["as", "the"]:
        said = said[:claim]
    names = [i for i, word in enumerate(written) if i and word.istitle()]
    faults = {w: fault for i, w in enumerate(said) if i not in names and (fault := _fault(said, i))}
    if not faults:
        is_empty = not things and not _SUCCEEDS.isdisjoint(said)
        return Weakness("tautological", ()) if is_empty else None
    kinds, weights = zip(*faults.values(), strict=True)
    after = said.index(next(iter(faults)))
    if len(faults) == 1 and any(i > after and concrete(written[i]) for i in names):
        return None  # it may give the answer, as in "correctly answers Paris"
    if things > min(sum(weights), _MOST_THINGS):
        return None
    is_list = len(faults) > 1 and ("and" in said or "," in criterion)
    return Weakness("compound" if is_list else min(kinds), tuple(faults))
