"""Runs an evaluation at the terminal, from the first line of progress to the exit status."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, cast

import click

from agentv_core import Evaluation, EvaluationResult, Run, RunOptions, open_run, run_sync
from agentv_plugins.toolkit.commands.failures import FailureList
from agentv_plugins.toolkit.commands.figures import show_corrections, show_figures, show_verdict
from agentv_plugins.toolkit.commands.progress import Progress
from agentv_plugins.toolkit.display.console import say_wrapped
from agentv_plugins.toolkit.labels.correction import (
    LabelledRun,
    corrected_rates,
    has_labels,
    with_labels,
)

if TYPE_CHECKING:
    from agentv_plugins.toolkit.labels.matching import Labels


class _Progress(Progress):
    on_start: Callable[[Path], None]
    saw_labels = False

    def see(self, row: EvaluationResult) -> None:
        super().see(row)
        self.saw_labels = self.saw_labels or has_labels(row)

    def started(self, folder: Path, total: int, kept: int) -> None:
        self.on_start(folder)
        super().started(folder, total, kept)


def run_options(flags: dict[str, Any]) -> RunOptions:
    """`flags` holds keys of `RunOptions`, and `no_progress_bar`."""
    progress = _Progress(plain=flags.pop("no_progress_bar"))
    return cast("RunOptions", {**flags, "outputs": flags["outputs"] or None, "observer": progress})


def run_and_exit(
    evaluation: Evaluation, started: Callable[[Path], None], labels: Labels | None = None
) -> NoReturn:
    """Its options come from `run_options`. `started` is called once the run has its folder."""
    run = run_in_foreground(evaluation, started, labels)
    show_ending(evaluation, run)
    # In a cycle, the suite is not freed object by object just before the process ends.
    cycle: list[object] = [evaluation]
    cycle.append(cycle)
    raise click.exceptions.Exit(run.summary.exit_code)


def run_in_foreground(
    evaluation: Evaluation, started: Callable[[Path], None], labels: Labels | None = None
) -> Run:
    """Run with a progress bar, and after Ctrl-C, show what there is."""
    progress = cast("_Progress", evaluation.options["observer"])
    progress.on_start = started
    if labels is not None:
        for output in evaluation.outputs:
            labels.require_not_at(output)
    evaluation.amend = lambda run: (
        with_labels(run, labels)
        if labels is not None or progress.saw_labels
        else LabelledRun(run, None, [])
    )
    try:
        with closing(progress):
            return run_sync(evaluation.run())
    except KeyboardInterrupt:
        if progress.folder:
            _show(open_run(progress.folder), None)
            for output in filter(Path.is_file, evaluation.outputs):
                say_wrapped(f"Wrote {output}, marked as incomplete")
        raise


def show_ending(evaluation: Evaluation, run: Run) -> None:
    """The failures, the figures, the verdict, and where they were saved."""
    _show(run, cast("_Progress", evaluation.options["observer"]).failures)
    for output in evaluation.outputs:
        say_wrapped(f"Wrote {output}")


def _show(run: Run, failures: FailureList | None) -> None:
    if failures is None:
        failures = FailureList()
        for row in run:
            failures.add(row)
    say_wrapped()
    failures.show(several_columns=len(run.summary.columns) > 1)
    show_figures(run.summary)
    show_corrections(corrected_rates(run))
    show_verdict(run.summary)
    say_wrapped(f"Saved in {run.folder}; `agentv show` and `agentv view` have every case.")
