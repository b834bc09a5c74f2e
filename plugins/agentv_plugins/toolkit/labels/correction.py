"""How a report gets a run's labels, and the pass rates that they correct.

Most runs have no labels, so the modules that deal with them are imported only for one that does.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from agentv_core import AgentVError, Run
from agentv_plugins.toolkit.display.console import warn

if TYPE_CHECKING:
    from agentv_plugins.toolkit.labels.estimates import Correction
    from agentv_plugins.toolkit.labels.matching import Labels

COLUMN = "human_label"
"""The var or the key of metadata in which a test can hold its label."""

_NAMED = 10


class LabelledRun(Run):
    """A run with labels. Its reports give the corrected pass rates."""

    def __init__(self, run: Run, labels: Labels) -> None:
        from agentv_plugins.toolkit.labels.estimates import corrections

        matches = labels.match(run)
        corrected = corrections(run, matches)
        vars(self).update(vars(run))
        self._run, self._labels_file = run, labels.file
        self.matches = matches
        """What became of each label."""
        self.corrected: list[Correction] = corrected
        """The corrected pass rate of each target and prompt that has labels."""

    def require_not_input(self, path: Path) -> None:
        if self._labels_file and path.exists() and path.samefile(self._labels_file):
            raise AgentVError(f"{path} holds the labels; write to another file")
        self._run.require_not_input(path)


def with_labels(run: Run, labels: Labels | None = None) -> Run:
    """The run with these labels, or else its tests' own. Those that are not used are named."""
    try:
        labels = _labels_in_tests(run) if labels is None else labels
    except AgentVError as error:  # the verdicts stand, whatever is wrong with the column
        warn(f"the tests' labels are not used: {error}")
    if labels is None:
        return run
    labelled = LabelledRun(run, labels)
    name_problems([*labelled.matches.notes, *labelled.matches.problems])
    return labelled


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
    run = run if isinstance(run, LabelledRun) else with_labels(run)
    return run.corrected if isinstance(run, LabelledRun) else []
