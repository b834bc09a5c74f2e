"""Shares that are estimated from a few labels, with intervals that hold near 0 and 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from math import sqrt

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

    @property
    def variance(self) -> float:
        return self.value * (1 - self.value) / self.size

    def padded(self, count: float) -> Share:
        """With `count` more observations of each outcome, so that none looks impossible."""
        size = self.size + 2 * count
        return Share((self.value * self.size + count) / size, size)

    def interval(self, z: float = Z) -> tuple[float, float]:
        """Wilson's interval, but with Agresti and Coull's bound on the side nearer to 0 or 1.

        Wilson's bound on that side is too tight when the rarer outcome was seen once or twice.
        """
        padded = self.padded(z**2 / 2)
        far = z * sqrt(self.size * self.value * (1 - self.value) + z**2 / 4) / padded.size
        near = z * sqrt(padded.variance)
        below, above = (near, far) if self.value < 0.5 else (far, near)
        return max(0.0, padded.value - below), min(1.0, padded.value + above)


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
    each is. The interval is the normal one, with those two shares drawn towards a half.
    """
    mean = sum(label for label, _, _ in labelled) / len(labelled)
    value = centre = variance = 0.0
    drawn = []
    for verdict, weight in ((True, judged.value), (False, 1 - judged.value)):
        side = [(label, size) for label, given, size in labelled if given is verdict]
        seen = Share.of(side) if side else Share(mean, 0)
        drawn.append(padded := seen.padded(_padding(weight)))
        value += weight * seen.value
        centre += weight * padded.value
        variance += weight**2 * padded.variance
    variance += (drawn[0].value - drawn[1].value) ** 2 * judged.variance
    margin = Z * sqrt(variance)
    return value, max(0.0, min(value, centre - margin)), min(1.0, max(value, centre + margin))


def _padding(weight: float) -> float:
    """Agresti and Coull's 2 for a share that stands alone, and less for one that has company.

    The curve is fitted by simulation, to keep coverage with 30 labels and rates near 0 or 1.
    """
    return 0.7 + 1.3 * weight**8
