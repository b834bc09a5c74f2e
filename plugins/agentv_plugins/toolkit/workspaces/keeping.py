"""The files that a target made, as data for its row, and back again."""

from __future__ import annotations

import shutil
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentv_core import Attachment, NoVerdictError, digest, redact
from agentv_plugins.toolkit.files.walking import files_in
from agentv_plugins.toolkit.workspaces.diff import is_unchanged
from agentv_plugins.toolkit.workspaces.opened import OPEN, Opened, outline, place_in, stage

MAX_KEPT = 5 * 2**20
"""Bytes for one case. The smallest files are kept first."""


def keep(opened: Opened) -> dict[str, Any]:
    """What differs in the folder from its start, with enough to tell that start again."""
    old, new = files_in(opened.before), files_in(opened.top)
    files: dict[str, dict[str, Any]] = {name: {"deleted": True} for name in old.keys() - new.keys()}
    made = [name for name in new if name not in old or not is_unchanged(old[name], new[name])]
    room = MAX_KEPT
    for size, name in sorted((new[name].lstat().st_size, name) for name in made):
        room -= size
        files[name] = _entry(new[name]) if room >= 0 else {"omitted": "it is over the size limit"}
    folders, history = outline(opened.top)
    was_folders, was_history = opened.outline
    parents = {parent.as_posix() for name in new for parent in Path(name).parents}
    files |= {name: {"deleted": True} for name in was_folders - folders - new.keys()}
    files |= {name: {"folder": True} for name in folders - was_folders - parents}
    if history != was_history:
        files[".git"] = {"omitted": "a repository's history is not kept"}
    return {"start": _start(opened), "inputs": opened.inputs, "files": dict(sorted(files.items()))}


def _entry(path: Path) -> dict[str, Any]:
    if path.is_symlink():
        return {"link": str(path.readlink())}
    content = path.read_bytes()
    text = content.decode(errors="replace")
    if redact(text) != text:
        return {"omitted": "it holds a secret"}
    is_text = text.encode() == content and "\0" not in text
    entry = {"text": text} if is_text else {"base64": b64encode(content).decode()}
    return {**entry, "mode": path.stat().st_mode & 0o777}


def _start(opened: Opened) -> str:
    return digest(
        *(
            f"{name} {path.readlink() if path.is_symlink() else digest(path)}"
            for name, path in sorted(files_in(opened.before).items())
        )
    )


def restore(folder: Path, kept: Mapping[str, Any], inputs: Sequence[Attachment]) -> None:
    """Make a fresh working folder what it was when the target had answered."""
    opened, given = OPEN[folder], {digest(file.path): file.path for file in inputs}
    stage(folder, {name: given[key] for name, key in kept["inputs"].items() if key in given})
    if _start(opened) != kept["start"]:
        raise NoVerdictError(
            "the workspace does not start as it did in the run, since its template or its setup "
            "gives other files now; run `agentv eval` again"
        )
    for name, entry in kept["files"].items():
        if "omitted" in entry:
            raise NoVerdictError(f"the run did not keep {name}: {entry['omitted']}")
    write_kept(kept, opened.top)


def write_kept(kept: Mapping[str, Any], folder: Path) -> None:
    """Lay a row's `kept_files` over a folder. Those that were omitted are passed over."""
    # A result file runs nothing, and git runs what its settings say.
    files = {n: e for n, e in kept["files"].items() if ".git" not in Path(n.lower()).parts}
    for name in sorted((name for name in files if "deleted" in files[name]), reverse=True):
        path = folder / name
        if path.is_dir() and not path.is_symlink() and folder.resolve() in path.resolve().parents:
            shutil.rmtree(path)
        else:
            place_in(folder, name)
    for name, entry in sorted(files.items(), key=lambda each: "link" in each[1]):
        if "link" in entry:
            place_in(folder, name).symlink_to(entry["link"])
        elif "folder" in entry:
            place_in(folder, f"{name}/.keep")
        elif "mode" in entry:
            content = entry["text"].encode() if "text" in entry else b64decode(entry["base64"])
            (path := place_in(folder, name)).write_bytes(content)
            path.chmod(entry["mode"] & 0o777)
