"""Finds the judge that rules on a criterion. A result file never chooses it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentv_core import (
    AgentVError,
    Context,
    Grader,
    LoadOptions,
    NoVerdictError,
    Pool,
    Scope,
    Session,
    Suite,
    Target,
    Test,
    load_suites,
)
from agentv_plugins.analyzer.checks import SLOT, strings
from agentv_plugins.analyzer.criteria import slots_of
from agentv_plugins.analyzer.pooling import lines_of


def named_judge(grader: Any) -> Target | None:
    named = grader or os.environ.get("AGENTV_GRADER")
    return Scope().target(named) if named else None


def no_judge(option: str) -> AgentVError:
    return AgentVError(
        f"{option} needs a judge; give the suite that names one with --suite, "
        "or name one with --grader or in AGENTV_GRADER"
    )


def _rubric(text: str) -> Grader:
    """A check of this very text, which is neither a template nor a file."""
    return Scope().grader({"type": "llm-rubric", "value": "-"}).model_copy(update={"value": text})


@dataclass(frozen=True, slots=True)
class Bench:
    """The check that rules on a criterion, with its test and judge."""

    criterion: str
    """With its vars filled in."""
    check: Grader
    test: Test
    judge: Target | None
    """For a check that names none."""

    @property
    def panel(self) -> list[Target]:
        """Who is called for one verdict."""
        return [judge for own in self.check.all_judges if (judge := own or self.judge)]

    def on(self, criterion: str) -> Bench:
        """The same judge, on other words."""
        text = _filled(criterion, self.test.vars)
        return Bench(text, _rubric(text), self.test, self.panel[0])

    async def rule(self, output: str, session: Session) -> tuple[bool, str]:
        """Whether the criterion holds, before any negation, and why."""
        ctx = Context(output, self.test.vars, test=self.test, judge=self.judge, session=session)
        node = await self.check.grade(ctx)
        if node.error is not None:
            raise NoVerdictError(node.error)
        lines = lines_of(node)
        for line in lines:
            if len(lines) == 1 or line.criterion.strip() == self.criterion:
                return line.passed, line.reason or ""
        raise NoVerdictError("the judge gave no verdict on it")


def _filled(criterion: str, variables: Mapping[str, Any]) -> str:
    def fill(slot: Any) -> str:
        return Scope.template(slot[0]).render(variables) if slot[1] in variables else str(slot[0])

    return SLOT.sub(fill, criterion)


def _own(pool: Pool, test: Test, suite: Suite) -> Bench | None:
    text = _filled(pool.criterion, test.vars)
    for check in (inner for top in test.checks for inner in top.walk()):
        said = [*check.describe_parts(), *strings(check.templates)] or [test.criteria or ""]
        if check.judged and not {text, pool.criterion}.isdisjoint(map(str.strip, said)):
            return Bench(text, check, test, test.judge or suite.judge)
    return None


def benches(pools: Sequence[Pool], suite: Any, grader: Any) -> list[Bench]:
    """For each criterion, its own check in the suite, or else a plain rubric."""
    suites = load_suites(suite, LoadOptions(judge=grader, warn=lambda _: None)) if suite else []
    waiting: dict[str, list[int]] = {}
    for index, pool in enumerate(pools):
        waiting.setdefault(next(iter(pool.test_ids)), []).append(index)
    own: dict[int, Bench | None] = {}
    for each in suites:
        for test_id, test in each.named_tests():
            for index in waiting.get(test_id, ()):
                own[index] = own.get(index) or _own(pools[index], test, each)
    judge = next((each.judge for each in suites if each.judge), None) or named_judge(grader)
    found = []
    for index, pool in enumerate(pools):
        test = Test(vars=pool.runs[0].vars if pool.runs and slots_of(pool) else {})
        text = _filled(pool.criterion, test.vars)
        found.append(bench := own.get(index) or Bench(text, _rubric(text), test, judge))
        if not bench.panel:
            raise no_judge("--model")
    return found
