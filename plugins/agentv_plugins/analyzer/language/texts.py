"""Criteria about a given text: that the output has it, starts or ends with it, or is it."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentv_plugins.analyzer.checks import Doubt, Reading, Spec, escape, is_inert, regex
from agentv_plugins.analyzer.language.literals import CALL, Literal, Masked
from agentv_plugins.analyzer.language.phrases import HEADINGS, TEXTS, Phrase, read_phrase
from agentv_plugins.analyzer.language.vocabulary import words

_LIST = r"(?P<list>.+?)"
_ANY_CASE = (
    r"(?P<folded>,? \(?(?:in any (?:letter )?(?:case|capitali[sz]ation)|case[- ]insensitive(?:ly)?"
    r"|(?:ignoring|regardless of) case)\)?)?"
)
_MENTIONS = (
    r"mentioning|(?:mention|nam|referenc|cit)(?:e|e?s|ed)?|(?:refer|link|point)(?:s|r?ed)? to"
)
_HOLDS = r"(?:contain|includ|quot|show|provid|preserv|retain)(?:e|e?s|ed)?|has|have|says?"
_USES = r"imports? from|(?:us|call|import)(?:e|e?s|ed)?"
_VERB = f"(?:{_MENTIONS}|{_HOLDS}|{_USES})"
VERBS = f"(?:explicitly )?{_VERB}(?: or {_VERB})?"
_HAS = re.compile(
    rf"(?P<verb>{VERBS}):? {_LIST}"
    rf"(?P<exact>,? (?:verbatim|exactly|by name|explicitly))?{_ANY_CASE}"
)
_APPEARS = re.compile(
    rf"{_LIST} (?:(?:must|should|does|do|is|are) )?(?P<not>not |never )?(?:be )?"
    rf"(?:appears?|present|included|(?P<verb>mentioned|referenced|used)){_ANY_CASE}"
)
_EDGE = re.compile(
    r"(?:(?P<start>(?:start|begin|open)s?|(?:is|be) prefixed)|(?:end|close|finish)(?:e?s)?)"
    r"(?: (?:your|the|its) (?:response|answer|reply|output))? with "
    rf"(?:exactly )?{_LIST}{_ANY_CASE}"
    r"(?:,? with (?:exact|precise|the same) (?:capitali[sz]ation|punctuation|spelling| and |, )+)?"
)
_IS = re.compile(
    r"(?:(?:is|be|equals?|(?:repl(?:y|ies)|responds?|answers?) with|returns?|says?|outputs?) "
    rf"(?:exactly|only|just)|equals?|(?:is|be) equal to|(?:is|be)(?= 1 of)):? "
    rf"{_LIST}(?:,? (?:and )?nothing else)?"
)
_TITLE = r"(?im)^(?:#+ .*\b@|[*\d. \t]*@[* \t]*(?:$|:))"
"""A heading that holds a text, or a line that opens with it as a label."""
_KEYS = words("field~ key~ attribute~")
_JOINT = re.compile("[ -]|(?<=[a-z])(?=[A-Z])")
_NAME_OF_CALL = re.compile(r"^(\.?)(.*\w)\(\)$")
"""A chain of calls may break its line after the dot."""
_APOSTROPHE = re.compile(r"(?<=[a-zI])['’](?=[a-z])")
"""Models write both the straight one and the curly one."""
_NESTED_KEY = re.compile(r"[a-z_]+\.[a-z]+_[a-z_]+")
"""YAML and TOML put the parts of `trainer.max_steps` on lines of their own."""
_SHORT = 4
_AMOUNT = r"[$€£]?\d[\d,.]*"
_IS_OFTEN_A_PART = re.compile(
    rf"\.?[^\W_]{{1,{_SHORT}}}|--[\w-]+|{_AMOUNT}(?:%.*| [a-z].*)?|.* {_AMOUNT}(?<=\d)"
)
"""A short word, a file's ending, a flag, or a text with an amount at its edge."""


def _bounded(text: str) -> str:
    edge = [r"\b" * (char.isascii() and char.isalnum()) for char in (text[0], text[-1])]
    if re.fullmatch(r"--[\w-]+|[\w-]+\.[a-z]+", text):  # a hyphen makes another flag, file or host
        edge = [r"(?<![\w-])", r"(?![\w-])"]
    else:  # 5 is not in 2.5 or 5,000
        edge[0] += r"(?<!\d[.,])" * text[0].isdigit()
        edge[1] += r"(?!,\d|\.0*[1-9])" * bool(re.search(rf"(?:^| ){_AMOUNT}(?<=\d)$", text))
    return edge[0] + _APOSTROPHE.sub("['’]", escape(text)) + edge[1]


def _by_pattern(patterns: Sequence[str], *, choice: bool) -> tuple[Spec, ...]:
    return (regex("@", *patterns),) if choice else tuple(regex("@", each) for each in patterns)


def _searches(texts: Sequence[str], *, choice: bool, folded: bool) -> tuple[Spec, ...]:
    kind = "icontains" if folded else "contains"
    if len(texts) == 1:
        return ({"type": kind, "value": texts[0]},)
    return ({"type": f"{kind}-{'any' if choice else 'all'}", "value": list(texts)},)


def _found(
    phrase: Phrase, *, banned: bool, any_case: bool, mentioned: bool
) -> Iterator[tuple[Spec, ...]]:
    """Ways to look for the texts, the likeliest first."""
    literals, choice = phrase.literals, phrase.choice
    texts = [literal.text for literal in literals]
    if any(literal.kind == "slot" for literal in literals):  # a var cannot go into a pattern
        yield from (_searches(texts, choice=choice, folded=folded) for folded in (True, False))
        return
    if all(re.match("#+ ", text) for text in texts):
        yield _by_pattern([rf"(?m)^{escape(text)}[ \t]*$" for text in texts], choice=choice)
        return
    if all(re.fullmatch(r"\|.+\|", text) for text in texts):  # rows, which tables pad
        cells = [map(escape, map(str.strip, text.split("|"))) for text in texts]
        under = r"\s*\|[ :]*-" * ("header" in phrase.sorts)
        yield _by_pattern([r" *\| *".join(row)[2:-2] + under for row in cells], choice=choice)
        return
    if all(x.quote in "`" and re.fullmatch(r"\w[\w.]* ?= ?\w+", x.text) for x in literals):
        yield _by_pattern([re.sub(" ?= ?", " *= *", escape(text)) for text in texts], choice=choice)
        return
    if not banned and all(x.quote in "`" and _NESTED_KEY.fullmatch(x.text) for x in literals):
        joint = r"""(?:\.|["']?[:\]][\s\S]*\b)"""
        yield _by_pattern([text.replace(".", joint) for text in texts], choice=choice)
        return
    is_prose = all(_is_prose(x) or (mentioned and _keeps_its_sense(x.text)) for x in literals)
    cases = (True,) if any_case else (is_prose, not is_prose)
    whole = banned or "link" in phrase.sorts or any(map(_IS_OFTEN_A_PART.fullmatch, texts))
    needs_pattern = whole or any(_APOSTROPHE.search(text) or not is_inert(text) for text in texts)
    is_named = mentioned or not phrase.sorts.isdisjoint(("word", "words"))
    is_a_word = is_named and all(re.fullmatch("[A-Za-z][a-z]+", text) for text in texts)
    for folded in cases:
        if is_a_word and not needs_pattern:  # "refunds" has "refund", but "invalid" has no "valid"
            yield _by_pattern(["(?i)" * folded + rf"\b{text}" for text in texts], choice=choice)
        elif needs_pattern:
            patterns = ["(?i)" * folded + _bounded(text) for text in texts]
            if banned:  # a judge finds a word in its plural too
                patterns = [
                    re.sub(r"(?<=[a-z]{4}[a-rt-z])\\b$", r"s?\\b", each) for each in patterns
                ]
            yield _by_pattern(patterns, choice=choice)
        else:
            yield _searches(texts, choice=choice, folded=folded)


def _or_imported(name: str) -> str:
    """Python may take a name out of its module, and then use it without the module's."""
    module, _, member = name.rpartition(".")
    is_python = member.isidentifier() and (module in sys.stdlib_module_names or "_" in member)
    return rf"|\bfrom {escape(module)} import [\w ,]*\b{member}\b" if module and is_python else ""


def _used(phrase: Phrase, *, imported: bool) -> list[Reading]:
    """An answer may name what it does not use, so the name should stand as it does in code."""
    texts = [literal.text.removesuffix("()") for literal in phrase.literals]
    if any(CALL.search(text) or re.search("[,;=\"']", text) for text in texts):
        return []
    end = r"(?![\w/-])" * (len(texts) > 1)  # one module may be inside another
    shape = r"""(?:["']|\bimport |\bfrom )@""" + end if imported else r"@[(\[{<]"
    if not imported and all(re.fullmatch(r"[A-Z][a-z]\w+", text) for text in texts):
        shape = rf"<@\b|{shape}"  # a component is used as a tag
    ways = [list(map(_bounded, texts))]
    if imported or all(re.fullmatch(r"[\w.]+", text) for text in texts):
        ways.insert(0, [shape.replace("@", escape(text)) + _or_imported(text) for text in texts])
    return [Reading(_by_pattern(way, choice=phrase.choice), "pattern", Doubt.MUCH) for way in ways]


def _has(parts: dict[str, str | None], phrase: Phrase, *, negated: bool) -> list[Reading]:
    literals, choice, verb = phrase.literals, phrase.choice, parts["verb"] or "contains"
    kinds = {literal.kind for literal in literals}
    is_text = bool(phrase.sorts & TEXTS or parts.get("exact"))
    mentions = bool(re.search(_MENTIONS, verb))
    is_component = not negated and all(map(_is_joined, literals))  # an import alone would name it
    uses = not (is_text or mentions) and (is_component or bool(re.search(_USES, verb)))
    is_code = not any(each.kind in ("name", "slot") or _is_words(each.text) for each in literals)
    if uses:
        imported = "import" in verb
        is_code |= "slot" not in kinds and all(imported or x.quote == "`" for x in literals)
        return _used(phrase, imported=imported) if is_code and not negated else []
    least = Doubt.MUCH if phrase.is_qualified else Doubt.NONE
    if phrase.sorts & HEADINGS and not is_code:
        titles = [_TITLE.replace("@", escape(each.text)) for each in literals]
        doubt = Doubt.MUCH if "name" in kinds else max(least, Doubt.SOME)
        checks = _by_pattern(titles, choice=choice)
        return [] if "slot" in kinds else [Reading(checks, "pattern", doubt)]
    if phrase.sorts & _KEYS and not mentions and all(each.text.isalpha() for each in literals):
        keys = [
            rf"""\b{each.text}["']?\s*[:=]""" for each in literals
        ]  # not the word in a sentence
        return [Reading(_by_pattern(keys, choice=choice), "pattern", max(least, Doubt.SOME))]
    is_a_class = "capitals" in kinds and (negated or not mentions)
    is_a_claim = verb.startswith("say") and any(" " in each.text for each in literals)
    if not is_text and (is_a_class or is_a_claim or ("name" in kinds and not mentions)):
        return []
    if is_text or (all(each.quote for each in literals) and re.match("contain|include", verb)):
        doubt = least
    elif (negated and not mentions) or verb.startswith(("show", "ha", "provid")):
        doubt = Doubt.MUCH
    else:
        doubt = max(least, Doubt.SOME)
    if mentions and not negated and all(map(_is_compound, literals)):
        # Such a name is still mentioned when it is joined, hyphenated, singular or partly bold.
        loose = [re.sub("(?<=[a-z]{3}[^s])s$", "", _JOINT.sub(r"\\W*", x.text)) for x in literals]
        checks = _by_pattern([f"(?i){each}" for each in loose], choice=choice)
        return [Reading(checks, "substring", max(least, Doubt.SOME))]
    if doubt:  # `run()` names a function, whatever its arguments
        kept = r"\1\2" if mentions else r"\2("
        named = [x._replace(text=_NAME_OF_CALL.sub(kept, x.text)) for x in literals]
        phrase = replace(phrase, literals=named)
    is_word = any(each.text.replace(" ", "").isalpha() for each in literals)
    ways = _found(
        phrase,
        banned=negated and is_word,
        any_case=bool(parts["folded"]),
        mentioned=mentions or verb.startswith("say"),
    )
    return [Reading(checks, "substring", doubt) for checks in ways]


def _is_prose(literal: Literal) -> bool:
    """Whether a judge would overlook a change of letter case."""
    text = literal.text
    if literal.kind == "name" and len(text) < _SHORT:  # Go is not go
        return False
    return not text.isupper() and not re.search(r"[_=(/`<]|\w\.\w|[a-z][A-Z]", text)


def _keeps_its_sense(text: str) -> bool:
    """Whether it names the same thing in another letter case, which `NO_COLOR` does not."""
    return len(text) > _SHORT and not (text.isupper() and "_" in text)


def _is_compound(literal: Literal) -> bool:
    """Whether it is a name of several words, as `Read Replicas` or an unquoted `WebSockets` is."""
    return _is_joined(literal) or (" " in literal.text and _is_words(literal.text))


def _is_joined(literal: Literal) -> bool:
    return not literal.quote and bool(re.fullmatch("(?:[A-Z][a-z]+){2,}", literal.text))


def _is_words(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][a-z']*(?:[ -][A-Za-z][a-z']*)*|[A-Z]+", text))


def _placed(kind: str, literals: list[Literal], *, folded: bool) -> list[Reading]:
    texts = [literal.text for literal in literals]
    shape, pattern = {
        "starts-with": (r"^\s*@", "prefix"),
        "ends-with": (r"@\s*$", "suffix"),
        "equals": (r"^\s*@\s*$", "exact"),
    }[kind]
    has_var = any(literal.kind == "slot" for literal in literals)
    is_short = kind != "equals" and texts[0].isalpha() and len(texts[0]) <= _SHORT
    if kind == "starts-with" and all(_is_words(text) and not text.isupper() for text in texts):
        shape, is_short = r"^[\s*_#]*@", True  # the words may be bold, or a heading
    if len(texts) == 1 and not (folded or is_short):
        return [Reading(({"type": kind, "value": texts[0], "trim": True},), pattern)]
    patterns = ["(?i)" * folded + _bounded(text) for text in texts]
    return [] if has_var else [Reading((regex(shape, *patterns),), pattern)]


def _read(found: re.Match[str], phrase: Phrase, *, negated: bool) -> list[Reading]:
    parts, literals = found.groupdict(), phrase.literals
    if found.re in (_HAS, _APPEARS):
        readings = _has(parts, phrase, negated=negated or bool(parts.get("not")))
        return [reading.negated() for reading in readings] if parts.get("not") else readings
    if phrase.is_qualified or (len(literals) > 1 and not phrase.choice):
        return []
    if found.re is _IS:
        return [] if negated else _placed("equals", literals, folded=False)
    kind = "starts-with" if parts["start"] else "ends-with"
    return _placed(kind, literals, folded=bool(parts["folded"]))


def read_texts(said: str, masked: Masked, *, negated: bool) -> list[Reading]:
    """What a clause means without its negation."""
    for form in (_IS, _EDGE, _HAS, _APPEARS):
        if found := form.fullmatch(said):
            is_denied = negated or bool(found.groupdict().get("not"))
            if phrase := read_phrase(found["list"], masked, negated=is_denied):
                return _read(found, phrase, negated=negated)
    return []
