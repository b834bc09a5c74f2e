"""The figures of a comparison, as tables of text. The first row of each is its heading."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from agentv_core import clip
from agentv_plugins.compare.model import Comparison, Difference, Pairwise, WinRate
from agentv_plugins.toolkit.display.wording import bounds, filled_columns, percent

Table = list[list[str]]
F = TypeVar("F", Difference, WinRate)


def names(target: str, group: str | None) -> dict[str, str]:
    """The first cells of a row. A group stands under its target."""
    if group is None:
        return {"target": clip(target, 60), "group": ""}
    return {"target": "", "group": clip(group, 40)}


def share(value: float | None) -> str:
    return "" if value is None else percent(value)


def span(interval: tuple[float, float] | None) -> str:
    return bounds(*interval) if interval else ""


def differences(found: Comparison) -> Table:
    return filled_columns([_difference(each) for each in _nested(found.differences, found.groups)])


def win_rates(found: Pairwise) -> Table:
    return filled_columns([_win_rate(each) for each in _nested(found.win_rates, found.groups)])


def _nested(wholes: list[F], groups: list[F]) -> Iterator[F]:
    for whole in wholes:
        yield whole
        yield from (group for group in groups if group.target == whole.target)


def _verdict(interval: tuple[float, float], even: float) -> str:
    return "worse" if interval[1] < even else "better" if interval[0] > even else "within chance"


def _difference(each: Difference) -> dict[str, str]:
    regraded = f", with {each.regraded:,} regraded" if each.regraded else ""
    return {
        **names(each.target, each.group),
        "tests": f"{each.tests:,}",
        "clusters": f"{each.clusters:,}" if each.clusters < each.tests else "",
        "before": percent(each.before),
        "after": percent(each.after),
        "points": f"{each.difference * 100:+.1f}",
        "95% interval": " to ".join(f"{bound * 100:+.1f}" for bound in each.interval),
        "": _verdict(each.interval, 0) + regraded,
    }


def _win_rate(each: WinRate) -> dict[str, str]:
    return {
        **names(each.target, each.group),
        "wins": f"{each.wins:,}",
        "losses": f"{each.losses:,}",
        "ties": f"{each.ties:,}",
        "errors": f"{each.errors:,}" if each.errors else "",
        "win rate": share(each.win_rate),
        "95% interval": span(each.interval),
        "order flips": share(each.flip_rate),
        "picked longer": share(each.longer_rate),
        "": _verdict(each.interval, 0.5) if each.interval else "",
    }
