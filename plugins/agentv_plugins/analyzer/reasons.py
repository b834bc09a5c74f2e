"""Finds what a judge looks for when its criterion does not say, from the reasons it gives."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from agentv_core import Judgement, redact
from agentv_plugins.analyzer.checks import Doubt, Reading, strings
from agentv_plugins.analyzer.language.literals import QUOTED
from agentv_plugins.analyzer.language.phrases import SORTS
from agentv_plugins.analyzer.language.qualities import STYLES, UNNAMED, VIRTUES
from agentv_plugins.analyzer.language.reader import read
from agentv_plugins.analyzer.language.texts import VERBS
from agentv_plugins.analyzer.language.vocabulary import words
from agentv_plugins.analyzer.language.weakness import concrete, has_anchor, weakness

ENOUGH = 5
"""Runs whose reasons must cite the same thing."""
_READ_AT_MOST = 40
_MOST_LEFT_OUT = 3
"""Concrete words. A judge can heed a longer remark without repeating any of it."""

_ECHO = re.compile(r"[\w ]{1,30} [\"“'](.+?)[\"”'][,:;] (?=\S)")
_CLAUSE_ENDS = re.compile(r"[.;] |, (?:so|which|as|and)\b|\b(?:because|since)\b|^[\w ]{1,25}[,:] ")
_RUBRIC = r"(?:the |this )?(?:criterion|criteria|rubric|requirements?|check|test)"
_VERDICT_TALK = re.compile(
    r"(?i)\b(?:(?:so|therefore|thus|hence|and|which|meaning),? )?"
    rf"(?:{_RUBRIC} (?:is |was |are )?(?:not )?(?:met|satisfied|fulfilled)"
    r"|(?:this|it|the (?:output|response|answer|check|test)) (?:passes|fails)"
    rf"|(?:meets|meeting|satisfies|satisfying) {_RUBRIC}"
    r"|as (?:expected|required|requested|needed)|correctly|clearly"
    r"|(?:required|expected)(?= (?:field|key|prefix|suffix|phrase|string|text|code)s? )"
    r"|^(?:pass(?:ed)?|fail(?:ed)?|correct|incorrect|yes|no)(?=[.:,]))"
    r"[:,.]?(?: because| since)?"
)
_TASTES = (STYLES | VIRTUES) - {"helpful", "useful", "quality", "accuracy", "correctness"} | words(
    "tone style warm kind calm fair"
)
_FORMS = UNNAMED | words(
    """format* form structure* layout template schema machine parse* parser parseable parsable
    marker~ prefix suffix footer header label* tag* code~ id status reference token~ field~ date
    deadline disclaimer signature boilerplate standard agreed expect* want* follow* meet* comply*"""
)
"""A criterion with one of these may be about a fixed form, which it does not spell out."""
_ASKS_FOR_A_FACT = re.compile(
    r"(?i)(?:\w+ ){0,3}"
    r"(?:identif|name|give|state|return|provide|report|include|contain|mention|output)"
    r"\w* (?:the|its|their) "
)
_EXAMPLE = re.compile(r"\b(?:such as|like|e\.g|for example|or similar|or equivalent)\b")
_SIGNS = {
    "prefix": re.compile(r"(?i)\b(?:start|begin|began|open|prefix|lead)"),
    "suffix": re.compile(r"(?i)\b(?:end(?:s|ing)?\b|suffix|clos)"),
    "pattern": re.compile(r"(?i)pattern|regex|format|match"),
    "json": re.compile(r"(?i)json|\b(?:key|field)s?\b"),
}
_DENIAL = re.compile(r"(?i)\b(?:no|not|never|without|missing|absent|lacks?|omits?)\b|n't")
_NO_GROUND = words("check* inspection inspect* review* score* rubric verdict therefore grade*")


def _is_open(criterion: str) -> bool:
    """Whether the criterion leaves the demand unsaid. "Is polite" has one of its own."""
    said = re.findall(r"[a-z]+", criterion.lower())
    if not _TASTES.isdisjoint(said) or has_anchor(criterion):
        return False
    if found := weakness(criterion):
        return found.kind != "compound"
    is_single = len(said) <= 12 and {"and", "or", "that", "why", "how"}.isdisjoint(said)
    return is_single and bool(_FORMS.intersection(said) or _ASKS_FOR_A_FACT.match(criterion))


def _grounds(run: Judgement) -> str:
    """The reason, without an opening quotation of the output or talk of the verdict."""
    reason: str = _VERDICT_TALK.sub("", redact(run.reason)[:1000]).strip(" ,.:;-")
    if echo := _ECHO.match(reason):
        rest = reason[echo.end() :]
        is_echo = (run.output or "").startswith(echo[1].rstrip(".…"))
        if is_echo and (QUOTED.search(rest) or read(rest)):
            return rest
    return reason


def _has_second_ground(said: str) -> bool:
    """As in 'names "X" and explains the fix'."""
    return any(
        len(set(concrete(part)) - _NO_GROUND) > 1 or re.match(r"(?:the other|\w+s the) ", part)
        for part in re.split(r" and |[;.] ", QUOTED.sub("§", said))
        if "§" not in part and not any(sign.search(part) for sign in _SIGNS.values())
    )


def _cites(said: str, reading: Reading) -> bool:
    """Whether a reason speaks of the same text, format or place as the reading."""
    sought = list(strings([check.get("value") for check in reading.checks]))
    sign = _SIGNS.get(reading.pattern.partition(" ")[0])
    return any(text.lower() in said.lower() for text in sought) or bool(sign and sign.search(said))


def _quoted(praise: Sequence[str]) -> Iterator[Reading]:
    """Checks for a text that most of these reasons quote as being there."""
    found = [said for said in praise if not _DENIAL.search(QUOTED.sub("", said))]
    quotes = Counter(text[1:-1] for said in found for text in dict.fromkeys(QUOTED.findall(said)))
    common = [text for text, count in quotes.items() if count >= 0.7 * len(praise)]
    if len(common) != 1 or any(_SIGNS["json"].search(said) for said in praise):
        return
    for pattern, kind in (("prefix", "starts-with"), ("suffix", "ends-with")):
        if 2 * sum(bool(_SIGNS[pattern].search(QUOTED.sub("", s))) for s in praise) > len(praise):
            yield Reading(({"type": kind, "value": common[0], "trim": True},), pattern)
    for kind in ("contains", "icontains"):
        yield Reading(({"type": kind, "value": common[0]},), "substring")


def _stated(praise: Sequence[str]) -> list[Reading]:
    """The readings of each reason, or else of its first mechanical clause. The commonest lead."""
    readings = [
        reading
        for said in praise
        for reading in next(filter(None, map(read, (said, *_CLAUSE_ENDS.split(said)[:6]))), [])
    ]
    votes = Counter(repr(reading.checks) for reading in readings)
    unique = {repr(reading.checks): reading for reading in readings}
    return [unique[key] for key, _ in votes.most_common(8)]


def only_looks_for(reading: Reading, criterion: str, runs: Sequence[Judgement]) -> bool:
    """Whether the judge passes outputs without a word on what the reading leaves out."""
    sought = " ".join(strings(reading.checks)).lower()
    asked = re.split(rf"\b{VERBS}\b", criterion.lower(), maxsplit=1)[-1]
    left_out = {
        word[:5] for word in concrete(asked) if word not in SORTS and word[:5] not in sought
    }
    praise = [run.reason.lower() for run in runs if run.passed and run.reason][:_READ_AT_MOST]
    heeded = sum(any(word in said for word in left_out) for said in praise)
    return len(left_out) <= _MOST_LEFT_OUT and len(praise) > 1 and 2 * heeded < len(praise)


def cited(criterion: str, runs: Sequence[Judgement]) -> Iterator[Reading]:
    """Checks for what the judge keeps citing, whether it passes an output or fails it."""
    if len(runs) < ENOUGH or not _is_open(criterion):
        return
    own = {(r.output, r.reason, -1 if r.cached else i): r for i, r in enumerate(runs) if r.reason}
    explained = list(own.values())[:: len(own) // _READ_AT_MOST + 1]
    praise = [_grounds(run) for run in explained if run.passed]
    blame = [_grounds(run) for run in explained if not run.passed]
    if len(explained) < ENOUGH or 2 * sum(map(_has_second_ground, praise)) >= len(praise):
        return
    if any(_EXAMPLE.search(QUOTED.sub("", said)) for said in (*praise, *blame)):
        return
    stated = _stated(praise)
    for reading in (*_quoted(praise), *stated) if blame or stated else ():
        against = sum(_cites(said, reading) for said in blame)
        citing = against + sum(_cites(said, reading) for said in praise)
        if citing >= max(ENOUGH, 0.7 * len(explained)) and 2 * against >= len(blame):
            yield Reading(reading.checks, reading.pattern, Doubt.SOME)
