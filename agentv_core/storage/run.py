"""Stored results, ours or another tool's, and the base class of their exporters."""

from __future__ import annotations

import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from agentv_core.common.batches import in_batches
from agentv_core.common.errors import AgentVError
from agentv_core.common.tracking import track_file
from agentv_core.model.results import FORMAT_VERSION, EvaluationResult
from agentv_core.model.summary import Summary
from agentv_core.plugins.registry import registry
from agentv_core.storage.history import RESULTS, SUMMARY, find_run, is_unnamed, run_folders
from agentv_core.storage.journal import FILES, GRADING, changed_users, file_uses
from agentv_core.storage.migration import read_row, row_and_line, row_to_tally, skim_row
from agentv_core.storage.result_loader import OwnFormat, ResultLoader, placed_rows, stripped
from agentv_core.storage.run_folder import LOCK, PARTS, delete, is_being_written, why_kept
from agentv_core.storage.tally import Tally
from agentv_core.suites.loader import Loader

T = TypeVar("T")


class Exporter(ABC):
    """Writes a run in some format."""

    @abstractmethod
    def export(self, run: Run, path: Path) -> None:
        """Write to `path`, whose folder exists. `run.rows()` can be walked again and again."""

    def would_destroy(self, path: Path) -> bool:
        """Whether this existing file is plainly someone's suite or labels, and no old report."""
        return False


class Run:
    """Results on disk. Rows are read anew for each walk, so a run of any size fits in memory."""

    class NotResultsError(AgentVError):
        """The path exists, but holds no results that any loader knows."""

    def __init__(self, path: Path, loader: ResultLoader | None = None) -> None:
        self.path = path
        """The results file."""
        self.problems: list[str] = []
        """The place and cause of each unreadable row in the last walk."""
        self.baseline: Run | None = None
        """An earlier run. Set it, and the HTML report shows what has changed since."""
        self._loader = loader or OwnFormat()

    @classmethod
    def history(cls, suite: str | None = None) -> list[Run]:
        """The runs that were started from the working folder, the latest first.

        With `suite`, which is a suite's name or path, only the runs that had that suite.
        """
        runs = [Run(folder / RESULTS) for folder in run_folders()]
        return [run for run in runs if suite is None or run.has_suite(suite)]

    def has_suite(self, name: str) -> bool:
        """Whether one of its suites has this name or path."""
        suites = self.saved_summary.suites
        paths = [Path(suite.path).resolve() for suite in suites if suite.path]
        return name in (suite.name for suite in suites) or Path(name).resolve() in paths

    def earlier(self) -> list[Run]:
        """The runs in `history` that had the same suites and came before, the latest first."""
        own = self.saved_summary
        names = {suite.name for suite in own.suites}
        return [
            run
            for run in self.history()
            if {suite.name for suite in run.saved_summary.suites} == names
            and (run.saved_summary.started or "") < (own.started or "")
        ]

    @property
    def folder(self) -> Path:
        """The folder that holds the results file."""
        return self.path if self.path.is_dir() else self.path.parent

    def rows(self) -> Iterator[EvaluationResult]:
        """The rows, in the order of the file. Iterating over the run gives the same."""
        return chain.from_iterable(self.batches())

    __iter__ = rows

    def batches(self) -> Iterator[list[EvaluationResult]]:
        """The rows, a few at a time. Taking each step for a whole batch is quicker."""
        self.problems.clear()
        return in_batches(self._loader.rows(self.path, self.problems.append))

    def skim(self) -> Iterator[tuple[int, EvaluationResult]]:
        """A quicker walk, whose rows may lack `subscores`. Each follows its place for `row_at`."""
        # It is held open, so that the places stay true if resuming the run replaces the file.
        self._skimmed = self._own_file.open("rb")
        weakref.finalize(self, self._skimmed.close)
        return self._walk(skim_row)

    def lines(
        self, needs_tree: Callable[[EvaluationResult, bytes], bool]
    ) -> Iterator[tuple[EvaluationResult, bytes]]:
        """Each row with its JSON, which has no secrets and is copied from the file if it can be.

        A row may lack `subscores`, as in `skim`, unless `needs_tree` is true of it and its JSON.
        The JSON of an older run may be in that run's format.
        """
        return (both for _, both in self._walk(partial(row_and_line, needs_tree=needs_tree)))

    def _walk(self, read: Callable[[bytes], T]) -> Iterator[tuple[int, T]]:
        path = self._own_file
        if path == self.path:
            self.problems.clear()
        return chain.from_iterable(in_batches(placed_rows(path, self.problems.append, read)))

    def row_at(self, place: int, *, whole: bool = True) -> EvaluationResult:
        """The row at a place that the last `skim` gave. Unless `whole`, it is as `skim` gave it."""
        self._skimmed.seek(place)
        try:
            return (read_row if whole else skim_row)(stripped(self._skimmed.readline()))
        except ValueError:
            raise AgentVError(f"{self.path} has a damaged row at byte {place}") from None

    @cached_property
    def _own_file(self) -> Path:
        """The results file, or for another tool's results, a temporary copy in our own format."""
        if isinstance(self._loader, OwnFormat):
            return self.path
        from tempfile import NamedTemporaryFile

        with NamedTemporaryFile(prefix="agentv-", suffix=".jsonl", delete=False) as copy:
            weakref.finalize(self, os.unlink, copy.name)
            copy.writelines(row.to_line() for row in self.rows())
        return Path(copy.name)

    def records(self) -> list[dict[str, Any]]:
        """The rows as plain dictionaries, ready for `pandas.DataFrame`."""
        return [row.model_dump() for row in self.rows()]

    @cached_property
    def saved_summary(self) -> Summary:
        """The summary as the run left it, for listing many runs without reading their rows.

        Gate on `summary` instead, which is checked against the rows.
        """
        stored = self._loader.summary(self.path)
        return stored if stored and stored.totals.cases else self.summary

    @cached_property
    def summary(self) -> Summary:
        """The stored summary, or one worked out from the rows if no finished one fits them."""
        stored = self._loader.summary(self.path)
        summary = stored or Summary(run_id=self.path.stem)
        finished = stored is not None and summary.state in ("complete", "stopped")
        expected = summary.totals.cases if finished else 0
        if finished and summary.format_version == FORMAT_VERSION and self._has_lines(expected):
            return summary
        tally = Tally()
        is_own = isinstance(self._loader, OwnFormat)
        for row in (row for _, row in self._walk(row_to_tally)) if is_own else self.rows():
            tally.add(row)
        derived = {column.label: column.derived for column in summary.columns}
        tally.fill(summary)
        summary.format_version = FORMAT_VERSION
        if summary.totals.cases < expected:
            summary.state, summary.stop_reason = "stopped", "some of its rows are gone"
        elif self.problems and summary.state == "complete":
            summary.state, summary.stop_reason = "stopped", self.problems[0]
        for column in summary.columns if summary.totals.cases == expected else ():
            column.derived = derived.get(column.label, {})
        return summary

    def _has_lines(self, count: int) -> bool:
        is_own = isinstance(self._loader, OwnFormat)
        return is_own and count == sum(1 for _ in ResultLoader.lines(self.path))

    @property
    def passed(self) -> bool:
        """Whether a release gate should open: the command line would exit with 0."""
        return self.summary.exit_code == 0

    @cached_property
    def edited(self) -> set[str]:
        """The targets that ran code which has been edited since, and `""` if the checks did."""
        return changed_users(self.folder)

    def code_used(self) -> dict[str, set[str]]:
        """The absolute path of each file that each target ran. The checks' are under `""`."""
        used: dict[str, set[str]] = {}
        for use in file_uses(self.folder):
            if use.used_by is not None and use.path:
                used.setdefault(use.used_by, set()).add(os.path.abspath(use.path))
        return used

    @property
    def in_progress(self) -> bool:
        """Whether a process is writing it now. One that was killed is not, whatever its state."""
        with suppress(OSError):  # a folder that we may only read
            return self.saved_summary.state == "running" and is_being_written(self.folder)
        return False

    def why_kept(self, *reports: str) -> str | None:
        """Why `delete` would refuse. `reports` name files in its folder that may go with it."""
        if not is_unnamed(self.folder) or self.saved_summary.run_id != self.folder.name:
            return "you chose its folder"
        return why_kept(self.folder, reports)

    def delete(self, *reports: str) -> None:
        """Delete a run that has ended, if agentv named its folder and nothing else is in it."""
        if reason := self.why_kept(*reports):
            raise AgentVError(f"{self.folder} is not deleted: {reason}")
        delete(self.folder, reports)

    @cached_property
    def grading_code(self) -> dict[str, str | None]:
        """The path of each file of code that its checks ran, with a hash of it as it was then."""
        return {use.path: use.digest for use in file_uses(self.folder) if use.used_by == GRADING}

    def __bool__(self) -> bool:
        return self.passed

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the run in the format that the file's name implies."""
        path = Path(path)
        exporter = find_exporter(path)
        self.require_not_input(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        exporter.export(self, path)

    def require_not_input(self, path: Path) -> None:
        """Raise if writing to `path` would replace a part of the run, or a file that it read."""
        require_not_among(path, self._files(path))

    def _files(self, suspect: Path) -> Iterator[Path]:
        yield from (self.path, *(self.folder / n for n in PARTS))
        for use in file_uses(self.folder):
            yield from (Path(use.path), Path(use.cwd, use.path))
        for file in (Path(suite.path) for suite in self.summary.suites if suite.path):
            yield file
            # Format 1 lists no files, which leaves the names in the suite's text to go by.
            unlisted = not (self.folder / FILES).exists() and file.is_file()
            if unlisted and suspect.name in file.read_text("utf-8", "replace"):
                yield suspect
        yield from self.path.rglob("*.jsonl") if self.path.is_dir() else ()

    def __repr__(self) -> str:
        totals = self.summary.totals
        counts = f"{totals.passed} passed, {totals.failed} failed, {totals.errors} errors"
        return f"<Run {self.path}: {counts}, {totals.unchecked} unchecked>"


def require_not_among(path: Path, inputs: Iterable[Path]) -> None:
    if path.exists() and any(os.path.exists(file) and path.samefile(file) for file in inputs):
        track_file(path)  # or a report of this very error would replace it
        raise AgentVError(f"{path} is part of the run or its suite; write to another file")


def find_exporter(path: Path) -> Exporter:
    if (cls := registry.match("exporters", path.name)) is None:
        known = " ".join(sorted(entry.name for entry in registry.entries("exporters")))
        raise AgentVError(f"no exporter writes {path.name}; use {known}{registry.broken_note()}")
    if path.is_dir():
        raise AgentVError(f"{path} is a folder; name a file to write")
    exporter: Exporter = cls()
    if path.is_file() and (Loader.is_usual(path.name) or exporter.would_destroy(path)):
        raise AgentVError(
            f"{path} is a suite or a part of one, or holds labels; write the report to another file"
        )
    is_in_a_run = all(path.with_name(name).exists() for name in (RESULTS, SUMMARY, LOCK))
    if is_in_a_run and path.name in PARTS:
        raise AgentVError(f"{path} is part of a run; write the report to another file")
    return exporter


def open_run(source: str | os.PathLike[str] | Run | None = None) -> Run:
    """Open a run folder, or a results file of any known kind.

    A `source` that is not a path is `latest`, which is the default, `previous`, or the start of
    the id of a run in `Run.history()`.
    """
    if isinstance(source, Run):
        return source
    path = find_run() if source is None else Path(source)
    if not path.exists():
        path = find_run(path)
    if path.name == SUMMARY and path.with_name(RESULTS).is_file():
        path = path.parent
    if (path / RESULTS).is_file():
        path /= RESULTS
    if OwnFormat().claims(path):
        return Run(path)
    for group in registry.matching("result_loaders", path.name):
        for entry in group:
            if (loader := entry.value()).claims(path):
                return Run(path, loader)
    raise Run.NotResultsError(
        f"{path} holds no results in a known format; "
        f"name a run folder or a file of results{registry.broken_note()}"
    )
