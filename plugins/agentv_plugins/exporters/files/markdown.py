"""Markdown for a pull request's comment or a job's summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from agentv_core import EvaluationResult, Exporter, Run, Totals, clip
from agentv_plugins.toolkit.display import spending, wording
from agentv_plugins.toolkit.display.reporting import headline, remarks, replacing, title
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.labels.correction import corrected_rates

_SECTION_BYTES = 10_000
"""Six sections and a heading stay below GitHub's limit of 65,536 characters for a comment."""
_MOST_ITEMS = 25
_MOST_REASONS = 4
_MOST_SCORE_COLUMNS = 6


class Markdown(Exporter):
    """The figures, and the first errors and failures."""

    def export(self, run: Run, path: Path) -> None:
        with replacing(path) as file:
            file.write(markdown(run))


def markdown(run: Run) -> str:
    totals, columns = run.summary.totals, run.summary.columns
    failures, errors = _Examples("other repeat"), _Examples("other case")
    for row in run.rows():
        if row.status == "fail":
            failures.add((row.suite, row.test_key or row.test_id, wording.column(row)), row)
        elif row.status == "error":
            errors.add(shortfalls(row)[0], row)
    notes = remarks(run)
    blocks = [
        f"## {_text(title(run))}: {wording.outcomes(totals)} — {headline(run)[1]}",
        _fitted(((f"> **{_text(note, 400)}**\n", 1) for note in notes), len(notes), "note").strip(),
        _fitted(_figures(columns, totals), len(columns), "target"),
        _corrections(run),
        _fitted(_named_scores(columns), len(_score_names(columns)), "score"),
    ]
    if totals.errors:
        blocks += ["### Errors (no verdict)", _fitted(errors.items(), totals.errors, "error")]
    if totals.failed:
        blocks += ["### Failures", _fitted(failures.items(), totals.failed, "failure")]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _text(text: str, limit: int = 80) -> str:
    return wording.markdown_text(clip(text, limit))


class _Examples:
    """The first case of each of the first few groups, and the size of each."""

    def __init__(self, noun: str) -> None:
        self._noun = noun
        self._first: dict[object, tuple[str, list[str]]] = {}
        self._sizes: Counter[object] = Counter()

    def add(self, group: object, row: EvaluationResult) -> None:
        if group not in self._first:
            if len(self._first) == _MOST_ITEMS:
                return
            self._first[group] = _case(row), _reasons(row)
        self._sizes[group] += 1

    def items(self) -> Iterator[tuple[str, int]]:
        for group, size in self._sizes.most_common():
            case, reasons = self._first[group]
            others = f" and {wording.counted(size - 1, self._noun)}" if size > 1 else ""
            yield "\n  - ".join([f"- {case}{others}", *reasons]), size


def _fitted(items: Iterable[tuple[str, int]], total: int, noun: str) -> str:
    """As many lines as there is room for. Each comes with how many of the `total` it covers."""
    lines, room = [], _SECTION_BYTES
    for line, count in items:
        if (room := room - len(line.encode()) - 1) < 0:
            break
        lines.append(line)
        total -= count
    if total > 0:
        lines.append(f"\nNot shown: {wording.counted(total, f'more {noun}')}.")
    return "\n".join(lines)


def _cells(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _head(*names: str) -> tuple[str, int]:
    return f"{_cells(*names)}\n{_cells(':--', *['--:'] * (len(names) - 1))}", 0


def _figures(columns: Sequence[Totals], whole: Totals) -> Iterator[tuple[str, int]]:
    rows = [_column_figures(column, whole) for column in columns]
    names = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    if names:
        yield _head(*names)
    for row in rows:
        yield _cells(*(row[name] for name in names)), 1


def _column_figures(column: Totals, whole: Totals) -> dict[str, str]:
    """A figure that is empty for every target is left out."""
    costs = spending.costs(column, whole)
    k = max(column.pass_at_k, default=0)
    return {
        "Target": _text(column.label),
        "Pass rate": wording.rate(column),
        "95% interval": wording.interval(column),
        "Passed": f"{column.passed:,}",
        "Failed": f"{column.failed:,}",
        "Errors": f"{column.errors:,}",
        "Unchecked": f"{column.unchecked:,}" if column.unchecked else "",
        "Mean score": wording.mean(column.score, column.cases),
        "Repeats": f"pass@{k} {wording.over_repeats(column, column.pass_at_k, k)}" if k else "",
        **{name.capitalize(): _text(text) for name, text in costs.items()},
        "Mean time": _text(spending.latency(column)),
        "First token": _text(spending.first_token(column)),
    }


def _corrections(run: Run) -> str:
    if not (rates := corrected_rates(run)):
        return ""
    head = _head("Target", "Judge's pass rate", "Corrected pass rate (95% interval)")
    rows = [
        (_cells(_text(c.label), wording.percent(c.judged), f"{c.text} {c.caveat or ''}".strip()), 1)
        for c in rates
    ]
    return _fitted([head, *rows], len(rates), "target")


def _score_names(columns: Sequence[Totals]) -> list[str]:
    return sorted({name for column in columns for name in (*column.named_scores, *column.derived)})


def _named_scores(columns: Sequence[Totals]) -> Iterator[tuple[str, int]]:
    if not (names := _score_names(columns)) or len(columns) > _MOST_SCORE_COLUMNS:
        return
    yield _head("Named score", *(_text(column.label) for column in columns))
    for name in islice(names, _MOST_ITEMS):
        yield _cells(_text(name), *(wording.named_score(column, name) for column in columns)), 1


def _case(row: EvaluationResult) -> str:
    return f"**{_text(wording.case_name(row), 120)}** on {_text(wording.column(row))}"


def _reasons(row: EvaluationResult) -> list[str]:
    lines = [_text(reason, 400) for reason in shortfalls(row, _MOST_REASONS)]
    if row.answered:
        lines.append(f"output: {_text(row.output, 200) or '*empty*'}")
    return lines
