"""Cuts a criterion down to what it asks to be present. Only the judge can show that this is all.

In "The plan names tools/ship.sh as the entry point", the subject and the role are cut off.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agentv_plugins.analyzer.checks import Doubt, Reading
from agentv_plugins.analyzer.language.code_shapes import read_code, read_setting
from agentv_plugins.analyzer.language.literals import (
    CALL,
    LITERAL,
    QUOTED,
    Literal,
    mask,
    with_ands,
)
from agentv_plugins.analyzer.language.phrases import HEADINGS, is_remark
from agentv_plugins.analyzer.language.quoting import with_likely_quotes
from agentv_plugins.analyzer.language.reader import LONGEST, read

_NAMES = r"(?:mention|name|reference|cite)s?|identif(?:y|ies)(?=.* as the )|(?:point|link)s? to"
_HOLDS = r"(?:include|contain|show|list|provide|print|output|display|give|set)s?|has|have"
_USES = r"(?:use|call|run|invoke|import|add)s?"
_SUBJECT = re.compile(
    r"(?i)(?:does (?=the ))?(?:the )?(?P<subject>(?:[\w-]+ ){0,3}?)"
    r"(?:(?:should|must) (?!not|never))?"
    rf"(?=(?:{_NAMES}|{_HOLDS}|{_USES}|(?:should|must|does) not|is|be|no|(?:start|end|avoid)s?)\b"
    r"(?<!\Aoutput))"
)
_ACTORS = re.compile(r"\b(?:agent|assistant|ai|bot|model)\b")
"""What one of these starts with or is like is an action, which its words need not show."""
_CALLS_A_TOOL = re.compile(rf"(?i){_ACTORS.pattern} calls? |\b(?:call|use|invoke)s? \S+ tool\b")
_NOT_A_PART = re.compile(r"\b(?:user|nobody|\w+ly)\b")
_DEMAND = re.compile(
    rf"(?i)(?P<verb>(?P<names>{_NAMES})|{_HOLDS}|(?P<uses>{_USES}))(?: or (?:{_NAMES}))?:? "
    r"(?:an? link to )?(?P<rest>.+)"
)
_MEANS = re.compile(
    r"(?i)\A[a-z]+s (?:the )?(?:(?!each|every|not?\b)[a-z-]+ ){0,3}(?:with|via|using) "
    r"(?=\S*(?-i:[@_A-Z(])\S*(?: \(|$))"
)
"""As in "Registers the extension with @RegisterExtension"."""
_BAN = re.compile(
    r"(?i)(?:(?:should|must|does) not (?:contain|include|use)|(?:contains |uses )?no|avoids) "
    r"(?:[a-z-]+ ){0,2}[a-z]+s(?:: | \()§(?:(?:,? or|,) §)+\)?"
)
"""A label, and a list of quotations, with § for each."""
_TAIL = re.compile(rf"{QUOTED.pattern}|(?P<cut> \(| (?:as|for|to|in|on|via|by name|explicitly)\b)")
_LIMITS = re.compile(
    r"(?<!-)\b(?:not?|never|only|each|every|but|over|than|instead|without|when|if|where|because"
    r"|before|after|is|are|why|how|its|their|such|like|e\.g|etc|similar|equivalent|preferred"
    r"|recommended|wrong|cause|source|culprit|problem|reason|issue|risk|concern|missing|must"
    r"|and for)\b|[—–;]| - "
)
"""With one of these, the rest is a claim that an answer could well get wrong."""
_ROLE = re.compile(
    r"(?: by name)?(?: (?!as )(?!.*\b(?:all|that)\b).*| as (?:the [^,]*|[a-z-]+ [a-z -]+(?<!ed)))?"
)
"""A purpose, a place or a sort of thing. "As deprecated" would be a claim."""
_PURPOSE = re.compile(
    r"(?: to (?!the ).+| (?:for|via)(?: (?!(?:the|all|that)\b)\S+)+| as specified)?"
)
"""What code is good for. "For the upload" would be a place where the code must be."""
_LABELLED = re.compile(r"([\w -]+?)(?:: | at ~?| \((?=.*\)$))(.+?)\)?")
_DESCRIBED = re.compile(r"((?:the|an?) (?:[a-z-]+(?<!ing) ){1,3})(\S*[^a-z\s,-]\S*)")
"""As in "the companion llms.txt"."""
_FILLERS = re.compile(
    r"\b(?:the|an?|all|also|correct|explicit|following|required|running|using|specified|top-level"
    r"|\d+)\b ?"
)
_IDENTIFIER = re.compile(r"^--\w+-\w|^[@#]\[?\w|\w(?:_|::|/|=|:)\w|\w\w\.\w\w|^[a-z]+[A-Z]|\(\)$")
"""Of several parts, which a common flag such as `--force` is not."""
_SHORTEST_LIST = 3


class Core(NamedTuple):
    """Checks for a part of a criterion, the likeliest first."""

    readings: list[Reading]
    is_telling: bool
    """An answer has no other reason to hold its text, so what was cut off needs no check."""


def _is_telling(literal: Literal, role: str) -> bool:
    """A name such as `GitHub` may be there in any role, so "as the host" is a claim about it."""
    text = literal.text
    is_joined = re.fullmatch(f"(?:[A-Z][a-z]+){{{2 + role.startswith(' as')},}}", text)
    is_long = len(text.split()) >= _SHORTEST_LIST and (literal.quote == "`" or not role)
    is_slug = literal.quote == "`" and re.match(r"\w+-\w", text)
    is_spelt = _IDENTIFIER.search(text) or is_joined or is_slug or (literal.quote and is_long)
    return bool(is_spelt or role.startswith(" by name")) and not CALL.search(text)


def _core(demand: re.Match[str], head: str, role: str, slots: frozenset[str]) -> Core:
    """The `head` lists literals, perhaps after a label such as "the install command:"."""
    found = _LABELLED.fullmatch(head) or _DESCRIBED.fullmatch(head)
    label, things = found.groups() if found else ("", head)
    things = re.sub(rf"^(?:{_FILLERS.pattern})+| (?:execution|invocation|use)$", "", things)
    literals = mask(f"x {things}").literals
    is_list = len(literals) >= _SHORTEST_LIST and not role
    is_section = not HEADINGS.isdisjoint(label.split()[-1:])
    is_telling = is_list or is_section or all(_is_telling(each, role) for each in literals)
    has_names = any(each.kind in ("name", "capitals") for each in literals)
    label = mask(f"the {label}").text
    if is_list or "(" not in head:  # or else a name in the label may stand for the thing
        label = re.sub(LITERAL, "", label)
    if not is_remark(_FILLERS.sub("", label)) or (has_names and not is_telling):
        return Core([], False)
    if is_section:
        verb = "contains"
    elif demand["uses"] and not any(" " in each.text for each in literals):
        verb = demand["verb"] if demand["verb"].lower().startswith("import") else "uses"
    else:
        verb = "mentions" if demand["names"] or has_names else "contains"
    return Core(read(f"{verb} {with_ands(things)}{' sections' * is_section}", slots), is_telling)


def _of_demand(
    demand: re.Match[str], passing: Sequence[str], slots: frozenset[str]
) -> Iterator[Core]:
    rest = demand["rest"]
    for cut in (len(rest), *(found.start() for found in _TAIL.finditer(rest) if found["cut"])):
        head, tail = rest[:cut], rest[cut:]
        role = mask("x" + re.sub(r" \([^()]+\)", "", tail)).text[1:]
        is_an_alias = tail and not (role or demand["uses"] or QUOTED.search(head))
        if is_an_alias or not (_PURPOSE if demand["uses"] else _ROLE).fullmatch(role):
            continue
        yield Core(read_code(f"{demand['verb']} {head}"), True)
        others = [
            each.text for each in mask(f"x{tail}").literals if each.kind in ("code", "quoted")
        ]
        if not any(all(text in output for output in passing) for text in others):  # nor demanded
            yield _core(demand, head, role, slots)


def _cores(criterion: str, passing: Sequence[str], slots: frozenset[str]) -> Iterator[Core]:
    yield Core(read_setting(criterion), True)
    said = _MEANS.sub("Uses ", criterion.rstrip(".?"))
    if not (found := _SUBJECT.match(said)):
        return
    subject, said = found["subject"].lower(), said[found.end() :]
    if not is_remark(subject) or _NOT_A_PART.search(subject):
        return
    if not _ACTORS.search(subject):
        yield Core(read(said, slots), True)
    if _BAN.fullmatch(QUOTED.sub("§", said)):
        texts = " or ".join(QUOTED.findall(said))
        yield Core(read(f"does not contain the phrases {texts}", slots), True)
    said = with_likely_quotes(said, passing)
    if _LIMITS.search(mask(said).text) or _CALLS_A_TOOL.search(f"{subject}{said}"):
        return
    if demand := _DEMAND.fullmatch(said):
        yield from _of_demand(demand, passing, slots)


def read_cores(criterion: str, passing: Sequence[str], slots: frozenset[str]) -> list[Core]:
    """The ways to cut it down. `passing` are outputs that the judge passed."""
    return [
        Core([reading.doubted(Doubt.MUCH) for reading in readings], is_telling)
        for readings, is_telling in (
            _cores(criterion, passing, slots) if len(criterion) <= LONGEST else ()
        )
        if readings
    ]
