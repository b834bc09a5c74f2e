"""The figures at the top of the page, worded here as in every other report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from agentv_core import Run, Totals
from agentv_plugins.exporters.html.charts import revision
from agentv_plugins.toolkit.display import spending, wording
from agentv_plugins.toolkit.display.reporting import headline, remarks, title
from agentv_plugins.toolkit.labels.correction import corrected_rates

_MOST_SCORES = 200


def overview(run: Run, splits: Counter[tuple[str, str]]) -> dict[str, Any]:
    """`splits` counts the cases on which judges disagreed, for each target and prompt."""
    summary = run.summary
    totals = summary.totals
    took = summary.duration_s
    facts = [
        wording.counted(totals.cases, "case"),
        took is not None and f"took {wording.duration(took * 1000)}",
        f"spent {spending.spent(totals)}",
    ]
    corrected = {
        rate.label: {"text": rate.text, "caveat": rate.caveat} for rate in corrected_rates(run)
    }
    scores, unshown = _scores(summary.columns)
    return {
        "title": title(run),
        "about": summary.suites[0].description if len(summary.suites) == 1 else "",
        "source": [
            f"Run {summary.run_id}",
            revision(summary),
            *(suite.name for suite in summary.suites[:20]),
        ],
        "started": summary.started,
        "verdict": headline(run),
        "outcomes": wording.outcomes(totals),
        "facts": [fact for fact in facts if fact],
        "caveats": [*remarks(run), *map(wording.printable, run.problems[:5])],
        "targets": [
            _target(c, totals, splits[c.target, c.prompt_label])
            | {"corrected": corrected.get(c.label)}
            for c in summary.columns
        ],
        "scores": scores,
        "unshownScores": unshown,
    }


def _target(column: Totals, whole: Totals, splits: int) -> dict[str, Any]:
    graded = column.pass_rate
    used = spending.costs(column, whole) | spending.tokens(column)
    figures = {
        "Mean score": column.score and wording.mean(column.score, column.cases),
        **_repeats(column),
        **{name.capitalize(): text for name, text in used.items()},
        "Mean time": spending.latency(column),
        "First token": spending.first_token(column),
        "Cut off": column.truncated and wording.counted(column.truncated, "answer"),
        "Judges split": splits and wording.counted(splits, "case"),
    }
    return {
        "label": column.label,
        "rate": wording.percent(graded.value) if graded else "–",
        "coverage": f"{graded.count if graded else 0:,} of {column.cases:,} graded",
        "interval": wording.interval(column),
        "counts": {
            "pass": column.passed,
            "fail": column.failed,
            "error": column.errors,
            "unchecked": column.unchecked,
        },
        "figures": [(name, text) for name, text in figures.items() if text],
    }


def _repeats(column: Totals) -> dict[str, str]:
    if not (k := max(column.pass_at_k, default=0)):
        return {}
    return {
        f"pass@{k} (any of {k} tries)": wording.over_repeats(column, column.pass_at_k, k),
        f"pass^{k} (all {k} tries)": wording.over_repeats(column, column.pass_all_k, k),
    }


def _scores(columns: Sequence[Totals]) -> tuple[list[dict[str, Any]], int]:
    """The chart's rows, those that cover most cases first, and how many more there are."""
    reach: Counter[str] = Counter()
    for column in columns:
        reach.update({name: mean.count for name, mean in column.named_scores.items()})
        reach.update(dict.fromkeys(column.derived, column.cases))
    rows = []
    for name, _ in reach.most_common(_MOST_SCORES):
        values = [_value(column, name) for column in columns]
        full = max(1, *(abs(value or 0) for value in values))
        bars = [
            None if value is None else (abs(value) / full, wording.named_score(column, name))
            for column, value in zip(columns, values, strict=True)
        ]
        rows.append({"name": name, "bars": bars})
    return rows, len(reach) - len(rows)


def _value(column: Totals, name: str) -> float | None:
    mean = column.named_scores.get(name)
    return column.derived.get(name, mean.value if mean else None)
