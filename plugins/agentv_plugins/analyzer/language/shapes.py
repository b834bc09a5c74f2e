"""Criteria about a length, a count, letter case, or something that a pattern can find."""

from __future__ import annotations

import re

from agentv_plugins.analyzer.checks import Doubt, Reading, Spec, occurrences, opposite, regex
from agentv_plugins.analyzer.language.literals import LITERAL, Masked, is_choice, listed

_LINE = r"(?:^|\n)[ \t]*"
_BULLET, _NUMBERED = _LINE + r"[-*+•][ \t]+\S", _LINE + r"\d+[.)][ \t]+\S"
_ITEM = _LINE + r"(?:[-*+•]|\d+[.)])[ \t]+\S"
_THINGS = {
    "commas?": ",",
    "semicolons?": ";",
    "exclamation (?:marks?|points?)": "!",
    "question marks?": r"\?",
    "em[- ]?dash(?:es)?": "—",
    "en[- ]?dash(?:es)?": "–",
    "parentheses": "[()]",
    "digits?": r"\d",
    "emojis?": r"(?u)(?![©®™])\p{Extended_Pictographic}",
    "hashtags?": r"(?<![\w/&#])#[A-Za-z]\w*",
    "urls?": r"(?:https?://|\bwww\.)\S+",
    "email address(?:es)?": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}",
    "uuid": r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "date in (?:the )?(?:yyyy-mm-dd format|format yyyy-mm-dd)": r"\b\d{4}-\d\d-\d\d\b",
    "(?:markdown |fenced )?code (?:blocks?|fences?)": r"```[\s\S]*?```",
    "(?:markdown )?(?:bullet points?|bullets?)": _BULLET,
    "numbered (?:steps|items|points)": _NUMBERED,
    "markdown head(?:ing|er)s?": _LINE + r"#{1,6} \S",
}
"""What can be found, and counted. The patterns have JavaScript's meaning."""
_WHOLES = {
    "(?:markdown )?bullet(?:ed| point)? lists?": _BULLET,
    "(?:markdown )?numbered (?:markdown )?lists?": _NUMBERED,
    "(?:numbered or bullet(?:ed| point)?|bullet(?:ed)? or numbered) lists?": _ITEM,
    "(?:markdown |fenced )?code (?:blocks?|fences?)": "```",
    "mermaid (?:diagram|code block|block)s?": "```mermaid",
    r"conventional commits?(?: message)?(?: format| style)?": (
        r"(?m)(?:^|[`\"'])(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)"
        r"(?:\([^()\n]+\))?!?: \S"
    ),
    "(?:yaml )?front ?matter": r"(?:^|\n)---\r?\n[\w-]+:",
    "(?:markdown )?tables?": r"\|[ \t]*\r?\n[ \t]*\|?[ \t]*:?-+:?[ \t]*\|",
}
"""What can be found, by a pattern that does not count it."""
_PARTS = {
    "paragraphs?": r"(?:^|\n[ \t\r]*\n)\s*\S",
    "sentences?": r"(?<!\b(?:Mrs?|Ms|Dr|St|vs|[A-Z]))[.!?]+[\"”)]?(?=\s+[\"“]?[A-Z]|\s*$)|\w\s*$",
}
"""What every text has, and writers may count differently."""
_MEASURES = {"words?": "word-count", "char(?:acter)?s?": "char-count", "lines?": "line-count"}

_BOUNDS = {
    "(?:limited to )?(?:at most|no more than)|limited to|no longer than|up to|within": (None, 0),
    "(?:a )?max(?:imum)?(?: of)?|or (?:less|fewer)": (None, 0),
    "under|below|(?:less|fewer|shorter) than": (None, -1),
    "at least|no (?:fewer|less) than|(?:a )?min(?:imum)?(?: of)?": (0, None),
    "over|(?:more|longer) than|exceeds?": (1, None),
    "exactly|only|just": (0, 0),
    "or more": (0, None),
}
"""What each adds to its number, to give the least and the most."""
_BOUND, _NUMBER = "|".join(_BOUNDS), rf"\d{{1,6}}|{LITERAL}"
_HOLDS = r"(?:contain|include|ha(?:s|ve)|use|provide|list)s?"
_AMOUNT = re.compile(
    rf"(?:(?:{_HOLDS}|is|be|stays?|keeps? (?:it|the \w+)|(?:total )?(?:word count|length) is"
    r"|consists? of|(?:is |be )?(?:written|kept) in) )?"
    rf"(?:(?:between )?(?P<low>\d{{1,6}})(?: and | to |-| ?– ?)(?P<high>\d{{1,6}})"
    rf"|(?:(?P<before>{_BOUND}) (?:the |a )?)?(?P<number>{_NUMBER})(?: (?P<amid>or \w+))?) "
    rf"(?P<unit>{'|'.join([*_MEASURES, *_THINGS, *_PARTS])})"
    rf"(?: (?P<after>{_BOUND}))?(?: long| limit| in length| in total| total)?"
)
_FINDABLE = _THINGS | _WHOLES
_FOUND = "|".join(_FINDABLE)
_HAS = re.compile(
    rf"(?:{_HOLDS}|(?:is|be)(?: (?:formatted|presented|written) (?:as|in|with))?) "
    rf"(?P<list>{listed(f'(?:(?:an?|any) )?(?:valid )?(?:{_FOUND})')})"
)
_CASE = re.compile(
    r"(?:(?:is|be|uses?) )?(?:written )?(?=.*\b(?:all|only|entirely)\b)(?:entirely |only )?(?:in )?"
    r"(?:all )?(?:(?P<lower>lower[- ]?case)|upper[- ]?case|capitals?|caps)(?: letters)?(?: only)?"
)
_MATCHES = re.compile(
    rf"match(?:es)? (?:the )?(?:regexp?|regular expression|pattern|regex pattern):? ({LITERAL})"
)
_IS_A_PATTERN = re.compile(r"\\[dwsb]|^\^|\][+*{]")


def _look_up(table: dict[str, str], said: str) -> str | None:
    return next((value for names, value in table.items() if re.fullmatch(names, said)), None)


def _limits(found: re.Match[str], masked: Masked) -> dict[str, int | str] | None:
    if found["low"]:
        return {"min": int(found["low"]), "max": int(found["high"])}
    bounds = [bound for bound in found.group("before", "amid", "after") if bound]
    named = (sums for names, sums in _BOUNDS.items() if re.fullmatch(names, "".join(bounds)))
    if (sums := next(named, None)) is None:  # "Has 2 URLs" may mean at least, or exactly
        return None
    offsets = {key: by for key, by in zip(("min", "max"), sums, strict=True) if by is not None}
    if found["number"].isdigit():
        return {key: int(found["number"]) + by for key, by in offsets.items()}
    [var] = masked.within(found["number"])
    steps = {0: "}}", 1: "| int + 1 }}", -1: "| int - 1 }}"}
    moved: dict[str, int | str] = {k: var.text.replace("}}", steps[n]) for k, n in offsets.items()}
    return moved if var.kind == "slot" else None


def _amount(found: re.Match[str], masked: Masked) -> list[Reading]:
    if not (limits := _limits(found, masked)):
        return []
    if measure := _look_up(_MEASURES, found["unit"]):
        return [Reading(({"type": measure, "value": limits},), "length")]
    low, high = limits.get("min"), limits.get("max")
    if (
        isinstance(low, str)
        or isinstance(high, str)
        or (high or 0) < 0
        or (high is None and not low)
    ):
        return []
    pattern = _look_up(_THINGS | _PARTS, found["unit"]) or ""
    doubt = Doubt.SOME if _look_up(_PARTS, found["unit"]) else Doubt.NONE
    return [Reading(occurrences(pattern, low, high), "count", doubt)]


def read_shapes(said: str, masked: Masked, *, negated: bool) -> list[Reading]:
    """What a clause means without its negation."""
    if found := _AMOUNT.fullmatch(re.sub("^(is|be) a single ", r"\1 exactly 1 ", said)):
        return _amount(found, masked)
    if found := _HAS.fullmatch(said):
        names = re.findall(rf"\b(?:{_FOUND})(?=$|,| and| or| nor)", found["list"])
        patterns = [_look_up(_FINDABLE, name) or "" for name in names]
        if (choice := is_choice(found["list"], len(names), negated=negated)) is None:
            return []
        checks: list[Spec] = (
            [regex("@", *patterns)] if choice else [regex("@", p) for p in patterns]
        )
        is_loose = re.search("(?<!markdown )table|mermaid|matter", said)
        return [Reading(tuple(checks), "pattern", Doubt.MUCH if is_loose else Doubt.NONE)]
    if found := re.fullmatch(r"ends? with an? (question|exclamation) (?:mark|point)", said):
        return [Reading((regex(r"@\s*$", r"\?" if found[1] == "question" else "!"),), "suffix")]
    if (found := _CASE.fullmatch(said)) and not negated:
        other = r"(?u)\p{Lu}" if found["lower"] else r"(?u)\p{Ll}"
        return [Reading((opposite([regex("@", other)]),), "case")]
    if found := _MATCHES.fullmatch(said):
        source = masked.within(found[1])[0].text
        if "reg" in said or _IS_A_PATTERN.search(source):
            return [Reading(({"type": "regex", "value": source},), "pattern")]
    return []
