"""Finds the file that an `include` names: one of the project's own, or a package's bundle."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentv_core import Keys, SuiteError, registry
from agentv_plugins.loaders.suites.reading.environment import folders_above
from agentv_plugins.loaders.suites.reading.pointers import Pointers
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import (
    as_reference,
    is_file,
    is_reference,
    resolve,
    without_scheme,
)

_TEMPLATES = ".agentv/templates"
_BARE_PATHS = ("include", "prompt")
"""Keys of a check whose value may be a file's name, with no scheme before it."""


@dataclass
class Library:
    published: set[Path] = field(default_factory=set)
    """The files of bundles, and the files that those refer to."""
    _found: dict[tuple[str, Path], Path] = field(default_factory=dict)

    def find(self, name: str, folder: Path) -> Path:
        if (name, folder) not in self._found:
            self._found[name, folder] = self._search(without_scheme(name), folder)
        return self._found[name, folder]

    def _search(self, name: str, folder: Path) -> Path:
        templates = [above / _TEMPLATES for above in folders_above(folder)]
        places = [resolve(name, folder), *(each / f"{name}.yaml" for each in templates)]
        if path := next(filter(is_file, places), None):
            return path
        if registry.has("bundles", name):
            return self._bundle(name)
        known = [entry.name for entry in registry.entries("bundles")]
        known += [path.stem for each in templates for path in each.glob("*.yaml")]
        near = Keys.nearest(name, known, cutoff=0.6)
        raise SuiteError(
            f"neither {name} nor {_TEMPLATES}/{name}.yaml exists, and no installed package has "
            f"a bundle of that name{registry.broken_note()}"
            + (f"; did you mean '{near}'?" if near else "")
        )

    def _bundle(self, name: str) -> Path:
        path = registry.load("bundles", name)
        if not (isinstance(path, Path) and is_file(path)):
            raise SuiteError(f"the bundle '{name}' must be the Path of a file, but it is {path!r}")
        self.published.add(path)
        return path

    def read(self, path: Path) -> Any:
        """A file's checks. In a bundle, paths start at its own folder and not at the suite's."""
        data = read_document(path)
        if path not in self.published:
            return data
        return self._anchored(Pointers(data, path.parent).expand(data), path.parent)

    def _anchored(self, value: Any, folder: Path, key: object = None) -> Any:
        if isinstance(value, list):
            return [self._anchored(item, folder) for item in value]
        if isinstance(value, dict):
            value = {name: self._anchored(item, folder, name) for name, item in value.items()}
            is_command = "type" in value and ("command" in value or "script" in value)
            if is_command and not (cwd := str(value.get("cwd") or "")).startswith("{{"):
                value["cwd"] = str(resolve(cwd, folder))
            return value
        if is_reference(value) or (key in _BARE_PATHS and is_file(folder / str(value))):
            self.published.add(path := resolve(without_scheme(value), folder))
            return as_reference(path)
        return value
