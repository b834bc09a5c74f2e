"""The files that loaded Python modules rest on, in a host or in agentv's own process."""

from __future__ import annotations

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from glob import escape
from importlib.util import cache_from_source
from pathlib import Path
from time import time
from types import ModuleType
from typing import Any, NamedTuple

from agentv_core import track_file
from agentv_plugins.toolkit.files.references import stamp

_INSTALLED = re.compile(r"(.*[/\\](?:site|dist)-packages)[/\\]([^/\\]+)")
_STDLIB = os.path.dirname(os.__file__)


def rested_on(files: Iterable[str], stdlib: str) -> set[str]:
    """The user's own files, and for each installed distribution, the list of its files' hashes."""
    found: set[str] = set()
    installed: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in files:
        if place := _INSTALLED.match(name):
            installed[place.groups()].append(name)
        elif not name.startswith(stdlib + os.sep):
            found.add(name)
            _drop_doubtful_bytecode(name)
    for (site, top), names in installed.items():
        found.update(_records(site, stamp(site)).get(top, names))
    return found


@lru_cache(maxsize=16)
def _records(site: str, _stamp: object) -> dict[str, list[str]]:
    owners = defaultdict(list)
    for record in Path(site).glob("*.dist-info/RECORD"):
        with suppress(OSError):
            listing = record.read_text(encoding="utf-8", errors="replace")
            for top in set(re.findall(r"\n([^/,\n]+)", f"\n{listing}")):
                owners[top].append(str(record))
    return dict(owners)


def _drop_doubtful_bytecode(name: str) -> None:
    """Python's cache misses an edit that keeps a file's size and falls in the same second."""
    with suppress(OSError):
        source = Path(name)
        saved = source.stat().st_mtime
        for cached in Path(cache_from_source(name)).parent.glob(f"{escape(source.stem)}.*.pyc"):
            if abs(cached.stat().st_mtime - saved) < 1 or abs(time() - saved) < 1:
                cached.unlink()


class Source(NamedTuple):
    """A module's file, as it was when the module was first seen loaded."""

    file: str
    stamp: object
    edition: object
    """What a new import or a reload replaces."""

    @property
    def edited(self) -> bool:
        """Whether the file has changed since."""
        return stamp(self.file) not in (self.stamp, None)


def _fields(module: object) -> dict[str, Any]:
    """Read so that a lazy module is not made to load."""
    is_module = issubclass(type(module), ModuleType)
    return object.__getattribute__(module, "__dict__") if is_module else {}


class _Loaded:
    """The modules in this process, other than agentv's."""

    def __init__(self) -> None:
        self._count = 0
        self._seen: dict[str, Source] = {}
        self._files: set[str] = set()

    def _look(self) -> None:
        modules, seen, new = dict(sys.modules), {}, []
        for name, module in modules.items():
            fields = _fields(module)
            file, edition = fields.get("__file__"), fields.get("__spec__") or module
            if isinstance(file, str) and not name.startswith(("agentv_core", "agentv_plugins")):
                source = self._seen.get(name)
                if source is None or source.edition is not edition:
                    new.append(source := Source(file, stamp(file), edition))
                seen[name] = source
        files = self._files | rested_on((each.file for each in new if each.stamp), _STDLIB)
        gone = {each.file for each in self._seen.values()} - {each.file for each in seen.values()}
        self._count, self._seen, self._files = len(modules), seen, files - gone

    def track(self) -> None:
        """Any of them may be behind an object that the user's code was given, so all count."""
        if len(sys.modules) != self._count:
            self._look()
        for name in self._files:
            track_file(name)

    def used_by(self, names: Iterable[str]) -> dict[str, Source]:
        """Those of these modules that are the user's own, those that they name, and so on."""
        self._look()
        own = {name: each for name, each in self._seen.items() if each.file in self._files}
        found, pending = {}, own.keys() & names
        while pending:
            name = pending.pop()
            found[name] = source = own[name]
            words = {*_words_in(source.file, stamp(source.file)), *name.split(".")[:-1]}
            pending |= {other for other in own.keys() - found if words >= {*other.split(".")}}
        return found


loaded = _Loaded()
"""The modules in this process, for tracking their files and noticing an edit."""


@lru_cache(maxsize=1024)
def _words_in(file: str, _stamp: object) -> frozenset[str]:
    with suppress(OSError), open(file, encoding="utf-8", errors="replace") as text:
        return frozenset(re.findall(r"\w+", text.read(2**20)))
    return frozenset()


def modules_of(function: Any) -> set[str]:
    """The names of the modules that a callable, and the globals that it uses, come from."""
    function = getattr(function, "func", function)
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    scope = getattr(function, "__globals__", {})
    things = [function, *(scope[name] for name in names if name in scope)]
    return {
        each.__name__ if isinstance(each, ModuleType) else str(getattr(each, "__module__", ""))
        for each in things
    }
