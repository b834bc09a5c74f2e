"""Phrases that the console and the reports share, so that they all say the same of a run."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence

from agentv_core import (
    AgentVError,
    EvaluationResult,
    Grader,
    Mean,
    Spend,
    Summary,
    Totals,
    clip,
    to_text,
)

_WIDTH = 300
_MARKUP = r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])"
_BLOCK_START = r"^(\d*)((?<=\d)[.)](?= |$)|^[-+#](?!\w))"
# GitHub makes links, mentions and emoji of these even after a backslash.
_AUTOLINK = r"(?i)[@#](?=\w)|:(?=//|[\w+-]{1,40}:)|\bwww(?=\.)|\bgh(?=-\d)"


def printable(text: str) -> str:
    """Text that cannot steer a terminal. Tabs and newlines stay; other controls are spelt out."""
    return AgentVError.printable(text)


def markdown_text(text: str) -> str:
    """One line that stays text in GitHub's Markdown, even in a table cell."""
    line = re.sub(_MARKUP, r"\\\g<0>", printable(" ".join(text.split())))
    return re.sub(_AUTOLINK, r"\g<0>&#8203;", re.sub(_BLOCK_START, r"\1\\\2", line))


def counted(count: int, noun: str) -> str:
    """`1 case`, `1,200 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 3) -> str:
    """`a, b, c and 4 more`."""
    others = len(names) - most
    return ", ".join(names[:most]) + (f" and {others:,} more" if others > 0 else "")


def number(value: float) -> str:
    """Two decimals, or more where two would make a score look like 0 or 1."""
    text = f"{value:,.2f}"
    misleads = value % 1 and text in ("0.00", "-0.00", "1.00") and round(value, 9) not in (0, 1)
    return f"{value:.6g}" if misleads else text


def percent(share: float) -> str:
    """Never rounded up to 100% or down to 0%."""
    rounded = share * 100 if share in (0, 1) else min(max(share * 100, 0.1), 99.9)
    return f"{rounded:.1f}".removesuffix(".0") + "%"


def rate(totals: Totals) -> str:
    """The pass rate, and how many cases it covers when that is not all of them."""
    if totals.pass_rate is None:
        return "no verdicts"
    return percent(totals.pass_rate.value) + _coverage(totals.pass_rate.count, totals.cases)


def mean(mean: Mean | None, cases: int) -> str:
    """A mean, and how many of the cases it covers."""
    return f"{number(mean.value)} ({mean.count:,} of {counted(cases, 'case')})" if mean else "none"


def named_score(totals: Totals, name: str) -> str:
    """A named score's mean with its coverage, or a derived metric."""
    if name in totals.derived:
        return f"{number(totals.derived[name])} (derived)"
    return mean(totals.named_scores.get(name), totals.cases)


def _coverage(count: int, cases: int) -> str:
    return f" ({count:,} of {counted(cases, 'case')} graded)" if count < cases else ""


def interval(totals: Totals) -> str:
    """The pass rate's 95% interval, or nothing."""
    return bounds(*totals.interval) if totals.interval else ""


def bounds(low: float, high: float) -> str:
    """An interval of shares. It is rounded outward, so it never narrows."""
    steps = 1000 if high - low < 0.1 else 100
    return "–".join(
        percent(end / steps) for end in (math.floor(low * steps), math.ceil(high * steps))
    )


def over_repeats(totals: Totals, chances: dict[int, float], k: int) -> str:
    """pass@k or pass^k, and how many tests it covers when some have fewer than `k` verdicts."""
    if k not in chances:
        return ""
    covered, tests = totals.tests_at_k.get(k, 0), totals.tests
    some = f" ({covered:,} of {counted(tests, 'test')})" if 0 < covered < tests else ""
    return percent(chances[k]) + some


def negation(claim: str) -> str:
    """The opposite of a sentence, in the words of a negated check."""
    return Grader.model_construct(description=claim).describe_negated()


def outcomes(totals: Totals) -> str:
    """`3 passed, 1 failed, 1 error`. Errors and unchecked cases are named only if there are any."""
    parts = [f"{totals.passed:,} passed", f"{totals.failed:,} failed"]
    if totals.errors:
        parts.append(counted(totals.errors, "error"))
    if totals.unchecked:
        parts.append(f"{totals.unchecked:,} unchecked")
    return ", ".join(parts)


def unfinished(summary: Summary) -> str | None:
    """What to tell the reader of a run that did not reach its end."""
    if summary.state == "complete":
        return None
    what = "has not finished" if summary.state == "running" else f"was {summary.state}"
    why = f" ({clip(summary.stop_reason, _WIDTH)})" if summary.stop_reason else ""
    done = summary.totals.cases
    extent = f"{done:,} of {counted(summary.planned, 'case')}" if summary.planned else None
    return printable(f"This run {what}{why}: {extent or counted(done, 'case')} ran.")


def dollars(amount: float) -> str:
    """Cents, or two significant digits of a smaller amount."""
    if amount == 0 or amount >= 0.1:
        return f"${amount:,.2f}"
    exponent = int(f"{amount:.1e}".partition("e")[2])
    return f"${amount:.{1 - exponent}f}"


def money(*spends: Spend) -> str:
    """What the new calls cost. Calls that reported no price are never taken to be free."""
    known = [spend.known_cost_usd for spend in spends if spend.known_cost_usd is not None]
    gaps = any(s.unpriced or (s.calls and s.known_cost_usd is None) for s in spends)
    if not gaps:
        return dollars(sum(known))
    return f"at least {dollars(sum(known))}" if any(known) else "unknown"


def duration(ms: float | None) -> str:
    if ms is None:
        return "unknown"
    if ms < 999.5:
        return "<1 ms" if ms < 1 else f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f} s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def mean_time(mean: Mean, cases: int) -> str:
    """A mean duration. Replies from the cache are not timed, so it may not cover every case."""
    some = f" ({mean.count:,} of {counted(cases, 'case')})" if mean.count < cases else ""
    return duration(mean.value) + some


def column(row: EvaluationResult) -> str:
    """The row's target and prompt, as `Totals.label` has them."""
    return Totals.label_of(row.target, row.prompt_label)


def title_of(row: EvaluationResult) -> str:
    """The test's id. A derived one says nothing by itself, so its vars follow."""
    title = clip(row.test_id, 80)
    if row.is_named or not row.vars:
        return title
    given = ", ".join(f"{name}={to_text(value)[:40]}" for name, value in row.vars.items())
    return f"{title} ({clip(given, 70)})"


def case_name(row: EvaluationResult) -> str:
    """The test's id, and which repeat this is if there are several."""
    repeated = row.repeat or (row.repeats or 1) > 1
    return f"{row.test_id} (repeat {row.repeat + 1})" if repeated else row.test_id


def filled_columns(rows: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """A heading and these rows as a table, without the columns that are empty in all of them."""
    kept = [name for name in rows[0] if any(row[name] for row in rows)]
    return [kept, *([row[name] for name in kept] for row in rows)]
