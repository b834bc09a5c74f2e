"""Cohen's kappa between labels and verdicts, with intervals by the delta method."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from itertools import product
from math import sqrt

from agentv_plugins.toolkit.labels.shares import Z

Table = Mapping[tuple[bool, ...], float]
"""How often each label came with each verdict, or with each pair of verdicts."""

MOST_LABELS = 10_000
"""No one is advised to add more labels than this."""


def kappa(table: Table, judge: int = 1) -> float | None:
    """Agreement beyond chance, or `None` if every label and every verdict is the same.

    `judge` is the place of the verdict in the table's keys.
    """
    if len({cell[side] for cell, n in table.items() if n for side in (0, judge)}) < 2:
        return None
    return _with_slopes(table, judge)[0]


def kappa_interval(table: Table, size: float) -> tuple[float, float]:
    """The 95% interval, for a table that is worth `size` independent labels."""
    padded = _padded(table, size, 2)
    centre, slopes = _with_slopes(padded, 1)
    margin = _margin(padded, slopes, size)
    value = centre if (seen := kappa(table)) is None else seen
    return max(-1.0, min(value, centre - margin)), min(1.0, max(value, centre + margin))


def gain_interval(table: Table, size: float) -> tuple[float, float]:
    """The 95% interval for how far the second verdicts' kappa exceeds the first ones'."""
    padded = _padded(table, size, 3)
    (first, falls), (second, rises) = _with_slopes(padded, 1), _with_slopes(padded, 2)
    margin = _margin(padded, {cell: rises[cell] - falls[cell] for cell in padded}, size)
    return second - first - margin, second - first + margin


def labels_to_settle(table: Table, size: float, bar: float) -> int | None:
    """How many more labels like these would leave `bar` outside kappa's interval."""
    count = sum(table.values())

    def settles(more: int) -> bool:
        low, high = kappa_interval(table, size * (1 + more / count))
        return not low < bar <= high

    if kappa(table) is None or not settles(MOST_LABELS):
        return None
    return 0 if settles(0) else bisect_left(range(MOST_LABELS), True, key=settles)


def _padded(table: Table, size: float, sides: int) -> Table:
    """Four more labels, spread evenly, keep an empty cell from passing for an impossible one."""
    scale = size / sum(table.values())
    cells = product((True, False), repeat=sides)
    return {cell: table.get(cell, 0) * scale + 4 / 2**sides for cell in cells}


def _with_slopes(table: Table, judge: int) -> tuple[float, Table]:
    """Kappa, and its derivative by the share of each cell."""
    total = sum(table.values())
    people = sum(n for cell, n in table.items() if cell[0]) / total
    judged = sum(n for cell, n in table.items() if cell[judge]) / total
    differing = sum(n for cell, n in table.items() if cell[0] != cell[judge]) / total
    by_chance = people * (1 - judged) + judged * (1 - people)
    lack = differing / by_chance
    slopes = {}
    for cell in table:
        chance_slope = cell[0] * (1 - 2 * judged) + cell[judge] * (1 - 2 * people)
        slopes[cell] = (lack * chance_slope - (cell[0] != cell[judge])) / by_chance
    return round(1 - lack, 12), slopes


def _margin(table: Table, slopes: Table, size: float) -> float:
    total = sum(table.values())
    mean = sum(n * slopes[cell] for cell, n in table.items()) / total
    variance = sum(n * (slopes[cell] - mean) ** 2 for cell, n in table.items()) / total
    return Z * sqrt(variance / size)
