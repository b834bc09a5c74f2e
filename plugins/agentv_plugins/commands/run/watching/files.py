"""Notices saves, by polling: that works on any file system, and however an editor saves."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from time import monotonic, sleep, time_ns

from agentv_plugins.toolkit.files.references import shown, version

_POLL = 0.02
_LONGEST_SAVE = 0.3
"""Seconds for which a file that is being saved may be missing or empty."""
_IN_A_ROW = 5
"""How many runs may each change a file before it is taken for something that they write."""


def is_glob(path: str) -> bool:
    return not set(path).isdisjoint("*?[") and not os.path.exists(path)


def _state(path: str) -> object:
    """For a glob, its matches. `None` for a file that is missing."""
    try:
        return version(Path(path))
    except (OSError, ValueError):
        return sorted(glob(path, recursive=True)) if is_glob(path) else None


def _is_half_saved(path: str) -> bool:
    try:
        return not os.path.getsize(path)
    except OSError:
        return _state(path) is None


def _changed_since(path: str, moment: int) -> bool:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return moment < max(status.st_mtime_ns, status.st_ctime_ns) <= time_ns()


@dataclass
class _File:
    state: object
    patience: int
    """How many more changes during runs count as saves. Below 0, the runs are writing it."""


class Files:
    """The files that are watched, as they were when the latest run began."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._files: dict[str, _File] = {}

    def __len__(self) -> int:
        return len(self._files)

    def follow(
        self, paths: Collection[str], logs: Collection[str], own: Collection[str], began: int
    ) -> set[str]:
        """Watch these from now on. Returns those that were saved during the run.

        A file that the run itself wrote must not start the next. That is likely for `logs`, and
        never so for its `own` suites.
        """
        saved, before = set(), self._files
        self._files = {}
        for path in paths:
            now, known = _state(path), before.get(path)
            file = self._files[path] = known or _File(now, int(path not in logs))
            changed = file.state != now if known else _changed_since(path, began)
            file.state = now
            if path in own or (not changed and file.patience >= 0):
                file.patience = _IN_A_ROW
            file.patience -= changed
            if changed and file.patience >= 0:
                saved.add(path)
            elif changed and known and file.patience == -1:
                self._warn(
                    f"{shown(Path(path))} changes during each run, so from now on only a save "
                    "between runs counts"
                )
        return saved

    def wait(self, *, at_once: bool) -> set[str]:
        """Block until files have been saved and are at rest. `at_once`: one has been already."""
        while True:
            began = monotonic()
            if (saved := self._poll()) or at_once:
                break
            sleep(max(_POLL, 20 * (monotonic() - began)))
        while True:
            sleep(_POLL)
            saved |= (more := self._poll())
            if monotonic() > began + _LONGEST_SAVE or not (more or any(map(_is_half_saved, saved))):
                return saved

    def _poll(self) -> set[str]:
        saved = set()
        for path, file in self._files.items():
            if (now := _state(path)) != file.state:
                file.state, file.patience = now, max(file.patience, 1)
                saved.add(path)
        return saved
