"""A test made ready to grade outputs that no target gave."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from agentv_core import (
    Context,
    Grader,
    NoVerdictError,
    Prompt,
    Response,
    Scope,
    Session,
    SubScore,
    SuiteError,
    Target,
    Test,
    combine_weighted,
)
from agentv_plugins.analyzer.checks import PLAIN, strings
from agentv_plugins.analyzer.pooling import class_of
from agentv_plugins.analyzer.trees import Check
from agentv_plugins.toolkit.files.references import SCHEME

_READ_ONLY_TEXT = PLAIN | {
    *("is-refusal", "is-html", "contains-html", "contains-xml", "is-sql", "contains-sql"),
    *("levenshtein", "rouge-n", "rouge-l", "rouge-s", "bleu", "gleu"),
}
MEASURES = frozenset({"cost", "latency", "token-usage", "finish-reason"})
"""A wrong answer is as quick and as cheap as a right one, so it passes these."""
_REPEATED_REPEAT = re.compile(r"\((?:\?:)?(?:\\?.|\[[^\]]*\])[+*][^()]*\)[+*]")
"""As in `(a+ ?)*`, which can take for ever on a text that it does not match."""
_GAP = re.compile(r"(?:(?<!\\)\.|\[\\s\\S\])[*+]")


def _pattern(check: Check) -> str:
    return str(check.parameters.get("value")) if check.type == "regex" else ""


def effort(check: Check, lengths: Sequence[int]) -> float:
    """About how many microseconds it takes to grade texts of these lengths."""
    if check.members:
        return sum(effort(member, lengths) for member in check.members)
    if check.type not in _READ_ONLY_TEXT:
        return 5 * len(lengths)
    gaps = [found.start() for found in _GAP.finditer(_pattern(check))]
    if len(gaps) > 1 or gaps == [0]:  # the search starts again at each character
        return sum(20 + length**2 / 200 for length in lengths)
    sought = sum(map(len, strings(check.parameters.get("value"))))
    read = sum(lengths) + sought * len(lengths)
    return 20 * len(lengths) + read / (30 if check.type in PLAIN else 1)


def _spec(check: Check, *, judged: bool) -> dict[str, Any]:
    """Raises `SuiteError` for a check that could run code or read a file."""
    given = {k: v for k, v in check.parameters.items() if k not in ("provider", "target", "config")}
    cls = class_of(check.type)
    asks = judged and cls.judged and not (cls.compares or cls.runs_code) and "value" in given
    is_outside = any(
        SCHEME in text or text.startswith("package:") or "[redacted" in text
        for text in strings(given)
    )
    if not judged and _REPEATED_REPEAT.search(_pattern(check)):
        raise SuiteError("it may be very slow")
    if is_outside or given.get("transform") or not (asks or check.type in _READ_ONLY_TEXT):
        raise SuiteError("it needs the suite")
    spec = {**given, "type": check.type, "negate": check.negated, "weight": check.weight}
    if check.type == "assert-set":
        spec["assert"] = [_spec(member, judged=judged) for member in check.members]
    return spec


def rebuilt(check: Check, scope: Scope, *, judged: bool) -> Grader | None:
    """A check made from its stored parameters, if that is safe. They never choose its judge."""
    try:
        return scope.grader(_spec(check, judged=judged))
    except SuiteError:
        return None


def is_free(grader: Grader) -> bool:
    return not (grader.judged or grader.waits or grader.runs_code) and all(
        map(is_free, grader.members)
    )


@lru_cache(maxsize=256)
def _supposed(index: int, holds: bool, weight: float, required: bool) -> SubScore:
    """Each has a name of its own, or combining them would rename a copy."""
    return SubScore(name=str(index), value=holds, weight=weight, required=required)


@dataclass(slots=True)
class Subject:
    test_id: str
    test: Test
    prompt: Prompt
    checks: Sequence[Check]
    graders: Sequence[Grader | None] = ()
    """One for each check, or `None` if it cannot be run."""
    answer: str | None = None
    """An output that passed, or else the expected one."""
    judge: Target | None = None
    may_decline: bool = False
    """A refusal may be the right answer to it."""

    async def context(self, output: str, session: Session) -> Context:
        test, response = self.test, Response.of(output)
        ctx = Context(
            output, test.vars, None, {}, self.prompt, response, test,
            judge=self.judge, session=session,
        )  # fmt: skip
        return await ctx.transformed(test.transform) if test.transform else ctx

    async def passes(self, output: str, session: Session, *, free: bool = False) -> bool | None:
        """`None` if that depends on a check which was not run, or which erred.

        Judges and scripts are asked only if the other checks leave the verdict open.
        """
        if free and self.test.transform:
            return None
        try:
            ctx = await self.context(output, session)
        except NoVerdictError:
            return False
        nodes: dict[int, SubScore] = {}
        verdict = None
        for cheap in (True,) if free else (True, False):
            for index, grader in enumerate(self.graders):
                if grader and grader.weight and is_free(grader) == cheap:
                    nodes[index] = node = await grader.grade(ctx)
                    if node.error is None:
                        if self.test.threshold is None and not node.satisfied:
                            return False
                    elif cheap and "timed out" in node.error:  # and would again
                        self.graders = [None if g is grader else g for g in self.graders]
            if (verdict := self._verdict(nodes)) is not None:
                return verdict
        for node in nodes.values():
            if node.error and not free:
                raise NoVerdictError(node.error)
        return verdict

    def _verdict(self, nodes: dict[int, SubScore]) -> bool | None:
        def supposing(is_met: bool) -> bool:
            every = []
            for index, check in enumerate(self.checks):
                if (node := nodes.get(index)) is None or node.error:
                    holds = (is_met or check.type in MEASURES) != (check.weight < 0)
                    node = _supposed(index, holds, check.weight, check.required)
                every.append(node)
            return combine_weighted(every, self.test.threshold).passed

        if not supposing(True):
            return False
        return supposing(False) or None
