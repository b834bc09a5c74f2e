"""Copies a template so that nothing in the copy leads back to the user's own files."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from agentv_plugins.toolkit.files.walking import files_in

_PER_WORKTREE = ("worktrees", "modules", "index", "config.worktree", "MERGE_HEAD", "rebase-merge")
_ELSEWHERE = re.compile(rb"(?im)^[ \t]*(?:worktree\s*=.*|bare\s*=\s*true\s*)\n")
"""The settings of a repository whose files are not beside it."""


def copy_template(source: Path, copy: Path) -> bool:
    """Copy a folder. True if a link had to be changed, so that the copy differs from it."""
    return _copy(source.resolve(), copy, {})


def template_files(source: Path | None) -> Iterator[tuple[str, Path]]:
    """A template's files by name, with those in the folders outside it that it links to."""
    for name, path in sorted(files_in(source).items()):
        yield name, path
        if source and path.is_dir() and not path.resolve().is_relative_to(source.resolve()):
            yield from ((f"{name}/{n}", each) for n, each in sorted(files_in(path).items()))


def _copy(source: Path, copy: Path, copied: dict[Path, Path]) -> bool:
    """`copied` has the place of each original that is in the workspace already."""
    copied[source] = copy
    shutil.copytree(source, copy, symlinks=True)
    changed = False
    for parent, folders, names in os.walk(source):
        for name in folders + names:
            if name == ".git" or os.path.islink(os.path.join(parent, name)):
                original = Path(parent, name)
                twin = copy / original.relative_to(source)
                if original.is_symlink():
                    changed |= _confine(original, twin, copied)
                if name == ".git":
                    _detach(original, twin)
    return changed


def _confine(link: Path, twin: Path, copied: dict[Path, Path]) -> bool:
    """Point a link's twin at the copy of what it names, or make it that copy."""
    real = Path(os.path.realpath(link))
    if root := next((each for each in copied if real.is_relative_to(each)), None):
        place = copied[root] / real.relative_to(root)
        if Path(os.path.realpath(twin)) == place and not link.readlink().is_absolute():
            return False
        twin.unlink()
        twin.symlink_to(os.path.relpath(place, twin.parent))
        return True
    # A virtual environment's interpreter finds its libraries by where it really is.
    is_python = link.name.startswith("python") and (link.parent.parent / "pyvenv.cfg").is_file()
    if is_python or real.is_char_device():
        return False
    twin.unlink()
    if real.is_dir():
        if any(each.is_relative_to(real) for each in (*copied, twin)):
            raise OSError(f"{link} links to {real}, which holds the template or its copy")
        _copy(real, twin, copied)
    elif real.is_file():
        shutil.copy2(real, twin)
        copied[real] = twin
    return True


def _detach(original: Path, twin: Path) -> None:
    """Give a git worktree or submodule, whose `.git` is a file, a repository of its own."""
    if original.is_file():
        named = original.read_text(encoding="utf-8").removeprefix("gitdir:").strip()
        own = (original.parent / named).resolve()
        is_copied = not os.path.isabs(named) and (twin.parent / named / "HEAD").is_file()
        if not (own / "HEAD").is_file() or (is_copied and not (own / "commondir").exists()):
            return
        twin.unlink()
        if (common := own / "commondir").is_file():
            shared = own / common.read_text(encoding="utf-8").strip()
            shutil.copytree(
                shared, twin, ignore=lambda at, _: _PER_WORKTREE if Path(at) == shared else ()
            )
        shutil.copytree(own, twin, dirs_exist_ok=True)
        for name in ("commondir", "gitdir", "locked"):
            (twin / name).unlink(missing_ok=True)
    if twin.is_dir() and not twin.is_symlink():
        shutil.rmtree(twin / "worktrees", ignore_errors=True)
        for config in (twin / "config", twin / "config.worktree"):
            if config.is_file() and not config.is_symlink():
                config.write_bytes(_ELSEWHERE.sub(b"", config.read_bytes()))
