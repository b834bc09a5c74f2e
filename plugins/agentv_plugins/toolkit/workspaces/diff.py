"""The differences between two folders, as a unified diff."""

from __future__ import annotations

import filecmp
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from agentv_plugins.toolkit.files.walking import files_in

MAX_SHOWN = 2**20
"""Bytes. A larger file is only reported as changed."""


def diff_folders(before: Path | None, after: Path) -> str:
    old, new = files_in(before), files_in(after)
    names = sorted(old.keys() | new.keys())
    return "".join(line for name in names for line in _diff(name, old.get(name), new.get(name)))


def is_unchanged(old: Path, new: Path) -> bool:
    return _mode(old) == _mode(new) and _same(old, new)


def _diff(name: str, old: Path | None, new: Path | None) -> Iterator[str]:
    same = bool(old and new and _same(old, new))
    if same and _mode(old) == _mode(new):
        return
    left, right = f"a/{name}" if old else "/dev/null", f"b/{name}" if new else "/dev/null"
    yield f"diff --git a/{name} b/{name}\n"
    if not (old and new):
        mode = "100755" if _mode(old or new) & 0o100 else "100644"
        yield f"{'new' if new else 'deleted'} file mode {mode}\n"
    elif _mode(old) != _mode(new):
        yield f"old mode {_mode(old):o}\nnew mode {_mode(new):o}\n"
    if same:
        return
    was, now = _lines(old), _lines(new)
    if was is None or now is None:
        yield f"Binary files {left} and {right} differ\n"
        return
    yield f"--- {left}\n+++ {right}\n"
    for hunk in _Matcher(was, now).get_grouped_opcodes():
        yield f"@@ -{_span(hunk[0][1], hunk[-1][2])} +{_span(hunk[0][3], hunk[-1][4])} @@\n"
        for tag, start, end, new_start, new_end in hunk:
            yield from _marked(" " if tag == "equal" else "-", was[start:end])
            yield from _marked("+", [] if tag == "equal" else now[new_start:new_end])


class _Matcher(SequenceMatcher[str]):
    """difflib's grouping, on a faster search: its own takes minutes on many scattered edits."""

    def __init__(self, was: list[str], now: list[str]) -> None:
        self.lines = was, now

    def get_opcodes(self) -> list[Any]:
        from rapidfuzz.distance import Levenshtein

        return Levenshtein.opcodes(*self.lines).as_list()


def _mode(path: Path | None) -> int:
    return 0 if path is None else 0o120000 if path.is_symlink() else path.stat().st_mode


def _same(old: Path, new: Path) -> bool:
    if old.is_symlink() or new.is_symlink():
        return _lines(old) == _lines(new)
    return filecmp.cmp(old, new, shallow=False)


def _lines(path: Path | None) -> list[str] | None:
    if path is None:
        return []
    if path.is_symlink():
        return [f"link to {path.readlink()}\n"]
    if path.stat().st_size > MAX_SHOWN:
        return None
    with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
        lines = list(file)
    return None if any("\0" in line for line in lines) else lines


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")
