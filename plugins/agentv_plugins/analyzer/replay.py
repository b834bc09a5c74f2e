"""Runs proposed checks on stored outputs, and compares them with the judge."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agentv_core import Context, Grader, Judgement, SuiteError, redact
from agentv_plugins.analyzer.checks import Doubt, Reading, build, is_plain, strings

SAMPLE = 60
"""Readings are compared on this many runs. The winner is then replayed on all."""
JUDGE_SLIPS = 0.25
MISCOUNTS = 0.4
"""The share of verdicts on which a judge may be wrong; more, when it has to count."""


@dataclass(slots=True)
class Trial:
    """A reading, and how it fared."""

    reading: Reading
    runs: Sequence[Judgement]
    """Those with a stored output."""
    misses: list[tuple[Judgement, str]] = field(default_factory=list)
    """Where the checks differ from the judge, with what the checks found."""

    @property
    def convinces(self) -> bool:
        if self.reading.doubt == Doubt.NONE:
            slips = MISCOUNTS if self.reading.pattern in ("count", "length") else JUDGE_SLIPS
            return len(self.misses) <= slips * len(self.runs)
        verdicts = {run.passed for run in self.runs}
        if self.reading.doubt == Doubt.SOME:
            return not self.misses and True in verdicts
        return not self.misses and len(verdicts) == 2


def stored(runs: Iterable[Judgement]) -> list[Judgement]:
    return [run for run in runs if run.output is not None]


async def _verdict(graders: Sequence[Grader], ctx: Context) -> tuple[bool, str]:
    notes = ""
    for grader in graders:
        node = await grader.grade(ctx)
        if node.error is not None:
            raise SuiteError(node.error)
        notes = node.reason or notes
        if not node.passed:
            return False, node.reason or ""
    return True, notes


async def replay(
    reading: Reading, runs: Sequence[Judgement], slots: frozenset[str]
) -> Trial | None:
    """`None` if the checks are not plain, hold a secret, cannot be built or reach no verdict."""
    if not is_plain(reading.checks, slots):
        return None
    if any("[redacted" in redact(text) for text in strings(reading.checks)):
        return None
    trial, ctx = Trial(reading, runs), Context("")
    built: dict[str, list[Grader]] = {}
    seen: dict[tuple[str, str], tuple[bool, str]] = {}
    try:
        if not slots:
            built[""] = build(reading.checks)
        for run in runs:
            key = (repr(run.vars) if slots else "", run.output or "")
            if key not in seen:
                if key[0] not in built:
                    built[key[0]] = build(reading.checks, run.vars)
                ctx.output = key[1]
                seen[key] = await _verdict(built[key[0]], ctx)
            if seen[key][0] != run.passed:
                trial.misses.append((run, seen[key][1]))
    except SuiteError:
        return None
    return trial


async def best(
    readings: Iterable[Reading], runs: Sequence[Judgement], slots: frozenset[str] = frozenset()
) -> Trial | None:
    """The likeliest of the readings that agree most with the judge, the convincing ones first."""
    sample = runs[:: len(runs) // SAMPLE + 1]
    winner: Trial | None = None
    for reading in readings:
        if (trial := await replay(reading, sample, slots)) is None:
            continue
        if winner is None or _rank(trial) < _rank(winner):
            winner = trial
        if winner.convinces and not winner.misses:
            break
    if winner is None or len(sample) == len(runs):
        return winner
    return await replay(winner.reading, runs, slots)


def _rank(trial: Trial) -> tuple[bool, int]:
    return not trial.convinces, len(trial.misses)
