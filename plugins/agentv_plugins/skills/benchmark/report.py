"""What a skill gains and costs, as data."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from pydantic import Field

from agentv_core import EvaluationResult, Record, Run, clip, mean_interval
from agentv_plugins.skills.benchmark.planning import CONFIGURATIONS, WITH, WITHOUT, Plan
from agentv_plugins.toolkit.display.expectations import Expectation, expectations
from agentv_plugins.toolkit.display.reporting import caveats
from agentv_plugins.toolkit.display.shortfalls import shortfalls

MEASURES = ("pass_rate", "time_seconds", "tokens", "cost_usd")


class Spread(Record):
    """Of one figure, over the runs that reported it."""

    mean: float
    stddev: float
    min: float
    max: float
    runs: int


class Gain(Record):
    """The pass rate with the skill less that without it, and its 95% interval over the evals."""

    value: float
    interval: tuple[float, float]
    evals: int


class Firing(Record):
    """How often the skill was used on one kind of query."""

    fired: int
    runs: int
    queries: int
    rate: float
    interval: tuple[float, float]


class Query(Record):
    query: str
    should_trigger: bool
    fired: int
    runs: int


class ExpectationCount(Record):
    """How many of its runs an expectation passed in, with the skill and without it."""

    eval_id: str
    text: str
    with_skill: int = 0
    without_skill: int = 0
    runs: int = 0


class SkillReport(Record):
    """Figures leave out every run that erred, and the run that it would be compared with."""

    skill: str
    agent: str
    run_dir: str
    with_skill: dict[str, Spread] = Field(default_factory=dict)
    """By `pass_rate`, `time_seconds`, `tokens` and `cost_usd`, of which any may be unknown."""
    without_skill: dict[str, Spread] = Field(default_factory=dict)
    gain: Gain | None = None
    should_trigger: Firing | None = None
    should_not_trigger: Firing | None = None
    queries: list[Query] = Field(default_factory=list)
    expectations: list[ExpectationCount] = Field(default_factory=list)
    errors: list[str] = Field(default_factory=list)

    @property
    def pass_either_way(self) -> list[ExpectationCount]:
        """The expectations that always passed, and so say nothing about the skill."""
        return [e for e in self.expectations if e.with_skill == e.without_skill == e.runs]

    @property
    def exit_code(self) -> int:
        """3 if any run reached no verdict, and otherwise 0."""
        return 3 if self.errors else 0


@dataclass
class Trial:
    """One run of one eval in one configuration."""

    row: EvaluationResult
    expectations: list[Expectation]
    counts: bool = False
    """It has a verdict, and so has the same repeat in the other configuration."""

    @property
    def figures(self) -> dict[str, float | None]:
        row, verdicts = self.row, [passed for _, passed, _ in self.expectations]
        return {
            "pass_rate": fmean(verdicts) if verdicts else None,
            "time_seconds": None if row.duration_ms is None else row.duration_ms / 1000,
            "tokens": row.usage.total if row.usage else None,
            "cost_usd": row.cost_usd,
        }


def trials_of(plan: Plan, run: Run) -> list[Trial]:
    """In the order of the evals, the configurations and the repeats."""
    places = {key: place for place, key in enumerate(plan.evals)}
    rows = [row for row in run if (row.suite, row.test_id) in places]
    rows.sort(key=lambda row: (places[row.suite, row.test_id], row.target, row.repeat))
    trials = [Trial(row, expectations(row) if _has_verdict(row) else []) for row in rows]
    graded = Counter((each.row.test_id, each.row.repeat) for each in trials if each.expectations)
    for each in trials:
        each.counts = graded[each.row.test_id, each.row.repeat] == len(CONFIGURATIONS)
    return trials


def make_report(plan: Plan, run: Run, trials: Sequence[Trial]) -> SkillReport:
    counted = [each for each in trials if each.counts]
    queries = list(_queries(plan, run))
    errors = [
        f"{_name(plan, row)}, run {row.repeat + 1}: "
        + shortfalls(row)[0].removeprefix(f"{row.target}: ")
        for row in run
        if not _has_verdict(row)
    ]
    return SkillReport(
        skill=plan.name,
        agent=plan.agent,
        run_dir=str(run.folder),
        with_skill=_spreads(each for each in counted if each.row.target == WITH),
        without_skill=_spreads(each for each in counted if each.row.target == WITHOUT),
        gain=_gain(counted) if counted else None,
        should_trigger=_firing([each for each in queries if each.should_trigger]),
        should_not_trigger=_firing([each for each in queries if not each.should_trigger]),
        queries=queries,
        expectations=_expectations(counted),
        errors=[*errors, *caveats(run)],
    )


def _name(plan: Plan, row: EvaluationResult) -> str:
    if (row.suite, row.test_id) in plan.labels:
        return f"the query '{clip(row.prompt or '', 40)}'"
    return f"eval {row.test_id}, {row.target}"


def _has_verdict(row: EvaluationResult) -> bool:
    """A target that reports no tool calls fails a trigger check, yet the skill may have fired."""
    return row.status in ("pass", "fail") and not any(node.raised for node in row.subscores)


def _spreads(trials: Iterable[Trial]) -> dict[str, Spread]:
    figures, found = [each.figures for each in trials], {}
    for name in MEASURES:
        if values := [value for each in figures if (value := each[name]) is not None]:
            found[name] = Spread(
                mean=fmean(values),
                stddev=stdev(values) if len(values) > 1 else 0,
                min=min(values),
                max=max(values),
                runs=len(values),
            )
    return found


def _gain(trials: Sequence[Trial]) -> Gain:
    """An eval's repeats are one observation, which weighs as many as it has."""
    rates: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for each in trials:
        rates[each.row.test_id][each.row.target].append(each.figures["pass_rate"] or 0)
    changes = [(fmean(own[WITH]) - fmean(own[WITHOUT]), len(own[WITH])) for own in rates.values()]
    low, high = mean_interval(Counter(((change + 1) / 2, runs) for change, runs in changes))
    value = fmean([change for change, _ in changes], [runs for _, runs in changes])
    return Gain(value=value, interval=(2 * low - 1, 2 * high - 1), evals=len(changes))


def _queries(plan: Plan, run: Run) -> Iterator[Query]:
    seen: dict[tuple[str, str], list[tuple[str, bool]]] = {key: [] for key in plan.labels}
    for row in run:
        if (key := (row.suite, row.test_id)) in seen and _has_verdict(row):
            seen[key].append((row.prompt or "", row.passed == plan.labels[key]))
    for key, runs in seen.items():
        if runs:
            fired = sum(used for _, used in runs)
            yield Query(
                query=runs[0][0], should_trigger=plan.labels[key], fired=fired, runs=len(runs)
            )


def _firing(queries: Sequence[Query]) -> Firing | None:
    if not queries:
        return None
    fired, runs = sum(each.fired for each in queries), sum(each.runs for each in queries)
    interval = mean_interval(Counter((each.fired / each.runs, each.runs) for each in queries))
    return Firing(
        fired=fired, runs=runs, queries=len(queries), rate=fired / runs, interval=interval
    )


def _expectations(trials: Sequence[Trial]) -> list[ExpectationCount]:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for each in trials:
        for text, passed, _ in each.expectations:
            count = counts[each.row.test_id, text]
            count[each.row.target] += passed
            count["runs"] += each.row.target == WITH
    return [ExpectationCount(eval_id=name, text=text, **n) for (name, text), n in counts.items()]
