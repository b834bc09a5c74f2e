"""The comparison of two runs as data, and the gate that rests on it."""

from __future__ import annotations

from pydantic import Field

from agentv_core import Record, Spend


class Change(Record):
    """What became of one test on one target."""

    test_id: str
    title: str | None = None
    """For a test that is listed: its id, with its vars if that says nothing by itself."""
    target: str
    before: str | None = None
    after: str | None = None
    reason: str | None = None
    outputs: tuple[str, str] | None = None
    """An output from each run, where they differ."""
    same_output: bool | None = None
    """True if both runs have the same answers."""


class Difference(Record):
    """A change in pass rate, over the tests that have a verdict in both runs."""

    target: str
    group: str | None = None
    tests: int
    clusters: int
    before: float
    after: float
    difference: float
    interval: tuple[float, float]
    standard_error: float
    detectable: float
    """The smallest real change that these tests would show in four comparisons out of five."""
    regraded: int
    """How many of the tests changed through their grading alone."""


class WinRate(Record):
    """How the later run's outputs fared before a judge. Each rate is `None` if it covers none."""

    target: str
    group: str | None = None
    wins: int
    losses: int
    ties: int
    """The same output, a tie in both orders, or a pick that changed with the order."""
    identical: int
    flips: int
    errors: int
    """Pairs without a result. They are in none of the other figures."""
    win_rate: float | None
    """A tie counts as half a win."""
    interval: tuple[float, float] | None
    flip_rate: float | None
    """Of the pairs that were put to the judge."""
    longer_rate: float | None
    """The share of the judge's picks, in either order, that went to the longer output."""


class Pairwise(Record):
    """What a judge made of each pair of outputs."""

    criterion: str
    judge: str
    win_rates: list[WinRate]
    groups: list[WinRate]
    wins: list[Change]
    losses: list[Change]
    errors: list[Change]
    spend: Spend


class Comparison(Record):
    """What changed between two runs. It is true if `passed`."""

    before: str
    after: str
    differences: list[Difference] = Field(default_factory=list)
    groups: list[Difference] = Field(default_factory=list)
    regressed: list[Change] = Field(default_factory=list)
    fixed: list[Change] = Field(default_factory=list)
    flaky: list[Change] = Field(default_factory=list)
    """They pass more or less often than before, but within chance."""
    regraded_down: list[Change] = Field(default_factory=list)
    """They have the same outputs, and pass less often because of how they were graded."""
    regraded_up: list[Change] = Field(default_factory=list)
    no_verdict: list[Change] = Field(default_factory=list)
    """In both runs, but erred or went unchecked in one."""
    only_before: list[Change] = Field(default_factory=list)
    only_after: list[Change] = Field(default_factory=list)
    unchanged: int = 0
    reworded_count: int = 0
    """How many of the unchanged tests have another output."""
    reworded: list[Change] = Field(default_factory=list)
    """The first of them, with their outputs."""
    pairwise: Pairwise | None = None
    lost_verdicts: int = 0
    """Tests that erred or lack repeats in the later run, or had checks only in the earlier one."""
    unfinished: bool = False
    """The later run did not reach its end, or some of its rows cannot be read."""
    obstacles: list[str] = Field(default_factory=list)
    """What could hide a regression, and what to do about each. No gate opens while there is one."""
    notes: list[str] = Field(default_factory=list)
    """What else a reader should know."""

    def exit_code(self, *, fail_on_regression: bool = True, fail_on_drop: bool = False) -> int:
        """0 if the gates open, 1 if the later run did worse, and 3 if that cannot be told."""
        if self.pairwise and self.pairwise.errors:
            return 3
        if not (fail_on_regression or fail_on_drop):
            return 0
        if self.lost_verdicts or self.unfinished:
            return 3
        worse = self.regressed or self.regraded_down
        dropped = any(each.interval[1] < 0 for each in self.differences)
        if (fail_on_regression and worse) or (fail_on_drop and dropped):
            return 1
        return 3 if self.obstacles else 0

    @property
    def passed(self) -> bool:
        """Whether everything was compared, and no test did worse."""
        return self.exit_code() == 0

    def __bool__(self) -> bool:
        return self.passed
