"""What the analyzer's rules are given, and what they report."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import Field

from agentv_core.common.secrets import remember_environment
from agentv_core.common.threads import run_sync
from agentv_core.model.results import EvaluationResult
from agentv_core.model.scores import Record
from agentv_core.plugins.registry import registry
from agentv_core.storage.run import Run
from agentv_core.suites.suite import Suite
from agentv_core.suites.test import Test


class Finding(Record):
    """One thing to change, and why."""

    class Replay(Record):
        """On how many stored outputs a suggestion gave the judge's verdict."""

        agree: int
        total: int

    class Savings(Record):
        """What such a run, with no cache, would no longer spend. `None` is unknown."""

        calls: int = 0
        tokens: int | None = None
        cost_usd: float | None = None
        duration_ms: float | None = None

    class Exhibit(Record):
        """A stored case that a finding rests on, such as one where a check and a judge differ."""

        test_id: str
        target: str = ""
        prompt_label: str | None = None
        repeat: int | None = None
        """Which of the test's repeats it is, from 0, if the rule knows."""
        output: str = ""
        """The start of it."""
        note: str = ""

    kind: str
    test_ids: list[str]
    evaluator: str = ""
    criterion: str = ""
    file: str | None = None
    line: int | None = None
    """Where its first check was written, if the suite is at hand."""
    evidence: str
    advice: str
    pattern: str | None = None
    """The sort of evidence or weakness, within the kind."""
    suggestion: list[dict[str, Any]] | None = None
    """Checks as a suite would write them. An upgrade's replace the whole criterion."""
    replay: Replay | None = None
    savings: Savings | None = None
    cases: list[Exhibit] = Field(default_factory=list)
    impact: float = 0
    """Roughly how many verdicts or judge calls it concerns. Findings are ordered by it."""


class Analysis(Record):
    """The findings on a run or a suite, the weightiest first."""

    findings: list[Finding] = Field(default_factory=list)
    source: str = ""
    rows: int = 0
    tests: int = 0
    """How many tests were read from a suite, when the source is one."""
    unreadable: list[str] = Field(default_factory=list)
    """The place and cause of each line that was skipped."""
    warnings: list[str] = Field(default_factory=list)
    """Those of loading a suite."""
    notes: list[str] = Field(default_factory=list)
    """What the rules say of the whole, such as the share of wrong outputs that it caught."""
    diff: str | None = None
    """With the option `diff`, a patch that makes the proven upgrades."""


@dataclass(slots=True)
class Judgement:
    """One verdict of a judge on one criterion. Its spending is its share of the call's."""

    test_id: str
    target: str
    output: str | None
    """What was judged. `None` if that was not stored, or not kept."""
    passed: bool
    """Whether the criterion holds, before any negation."""
    score: float
    reason: str
    vars: dict[str, Any]
    """The vars that the criterion names, or whose values it holds."""
    calls: int
    """Those that judged nothing else: several for a vote, and none for a line of a rubric."""
    cached: bool
    """The judge's reply was a replay."""
    tokens: float | None
    cost_usd: float | None
    duration_ms: float | None


@dataclass(slots=True)
class Pool:
    """A criterion and every verdict on it. From a suite, there are no verdicts."""

    class Role(NamedTuple):
        """The part that a criterion plays in its test, which a replacement must take over."""

        weight: float
        """For a line of a rubric, its share of the rubric's."""
        metric: str | None
        required: bool
        alone: bool
        """It is a whole check, and not one line of several."""
        optional: bool
        """It is a line without which its rubric may still pass."""
        bound: bool = False
        """It is a line of a rubric whose set would count it twice if it stood apart."""

    criterion: str
    """As it was written, so with `{{ name }}` if it used a var."""
    evaluator: str
    type: str
    wanted: bool
    """False if the criterion must not hold: it is negated, or a penalty."""
    transformed: bool
    """The judge saw a rewritten output, or files and tool calls that it may have gone by."""
    expected_output: Any = None
    """That of its first test."""
    roles: tuple[Role, ...] = ()
    """The first few that differ, in the order of the tests."""
    test_ids: dict[str, None] = field(default_factory=dict)
    runs: list[Judgement] = field(default_factory=list)


class Rule(ABC):
    """Looks for one kind of finding. It is shown each row of a run once, or a suite's tests."""

    kinds: Sequence[str] = ()
    """The kinds that it reports, for `--fail-on`."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        """The keyword arguments of `analyze`."""

    def see_row(self, row: EvaluationResult) -> None:  # noqa: B027
        """Take note of a row. Keep little of it: there may be millions."""

    def see_test(self, test_id: str, test: Test) -> None:  # noqa: B027
        """Take note of a test. Its checks can be described, but not run."""

    @abstractmethod
    def findings(self, pools: Sequence[Pool]) -> Iterable[Finding] | Awaitable[Iterable[Finding]]:
        """The findings, given every judged criterion. May be `async`."""


Analyzable = str | os.PathLike[str] | Run | Suite | None


async def aanalyze(source: Analyzable = None, **options: Any) -> Analysis:
    """The async form of `analyze`."""
    remember_environment()
    analysis: Analysis = await registry.require("analyze", source=source, options=options)
    return Analysis.model_validate_json(analysis.to_json())  # without secrets


def analyze(source: Analyzable = None, **options: Any) -> Analysis:
    """Analyze a run, by default the latest, or a suite. No file is changed.

    `options` go to the rules. The built-in ones are those of `agentv analyze`, such as `model`,
    `challenge`, `suite` and `diff`.
    """
    return run_sync(aanalyze(source, **options))
