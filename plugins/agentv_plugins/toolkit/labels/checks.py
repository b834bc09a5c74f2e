"""The checks of a graded case that a label can be for, and how they bear on its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from agentv_core import EvaluationResult, SubScore


def identity(check: SubScore) -> str:
    """What a check is known by from one case to the next. Other tools' results have no ids."""
    return check.id or check.name


def votes(check: SubScore) -> list[SubScore]:
    """The nodes of the judges that a check asked: those of its panel, or else its own."""
    members = check.graded_children
    if check.aggregation == "majority" and any(
        each.type == check.type and each.asked_judge for each in members
    ):
        return members
    return [check] if check.asked_judge else []


def is_judged(check: SubScore) -> bool:
    """Whether a judge had a part in it at any depth, or would have had without `--economy`."""
    return bool(check.asked_judge or check.skipped) or any(map(is_judged, check.children or ()))


def checks_in(nodes: Sequence[SubScore]) -> Iterator[SubScore]:
    """Every check at any depth, and every line of a rubric that has several."""
    for node in nodes:
        yield node
        if not votes(node):
            yield from checks_in(node.children or ())
        elif len(node.criteria or ()) > 1:
            for line in node.criteria or ():
                yield SubScore(
                    id=f"{identity(node)}:{line.id or line.criterion}",
                    name=line.id or line.criterion,
                    description=line.criterion,
                    value=line.passed,
                    passed=line.passed,
                    reason=line.reason,
                    error=node.error,
                    judge=node.judge,
                )


def checks_named(row: EvaluationResult, name: str) -> list[SubScore]:
    """The checks that have this id; or else this name; or else this metric, type or rubric."""
    checks, wanted = list(checks_in(row.subscores)), _folded(name)
    return (
        [check for check in checks if check.id == name]
        or [check for check in checks if _folded(check.name) == wanted]
        or [
            check
            for check in checks
            if wanted in map(_folded, (check.metric, check.type, check.description))
        ]
    )


def _folded(name: str | None) -> str:
    return " ".join((name or "").casefold().replace("_", "-").split())


def deciding_check(nodes: Sequence[SubScore], threshold: float | None) -> SubScore | None:
    """The one judged check on which a case's verdict turns, so that its label is the check's too.

    There is none if a case has several, or if a plain check fails it whatever the judge says.
    """
    counted = [node for node in nodes if node.weight]
    judged = [node for node in counted if is_judged(node)]
    others = [node for node in counted if not is_judged(node)]
    if len(judged) != 1 or (node := judged[0]).weight < 0:
        return None
    if others and not (threshold is None and all(other.satisfied for other in others)):
        return None
    if node.skipped:
        return None
    if votes(node):
        return node
    if node.negated or (len(node.children or ()) > 1 and node.aggregation in ("any", "majority")):
        return None
    return deciding_check(node.children or (), node.threshold)


def implied_label(row: EvaluationResult, labels: Mapping[str, bool]) -> bool | None:
    """The case's verdict with people's labels in place of all that the judges said, if known."""
    counted = [node for node in row.subscores if node.weight]
    if row.threshold is not None and len(counted) > 1:
        return None
    if any(is_judged(node) and identity(node) not in labels for node in counted):
        return None
    if not any(identity(node) in labels for node in counted):
        return None
    return all(
        labels[identity(node)] != (node.weight < 0) if identity(node) in labels else node.satisfied
        for node in counted
    )
