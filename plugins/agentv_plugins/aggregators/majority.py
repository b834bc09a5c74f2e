"""The `majority` aggregator."""

from __future__ import annotations

from collections.abc import Sequence

from agentv_core import SubScore, reaches


def majority(children: Sequence[SubScore], threshold: float | None) -> SubScore:
    """Passes if more than half of the weight passes, so a tie fails. The value is that share."""
    voters = [child for child in children if child.weight]
    passing = [child for child in voters if child.satisfied]
    total = sum(abs(child.weight) for child in voters)
    share = sum(abs(child.weight) for child in passing) / total if total else 0
    carried = not reaches(0.5, share) if threshold is None else reaches(share, threshold)
    return SubScore(
        value=share,
        passed=carried and all(child.satisfied for child in voters if child.required),
        threshold=threshold,
        reason=f"{len(passing)} of {len(voters)} passed",
    )
