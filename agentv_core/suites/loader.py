"""The base class of loaders, and the search for the files that they read."""

from __future__ import annotations

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from glob import glob
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from agentv_core.common.batches import in_batches
from agentv_core.common.errors import SuiteError
from agentv_core.plugins.registry import registry
from agentv_core.suites.suite import Suite

T = TypeVar("T")

_SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__")


@dataclass(kw_only=True, eq=False)
class LoadOptions:
    """What the caller tells a loader."""

    describe_only: bool = False
    """The suite will be described, not run: targets, scripts and the environment stay untouched."""
    walked_once: bool = False
    """The tests will not be asked for a second time, so none is worth keeping."""
    targets: Sequence[object] = ()
    """Provider ids, names or callables that will replace the suite's own."""
    judge: object = None
    """The same for the suite's judge."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Other things that replace the file's own, by the name of their command-line option."""
    source: Path | None = None
    """The file that a mapping was made from, when one loader hands it on to another."""
    reports: list[Path] = field(default_factory=list)
    """A loader adds the reports that a file asks for, so that old ones go even if it is refused."""
    warn: Callable[[str], None] = warnings.warn


class Loader(ABC):
    """Reads one kind of suite file."""

    usual_names: ClassVar[Sequence[str]] = ()
    """Patterns for the files to pick up when the user names a folder."""

    @abstractmethod
    def load(self, path: Path, options: LoadOptions) -> Suite | None:
        """The suite, or `None` to leave the file to another loader. Mistakes are `SuiteError`s."""

    def load_data(self, data: Mapping[str, Any], options: LoadOptions) -> Suite | None:
        """The suite for a mapping that Python code gives in place of a file."""
        return None

    @staticmethod
    def read_ahead(items: Iterable[T]) -> Iterator[T]:
        """The same items, made a few at a time, which is quicker. Errors keep their place."""
        return chain.from_iterable(in_batches(items))

    @staticmethod
    def is_usual(name: str) -> bool:
        """Whether a file of this name is taken for a suite when its folder is run."""
        return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in _usual_names())

    @staticmethod
    def find(source: str | os.PathLike[str] | None = None) -> list[Path]:
        """The suite files that a path stands for. With none, those in the working folder itself."""
        path = Path(source or ".")
        if path.is_file():
            return [path]
        if not path.is_dir():
            if matches := sorted(glob(str(path), recursive=True)):
                return [found for match in matches for found in Loader.find(match)]
            raise SuiteError(f"{path} does not exist")
        found = []
        for folder, inner, names in os.walk(path):
            below = sorted(n for n in inner if not n.startswith(".") and n not in _SKIPPED_FOLDERS)
            inner[:] = below if source else []
            found += [Path(folder, name) for name in sorted(names) if Loader.is_usual(name)]
        if not found:
            raise SuiteError(
                f"no suite found in {path.resolve()} (looked for {', '.join(_usual_names())}); "
                "name a file, or write one with `agentv init`"
            )
        return found


@cache
def _usual_names() -> list[str]:
    names: dict[str, None] = {}
    for entry in registry.entries("loaders"):
        with suppress(SuiteError):  # a broken loader stops only the files that are named for it
            names |= dict.fromkeys(entry.value.usual_names)
    return list(names)


registry.on_change(_usual_names.cache_clear)
