"""The plain checks that the analyzer may propose, as the data that a suite would hold."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path
from typing import Any

from agentv_core import Context, Grader, Scope, SubScore, SuiteError, registry
from agentv_plugins.toolkit.data.patterns import INLINE_FLAGS
from agentv_plugins.toolkit.files.references import SCHEME

Spec = dict[str, Any]

SLOT = re.compile(r"\{\{\s*([A-Za-z_]\w*)(?:\.[A-Za-z]\w*)*(?: \| int [-+] 1)?\s*\}\}")
"""The only template that a suggestion may hold: a var's name, or the number next to its value."""

SEARCHES = frozenset(
    f"{case}contains{many}" for case in ("", "i") for many in ("", "-any", "-all")
) | {"starts-with", "ends-with"}
COUNTS = frozenset({"word-count", "char-count", "line-count"})
FORMATS = frozenset({"is-json", "contains-json", "is-xml", "field-accuracy"})
PLAIN = SEARCHES | COUNTS | FORMATS | {"equals", "regex", "assert-set"}
_KEYS = frozenset({"type", "value", "trim", "flags", "assert", "aggregator", "aggregation"})
_NO_FOLDER = Path()
"""Plain checks read no file, and asking for the working folder is slow."""
_TAG = re.compile(r"\{[{%#]")
_NESTED = re.compile(r"\\.|\(\?:[^()\[\]]*(?<!\\)\)")
"""Escapes and simple groups: a `|` elsewhere needs brackets around the pattern."""


class Doubt(IntEnum):
    """How much replay must show before a reading is believed."""

    NONE = 0
    """The words allow nothing else, so a few disagreements are put down to the judge."""
    SOME = 1
    """It must agree with every stored verdict."""
    MUCH = 2
    """The same, and both verdicts must be among them."""


@dataclass(frozen=True, slots=True)
class Reading:
    """One thing that a criterion may mean: checks that must all pass."""

    checks: tuple[Spec, ...]
    pattern: str
    doubt: int = Doubt.NONE

    def doubted(self, doubt: int) -> Reading:
        return Reading(self.checks, self.pattern, doubt) if doubt > self.doubt else self

    def negated(self) -> Reading:
        return replace(self, checks=(opposite(self.checks),))


def all_of(checks: Sequence[Spec]) -> Spec:
    if len(checks) == 1:
        return checks[0]
    return {"type": "assert-set", "aggregator": "all", "assert": list(checks)}


def opposite(checks: Sequence[Spec]) -> Spec:
    check = all_of(checks)
    kind: str = check["type"]
    return {**check, "type": kind[4:] if kind.startswith("not-") else f"not-{kind}"}


def escape(text: str) -> str:
    """A pattern for this very text, that no suite would take for a template or a file."""
    escaped = re.sub(r"[\\^$.|?*+()\[\]}]", r"\\\g<0>", text).replace("{", "[{]")
    return (
        escaped.replace(SCHEME, SCHEME.replace("/", r"\/"))
        .replace("\n", r"\n")
        .replace("\t", r"\t")
    )


def regex(shape: str, *patterns: str) -> Spec:
    """A `regex` check: any of the patterns, in the place of the `@` in `shape`."""
    flags: set[str] = set()
    bodies = []
    for pattern in patterns:
        if found := INLINE_FLAGS.match(pattern):
            flags.update(found[1])
        bodies.append(pattern[found.end() :] if found else pattern)
    body = "|".join(bodies)
    if shape != "@" and "|" in _NESTED.sub("", body):
        body = f"(?:{body})"
    inline = f"(?{''.join(sorted(flags))})" if flags else ""
    return {"type": "regex", "value": inline + shape.replace("@", body)}


def occurrences(pattern: str, low: int | None, high: int | None) -> tuple[Spec, ...]:
    """Checks that a pattern is found this many times."""

    def at_least(count: int) -> Spec:
        # A lookahead and a reference to it keep the search from backtracking.
        return regex("@" if count == 1 else rf"^(?:(?=([\s\S]*?@))\1){{{count}}}", pattern)

    most = () if high is None else (opposite([at_least(high + 1)]),)
    return (at_least(low), *most) if low else most


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield str(key)
            yield from strings(item)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from strings(item)


def is_inert(text: str, slots: frozenset[str] = frozenset()) -> bool:
    """Whether a suite would take the text as it is, apart from printing these vars."""
    if "{" in text:
        text = SLOT.sub(lambda slot: "_" if slot[1] in slots else slot[0], text)
    return not (text.lstrip().startswith((SCHEME, "package:")) or _TAG.search(text))


def _has_plain_shape(check: object) -> bool:
    return (
        isinstance(check, dict)
        and check.keys() <= _KEYS
        and registry.canonical(str(check.get("type"))).removeprefix("not-") in PLAIN
        and isinstance(members := check.get("assert", []), list)
        and all(map(_has_plain_shape, members))
    )


def is_plain(checks: Sequence[object], slots: frozenset[str] = frozenset()) -> bool:
    """Whether building and running these checks can do nothing but read an output."""
    return all(map(_has_plain_shape, checks)) and all(is_inert(s, slots) for s in strings(checks))


def holds(check: Grader, output: str) -> bool:
    """The verdict of a check that never waits. It is no case, so no hook goes around it."""
    score = check.compute_score(Context(output))
    return score.passed if isinstance(score, SubScore) else score is True


def build(checks: Sequence[Spec], variables: Mapping[str, Any] | None = None) -> list[Grader]:
    """The graders for checks that `is_plain`. Raises `SuiteError` if they are malformed."""
    graders = Scope(_NO_FOLDER, variables, warn=lambda _: None).graders(checks)
    if any(g.runs_code or g.judged or g.transform for top in graders for g in top.walk()):
        raise SuiteError("not a plain check")
    return graders
