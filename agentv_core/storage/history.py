"""The runs that the working folder knows of, and the names that they go by."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic_core import from_json

from agentv_core.common.errors import AgentVError

HOME = Path(".agentv")
CACHE = HOME / "cache"
RUNS = HOME / "results"
RESULTS = "results.jsonl"
SUMMARY = "summary.json"

_ELSEWHERE = HOME / "run-dirs"
"""The folder of each run that was saved outside `RUNS`, one to a line."""
# Not `*`: people keep providers and templates in this folder too, and commit them.
_IGNORED = ("/results/", "/cache/", "/run-dirs", "/.gitignore")
_PLACES = {"latest": 0, "previous": 1}
_MOST_LISTED = 10
_ID = re.compile(r"\d{8}-\d{6}-[\da-f]{6}")
_NOT_A_NEW_FOLDER = re.compile(r"latest|previous|\d{8}-[-\da-f]+|[\da-f]{6}")


def new_run_path() -> Path:
    return RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"


def is_unnamed(folder: Path) -> bool:
    """Whether it came from `new_run_path`, and not from the user."""
    return bool(_ID.fullmatch(folder.name)) and folder.parent.resolve() == RUNS.resolve()


def note_run(folder: Path) -> None:
    """Make a run known to the working folder, and keep agentv's own files out of git."""
    HOME.mkdir(exist_ok=True)
    _add_lines(HOME / ".gitignore", *_IGNORED)
    if folder.parent != RUNS:
        _add_lines(_ELSEWHERE, str(folder))


def _add_lines(path: Path, *lines: str) -> None:
    with path.open("a+", encoding="utf-8") as file:
        file.seek(0)
        text = file.read()
        if missing := [line for line in lines if line not in text.splitlines()]:
            file.write("\n" * (text[-1:] not in "\n") + "\n".join(missing) + "\n")


def run_folders() -> list[Path]:
    """The folder of each known run that still exists, the last to be started or resumed first."""
    folders = [results.parent for results in RUNS.glob(f"*/{RESULTS}")]
    with suppress(FileNotFoundError):
        for folder in map(Path, _ELSEWHERE.read_text("utf-8").splitlines()):
            if os.path.isfile(folder / RESULTS):
                folders.append(folder)
    once = {os.path.realpath(folder): folder for folder in reversed(folders)}
    return sorted(once.values(), key=_started, reverse=True)


def _started(folder: Path) -> tuple[float, float]:
    """A run whose summary was lost goes by the time of its last row, which also breaks ties."""
    written = (folder / RESULTS).stat().st_mtime
    with suppress(OSError, ValueError, LookupError, TypeError):
        started = from_json((folder / SUMMARY).read_bytes())["started"]
        return datetime.fromisoformat(started).timestamp(), written
    return written, written


def _matching(name: str, folders: list[Path]) -> list[Path]:
    return [folder for folder in folders if folder.name == name] or [
        folder
        for folder in folders
        if folder.name.startswith(name) or folder.name.rpartition("-")[2].startswith(name)
    ]


def folder_to_resume(name: str | os.PathLike[str] | None) -> Path:
    """A folder that does not exist is a new run, so only what looks like an id is taken for one."""
    if not name:
        return find_run()
    if _NOT_A_NEW_FOLDER.fullmatch(name := os.fspath(name)) and not os.path.exists(name):
        folders = run_folders()
        if _matching(name, folders) or (folders and name in _PLACES):
            return find_run(name)
    return Path(name)


def find_run(name: str | os.PathLike[str] = "latest") -> Path:
    """The known run that is `latest` or `previous`, or whose id or its last part starts so."""
    name, folders = os.fspath(name), run_folders()
    if name in _PLACES:
        if len(folders) > _PLACES[name]:
            return folders[_PLACES[name]]
        lack = "only one run, and so no previous one," if folders else "no run"
        raise AgentVError(f"there is {lack} under {RUNS}; run `agentv eval` first")
    if not (found := _matching(name, folders)):
        raise AgentVError(
            f"{name} does not exist, and no run's id starts with it; `agentv runs` lists the runs"
        )
    if len(found) > 1:
        listed = "".join(f"\n  {folder}" for folder in found[:_MOST_LISTED])
        more = "\n  …" * (len(found) > _MOST_LISTED)
        raise AgentVError(f"{name} matches {len(found)} runs; give more of the id:{listed}{more}")
    return found[0]
