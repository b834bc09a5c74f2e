"""The workspaces that are open, and what a target may do with its own."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from agentv_core import NoVerdictError, digest
from agentv_plugins.toolkit.files.walking import files_in


@dataclass
class Opened:
    """One case's folder. Those beside it are ours, and are removed with it."""

    top: Path
    template: Path | None
    outline: tuple[set[str], set[object]]
    diff: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    """The digest of each file that was staged."""

    @property
    def before(self) -> Path | None:
        """The state to compare with."""
        return kept if (kept := self.top.with_name("before")).exists() else self.template

    def remember(self) -> None:
        """Take the present state for the one to compare with."""
        shutil.rmtree(before := self.top.with_name("before"), ignore_errors=True)
        before.mkdir()
        self.outline = outline(self.top)
        for name, path in files_in(self.top).items():
            (copy := before / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy, follow_symlinks=False)


def outline(top: Path) -> tuple[set[str], set[object]]:
    """What a diff leaves out: the folders, and the state of each repository."""
    folders: set[str] = set()
    history: set[object] = set()
    for parent, _, names in os.walk(top):
        name = Path(parent).relative_to(top)
        if ".git" in name.parts:
            files = (Path(parent, each) for each in names if each != "index")
            history |= {(path, path.lstat().st_mtime_ns) for path in files}
        elif "__pycache__" not in name.parts:
            folders.add(name.as_posix())
    return folders, history


OPEN: dict[Path, Opened] = {}
"""By the folder that the target works in."""


def whole_workspace(folder: Path) -> Path:
    """The workspace that a case's working folder is a part of, or is."""
    return OPEN[folder].top if folder in OPEN else folder


def place_in(folder: Path, name: str) -> Path:
    """A free place for a file. No link that a target left in `folder` can lead a write outside."""
    path = folder / name
    if not (parent := path.parent.resolve()).is_relative_to(folder.resolve()):
        raise NoVerdictError(f"{name} would be written outside its folder")
    parent.mkdir(parents=True, exist_ok=True)
    (parent / path.name).unlink(missing_ok=True)
    return parent / path.name


def stage(folder: Path, files: Mapping[str, Path]) -> None:
    """Copy input files into a case's working folder. They do not count as its changes."""
    places = [folder]
    if files and (opened := OPEN.get(folder)):
        if not (before := opened.top.with_name("before")).exists():
            opened.remember()
        opened.inputs |= {name: digest(source) for name, source in files.items()}
        places.append(before / folder.relative_to(opened.top))
    for place in places:
        for name, source in files.items():
            shutil.copyfile(source, copy := place_in(place, name))
            copy.chmod(source.stat().st_mode | 0o600)


@contextmanager
def private_folder(folder: Path) -> Iterator[Path]:
    """A place for a target's own state, which lasts as long as the case's working folder."""
    if opened := OPEN.get(folder):
        (private := opened.top.with_name("private")).mkdir(exist_ok=True)
        yield private
    else:
        with TemporaryDirectory(prefix="agentv-", ignore_cleanup_errors=True) as name:
            yield Path(name).resolve()
