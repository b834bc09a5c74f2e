"""What became of each test between two runs."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Literal

from agentv_core import EvaluationResult, to_json
from agentv_plugins.toolkit.comparing.chance import Counts, real_changes
from agentv_plugins.toolkit.comparing.pairing import pair
from agentv_plugins.toolkit.comparing.regrading import is_regraded
from agentv_plugins.toolkit.comparing.run_index import Cell, RunIndex

Kind = Literal["regressed", "fixed", "flaky", "regraded", "unchanged", "no_verdict"]


@dataclass(slots=True, eq=False)
class Pair:
    """One test in one column, in the earlier run and in the later one."""

    before: Cell
    after: Cell
    kind: Kind
    """`flaky` is a change within chance. `regraded` is one in the grading of the same output."""

    @property
    def label(self) -> str:
        """The column's label, or both if they differ."""
        before, after = self.before.column.label, self.after.column.label
        return before if before == after else f"{before} → {after}"

    @property
    def fell(self) -> bool:
        """Whether it passes less often than before."""
        return _counts(self.before, self.after).fell

    @property
    def broke(self) -> bool:
        """Whether it always passed and now always fails."""
        return self.kind != "no_verdict" and _counts(self.before, self.after).broke

    @property
    def output_changed(self) -> bool:
        """Whether both runs have answers, and one has an answer that the other lacks."""
        before, after = self.before.outputs, self.after.outputs
        return before != after and bool(before and after)

    def telling_outputs(self) -> tuple[str, str] | None:
        """Two outputs that differ, one from each run. Those that show the change come first."""
        if len(self.before.outputs | self.after.outputs) < 2:
            return None
        olds, news = (
            {(_answer(row), row.passed): None for row in cell.rows() if row.answered}
            for cell in (self.before, self.after)
        )
        differing = [(old, now) for old in olds for now in news if old[0] != now[0]]
        if not differing:
            return None
        sign = 1 if self.fell else -1
        old, now = max(differing, key=lambda both: sign * (both[0][1] - both[1][1]))
        return old[0], now[0]


def _answer(row: EvaluationResult) -> str:
    """All that `output_hash` covers, as text."""
    said = [f"{message.role}: {message.text}" for message in row.transcript or () if message.text]
    calls = [f"{call.tool}({to_json(call.input)})" for call in row.tool_calls or ()]
    return "\n".join([*calls, *said[:-1], row.output])


def paired(before: RunIndex, after: RunIndex) -> list[Pair]:
    """The cells that are in both runs, each with what became of it."""
    pairs = [Pair(old, now, _kind(old, now)) for old, now in pair(before, after)]
    if not (unsettled := [each for each in pairs if each.kind == "flaky"]):
        return pairs
    columns: dict[str, Counter[Counts]] = defaultdict(Counter)
    for each in pairs:
        if each.kind in ("flaky", "unchanged"):
            columns[each.label][_counts(each.before, each.after)] += 1
    real = real_changes(columns)
    for each in unsettled:
        if (each.label, _counts(each.before, each.after)) in real:
            each.kind = "regressed" if each.fell else "fixed"
    return pairs


def _kind(old: Cell, now: Cell) -> Kind:
    """Any change in the target counts as flaky, until all the tests' counts show it to be real."""
    if not (old.graded and now.graded):
        return "no_verdict"
    if old.passed * now.graded == now.passed * old.graded:
        return "unchanged"
    return "regraded" if is_regraded(old, now) else "flaky"


def _counts(old: Cell, now: Cell) -> Counts:
    return Counts(old.passed, old.graded, now.passed, now.graded)
