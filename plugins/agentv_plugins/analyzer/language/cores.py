"""Cuts a criterion down to what it asks to be present. Only the judge can show that this is all."""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentv_plugins.analyzer.checks import Doubt, Reading
from agentv_plugins.analyzer.language.literals import LITERAL, Masked, mask, with_ands
from agentv_plugins.analyzer.language.meaning import needs_understanding
from agentv_plugins.analyzer.language.phrases import BETWEEN, is_remark
from agentv_plugins.analyzer.language.reader import LONGEST, read, read_clause
from agentv_plugins.analyzer.language.texts import VERBS
from agentv_plugins.analyzer.language.weakness import concrete

_TITLE = re.compile(r"^(?!(?:If|When|On|For|In)\b)[A-Z][\w-]*(?: [\w-]+){0,2}: (?=[A-Z][a-z]+s )")
_GLOSS = re.compile(r" (?:for|to)(?: (?!the )[a-z-]+){1,3}\.?$")
"""What a thing is good for. With "the", it would be a place where the thing must be."""
_REMARK = re.compile(r" \(| [—–-] | (?:for|to|in|as) ")
_PRESENCE = re.compile(
    rf"(?P<subject>(?:the )?(?:[a-z-]+ ){{0,3}}?)(?:should |must )?(?P<verb>{VERBS}):? "
    rf"(?P<label>[a-z -]*?)(?:(?P<open> \()|: | at | |)(?P<things>{LITERAL}.*)(?(open)\))"
)
_NOT_A_PART = re.compile(r"\b(?:agent|assistant|ai|bot|model|user|nobody|to|must|should|\w+ly)\b")
"""A subject with one of these is no part of the output: it acts, or it bends the verb."""
_FILLERS = re.compile(r"\b(?:the|an?|also|correct(?:ly)?|specified|requested)\b")
_LINKS = re.compile(r"\b(?:for|of|in|to|as)\b|[():—–]| - ")
_TOPICS = re.compile(
    r"(?i)(?!.*(?:\bno|never|n't))(.*\bmentions?(?!.*-)|names(?= \w+-)) ([a-z][a-z, -]+)\.?"
)
_ABSTRACT = re.compile(r"(?:ity|ing|ion|[ae]nc[ey]|ness|ment|ty|al|ive|[^s]s)$")
"""An idea has other names, where a thing has few."""


def _bare(said: str, masked: Masked) -> str | None:
    """The verb with its literals, without a subject or the words that lead up to them."""
    if not (found := _PRESENCE.fullmatch(said)) or _NOT_A_PART.search(found["subject"]):
        return None
    kinds = {each.kind for each in masked.within(said)}
    if kinds & {"name", "capitals"} or re.search(r"ing\b", found["label"]):  # "mentions dropping X"
        return None
    things = found["things"] if " or " in said else with_ands(found["things"])
    is_plain = is_remark(_FILLERS.sub("", f"{found['subject']} {found['label']}"))
    return f"{found['verb']} {things}" if is_plain else None


def _readings(masked: Masked) -> Iterator[list[Reading]]:
    for cut in (len(masked.text), *(found.start() for found in _REMARK.finditer(masked.text))):
        head, remark = masked.text[:cut], masked.text[cut:]
        if not is_remark(_FILLERS.sub("", _LINKS.sub(" ", remark))):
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
    criterion = _TITLE.sub("", criterion, count=1)
    if len(criterion) > LONGEST or needs_understanding(_GLOSS.sub("", criterion)):
        return []
    found = next(filter(None, _readings(mask(criterion, slots))), [])
    if not found and (listing := _TOPICS.fullmatch(criterion)):
        topics = BETWEEN.split(listing[2].lower())
        if concrete(" ".join(topics)) == topics and not any(map(_ABSTRACT.search, topics)):
            found = read(
                listing[1] + re.sub(r"(?<= )(?!and |or )[\w-]+", r'"\g<0>"', f" {listing[2]}")
            )
    return [reading.doubted(Doubt.MUCH) for reading in found]
