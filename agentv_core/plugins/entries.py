"""One thing that a plugin announced, and which of several a name stands for."""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from importlib_metadata import Distribution

from agentv_core.common.errors import SuiteError, explain

BUILT_IN = "agentv"


def canonical(name: str) -> str:
    """`is_json` and `Is-JSON` are both `is-json`."""
    return name.strip().lower().replace("_", "-")


@dataclass(eq=False, repr=False)
class Entry:
    """A grader, a target or the like, which is imported only when its `value` is asked for."""

    kind: str
    name: str
    source: object
    origin: Distribution | None

    @cached_property
    def distribution(self) -> str:
        return canonical(self.origin.name) if self.origin else "local"

    @property
    def version(self) -> str:
        return self.origin.version if self.origin else ""

    @cached_property
    def value(self) -> Any:
        if not isinstance(self.source, str):
            return self.source
        try:
            return pkgutil.resolve_name(self.source)
        except (Exception, SystemExit) as error:
            raise SuiteError(
                f"'{self.name}' comes from the plugin {self.distribution} ({self.source}), "
                f"which cannot be loaded: {explain(error)}"
            ) from error


def settle(name: str, holders: list[Entry]) -> Entry:
    """A built-in keeps its name. Between outsiders, the user must choose."""
    if len(holders) > 1:
        holders = [entry for entry in holders if entry.distribution == BUILT_IN] or holders
    if len({id(entry.origin) for entry in holders}) > 1:
        choices = " or ".join(sorted(f"'{e.distribution}/{e.name}'" for e in holders))
        raise SuiteError(f"more than one plugin provides '{name}': {choices}")
    return holders[0]
