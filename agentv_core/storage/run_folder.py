"""The folder that one run writes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import accumulate, compress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from agentv_core.common.errors import AgentVError
from agentv_core.model.summary import Summary
from agentv_core.storage.history import RESULTS, SUMMARY, note_run
from agentv_core.storage.journal import FILES, UNGRADED

if TYPE_CHECKING:
    from filelock import BaseFileLock

SUPERSEDED = "superseded.jsonl"
PARTS = (RESULTS, SUMMARY, SUPERSEDED, FILES, UNGRADED)
LOCK = ".lock"


def _lock(folder: Path) -> BaseFileLock | None:
    """The folder's lock, held. `None` if another has it."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return None
    return lock


def is_being_written(folder: Path) -> bool:
    if lock := _lock(folder):
        lock.release()
    return not lock


def why_kept(folder: Path, reports: Collection[str]) -> str | None:
    """Why deleting this folder would lose something other than a run that has ended."""
    if folder.is_symlink():
        return "it is a link"
    own = {LOCK, *PARTS, *(f"{name}.new" for name in PARTS), *reports}
    if others := sorted(p.name for p in folder.iterdir() if p.name not in own or p.is_dir()):
        return f"it also holds {others[0]}"
    return "it is in progress" if is_being_written(folder) else None


def delete(folder: Path, reports: Collection[str]) -> None:
    """Delete a run's files by their names, so that nothing else can go with them."""
    if not (lock := _lock(folder)):
        raise AgentVError(f"another run is writing to {folder}; wait for it to end")
    try:
        for name in (*reports, *(f"{name}.new" for name in PARTS), *reversed(PARTS)):
            (folder / name).unlink(missing_ok=True)
    finally:
        lock.release()
    (folder / LOCK).unlink(missing_ok=True)
    folder.rmdir()


class RunFolder:
    """The one writer of a run folder. Each row reaches the system as soon as it is appended."""

    def __init__(self, path: Path, *, resume: bool) -> None:
        self.path = path
        self.results = path / RESULTS
        path.mkdir(parents=True, exist_ok=True)
        if not (lock := _lock(path)):
            raise AgentVError(
                f"another run is writing to {path}; wait for it to end, or give another --run-dir"
            )
        self._lock = lock
        if objection := self._objection(resume):
            self._lock.release()
            raise AgentVError(objection)
        for name in () if resume else (FILES, UNGRADED):  # of an attempt that saved no row
            (path / name).unlink(missing_ok=True)
        self._file = FileIO(self.results, "a")
        with suppress(OSError):  # the working folder may be read-only
            note_run(path)

    def _objection(self, resume: bool) -> str | None:
        for name in (RESULTS, SUMMARY, UNGRADED, FILES):
            file, mark = self.path / name, b'"cwd"' if name == FILES else b'"format_version"'
            if file.is_file():
                with file.open("rb") as stored:
                    start = stored.read(1 << 16)
                # A lone line without its end may be ours, torn.
                whole = b"\n" in start or file.name == SUMMARY
                if start.strip() and whole and mark not in start:
                    return f"{file} was not written by agentv; name another folder"
        if not resume and self.results.is_file() and self.results.stat().st_size:
            advice = "name another folder, or add --resume to bring that run up to date"
            return f"{self.path} holds a run already; {advice}"
        return None

    def append(self, lines: bytes) -> None:
        try:
            while lines:
                lines = lines[self._file.write(lines) :]
        except OSError as error:
            raise AgentVError(
                f"cannot write {self.results}: {error.strerror}. "
                "The rows so far are kept: make room, then add --resume"
            ) from error

    def sift(self, standing: Collection[int]) -> None:
        """Move every line to `superseded.jsonl` but those that start at these offsets."""
        with self.results.open("rb") as lines:
            starts = accumulate(map(len, lines), initial=0)
            verdicts = bytearray(start in standing for start in starts)[:-1]
        if all(verdicts):
            return
        with self.results.open("rb") as lines, (self.path / SUPERSEDED).open("ab") as old:
            for line, verdict in zip(lines, verdicts, strict=True):
                if not verdict:
                    old.write(line.rstrip(b"\n") + b"\n")
        with self.replacing(RESULTS) as kept, self.results.open("rb") as lines:
            kept.writelines(compress(lines, verdicts))

    @contextmanager
    def replacing(self, name: str) -> Iterator[BinaryIO]:
        """A file that takes the place of one of the folder's, all at once."""
        fresh = self.path / f"{name}.new"
        with fresh.open("wb") as file:
            yield file
            if name != SUMMARY:  # which readers can work out again
                file.flush()
                os.fsync(file.fileno())
        self._file.close()
        try:
            fresh.replace(self.path / name)
        finally:
            self._file = FileIO(self.results, "a")

    def write_summary(self, summary: Summary) -> None:
        with self.replacing(SUMMARY) as file:
            file.write(summary.to_json(indent=2) + b"\n")

    def close(self) -> None:
        self._file.close()
        self._lock.release()
