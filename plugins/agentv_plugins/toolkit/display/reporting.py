"""What reports share: opening a run, and writing a file whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from agentv_core import AgentVError, EvaluationResult, Run, open_run
from agentv_plugins.toolkit.display import verdict
from agentv_plugins.toolkit.display.console import warn
from agentv_plugins.toolkit.display.wording import counted, unfinished

_NAMED = 10


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A UTF-8 file that takes the place of `path` only once all of it is written."""
    target = path.resolve()
    fresh = target.with_name(f".agentv-{os.urandom(6).hex()}.part")
    try:
        with fresh.open("x", encoding="utf-8", errors="replace", newline="") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, fresh)
            yield file
        fresh.replace(target)
    except OSError as error:
        if error.filename not in (None, str(fresh)):
            raise
        raise AgentVError(f"cannot write {path}: {error.strerror}") from error
    finally:
        fresh.unlink(missing_ok=True)


def title(run: Run) -> str:
    suites = run.summary.suites
    description = run.summary.description or (suites[0].description if len(suites) == 1 else "")
    if 0 < len(description) <= 70:
        return " ".join(description.split())
    names = [suite.name for suite in suites if suite.name]
    if len(names) > 3:
        return counted(len(names), "suite")
    return ", ".join(names) or run.summary.run_id or run.path.resolve().name


def caveats(run: Run) -> list[str]:
    """Why a report does not cover the whole run. Ask after walking the rows."""
    lost = len(run.problems)
    notes = [unfinished(run.summary), lost and f"Left out: {counted(lost, 'unreadable row')}."]
    return [note for note in notes if note]


def marked_rows(run: Run) -> Iterator[EvaluationResult]:
    """The rows, and for an unfinished run a last error, or they would pass for a whole run."""
    yield from run.rows()
    if why := unfinished(run.summary):
        yield EvaluationResult(
            test_id="(the run)", target="", status="error", error=why, answered=False
        )


def headline(run: Run) -> tuple[str, str]:
    """The run's verdict, and its name. Ask after walking the rows."""
    return verdict.headline(run.summary, readable=not run.problems)


def remarks(run: Run) -> list[str]:
    """All that a reader must know beside the counts. Ask after walking the rows."""
    return [*caveats(run), *verdict.reasons(run.summary)]


@contextmanager
def reporting_on(source: Path | Run | None) -> Iterator[Run]:
    """A run for a command to report on. Rows that could not be read are named afterwards."""
    run = open_run(source)
    try:
        if next(run.rows(), None) is None:
            raise AgentVError(f"{run.path} has no usable rows")
        yield run
    finally:
        for problem in run.problems[:_NAMED]:
            warn(f"skipped {problem}")
        if run.problems:
            warn(f"{counted(len(run.problems), 'row')} could not be read")
