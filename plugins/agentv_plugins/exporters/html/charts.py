"""The points of the trend over a suite's runs, and of pass rate against cost."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from agentv_core import Run, Summary, Totals
from agentv_plugins.toolkit.display import wording

_MOST_RUNS = 30


def revision(summary: Summary) -> str:
    return " ".join(filter(None, (summary.git_branch, (summary.git_commit or "")[:7])))


def described(summary: Summary) -> dict[str, Any]:
    """What a reader knows a run by."""
    about = [summary.description, revision(summary), summary.run_id]
    return {"about": " · ".join(filter(None, about)), "started": summary.started}


def trend(run: Run, earlier: Sequence[Run]) -> list[dict[str, Any]]:
    """The runs, oldest first, each with its pass rate in each of this run's columns."""
    own = run.summary
    summaries = [*(each.saved_summary for each in reversed(earlier[: _MOST_RUNS - 1])), own]
    runs = [
        {**described(summary), "rates": [_rate(summary, column) for column in own.columns]}
        for summary in summaries
    ]
    return [each for each in runs[:-1] if any(each["rates"])] + runs[-1:]


def _rate(summary: Summary, now: Totals) -> dict[str, Any] | None:
    then = next((column for column in summary.columns if column.label == now.label), None)
    if not (then and then.pass_rate):
        return None
    graded = then.pass_rate.count
    return {
        "rate": then.pass_rate.value,
        "text": f"{wording.percent(then.pass_rate.value)} of {wording.counted(graded, 'case')}",
        "whole": summary.state == "complete" and not then.errors and then.tests == now.tests,
    }


def costs(columns: Sequence[Totals]) -> dict[str, Any] | None:
    """The columns that have a pass rate and a known price, if that makes a chart."""
    points = [point for n, column in enumerate(columns) if (point := _point(n, column))]
    if len(points) < 2 or not (dearest := max(point["cost"] for point in points)):
        return None
    drawn = {point["column"] for point in points}
    unknown = [column.label for n, column in enumerate(columns) if n not in drawn]
    return {
        "points": points,
        "dearest": wording.dollars(dearest),
        "leftOut": unknown
        and f"Left out for lack of a price or a verdict: {wording.some_of(unknown)}.",
    }


def _point(number: int, column: Totals) -> dict[str, Any] | None:
    spend, rate = column.target_spend, column.pass_rate
    prices = [(spend.calls, spend.known_cost_usd), (spend.cached, spend.cached_cost_usd)]
    unpriced = any(calls and price is None for calls, price in prices)
    if unpriced or spend.unpriced or spend.cached_unpriced or not rate:
        return None
    # A target is not the cheaper for the cases that it failed to answer.
    if not (answered := min(spend.calls + spend.cached, column.cases)):
        return None
    cost = 1000 * sum(price or 0 for _, price in prices) / answered
    low, high = column.interval or (rate.value, rate.value)
    text = f"{wording.percent(rate.value)} at {wording.dollars(cost)}"
    return {
        "column": number,
        "cost": cost,
        "rate": rate.value,
        "low": low,
        "high": high,
        "text": text,
    }
