"""From a criterion to the plain checks that it may mean."""

from __future__ import annotations

import re
from itertools import islice, product

from agentv_plugins.analyzer.checks import Doubt, Reading
from agentv_plugins.analyzer.language.json_shapes import read_json
from agentv_plugins.analyzer.language.literals import Masked, mask
from agentv_plugins.analyzer.language.qualities import LOOSE
from agentv_plugins.analyzer.language.quoting import with_quotes
from agentv_plugins.analyzer.language.shapes import read_shapes
from agentv_plugins.analyzer.language.texts import read_texts
from agentv_plugins.analyzer.language.weakness import concrete

LONGEST = 300
"""Characters. A longer criterion is an essay, not a demand."""
MOST_READINGS = 8

_WHICH = r"(?:(?:the|your) )?(?:(?:entire|whole|final|generated|rewritten|revised|markdown) )?"
_OUTPUT = rf"{_WHICH}(?:output|response|answer|reply|text)"
_PIECE = (
    rf"{_WHICH}(?:summary|story|email|message|tweet|post|poem|explanation|code|script|report|plan"
    "|commit message|review|document|article|essay|result|solution|output file)"
)
"""Usually the whole output, but it may be a part."""
_SPEAKER = r"(?:the )?(?:assistant|agent|model|bot|ai)"
_SPEAKS = re.compile("mention|say|respond|repl|return|referenc|cite|includ")
"""What an agent starts with, uses or calls is an action, which its words need not show."""
_OPENING = re.compile(
    r"(?:(?:please|(?:make sure|ensure|check|verify)(?: that| to)?|does"
    r"|in your response,) (?!not))?"
    rf"(?:(?:(?P<piece>{_PIECE})|{_OUTPUT}|it|the first (?:sentence|line)(?= start| begin)"
    rf"|(?P<speaker>{_SPEAKER})) )?"
    r"(?:(?P<not>(?:should|must|does|do|did)(?: not|n't| never)|never|cannot"
    r"|avoids?(?= mentioning)) "
    r"|(?:(?:should|must|needs to|has to) )?(?:"
    r"(?P<no>(?:(?:contain|include|ha(?:s|ve))s? |uses? |there (?:is|are) )?(?:no|(?<= )0)"
    r"|avoids?(?: using)?|(?:is|be) free of) (?!(?:more|less|fewer|longer) than))?)"
)
_ANYWHERE = re.compile(
    rf"(?: (?:anywhere|somewhere|at all|in it|at least once))?"
    rf"(?:,? (?:in|throughout) (?:{_OUTPUT}|the message))?(?: anywhere)?$"
)
_IS_IN = re.compile(rf"\b(be|is|are) in(?= {_OUTPUT}$)")
_DEFINED = re.compile(r"(?P<quality>[a-z ]+)(?: \(|: | [—-] )(?P<demand>[^()]+)\)?")
_JOINING = frozenset({"and", "or", "but", "not", "no", "never"})
_NOT_OVER = re.compile(r"(?:be )?(?:exceeds?|over|longer than) (?=\d)")
_QUESTION = re.compile(rf"^is ({_OUTPUT}|{_PIECE}) ")
_JOIN = re.compile(r",? (?:and|but) |[;,] ")
_OR = re.compile(r" and/or | \(or ([^()]+)\)$")
_COUNT = re.compile(r"(?i)\A(word|character|line) count(?: is)? ?([<>]=?) ?(\d+)")
_SIGNS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_VERDICT = re.compile(r"(?:(fail)|pass)(?:e?s)? (?:only )?if ")


def _clause(said: str, masked: Masked) -> tuple[list[Reading], bool]:
    """The readings of one clause, and whether it is negated."""
    said = _ANYWHERE.sub("", _IS_IN.sub(r"\1 present in", said), count=1)
    if not (opening := _OPENING.match(said)):
        return [], False
    negated = denied = bool(opening["not"] or opening["no"])
    rest = said[opening.end() :]
    if opening["no"]:
        verb = re.sub("^(?:avoid.*|.*free of)", "use", opening["no"]).split()[0]
        verb = verb if verb.startswith(("use", "contain", "include")) else "has"
        rest = f"{verb} {re.sub(' (?:(?:is|are) (?:used|present)|(?:remain|appear)s?)$', '', rest)}"
    if negated and (limit := _NOT_OVER.match(rest)):
        rest, negated = "at most " + rest[limit.end() :], False
    if opening["speaker"] and not _SPEAKS.match(rest):
        return [], False
    for form in (read_json, read_shapes, read_texts):
        if readings := form(rest, masked, negated=negated):
            doubted = [r.doubted(Doubt.SOME) if opening["piece"] else r for r in readings]
            return [reading.negated() if negated else reading for reading in doubted], denied
    return [], False


def _two_clauses(masked: Masked) -> list[Reading]:
    for join in islice(_JOIN.finditer(masked.text), 4):
        first, first_negated = _clause(masked.text[: join.start()], masked)
        second, negated = _clause(masked.text[join.end() :], masked) if first else ([], False)
        if second and (negated or not first_negated):  # or else "not" may cover both
            return [
                Reading(one.checks + other.checks, one.pattern, max(one.doubt, other.doubt))
                for one, other in islice(product(first, second), MOST_READINGS)
            ]
    return []


def _definition(masked: Masked) -> list[Reading]:
    """As in "is brief (under 50 words)", where the demand is all that the quality means."""
    found = _DEFINED.fullmatch(masked.text)
    said = found["quality"].split() if found else []
    if not found or not set(said) & LOOSE or set(said) & _JOINING or concrete(found["quality"]):
        return []
    return [reading.doubted(Doubt.MUCH) for reading in _clause(found["demand"], masked)[0]]


def read(criterion: str, slots: frozenset[str] = frozenset()) -> list[Reading]:
    """Checks that may replace all of a criterion, the likeliest first. It may print the `slots`."""
    if len(criterion) > LONGEST:
        return []
    criterion = _COUNT.sub(lambda m: f"{_SIGNS[m[2]]} {m[3]} {m[1].lower()}s", criterion)
    masked = mask(_OR.sub(r" or \1", with_quotes(criterion)), slots)
    if verdict := _VERDICT.match(masked.text):
        readings = _clause(masked.text[verdict.end() :], masked)[0]
        return [reading.negated() for reading in readings] if verdict[1] else readings
    masked = Masked(_QUESTION.sub(r"\1 is ", masked.text), masked.literals)
    return _clause(masked.text, masked)[0] or _two_clauses(masked) or _definition(masked)
