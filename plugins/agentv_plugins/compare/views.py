"""A comparison in words, for the console and for Markdown."""

from __future__ import annotations

from collections.abc import Iterator

from agentv_core import clip, redact
from agentv_plugins.compare.model import Change, Comparison, Difference
from agentv_plugins.toolkit.display.console import say, table
from agentv_plugins.toolkit.display.wording import markdown_text, percent

_LISTED = 20


def _points(share: float) -> str:
    return f"{share * 100:+.1f}"


def _figures(differences: list[Difference]) -> list[list[str]]:
    rows = [["target", "tests", "before", "after", "points", "95% interval", ""]]
    for each in differences:
        low, high = each.interval
        verdict = "worse" if high < 0 else "better" if low > 0 else "within chance"
        rates = [percent(each.before), percent(each.after), _points(each.difference)]
        span = f"{_points(low)} to {_points(high)}"
        rows.append([clip(each.target, 60), f"{each.tests:,}", *rates, span, verdict])
    return rows


def _sections(found: Comparison) -> Iterator[tuple[str, str | None, list[str]]]:
    several = len(found.differences) > 1

    def line(change: Change) -> str:
        where = f" on {change.target}" if several or not (change.before and change.after) else ""
        outcome = " → ".join(filter(None, (change.before, change.after)))
        why = f" ({change.reason})" if change.reason else ""
        return f"{clip(change.test_id, 80)}{where}: {outcome}{why}"

    for title, colour, changes in (
        ("Regressed", "red", found.regressed),
        ("Fixed", "green", found.fixed),
        ("Flaky", "yellow", found.flaky),
        ("Regraded, and now worse", "yellow", found.regraded_down),
        ("Regraded, and now better", None, found.regraded_up),
        ("No verdict to compare", "yellow", found.no_verdict),
        (f"Only in {found.before}", None, found.only_before),
        (f"Only in {found.after}", None, found.only_after),
    ):
        if changes:
            more = [f"… and {len(changes) - _LISTED:,} more"] if len(changes) > _LISTED else []
            yield f"{title} ({len(changes):,})", colour, [*map(line, changes[:_LISTED]), *more]
    if found.obstacles:
        yield "Could hide a regression", "yellow", found.obstacles[:_LISTED]


def _headline(found: Comparison) -> str:
    changed = f"{len(found.regressed):,} regressed, {len(found.fixed):,} fixed"
    apart = len(found.no_verdict) + len(found.only_before) + len(found.only_after)
    return f"{changed}, {found.unchanged:,} unchanged" + (f", {apart:,} not compared" * bool(apart))


def show(found: Comparison) -> None:
    for title, colour, lines in _sections(found):
        say(title, colour, bold=True)
        for line in lines:
            say(f"  {line}")
        say()
    if found.differences:
        table(_figures(found.differences))
        say()
    say(_headline(found), bold=True)


def markdown(found: Comparison) -> str:
    lines = [f"## {_headline(found)}", "", markdown_text(f"{found.before} → {found.after}"), ""]
    heading, *rows = _figures(found.differences)
    for cells in (heading, ["---"] * len(heading), *([*map(markdown_text, row)] for row in rows)):
        lines.append(f"| {' | '.join(cells)} |")
    for title, _, changes in _sections(found):
        lines += [
            "",
            f"### {markdown_text(title)}",
            "",
            *(f"- {markdown_text(c)}" for c in changes),
        ]
    text: str = redact("\n".join(lines) + "\n")
    return text
