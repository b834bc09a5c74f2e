"""Shares that are estimated from a few labels, with intervals that hold near 0 and 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import hypot, sqrt

Z = 1.96
"""The standard errors on each side of a 95% interval."""


@dataclass(frozen=True, slots=True)
class Share:
    """A proportion, and the number of independent observations that it is worth."""

    value: float
    size: float

    @classmethod
    def of(cls, observations: Sequence[tuple[bool, int]]) -> Share:
        """Each observation comes with the size of its cluster, which counts as one in all."""
        count = len(observations)
        hits, sizes = zip(*observations, strict=True)
        return cls(sum(hits) / count, count**2 / sum(sizes))

    def interval(self, z: float = Z) -> tuple[float, float]:
        """Wilson's interval, but with Agresti and Coull's bound on the side nearer to 0 or 1.

        Wilson's bound on that side is too tight when the rarer outcome was seen once or twice.
        """
        if not self.size:
            return 0.0, 1.0
        padded = self.size + z**2
        centre = (self.value * self.size + z**2 / 2) / padded
        far = z * sqrt(self.size * self.value * (1 - self.value) + z**2 / 4) / padded
        near = z * sqrt(centre * (1 - centre) / padded)
        below, above = (near, far) if self.value < 0.5 else (far, near)
        return max(0.0, centre - below), min(1.0, centre + above)


def cluster_sizes(clusters: Iterable[Hashable]) -> list[int]:
    """For each observation, how many there are in its cluster."""
    sizes = Counter(listed := list(clusters))
    return [sizes[cluster] for cluster in listed]


def prediction_powered(
    labelled: Sequence[tuple[bool, bool, int]], judged: Share
) -> tuple[float, float, float]:
    """The PPI++ estimate of the share that people would pass, and its 95% interval.

    `labelled` has the label, the verdict and the cluster's size of each labelled case. `judged` is
    the share of all cases that the judge passed. With verdicts of pass or fail, the estimate is the
    share that people pass among the judge's passes and among its fails, weighted by how common
    each is. The intervals of those three shares are joined by Zou and Donner's method (MOVER).
    """
    mean = sum(label for label, _, _ in labelled) / len(labelled)
    sides = ([(y, size) for y, f, size in labelled if f is verdict] for verdict in (True, False))
    passes, fails = (Share.of(side) if side else Share(mean, 0) for side in sides)
    value = judged.value * passes.value + (1 - judged.value) * fails.value
    slopes = (
        (passes, judged.value),
        (fails, 1 - judged.value),
        (judged, passes.value - fails.value),
    )
    down, up = zip(
        *(sorted(slope * (end - s.value) for end in s.interval()) for s, slope in slopes),
        strict=True,
    )
    return value, max(0.0, value - hypot(*down)), min(1.0, value + hypot(*up))
