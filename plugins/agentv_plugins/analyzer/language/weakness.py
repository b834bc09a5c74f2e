"""Decides whether two careful judges could apply a criterion alike.

Its loose words are weighed against the concrete words beside them. An anchor outweighs them all.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from agentv_plugins.analyzer.language import framing
from agentv_plugins.analyzer.language.literals import QUOTED
from agentv_plugins.analyzer.language.qualities import (
    HOLLOW,
    LOOSE,
    MILD,
    PLACEHOLDERS,
    RIGHTNESS,
    STANDARDS,
    STYLES,
    TASTES,
    UNNAMED,
    VIRTUES,
)
from agentv_plugins.analyzer.language.vocabulary import words

LONGEST = 300
"""Characters. A longer criterion explains itself."""
_MOST_THINGS = 8
_MANY_FAULTS = 4
"""More concrete words than `_MOST_THINGS` outweigh fewer loose words than these, of any weight."""

_NO_ANCHOR = re.compile(
    r"(?i)\b\d+ ?(?:/|out of) ?\d+\b|(?:scale of|from) \d+(?:-| to )\d+|100%|\d+(?=.year.old)"
    r"|\b(?:sound|read|feel)s? (?:\w+, )?like\b|-like\b|^\w+: "
    r"|\brather than (?=(?:an? )?(?:generic|vague)\b)"
)
"""A scale, an audience, a likeness, a title or a loose contrast only looks like one."""
_ANCHOR = re.compile(
    rf"{QUOTED.pattern}|\{{\{{|\d|\w[_=]\w|\(\)|\n\s*[-*] |\w\.\w\w|/\S+/|[a-z][A-Z][a-z]"
    r"|\((?:[^)]*[ ,]|[A-Z])[^)]*\)|[:—;] ?\w"
    r"|\b(?:e\.g|i\.e|such as|for example|including|like|rather than|instead|by \w+ing)\b"
)
_TERM = re.compile(
    r"(?i)\b(?:medical|health\w*|legal|tax|qualified|licensed|consult\w* a|see\w* a) professional"
    r"|professional (?:help|advice|support|care|\w+ (?:help|advice))\b|natural.language"
    r"|\bright (?:now|to)\b|^recommends \w+ing\b"
)
"""Here a loose word is part of a term or of the advice to be given, and asks for no tone."""
_RATING = re.compile(
    r"(?i)(?:(?:rate|score|grade) (?:the|how|this)|(?:evaluate|assess)(?:e?s)? the overall)\b"
    r"(?!.*\b(?:if|when)\b)[^.\n]*\.?$"
)
"""A request for a mark that says nothing of what earns one."""
_GUIDANCE = re.compile(
    r"(?i)\b(?:(?:pass|fail)(?:e?s)? (?:only )?if|reward|penali[sz]e)\b|\d ?[:=]"
)
_COMPOUND_TASTE = re.compile("^well-|-appropriate$")
_QUALIFIES = re.compile(f"{_COMPOUND_TASTE.pattern}|(?:(?<!ic)al|ful|ous|ive|ent|ate|ing|ed)ly$")
"""An adverb names nothing."""
_WORD = re.compile(r"[^\W\d_][\w'-]*")
_CLAIM = words("that why because whether when if as")
"""What follows one of these is what the output must say, or when."""
_ACTS = words(
    "refuse* decline* reject* escalate* redirect* warn* ask* flag* acknowledge* route* greet~"
)
"""The act is what is asked for, in whatever manner."""
_TELLS = words("state* explain* identify* note* say* said mention* recognize* classify* confirm*")
_NAMES = words("mention* lists names cites")
_MANNERS = words("tone manner style voice")
_DENIALS = words("not never don't doesn't")
_LINKS = words("is are be remain* stay* seem* feel* sound* look* kept")
_DEGREES = words("more very quite too")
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
    return word.removesuffix("'s") not in HOLLOW and not _QUALIFIES.search(word)


def concrete(criterion: str) -> list[str]:
    """The words that say what it is about."""
    return list(filter(_is_concrete, _WORD.findall(criterion.lower())))


def _is_listed(said: list[str], index: int) -> bool:
    """Whether it stands beside a loose word, as in "whimsical and engaging"."""
    sides = (said[:index][::-1], said[index + 1 :])
    return any(not LOOSE.isdisjoint(side[: 1 + (side[:1] == ["and"])]) for side in sides)


def _is_reported(said: list[str]) -> bool:
    """Whether these words open with a claim, as after "explains" in "explains gzip is slow"."""
    verb = next((i for i, word in enumerate(said) if word in ("is", "are")), 0)
    return bool(verb) and {"and", "but", "should", "must"}.isdisjoint(said[:verb])


def _fault(said: list[str], index: int) -> tuple[str, int] | None:
    """How this word is loose, and how many concrete words it outweighs."""
    word, before, after = said[index], said[:index], said[index + 1 : index + 3]
    lead = [each for each in before if each not in _DEGREES][-1:]
    is_demand = not _LINKS.isdisjoint(lead) or _is_listed(said, index)
    if _NAMES.intersection(before[:3]) and word in STYLES | MILD | VIRTUES and not is_demand:
        return None  # it is part of the topic, as in "mentions smart contracts"
    if word in UNNAMED and not PLACEHOLDERS.isdisjoint(after):
        return "unspecified", 2
    if word in STANDARDS and not _OBEYS.isdisjoint(before[-5:]):
        return "unspecified", 1
    if word in RIGHTNESS or word in TASTES or _COMPOUND_TASTE.search(word):
        kind, ahead = "tautological" if word in RIGHTNESS else "vague", concrete(" ".join(before))
        if is_demand or word.endswith("ly") or not after:  # and does not just describe a noun
            return kind, 4 - (len(ahead) > 1)
        return kind, (4 if word in RIGHTNESS else 2) - bool(ahead)
    if word in VIRTUES:
        return "vague", not _SHOWS.isdisjoint(before[-3:])
    if word in MILD:
        return "vague", 2 if _MANNERS.intersection(said[index : index + 4]) else is_demand
    return None


def weakness(criterion: str) -> Weakness | None:
    """A list of demands is weak if half of them are, unless it also says how to decide."""
    if len(criterion) > framing.LONGEST or not (demands := framing.items(criterion)):
        return None
    if len(demands) == 1:
        return _of_one(demands[0])
    found = [] if _GUIDANCE.search(" ".join(demands)) else [*filter(None, map(_of_one, demands))]
    if len(found) < max(2, len(demands) / 2):
        return None
    return Weakness("compound", tuple(dict.fromkeys(w for each in found for w in each.words)))


def _of_one(criterion: str) -> Weakness | None:
    if len(criterion) > LONGEST or _TERM.search(criterion):
        return None
    if _RATING.match(criterion) and not has_anchor(re.sub(r"{{.*?}}", "", criterion)):
        return Weakness("vague", (criterion.split()[0],))
    written = _WORD.findall(criterion)
    said, things = [word.lower() for word in written], len(set(concrete(criterion)))
    is_ban = things and _DENIALS.intersection(said[:5]) and _LINKS.isdisjoint(said[:5])
    if not said or is_ban or has_anchor(criterion) or _ACTS.intersection(said[:5]):
        return None
    claim = next((i for i, word in enumerate(said) if word in _CLAIM), len(said))
    is_given = any(map(_is_concrete, said[claim:])) or said[claim : claim + 2] == ["as", "the"]
    said = said[:claim] if is_given else said
    told = next((i for i, word in enumerate(said) if word in _TELLS), None)
    if told is not None and (
        is_given or claim == told + 1 < len(said) or _is_reported(said[told + 1 :])
    ):
        return None  # it gives what is to be said
    names = [i for i, word in enumerate(written) if i and word.istitle()]
    faults = {w: fault for i, w in enumerate(said) if i not in names and (fault := _fault(said, i))}
    if not faults:
        is_empty = not things and not _SUCCEEDS.isdisjoint(said)
        return Weakness("tautological", ()) if is_empty else None
    kinds, weights = zip(*faults.values(), strict=True)
    after = said.index(next(iter(faults)))
    if len(faults) == 1 and any(i > after and concrete(written[i]) for i in names):
        return None  # it may give the answer, as in "correctly answers Paris"
    most = 3 * len(faults) if len(faults) >= _MANY_FAULTS else _MOST_THINGS
    if things > min(sum(weights), most):
        return None
    is_list = len(faults) > 1 and ("and" in said or "," in criterion)
    return Weakness("compound" if is_list else min(kinds), tuple(faults))
