"""Grading several checks, and making one node out of theirs."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from agentv_core.grading.context import Context
from agentv_core.grading.grader import Grader
from agentv_core.model.scores import BLANK, SubScore, clamp, extreme, inherit, reaches, trusted_node
from agentv_core.plugins.registry import registry

Aggregator = Callable[[Sequence[SubScore], float | None], SubScore]
"""Takes children and the set's threshold; returns a node with a `value` and a verdict."""

_VERDICT = {"value", "passed", "threshold", "reason", "error", "metadata"}
_WEIGHTED = {**BLANK, **dict.fromkeys(("name", "type", "aggregation"), "weighted")}
_waits = attrgetter("waits")


async def grade_all(checks: Sequence[Grader], ctx: Context) -> list[SubScore]:
    """Grade in order. Only checks that really wait get a task, and only if there are several."""
    if ctx.economy:
        return await ctx.economy.grade_all(checks, ctx)
    waiting = [*filter(_waits, checks)]
    if len(waiting) < 2:
        nodes = []
        for check in checks:
            nodes.append(await check.grade(ctx))
        return nodes
    ready = iter(await asyncio.gather(*(check.grade(ctx) for check in waiting)))
    return [next(ready) if check.waits else await check.grade(ctx) for check in checks]


def weigh(children: Sequence[SubScore], threshold: float | None) -> tuple[float, bool]:
    """The one verdict rule, for tests and sets alike: the weighted mean, and whether it passes."""
    earned = possible = 0.0
    all_met = required_met = True
    for child in children:
        fields = child.__dict__  # a model's attributes are slow to read
        if (weight := fields["weight"]) and not fields["skipped"]:
            if weight > 0:
                earned += weight * fields["value"]
                possible, met = possible + weight, fields["passed"]
            else:
                earned, met = earned + weight * child.incurred, child.satisfied
            if not met:
                all_met = False
                required_met = required_met and not child.required
    value = clamp(earned / possible) if possible else 0.0
    return value, all_met if threshold is None else required_met and reaches(value, threshold)


def _parent(aggregation: str, children: list[SubScore], **fields: Any) -> SubScore:
    if not children:
        raise ValueError("there is nothing to combine")
    fields = {"name": aggregation, "type": aggregation, **fields}
    return SubScore(children=children, aggregation=aggregation, **fields)


def combine_weighted(
    subscores: Iterable[SubScore], threshold: float | None = None, **fields: Any
) -> SubScore:
    """The weighted mean. Without a threshold, every child of non-zero weight must pass."""
    children = SubScore.unique_names(subscores)
    value, passed = weigh(children, threshold)
    if fields or not children or not (threshold is None or 0 <= threshold <= 1):
        return _parent(
            "weighted", children, value=value, passed=passed, threshold=threshold, **fields
        )
    fields = _WEIGHTED.copy()
    fields.update(value=value, passed=passed, threshold=threshold, children=children, metadata={})
    return trusted_node(inherit(fields))


def _combine_extreme(
    how: str, subscores: Iterable[SubScore], threshold: float | None, fields: dict[str, Any]
) -> SubScore:
    children = SubScore.unique_names(subscores)
    deciding = [child for child in children if child.weight]
    value = extreme(children, highest=how == "any")
    if threshold is not None:
        passed = reaches(value, threshold)
    else:
        passed = (any if how == "any" else all)(child.satisfied for child in deciding)
    passed = passed and all(child.satisfied for child in deciding if child.required)
    return _parent(how, children, value=value, passed=passed, threshold=threshold, **fields)


def combine_any(
    subscores: Iterable[SubScore], threshold: float | None = None, **fields: Any
) -> SubScore:
    """The best child's value; passes if some child did. `fields` go to the node, such as `name`."""
    return _combine_extreme("any", subscores, threshold, fields)


def combine_all(
    subscores: Iterable[SubScore], threshold: float | None = None, **fields: Any
) -> SubScore:
    """The worst child's value; passes if every child did."""
    return _combine_extreme("all", subscores, threshold, fields)


async def combine(
    *items: SubScore | Awaitable[SubScore], threshold: float | None = None, **fields: Any
) -> SubScore:
    """The weighted result of nodes and pending nodes, which are awaited concurrently."""
    ready = iter(await asyncio.gather(*(i for i in items if not isinstance(i, SubScore))))
    nodes = [item if isinstance(item, SubScore) else next(ready) for item in items]
    return combine_weighted(nodes, threshold, **fields)


def aggregate(how: str, children: Iterable[SubScore], threshold: float | None = None) -> SubScore:
    """Combine children with the registered aggregator of that name."""
    aggregator: Aggregator = registry.load("aggregators", how)
    if aggregator is combine_weighted:
        return aggregator(list(children), threshold)
    nodes = SubScore.unique_names(children)
    node = aggregator([each for each in nodes if not each.skipped] or nodes, threshold)
    if node.children == nodes:
        return node
    # Attaching the children here means that no aggregator can hide an error among them.
    return _parent(how, nodes, **node.model_dump(include=_VERDICT))
