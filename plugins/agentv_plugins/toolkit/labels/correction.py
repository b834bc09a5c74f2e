"""How a report gets a run's labels, and the pass rates that they correct.

Most runs have no labels, so the modules that deal with them are imported only for one that does.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from agentv_core import AgentVError, EvaluationResult, Run
from agentv_plugins.toolkit.display.console import warn

if TYPE_CHECKING:
    from agentv_plugins.toolkit.labels.estimates import Correction
    from agentv_plugins.toolkit.labels.matching import Labels

COLUMN = "human_label"
"""The var or the key of metadata in which a test can hold its label."""

_NAMED = 10


class LabelledRun(Run):
    """A run whose labels, if it has any, have been looked at."""

    def __init__(self, run: Run, labels: Labels | None, corrected: list[Correction]) -> None:
        vars(self).update(vars(run))
        self._run = run  # which owns any temporary copy of its rows
        self._labels, self.corrected = labels, corrected

    def require_not_input(self, path: Path) -> None:
        if self._labels is not None:
            self._labels.require_not_at(path)
        super().require_not_input(path)


def with_labels(run: Run, labels: Labels | None = None) -> LabelledRun:
    """The run with these labels, or else its tests' own. Those that are not used are named."""
    try:
        labels = _labels_in_tests(run) if labels is None else labels
    except AgentVError as error:  # the verdicts stand, whatever is wrong with the column
        warn(f"the tests' labels are not used: {error}")
    if labels is None:
        return LabelledRun(run, None, [])
    from agentv_plugins.toolkit.labels.estimates import corrections

    matches = labels.match(run)
    name_problems([*matches.notes, *matches.problems])
    return LabelledRun(run, labels, corrections(run, matches))


def has_labels(row: EvaluationResult) -> bool:
    """Whether its test may hold a label."""
    return COLUMN in str([*row.vars, *(row.metadata or ())])


def _labels_in_tests(run: Run) -> Labels | None:
    if not run.path.is_file():
        return None
    mark = f'"{COLUMN}'.encode()  # searching the bytes is far quicker than parsing the rows
    with run.path.open("rb") as file:
        pieces = iter(lambda: file.read(2**16) + file.readline(), b"")
        if not any(mark in piece for piece in pieces):
            return None
    from agentv_plugins.toolkit.labels.matching import Labels

    return Labels.in_tests(run, COLUMN)


def name_problems(problems: list[str]) -> None:
    """Warn of the first few labels that are not used."""
    for problem in problems[:_NAMED]:
        warn(problem)
    if len(problems) > _NAMED:
        warn(f"and {len(problems) - _NAMED:,} more, which `agentv calibrate --json` lists")


def corrected_rates(run: Run) -> list[Correction]:
    """The corrected pass rate of each target and prompt that has labels."""
    return (run if isinstance(run, LabelledRun) else with_labels(run)).corrected
