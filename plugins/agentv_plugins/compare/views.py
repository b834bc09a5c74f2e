"""A comparison in words, for the console and for Markdown."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

from agentv_core import clip, redact
from agentv_plugins.compare import tables
from agentv_plugins.compare.model import Change, Comparison, Difference, Pairwise
from agentv_plugins.toolkit.display.console import say, say_wrapped, table
from agentv_plugins.toolkit.display.wording import counted, markdown_text, money

_EXCERPT = 160
_LEAD_IN = 40


class _Section(NamedTuple):
    title: str
    colour: str | None
    items: list[list[str]]
    """Each is a line, followed by the lines that belong under it."""


def _excerpts(outputs: tuple[str, str]) -> list[str]:
    """Each output on one line, from a little before the place where they part."""
    whole = [redact(output) for output in outputs]
    texts = [" ".join(output.split()) for output in whole]
    if texts[0] == texts[1]:  # only their spaces differ
        texts = [repr(output).replace(" ", "␣") for output in whole]
    shared = len(commonprefix(texts))  # noqa: RUF071 - they are texts, not paths
    start = max(0, shared - _LEAD_IN) if max(map(len, texts)) > _EXCERPT else 0
    return [
        f"{side} {'…' if start else ''}{clip(text[start:], _EXCERPT) or '(empty)'}"
        for side, text in zip(("before:", "after: "), texts, strict=True)
    ]


def _item(change: Change, *, with_target: bool) -> list[str]:
    name = (change.title or clip(change.test_id, 80)) + (
        f" on {change.target}" if with_target else ""
    )
    outcome = " → ".join(dict.fromkeys(filter(None, (change.before, change.after))))
    outcome += ", on the same output" if change.same_output else ""
    said = f"{outcome} ({change.reason})" if outcome and change.reason else outcome or change.reason
    return [
        f"{name}: {said}" if said else name,
        *(_excerpts(change.outputs) if change.outputs else ()),
    ]


def _sections(found: Comparison, limit: int | None) -> Iterator[_Section]:
    judged = found.pairwise
    several = len(judged.win_rates if judged else found.differences) > 1

    def section(
        title: str, colour: str | None, changes: Sequence[Change], count: int = 0
    ) -> _Section:
        alone = changes is found.only_before or changes is found.only_after
        items = [_item(change, with_target=several or alone) for change in changes[:limit]]
        if more := (count := count or len(changes)) - len(items):
            items.append([f"… and {more:,} more, which --all lists"])
        return _Section(f"{title} ({count:,})", colour, items)

    yield section("Regressed", "red", found.regressed)
    yield section("Fixed", "green", found.fixed)
    yield section("Flaky, and changed within chance", "yellow", found.flaky)
    yield section("Regraded down", "yellow", found.regraded_down)
    yield section("Regraded up", None, found.regraded_up)
    if not judged:  # the judge's own lists cover these
        yield section("Same verdict, other output", None, found.reworded, found.reworded_count)
        yield section("No verdict to compare", "yellow", found.no_verdict)
    yield section(f"Only in {found.before}", None, found.only_before)
    yield section(f"Only in {found.after}", None, found.only_after)
    if found.differences or not judged:
        obstacles = [[each] for each in found.obstacles[:limit]]
        yield _Section("Could hide a regression", "yellow", obstacles)
    if judged:
        yield section("The judge prefers the earlier output", "red", judged.losses)
        yield section("The judge prefers the later output", "green", judged.wins)
        yield section("Could not be judged", "yellow", judged.errors)


def _figures(found: Comparison) -> Iterator[tuple[tables.Table, str]]:
    """Each table, with the sentence that goes under it."""
    if found.differences:
        yield tables.differences(found), _power(max(found.differences, key=lambda d: d.detectable))
    if found.pairwise:
        yield tables.win_rates(found.pairwise), _judging(found.pairwise)


def _power(least_sure: Difference) -> str:
    if least_sure.detectable == 1:
        return "There are too few independent tests to be sure of detecting any change."
    points = math.ceil(least_sure.detectable * 1000) / 10
    return (
        f"These tests can detect a change of {points:g} points or more in the pass rate. "
        "A smaller one may look like chance."
    )


def _judging(judged: Pairwise) -> str:
    spend = judged.spend
    cached = f", and {spend.cached:,} came from the cache" if spend.cached else ""
    cost = f" (cost: {money(spend)})" if spend.known_cost_usd or spend.unpriced else ""
    return (
        f"A win is a pair in which {judged.judge} preferred the later output in both orders. "
        f"It took {counted(spend.calls, 'call')}{cost}{cached}."
    )


def _headline(found: Comparison) -> str:
    if found.pairwise and not found.differences:
        rates = found.pairwise.win_rates
        won, lost, tied = map(sum, zip(*((r.wins, r.losses, r.ties) for r in rates), strict=True))
        erred = sum(rate.errors for rate in rates)
        return f"{won:,} won, {lost:,} lost, {tied:,} tied" + f", {erred:,} not judged" * (
            erred > 0
        )
    counts = {
        "regressed": len(found.regressed),
        "fixed": len(found.fixed),
        "flaky": len(found.flaky) or None,
        "regraded": len(found.regraded_down) + len(found.regraded_up) or None,
        "unchanged": found.unchanged,
        "not compared": len(found.no_verdict + found.only_before + found.only_after) or None,
    }
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count is not None)


def show(found: Comparison, limit: int | None) -> None:
    say(f"{found.before} → {found.after}")
    say()
    for title, colour, items in _sections(found, limit):
        if items:
            say(title, colour, bold=True)
            for line, *details in items:
                say(f"  {line}")
                for detail in details:
                    say(f"    {detail}")
            say()
    for rows, caption in _figures(found):
        table(rows)
        say_wrapped(caption)
        say()
    for note in found.notes:
        say_wrapped(note)
    say(_headline(found), bold=True)


def markdown(found: Comparison, limit: int | None) -> str:
    blocks = [f"## {_headline(found)}", markdown_text(f"{found.before} → {found.after}")]
    for (heading, *rows), caption in _figures(found):
        cells = [heading, ["---"] * len(heading), *([*map(markdown_text, row)] for row in rows)]
        blocks += ["\n".join(f"| {' | '.join(row)} |" for row in cells), markdown_text(caption)]
    blocks += map(markdown_text, found.notes)
    for title, _, items in _sections(found, limit):
        if items:
            lines = ("\n  - ".join(map(markdown_text, item)) for item in items)
            blocks += [f"### {markdown_text(title)}", "\n".join(f"- {line}" for line in lines)]
    text: str = redact("\n\n".join(blocks) + "\n")
    return text
