"""Files that a suite refers to. Only this module knows how a reference is written."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from glob import escape, glob
from pathlib import Path
from typing import TypeGuard

from agentv_core import SuiteError, track_file

SCHEME = "file://"
"""What a reference to a file starts with."""

MAX_FILE_BYTES = 256 * 2**20
"""For a file that is read whole. Line-based test files stream and have no limit."""

PYTHON = (".py",)
JAVASCRIPT = (".js", ".cjs", ".mjs")
SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
TYPESCRIPT = (".ts", ".cts", ".mts")
DOCUMENTS = (".json", ".yaml", ".yml")

_FUNCTION = re.compile(r"(?is)(.+\.(?:py|[cm]?[jt]s)):([\w.$]+)")


class PlacedError(SuiteError):
    """A mistake whose message already names its file and line."""

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, slots=True)
class Reference:
    """`file://path` or `file://path.py:function`, resolved."""

    path: Path
    function: str | None = None

    @classmethod
    def parse(cls, text: str, base_dir: Path) -> Reference:
        name, function = split_reference(text)
        path = resolve(name, base_dir)
        if path.suffix in JAVASCRIPT and not is_file(path):  # TypeScript names a file as compiled
            source = path.with_suffix(path.suffix.replace("j", "t"))
            path = source if is_file(source) else path
        return cls(path, function)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_code(self) -> bool:
        return self.suffix in PYTHON + JAVASCRIPT + TYPESCRIPT

    def require(self) -> Reference:
        track_file(self.path)
        if not is_file(self.path):
            raise SuiteError(f"{shown(self.path)} does not exist")
        return self

    def __str__(self) -> str:
        return f"{shown(self.path)}:{self.function}" if self.function else shown(self.path)


def is_reference(value: object) -> TypeGuard[str]:
    """Whether a value is text that refers to a file."""
    return isinstance(value, str) and value.startswith(SCHEME)


def as_reference(path: str | Path) -> str:
    """A path or a glob, as a suite refers to it."""
    return f"{SCHEME}{path}"


def without_scheme(text: str) -> str:
    """What a reference names. A plain path is returned as it is."""
    return text.removeprefix(SCHEME)


def split_reference(text: str) -> tuple[str, str | None]:
    """The path and the function. The colon of a Windows drive separates nothing."""
    text = without_scheme(text.strip())
    found = _FUNCTION.fullmatch(text)
    return (found[1], found[2]) if found else (text, None)


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, false for a name too long to be one."""
    return os.path.isfile(path)


def resolve(name: str, base_dir: Path) -> Path:
    """A path as a suite wrote it, on whichever system that was."""
    if "\0" in name:
        raise SuiteError("a file's name cannot hold a null character")
    path = base_dir / name.replace("\\", "/")
    if "\\" not in name or os.path.exists(path):
        return path
    # A backslash may be part of a name here, and a missing drive's path is reported as written.
    return base_dir / name if os.path.exists(base_dir / name) or name[1:3] == ":\\" else path


def expand(pattern: str, base_dir: Path) -> list[Path]:
    """The files that a path or glob names, sorted. Naming none is a mistake."""
    path = resolve(pattern, base_dir)
    if os.path.exists(path) or not re.search(r"[*?\[{]", pattern):
        track_file(path)
        if os.path.exists(path):
            return [path]
        hint = f"; the path starts at {shown(base_dir)}" * os.path.exists(resolve(pattern, Path()))
        raise SuiteError(f"{shown(path)} does not exist{hint}")
    patterns = [str(resolve(pattern, Path(escape(str(base_dir)))))]
    for choice in re.finditer(r"\{([^{}]*,[^{}]*)\}", pattern.replace("\\", "/")):
        items = choice[1].split(",")
        patterns = [each.replace(choice[0], item, 1) for each in patterns for item in items]
    for each in patterns:
        track_file(each)  # so that a watch notices a new match
    found = {Path(name) for each in patterns for name in glob(each, recursive=True)}
    # Excel keeps a lock file such as ~$tests.xlsx beside a workbook that is open.
    if not (files := sorted(name for name in found if name.is_file() and name.name[:2] != "~$")):
        raise SuiteError(f"no file matches {shown(path)}")
    return files


def shown(path: Path) -> str:
    """A path for a message: relative to the working folder if it lies below it."""
    return str(path.relative_to(here) if path.is_relative_to(here := Path.cwd()) else path)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to open or decode a file into a message that names it."""
    track_file(path)
    try:
        yield
    except UnicodeDecodeError:
        raise PlacedError(
            f"{shown(path)}:{_first_bad_line(path)}: this is not UTF-8 text; save the file as UTF-8"
        ) from None
    except FileNotFoundError:
        raise SuiteError(f"{shown(path)} does not exist") from None
    except OSError as error:
        raise SuiteError(f"cannot read {shown(path)}: {error.strerror}") from None


def _first_bad_line(path: Path) -> int:
    with path.open(encoding="utf-8", errors="replace") as lines:
        return next((number for number, line in enumerate(lines, 1) if "\ufffd" in line), 1)


def version(path: Path) -> tuple[int, ...]:
    """Changes when a file is edited or replaced, even if its time of modification is put back."""
    status = path.stat()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def stamp(path: str | Path) -> tuple[int, int] | None:
    """Changes when a file's size or time of modification does. `None` if it is not there."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SuiteError(
            f"{shown(path)} is larger than the limit of {MAX_FILE_BYTES >> 20} MB; "
            "tests in JSONL or CSV may be of any size"
        )


def read_text(path: Path) -> str:
    with reading(path):
        check_size(path)
        return path.read_text(encoding="utf-8-sig")
