"""The figures that end a run, with its targets side by side."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from agentv_core import Summary, Totals, clip
from agentv_plugins.toolkit.display import spending, verdict, wording
from agentv_plugins.toolkit.display.console import STATUS_COLOURS, say_wrapped, table

if TYPE_CHECKING:
    from agentv_plugins.toolkit.labels.estimates import Correction

_METRICS_SHOWN = 12
_COLUMN_WIDTH = 30

Figure = Callable[[Totals], str]


def _figures(columns: Sequence[Totals]) -> list[tuple[str, Figure]]:
    named = sorted({name for column in columns for name in column.named_scores})
    derived = dict.fromkeys(name for column in columns for name in column.derived)
    unshown = max(0, len(named) - _METRICS_SHOWN)
    k = max((k for column in columns for k in column.pass_at_k), default=0)

    def metric(name: str) -> Figure:
        return lambda t: wording.named_score(t, name)

    def formula(name: str) -> Figure:
        return lambda t: f"{t.derived[name]:.4g}" if name in t.derived else "none"

    return [
        ("passed", lambda t: f"{t.passed:,} of {t.cases:,}"),
        ("failed", lambda t: f"{t.failed:,}"),
        ("errors", lambda t: f"{t.errors:,}" if t.errors else ""),
        ("unchecked", lambda t: f"{t.unchecked:,}" if t.unchecked else ""),
        ("cut off", lambda t: f"{t.truncated:,}" if t.truncated else ""),
        ("pass rate", wording.rate),
        ("95% interval", wording.interval),
        (f"pass@{k}", lambda t: wording.over_repeats(t, t.pass_at_k, k)),
        (f"pass^{k}", lambda t: wording.over_repeats(t, t.pass_all_k, k)),
        ("mean score", lambda t: wording.mean(t.score, t.cases)),
        *((f"  {clip(name, 28)}", metric(name)) for name in named[:_METRICS_SHOWN]),
        ("  not shown", lambda _: wording.counted(unshown, "more score") if unshown else ""),
        *((f"  {clip(name, 28)}", formula(name)) for name in derived),
    ]


def _spending(columns: Sequence[Totals], whole: Totals) -> list[list[str]]:
    """Rows that would say nothing of any column, such as the cost of plain code, are left out."""
    times = [column.target_spend.duration_ms for column in columns]
    timed = any(mean and mean.value >= 1 for mean in times)
    figures = [
        {"mean latency": spending.latency(column) if timed else ""}
        | {"mean first token": spending.first_token(column)}
        | spending.tokens(column)
        | spending.costs(column, whole)
        for column in columns
    ]
    metered = spending.is_metered(whole)
    names = [name for name in figures[0] if metered or not name.endswith(("cost", "spent"))]
    return [[name, *(each[name] for each in figures)] for name in names]


def show_figures(summary: Summary) -> None:
    columns = [column for column in summary.columns if column.cases]
    across = max(1, (shutil.get_terminal_size((120, 24)).columns - 20) // _COLUMN_WIDTH)
    figures = _figures(columns)
    for start in range(0, len(columns), across):
        group = columns[start : start + across]
        rows = [[name, *(figure(column) for column in group)] for name, figure in figures]
        rows += _spending(group, summary.totals)
        heading = ["", *(clip(c.target, 2 * _COLUMN_WIDTH) for c in group)]
        prompts = ["prompt", *(clip(c.prompt_label, _COLUMN_WIDTH) for c in group)]
        table([heading, *(row for row in (prompts, *rows) if any(row[1:]))])
        say_wrapped()


def show_corrections(corrections: Sequence[Correction]) -> None:
    """Each target's corrected pass rate beside the judge's own, if the run has labels."""
    if not corrections:
        return
    rows = [[clip(c.label, 60), wording.percent(c.judged), c.text] for c in corrections]
    table([["", "judge's pass rate", "corrected pass rate (95% interval)"], *rows])
    for each in corrections:
        if each.caveat:
            say_wrapped(f"{each.label}: {each.caveat}", "yellow")
    say_wrapped()


def show_verdict(summary: Summary) -> None:
    totals = summary.totals
    for reason in verdict.reasons(summary):
        say_wrapped(reason)
    if unfinished := wording.unfinished(summary):
        say_wrapped(f"{unfinished} Add --resume to go on.", "yellow")
    elif totals.errors:
        say_wrapped("`agentv eval --retry-errors` runs only the errors again.")
    took = f" in {wording.duration(summary.duration_s * 1000)}" if summary.duration_s else ""
    status, _ = verdict.headline(summary)
    say_wrapped(f"{wording.outcomes(totals)}{took}", STATUS_COLOURS[status], bold=True)
