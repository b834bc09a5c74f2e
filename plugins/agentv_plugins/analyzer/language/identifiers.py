"""Criteria that spell out something which an answer has no other reason to hold.

In "Names scripts/deploy.sh as the entry point", the role then needs no check of its own.
"""

from __future__ import annotations

import re

from agentv_plugins.analyzer.checks import Doubt, Reading, Spec, escape, regex
from agentv_plugins.analyzer.language.literals import (
    CALL,
    LITERAL,
    Literal,
    Masked,
    listed,
    mask,
    with_ands,
)
from agentv_plugins.analyzer.language.meaning import needs_understanding
from agentv_plugins.analyzer.language.phrases import HEADINGS, SORTS, is_remark
from agentv_plugins.analyzer.language.reader import LONGEST, WHOLE, read_clause

_WHO = rf"(?:(?:{WHOLE}) )?(?:should |must )?"
_RUNS = re.compile(
    rf"(?:{_WHO}|the command )(?:use|run|invoke)s? (?:the [a-z ]*command:? )?(?P<command>{LITERAL})"
)
_COMMAND = re.compile(r"[\w./-]+(?: [\w./=:-]+){2,}|\w+-\w+ \w+")
"""Long enough to be no common phrase, and with no placeholder or quotation, which could vary."""
_BARE_COMMAND = re.compile(r"(?<=command: )[a-z][\w ./=:-]+\w$")
_SLUG = r"[a-z][a-z\d-]+"
_SLUGS = re.compile(
    rf"(?:(?<=[Rr]eferences )|(?<=[Nn]ames )|(?<=[Pp]oints to ))(?=[a-z\d]+-){listed(_SLUG)}"
    r"(?=\.?$| (?:for|as|skills?)\b)"
)
"""Names such as `seo-audit`. After "mentions", such a word may be a mere topic."""
_ANNOUNCES = re.compile(rf"{_WHO}(?:say|announce)s? (?P<text>{LITERAL}) at the (?P<edge>start|end)")
_IMPORTS = re.compile(
    rf"{_WHO}imports? (?:the )?{LITERAL}(?:(?:,|,? and) {LITERAL})*(?: types?)? from {LITERAL}"
)
_FIGURE = re.compile(
    rf"(?i){_WHO}(?:mention|reference|cite|include|contain)s? (?:the )?(?:(?-i:[A-Z]+) )??"
    r"(?:(?P<series>RFC|PEP|ISO|CWE|Article|Section|Rule)|port|version|year|(?:phone )?number)"
    r" (?P<figure>\d{2,}|\d+(?:[.-]\d+)+)(?: standard)?\.?"
)
_SETTING = re.compile(
    rf"(?i){_WHO}(?:use|set|passe|include|add)s? (?:the )?`?(?:"
    r"(?P<flag>--?[a-z][\w-]*)[ =]|(?P<key>[a-z]\w*(?:[_.]\w+|(?-i:[A-Z])\w+))`?(?: ?= ?|: | to ))"
    r"""[`"']?(?P<value>\w+(?:[.-]\w+)*)[`"']*(?: flag| option)?(?P<purpose> (?:for|to) .+?)?\.?"""
)
_PURPOSE = re.compile(r" (?:for|to)(?: (?!(?:the|all|that)\b)[\w-]+)+")
"""What code is good for. With "the", it would be a place where the code must be."""
_USES = re.compile(rf"{_WHO}uses? (?P<thing>{LITERAL})(?P<purpose>{_PURPOSE.pattern})")
_MEANS = re.compile(
    rf"{_WHO}[a-z]+s (?:the )?(?:[a-z-]+ ){{0,3}}(?:with|via|using) (?:the |an? )?"
    rf"(?P<thing>{LITERAL})(?: (?:{'|'.join(sorted(SORTS))}))?(?: \([^()]+\))?"
    rf"|{_WHO}sets (?:the )?(?P<field>{LITERAL})(?: field| explicitly)?"
)
"""As in "Registers the extension with @RegisterExtension", where the name does that one job."""
_NAMES = r"(?:mention|name|reference|cite)s?|identif(?:y|ies)(?=.* as the )|(?:point|link)s? to"
_HOLDS = r"(?:include|contain|show|list|provide|print|output|display)s?|has|have"
_SPELLS_OUT = re.compile(
    rf"{_WHO}(?:(?P<names>{_NAMES})|{_HOLDS}):? (?:an? link to )?"
    rf"(?:(?P<label>(?:[a-z\d -]|{LITERAL}(?= [a-z]+s[ :]))+?)"
    r"(?:: | at ~?| (?P<open>\()|(?<=sections) (?:for )?))?"
    rf"(?P<things>[^():]*?{LITERAL}[^():]*?)(?(open)\))(?P<by_name> by name)?"
    r"(?: \((?P<aside>[^()]+)\))?(?P<role> (?:as|for|to|in|on) [^()]+)?(?: \([^()]+\))?"
)
_LIMITS = re.compile(
    r"\b(?:not?|never|only|each|every|but|over|than|instead|without|when|if|where|because|before"
    r"|after|is|are|why|how|its|their|such|like|e\.g|etc|similar|equivalent|preferred|recommended"
    r"|wrong|cause|source|culprit|problem|reason|issue|risk|concern|missing)\b|[—–;]| - "
)
"""With one of these, the rest is a claim that an answer could well get wrong."""
_ROLE = re.compile(r" (?!as )(?!.*\b(?:all|that)\b)[^,]*| as (?:the [^,]*|[a-z-]+ [a-z -]+(?<!ed))")
"""A purpose, a place or a sort of thing. "As deprecated" would be a claim."""
_LABEL_FILLERS = re.compile(r"\b(?:the|an?|all|correct|following|\d+)\b")
_IDENTIFIER = re.compile(r"^--\w+-\w|\w(?:_|::|/|=)\w|\w\w\.\w\w|^[a-z]+[A-Z]|\(\)$")
"""Of several parts, which a common flag such as `--force` is not."""
_IS_A_NAME = re.compile(
    r"@[\w:]+|\.?(?=.*(?:[a-z][A-Z].*[A-Z]|\w_\w|\(\)$)|[a-z]+[A-Z])[\w.]+(?:\(\))?"
)
"""That of a function, a field or an annotation, and not that of a product or a file."""
_SHORTEST_LIST = 3


def _is_telling(literal: Literal, role: str) -> bool:
    """A name such as `GitHub` may be there in any role, so "as the host" is a claim about it."""
    text = literal.text
    is_joined = re.fullmatch(f"(?:[A-Z][a-z]+){{{2 + role.startswith(' as')},}}", text)
    is_message = literal.quote and len(text.split()) >= _SHORTEST_LIST and not role
    is_slug = literal.quote == "`" and re.fullmatch(r"\w+(?:-\w+)+", text)
    is_spelt = _IDENTIFIER.search(text) or is_joined or is_message or is_slug
    return bool(is_spelt) and not CALL.search(text)


def _spelt_out(found: re.Match[str], masked: Masked) -> list[Reading]:
    label, things, role = found["label"] or "", found["things"], found["role"] or ""
    literals = masked.within(things)
    if (
        _LIMITS.search(masked.text)
        or not is_remark(_LABEL_FILLERS.sub("", re.sub(LITERAL, "", label)))
        or (role and not _ROLE.fullmatch(role))
        or any(each.kind not in ("name", "capitals") for each in masked.within(label + role))
        or (masked.within(label) and len(literals) < _SHORTEST_LIST)
        or masked.within(found["aside"] or "")  # it may be another name for the thing
    ):
        return []
    things = with_ands(things)
    if not HEADINGS.isdisjoint(label.split()[-1:]):
        return [] if role else read_clause(f"contains {things} sections", masked)[0]
    is_list = len(literals) >= _SHORTEST_LIST and not role
    if not (found["by_name"] or is_list or all(_is_telling(each, role) for each in literals)):
        return []
    if not is_list and found["names"]:  # as in "mentions build.sh execution"
        things = re.sub(rf"(?<={LITERAL}) (?:execution|invocation|use)$", "", things)
    is_named = found["names"] or any(each.kind in ("name", "capitals") for each in literals)
    return read_clause(f"{'mentions' if is_named else 'contains'} {things}", masked)[0]


def _figure(found: re.Match[str]) -> Reading:
    """A series may be shortened, as in "Art. 17", and a phone number laid out in any way."""
    before = rf"(?i)\b{found['series'][:3]}[a-z]*\W*" if found["series"] else r"(?<!\d)(?<!\d\.)"
    figure = escape(found["figure"]).replace("-", r"\W*")
    return Reading((regex(rf"{before}@(?!\d)", figure),), "pattern")


def _setting(found: re.Match[str]) -> list[Reading]:
    """A flag or a key with its value, in any of the ways that code writes the two."""
    value, purpose = found["value"], found["purpose"]
    if purpose and (_LIMITS.search(purpose) or not _PURPOSE.fullmatch(purpose)):
        return []
    if value.islower() and (value in SORTS or not is_remark(value)):  # "uses --force flag"
        return []
    name = rf"(?<![\w-]){found['flag']}[ =]" if found["flag"] else rf"\b{escape(found['key'])}"
    between = "" if found["flag"] else r"""["']?\s*[=:]\s*"""
    folded = "(?i)" * (value.lower() in ("true", "false"))
    pattern = rf"""{folded}{name}{between}["']?{escape(value)}(?![\w-]|\.\w)"""
    return [Reading((regex("@", pattern),), "pattern")]


def _imported(name: str, module: str) -> Spec:
    name, module = rf"\b{escape(name)}\b", escape(module)
    in_javascript = rf"""\bimport\b[\w\s,{{}}]*{name}[\w\s,{{}}]*from\s*["']{module}["']"""
    in_python = rf"\bfrom {module} import (?:\([^)]*|[\w ,]*){name}"
    return regex("@", in_javascript, in_python)


def _with_quotes(criterion: str) -> str:
    text = _BARE_COMMAND.sub(r"`\g<0>`", criterion)
    return _SLUGS.sub(lambda found: re.sub(rf"\b(?!and |or ){_SLUG}", r"`\g<0>`", found[0]), text)


def read_identifiers(criterion: str, slots: frozenset[str]) -> list[Reading]:
    if len(criterion) > LONGEST:
        return []
    masked, readings = mask(_with_quotes(criterion), slots), []
    if found := _RUNS.fullmatch(masked.text):
        [command] = masked.within(found["command"])
        if command.quote == "`" and _COMMAND.fullmatch(command.text):
            readings = read_clause(f"contains {found['command']}", masked)[0]
    elif found := _ANNOUNCES.fullmatch(masked.text):
        readings = read_clause(f"{found['edge']}s with {found['text']}", masked)[0]
    elif _IMPORTS.fullmatch(masked.text):
        *names, module = (each.text for each in masked.literals)
        if all(map(str.isidentifier, names)):
            readings = [Reading(tuple(_imported(name, module) for name in names), "pattern")]
    elif found := _FIGURE.fullmatch(criterion):
        readings = [_figure(found)]
    elif found := _SETTING.fullmatch(criterion):
        readings = _setting(found)
    elif (found := _USES.fullmatch(masked.text)) and not _LIMITS.search(found["purpose"]):
        if _is_telling(masked.literals[0], found["purpose"]):
            readings = read_clause(f"uses {found['thing']}", masked)[0]
    elif (found := _MEANS.fullmatch(masked.text)) and not needs_understanding(criterion):
        [thing] = masked.within(found["thing"] or found["field"])
        if _IS_A_NAME.fullmatch(thing.text) and not _LIMITS.search(masked.text):
            readings = [Reading((regex(r"@\b", escape(thing.text.removesuffix("()"))),), "pattern")]
    elif found := _SPELLS_OUT.fullmatch(masked.text):
        readings = _spelt_out(found, masked)
    return [reading.doubted(Doubt.MUCH) for reading in readings]
