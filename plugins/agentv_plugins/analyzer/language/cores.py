"""Cuts a criterion down to what it asks to be present. Only the judge can show that this is all."""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentv_plugins.analyzer.checks import Doubt, Reading
from agentv_plugins.analyzer.language.literals import LITERAL, Masked, mask
from agentv_plugins.analyzer.language.meaning import needs_understanding
from agentv_plugins.analyzer.language.phrases import BETWEEN, is_remark
from agentv_plugins.analyzer.language.reader import LONGEST, read, read_clause
from agentv_plugins.analyzer.language.texts import VERBS
from agentv_plugins.analyzer.language.weakness import concrete

_REMARK = re.compile(r" \(| [—–-] | (?:for|to|in|as) ")
_PRESENCE = re.compile(rf"(?P<subject>(?:[a-z-]+ ){{0,5}}?)(?P<verb>{VERBS}):? (?P<things>.+)")
_NOT_A_PART = re.compile(r"\b(?:agent|assistant|ai|bot|model|to|\w+ly)\b")
"""A subject with one of these is no part of the output: it acts, or it bends the verb."""
_FILLERS = re.compile(
    r"\b(?:the|an?|for|of|in|to|as|should|must|also|correct(?:ly)?|specified|requested)\b"
    r"|[():—–]| - "
)
_TOPICS = re.compile(
    r"(?!.*(?:\bno|never|n't))(.*\bmentions?) ([a-z]{3,}(?:,? (?:or |and )?[a-z]{3,})*)\.?", re.I
)
_ABSTRACT = re.compile(r"(?:ity|ing|ion|[ae]nc[ey]|ness|ment|ty|al|ive|[^s]s)$")
"""An idea has other names, where a thing has few."""


def _is_plain(said: str) -> bool:
    return is_remark(_FILLERS.sub(" ", said))


def _bare(said: str, masked: Masked) -> str | None:
    """The verb with its literals, and none of the words around them."""
    if not (found := _PRESENCE.fullmatch(said)) or _NOT_A_PART.search(found["subject"]):
        return None
    things = BETWEEN.split(found["things"])
    if not all(len(re.findall(LITERAL, thing)) == 1 for thing in things):
        return None
    around = re.sub(LITERAL, "", " ".join([found["subject"], *things]))
    if not _is_plain(around) or any(x.kind in ("name", "capitals") for x in masked.within(said)):
        return None
    return found["verb"] + "".join(
        kept if kept == "," else f" {kept}"
        for kept in re.findall(rf"{LITERAL}|\b(?:and|or)\b|,", found["things"])
    )


def _readings(masked: Masked) -> Iterator[list[Reading]]:
    for cut in (len(masked.text), *(found.start() for found in _REMARK.finditer(masked.text))):
        head, remark = masked.text[:cut], masked.text[cut:]
        if not _is_plain(remark):
            continue
        readings, negated = read_clause(head, masked)
        if remark.startswith(" ("):
            yield readings
        elif not negated:  # a place narrows a ban or a count, and so changes it
            yield [each for each in readings if each.pattern in ("substring", "pattern")]
        if bare := _bare(head, masked):
            yield read_clause(bare, masked)[0]


def read_core(criterion: str, slots: frozenset[str]) -> list[Reading]:
    """Checks for a part of the criterion, in case that the rest is only a remark."""
    if len(criterion) > LONGEST or needs_understanding(criterion):
        return []
    found = next(filter(None, _readings(mask(criterion, slots))), [])
    if not found and (listing := _TOPICS.fullmatch(criterion)):
        topics = BETWEEN.split(listing[2].lower())
        if concrete(" ".join(topics)) == topics and not any(map(_ABSTRACT.search, topics)):
            found = read(listing[1] + re.sub(r"\b(?!and\b|or\b)\w+", r'"\g<0>"', f" {listing[2]}"))
    return [reading.doubted(Doubt.MUCH) for reading in found]
