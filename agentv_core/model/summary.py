"""What `summary.json` holds."""

from collections import defaultdict
from typing import Literal

from pydantic import Field

from agentv_core.model.results import FORMAT_VERSION, EvaluationResult
from agentv_core.model.scores import Record, SubScore, Usage, reaches
from agentv_core.model.target import Call, Response


class Mean(Record):
    """A mean, and how many cases it covers."""

    value: float
    count: int


def mean_of(total: float, count: float) -> Mean | None:
    return Mean(value=total / count, count=int(count)) if count else None


class Spend(Record):
    """New calls. Replies from the cache count only in `cached` and the `cached_` fields."""

    calls: int = 0
    cached: int = 0
    usage: Usage = Field(default_factory=Usage)
    known_cost_usd: float | None = None
    """The sum over the calls that reported a cost. `None` if none did."""
    unpriced: int = 0
    """Calls that used tokens at an unknown price."""
    duration_ms: Mean | None = None
    cached_usage: Usage = Field(default_factory=Usage)
    cached_cost_usd: float | None = None
    """What the cached replies cost when they were new. `None` if none of them says."""
    cached_unpriced: int = 0

    class Meter:
        """Adds up calls: `add` each reply, and `total()` gives their `Spend`."""

        def __init__(self) -> None:
            self._new: defaultdict[str, float] = defaultdict(float)
            self._cached: defaultdict[str, float] = defaultdict(float)

        def add(self, call: Response | Call | EvaluationResult | SubScore) -> None:
            sums = self._cached if call.cached else self._new
            sums["calls"] += 1
            if usage := call.usage:
                sums["input"] += usage.input
                sums["output"] += usage.output
                sums["cached"] += usage.cached
                sums["unpriced"] += call.cost_usd is None
            if call.cost_usd is not None:
                sums["cost"] += call.cost_usd
            if call.duration_ms is not None:
                sums["ms"] += call.duration_ms
                sums["timed"] += 1

        def merge(self, other: "Spend.Meter") -> None:
            for sums, more in ((self._new, other._new), (self._cached, other._cached)):
                for name, amount in more.items():
                    sums[name] += amount

        def total(self) -> "Spend":
            new, cached = self._new, self._cached
            return Spend(
                calls=int(new["calls"]),
                cached=int(cached["calls"]),
                usage=_usage(new),
                known_cost_usd=new.get("cost"),
                unpriced=int(new["unpriced"]),
                duration_ms=mean_of(new["ms"], new["timed"]),
                cached_usage=_usage(cached),
                cached_cost_usd=cached.get("cost"),
                cached_unpriced=int(cached["unpriced"]),
            )


def _usage(sums: defaultdict[str, float]) -> Usage:
    return Usage(**{part: int(sums[part]) for part in ("input", "output", "cached")})


class Totals(Record):
    """Figures for one column, which is a target with one prompt, or for a whole run."""

    target: str = ""
    prompt_label: str = ""
    tests: int = 0
    """The cases, with the repeats of each counted as one."""
    cases: int = 0
    passed: int = 0
    failed: int = 0
    errors: int = 0
    unchecked: int = 0
    truncated: int = 0
    """Cases whose verdict is on an answer that stopped at the token limit."""
    skipped: int = 0
    """The checks and votes that `economy` skipped."""
    pass_rate: Mean | None = None
    """Over the cases that have a verdict."""
    interval: tuple[float, float] | None = None
    """95%, with each test's repeats as one cluster."""
    score: Mean | None = None
    named_scores: dict[str, Mean] = Field(default={})
    derived: dict[str, float] = Field(default={})
    pass_at_k: dict[int, float] = Field(default={})
    pass_all_k: dict[int, float] = Field(default={})
    tests_at_k: dict[int, int] = Field(default={})
    """How many tests each of those covers: the ones with at least `k` verdicts."""
    failing_tests: int = 0
    """Tests whose repeats miss their `min_pass_rate`, or without one, did not all pass."""
    gated_failures: int = 0
    """Those of them that have a `min_pass_rate`."""
    first_token_ms: Mean | None = None
    """The time to first token, over the cases whose replies were streamed and not cached."""
    target_spend: Spend = Field(default_factory=Spend)
    judge_spend: Spend = Field(default_factory=Spend)
    other_spend: Spend = Field(default_factory=Spend)
    """Calls to those who play the other side of a dialogue."""

    @property
    def label(self) -> str:
        return self.label_of(self.target, self.prompt_label)

    @staticmethod
    def label_of(target: str, prompt_label: str) -> str:
        """The name of the column of this target and prompt."""
        return f"{target} · {prompt_label}" if prompt_label else target


class SuiteInfo(Record):
    name: str = ""
    description: str = ""
    path: str | None = None
    min_pass_rate: float | None = None
    """The suite's own gate, which covers its cases alone."""


class Outcome(Record):
    """How the cases of one suite ended in one column."""

    suite: str = ""
    target: str = ""
    prompt_label: str = ""
    passed: int = 0
    failed: int = 0
    unchecked: int = 0
    failing_tests: int = 0


class Gate(Record):
    """A pass rate that a column must reach, in one suite or, if `suite` is `None`, in them all."""

    suite: str | None
    target: str
    prompt_label: str
    min_pass_rate: float
    pass_rate: float | None

    @property
    def met(self) -> bool:
        return self.pass_rate is not None and reaches(self.pass_rate, self.min_pass_rate)


class Summary(Record):
    """A run as a whole. Whether it may open a release gate is decided here, and nowhere else."""

    format_version: int = FORMAT_VERSION
    run_id: str = ""
    description: str | None = None
    """What the caller said of the run, or else the descriptions of its suites."""
    git_commit: str | None = None
    """The commit that was checked out in the working folder."""
    git_branch: str | None = None
    state: Literal["complete", "running", "interrupted", "stopped"] = "complete"
    stop_reason: str | None = None
    started: str | None = None
    duration_s: float | None = None
    suites: list[SuiteInfo] = Field(default=[])
    planned: int | None = None
    """How many cases the run has when it is complete."""
    filtered: bool = False
    """Whether a filter left out some cases of the suites."""
    min_pass_rate: float | None = None
    """The gate that the caller set for the whole run, in place of the suites' own."""
    allow_unchecked: bool = False
    options: dict[str, bool | int | float] = Field(default={})
    """The caller's options, which a resumed or regraded run keeps."""
    replaced: list[str] = Field(default=[])
    """The parts of the suites that the caller replaced, such as `targets`."""
    transformed_targets: list[str] | None = None
    """The targets that had a transform of their own. `None` if that is not known."""
    totals: Totals = Field(default_factory=Totals)
    columns: list[Totals] = Field(default=[])
    outcomes: list[Outcome] = Field(default=[])

    @property
    def gates(self) -> list[Gate]:
        """Every pass rate that must be reached."""
        if self.min_pass_rate is not None:
            return [_gate(None, column, self.min_pass_rate) for column in self.columns]
        own = {suite.name: suite.min_pass_rate for suite in self.suites}
        return [
            _gate(part.suite, part, least)
            for part in self.outcomes
            if (least := own.get(part.suite)) is not None
        ]

    @property
    def unchecked_suites(self) -> list[str]:
        """The suites in which nothing was checked."""
        checked = {part.suite for part in self.outcomes if part.passed or part.failed}
        names = (part.suite for part in self.outcomes if part.unchecked)
        return [name for name in dict.fromkeys(names) if name not in checked]

    @property
    def exit_code(self) -> int:
        """3 if a verdict is lacking, 2 if there are no cases, 1 for a failure, else 0."""
        if self.totals.errors or self.state != "complete":
            return 3
        if not self.totals.cases:
            return 2
        if self.unchecked_suites and not self.allow_unchecked:
            return 3
        gates = self.gates
        gated = {gate.suite for gate in gates}
        failing = {part.suite for part in self.outcomes if part.failing_tests}
        ungated = None not in gated and failing - gated
        return int(bool(ungated or self.totals.gated_failures) or not all(g.met for g in gates))


def _gate(suite: str | None, part: Outcome | Totals, least: float) -> Gate:
    graded = part.passed + part.failed
    return Gate(
        suite=suite,
        target=part.target,
        prompt_label=part.prompt_label,
        min_pass_rate=least,
        pass_rate=part.passed / graded if graded else None,
    )
