"""The files of code that a command may run, as far as reading it and its scripts can tell."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from agentv_core import digest, track_file
from agentv_plugins.toolkit.files.references import JAVASCRIPT, PYTHON, TYPESCRIPT, stamp

MAX_FILES = 500
MAX_SCRIPT = 2**20
"""Bytes. A larger program is tracked, but not read."""

_MOST_FOLDERS = 16
_SHELL = (".sh", ".bash", ".zsh")
_IMPORTABLE = (PYTHON, JAVASCRIPT + TYPESCRIPT, (".rb",), (".pl", ".pm"), (".lua",), (".go",))
"""Each language whose files name one another without their endings."""
_SOURCES = {*_SHELL, ".php", ".R", ".awk", ".jq", ".ps1", ".java", ".jar"}.union(*_IMPORTABLE)
_ENTRIES = {"__init__", "__main__", "index"}
_RECIPES = {"make": "Makefile", "just": "justfile"} | dict.fromkeys(
    ("npm", "pnpm", "yarn", "bun"), "package.json"
)
_RUNNER = re.compile(r"\.|source|(?:ba|z)?sh|python[\d.]*|node|ruby|perl")
_WORD = re.compile(r"""(>\s*)?(?:"([^"$\n]*)"|'([^'\n]*)'|([^\s'";&|<>()=]+))""")
_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*")
_SETTINGS = (".yaml", ".yml", ".toml")
_READS = re.compile(r"[^-].*|-[cf]|--?(?:config|settings|prompt)\S*")
"""What stands before a file that a command reads. After another option, it may be an output."""
_TEST_RUNNERS = ("pytest", "unittest")
_TEST_FILE = re.compile(r"(?:test_.*|.*_test|conftest)\.py")
_NO_TESTS = re.compile(r"\..*|venv|node_modules|build|dist")
_UPWARDS = re.compile(r"\.\.|\bparents?\b|dirname\(.*dirname\(")


def script_digests(command: str | Sequence[str], *folders: Path) -> list[str]:
    """Hashes of the scripts that a command names, so that editing one counts as a change."""
    return [digest(path) for path in named_scripts(command, *folders)]


def named_scripts(command: str | Sequence[str], *folders: Path) -> list[Path]:
    """The scripts that a command names, in any of the folders."""
    return [path for path in _named(_words(command), folders) if path.stat().st_size < MAX_SCRIPT]


def track_command(command: str | Sequence[str], env: Mapping[str, str], *folders: Path) -> None:
    """Track a command's programs, the scripts that it names, and the code that those name.

    So are the files of settings that it names. Other data is left out: the command may write to
    it, and no run could then be resumed.
    """
    paths = tuple(env.get(name, os.environ.get(name, "")) for name in ("PATH", "PYTHONPATH"))
    line = command if isinstance(command, str) else tuple(command)
    stamps = _found(line, tuple(folder.absolute() for folder in folders), paths)
    if not stamps or any(stamp(path) != was for path, was in stamps.copy().items()):
        fresh = _Search(folders, *paths).run(line)
        stamps.clear()
        stamps.update(fresh)
    for path in stamps.copy():
        track_file(path)


@lru_cache(maxsize=256)
def _found(*_key: object) -> dict[Path, object]:
    return {}


def _words(command: str | Sequence[str]) -> list[str]:
    """A command's words, less the files that it redirects its output to."""
    if not isinstance(command, str):
        return list(command)
    return ["".join(parts) for written, *parts in _WORD.findall(command) if not written]


def _named(words: list[str], folders: Iterable[Path]) -> Iterator[Path]:
    folders = list(folders)
    for before, word in pairwise(["", *words]):
        if before in ("cd", "pushd", "-C"):
            folders += [folder / word for folder in folders if os.path.isdir(folder / word)]
            del folders[_MOST_FOLDERS:]
        for path in dict.fromkeys(folder / _RECIPES.get(word, word) for folder in folders):
            if os.path.isfile(path) and (
                path.suffix in _SOURCES
                or word in _RECIPES
                or _RUNNER.fullmatch(os.path.basename(before))
                or (os.access(path, os.X_OK) and (not path.suffix or _first_line(path)))
            ):
                yield path


def _tests_in(folder: Path) -> Iterator[Path]:
    """The files that pytest would run there."""
    for parent, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if not _NO_TESTS.fullmatch(name)]
        yield from (Path(parent, name) for name in names if _TEST_FILE.fullmatch(name))


def _first_line(path: Path) -> str:
    """A script's `#!` line."""
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        return line if (line := file.readline(200)).startswith("#!") else ""
    return ""


class _Search:
    def __init__(self, folders: Sequence[Path], path: str, python_path: str) -> None:
        self.folders = [folder.absolute() for folder in folders]
        self.path = path
        extra = [self.folders[0] / each for each in python_path.split(os.pathsep) if each]
        self.roots = dict.fromkeys([*self.folders, *extra])
        """Where any script may import from."""
        self.found: dict[Path, object] = {}
        self.pending: list[Path] = []

    def run(self, command: str | Sequence[str]) -> dict[Path, object]:
        words = _words(command)
        self._add(self._run_by(words, self.folders))
        # As in `python -m bot`, `sh -c "python bot.py"` and `node -e "require('./bot')"`.
        code = [b for a, b in pairwise(words) if a in ("-m", "-c", "-e")]
        self._add(self._mentioned(" ".join(code), self.roots, _SOURCES))
        read = [word for before, word in pairwise(words) if _READS.fullmatch(before)]
        settings = (here / w for here in self.folders for w in read if w.endswith(_SETTINGS))
        self._add(filter(os.path.isfile, settings))
        for place, word in enumerate(words):
            if os.path.basename(word) in _TEST_RUNNERS:
                given = [each.partition("::")[0] for each in words[place + 1 :] if each]
                named = (here / each for here in self.folders for each in given)
                for path in [*filter(os.path.exists, named)] or self.folders[:1]:
                    self._add(_tests_in(path))
        while self.pending:
            self._follow(self.pending.pop(0))
        return self.found

    def _add(self, paths: Iterable[Path]) -> None:
        for path in (Path(os.path.abspath(each)) for each in paths):
            if path not in self.found and len(self.found) < MAX_FILES:
                self.found[path] = stamp(path)
                self.pending.append(path)

    def _run_by(self, words: list[str], folders: Sequence[Path]) -> list[Path]:
        names = [word for word in dict.fromkeys(words) if _NAME.fullmatch(word)]
        programs = (shutil.which(name, path=self.path) for name in names[:MAX_FILES])
        found = [*_named(words, folders), *map(Path, filter(None, programs))]
        for program in found:
            if program.parent.name == "bin":
                self.roots |= dict.fromkeys(_editable(program.parent.parent))
        return found

    def _follow(self, file: Path) -> None:
        file, first = file.resolve(), _first_line(file)
        is_code = first or file.suffix in _SOURCES or file.name in _RECIPES.values()
        if not is_code or not os.access(file, os.R_OK) or file.stat().st_size > MAX_SCRIPT:
            return
        text = file.read_text(encoding="utf-8", errors="replace")
        suffix = file.suffix or (".py" if "python" in first else ".js" if "node" in first else "")
        endings = next((family for family in _IMPORTABLE if suffix in family), ())
        if not endings:
            self._add(self._run_by(_words(text), [file.parent, *self.folders]))
            modules = " ".join(re.findall(r"\s-m +([\w.]+)", text))
            self._add(self._mentioned(modules, self.roots, PYTHON))
        above = file.parents[1:3] if _UPWARDS.search(text) else ()
        self._add(self._mentioned(text, [file.parent, *above, *self.roots], endings))

    def _mentioned(
        self, text: str, roots: Iterable[Path], endings: Iterable[str]
    ) -> Iterator[Path]:
        """Code that a text names in full or, if it has one of the `endings`, as a module."""
        names = set(_NAME.findall(text))
        stems = {part for name in names for part in name.split(".")}
        pending = [(root, 0) for root in dict.fromkeys(roots)] if names else []
        while pending:
            folder, depth = pending.pop()
            for name, stem, suffix in _listing(folder, stamp(folder)):
                if suffix == "/":
                    if name in stems and depth < 8:
                        pending.append((folder / name, depth + 1))
                elif name in names or (
                    suffix in endings and (stem in stems or (depth and stem in _ENTRIES))
                ):
                    yield folder / name


@lru_cache(maxsize=1024)
def _listing(folder: Path, _stamp: object) -> list[tuple[str, str, str]]:
    """The name, stem and suffix of each file of code. A folder's suffix is a slash."""
    with suppress(OSError), os.scandir(folder) as entries:
        return [
            (entry.name, stem, "/" if entry.is_dir() else suffix)
            for entry in entries
            for stem, suffix in [os.path.splitext(entry.name)]
            if (entry.is_dir() and entry.name != "node_modules")
            or (suffix in _SOURCES and entry.is_file())
        ]
    return []


def _editable(prefix: Path) -> Iterator[Path]:
    """The folders of the projects that a Python environment has installed as editable."""
    for listing in prefix.glob("lib/python*/site-packages/*.pth"):
        with suppress(OSError):
            lines = listing.read_text(encoding="utf-8", errors="replace").splitlines()
            yield from (Path(line) for line in lines if os.path.isabs(line))
