"""The files below a folder."""

from __future__ import annotations

import os
from pathlib import Path

IGNORED = (".git", "__pycache__")


def files_in(folder: Path | None) -> dict[str, Path]:
    """Files and links by their relative names. Links are never followed."""
    found = {}
    for parent, folders, names in os.walk(folder) if folder else ():
        folders[:] = [name for name in folders if name not in IGNORED]
        for path in (Path(parent, name) for name in names + folders if name != ".git"):
            if path.is_symlink() or path.is_file():
                found[path.relative_to(folder or "").as_posix()] = path
    return found
