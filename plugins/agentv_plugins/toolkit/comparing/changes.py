"""What became of each test between two runs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from agentv_core import EvaluationResult, SubScore, to_json
from agentv_plugins.toolkit.comparing.chance import LEVEL, Counts, fell_together, sharp_drops
from agentv_plugins.toolkit.comparing.pairing import pair
from agentv_plugins.toolkit.comparing.run_index import Cell, RunIndex

Kind = Literal["regressed", "fixed", "flaky", "regraded", "unchanged", "no_verdict"]


@dataclass(slots=True, eq=False)
class Pair:
    """One test in one column, in the earlier run and in the later one."""

    before: Cell
    after: Cell
    kind: Kind
    """`flaky` is a change within chance. `regraded` is one that edited checks made."""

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
    def output_changed(self) -> bool:
        """Whether both runs have answers, and one has an answer that the other lacks."""
        before, after = self.before.outputs, self.after.outputs
        return before != after and bool(before and after) and set(before) != set(after)

    def telling_outputs(self) -> tuple[str, str] | None:
        """Two outputs that differ, one from each run. Those that show the change come first."""
        if set(self.before.outputs) == set(self.after.outputs) and len(set(self.after.outputs)) < 2:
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
    _settle_repeats(pairs)
    return pairs


def _kind(old: Cell, now: Cell) -> Kind:
    if not (old.graded and now.graded):
        return "no_verdict"
    if old.passed * now.graded == now.passed * old.graded:
        return "unchanged"
    if _is_regraded(old, now):
        return "regraded"
    counts = _counts(old, now)
    return "regressed" if counts.broke else "fixed" if counts.reversed().broke else "flaky"


def _counts(old: Cell, now: Cell) -> Counts:
    return Counts(old.passed, old.graded, now.passed, now.graded)


def _settle_repeats(pairs: Sequence[Pair]) -> None:
    """A test that seems flaky has really changed if chance cannot explain its counts."""
    if not (unsettled := [each for each in pairs if each.kind == "flaky"]):
        return
    columns: dict[str, Counter[Counts]] = defaultdict(Counter)
    for each in pairs:
        if each.kind in ("flaky", "unchanged"):
            columns[each.label][_counts(each.before, each.after)] += 1
    reverse = {
        label: Counter({counts.reversed(): number for counts, number in tests.items()})
        for label, tests in columns.items()
    }
    drops, rises = set(_real_drops(columns)), set(_real_drops(reverse))
    for each in unsettled:
        counts = _counts(each.before, each.after)
        if (each.label, counts) in drops:
            each.kind = "regressed"
        elif (each.label, counts.reversed()) in rises:
            each.kind = "fixed"


def _real_drops(columns: Mapping[str, Counter[Counts]]) -> Iterator[tuple[str, Counts]]:
    """Those that stand out alone, and all of a column's if the rest of it fell as a whole."""
    sharp = sharp_drops(sum(columns.values(), Counter()))
    for label, tests in columns.items():
        rest = {counts: number for counts, number in tests.items() if counts not in sharp}
        is_broad = fell_together(rest, LEVEL / len(columns))
        yield from ((label, each) for each in tests if each in sharp or (is_broad and each.fell))


def _is_regraded(old: Cell, now: Cell) -> bool:
    """Whether the answers are the same, and only checks that were edited judge them otherwise."""
    if old.prompt != now.prompt or set(old.outputs) != set(now.outputs):
        return False
    olds, news = ([row for row in cell.rows() if row.answered] for cell in (old, now))
    if not (olds and news) or _shares(list(map(_seen, olds))) != _shares(list(map(_seen, news))):
        return False
    before, after = _verdicts(olds), _verdicts(news)
    kept = before.keys() & after.keys()
    return before.keys() != after.keys() and all(before[check] == after[check] for check in kept)


def _shares(items: Sequence[Hashable]) -> dict[Hashable, float]:
    return {item: count / len(items) for item, count in Counter(items).items()}


def _seen(row: EvaluationResult) -> str:
    return to_json([row.output_hash, row.vars, row.context, row.file_changes, row.finish_reason])


def _verdicts(rows: Sequence[EvaluationResult]) -> dict[Hashable, object]:
    """How often each check passed. The test's own settings count as one more check."""
    verdicts: dict[Hashable, list[bool]] = defaultdict(list)
    for row in rows:
        verdicts[row.threshold, to_json(row.expected_output), row.criteria].append(True)
        for node in row.walk():
            verdicts[_definition(node)].append(node.passed)
    return {check: _shares(each) for check, each in verdicts.items()}


def _definition(node: SubScore) -> Hashable:
    members = tuple(map(_definition, node.children or ()))
    return node.type, node.description, node.weight, node.judge, to_json(node.parameters), members
