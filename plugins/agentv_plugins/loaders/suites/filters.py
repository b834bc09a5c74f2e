"""A suite's `nunjucksFilters`: functions in JavaScript files that its templates can use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentv_core import Scope, SuiteError
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.toolkit.files.references import Reference
from agentv_plugins.toolkit.scripting.at_load import call_at_load
from agentv_plugins.toolkit.scripting.functions import require_function


@dataclass(frozen=True, eq=False)
class _Filter:
    name: str
    file: Reference
    env: Mapping[str, str] = field(repr=False)

    def __call__(self, *values: Any) -> Any:
        return call_at_load(self.file, self.name, list(values), self.env)


def read_filters(
    written: Mapping[str, Any], origin: Origin, scope: Scope
) -> tuple[tuple[str, _Filter], ...]:
    filters = []
    for name, path in written.items():
        with origin.blamed(name):
            if not isinstance(path, str):
                raise SuiteError("must be the path of a JavaScript file")
            file = Reference.parse(path, scope.base_dir)
            require_function(file, name, scope.env)
        filters.append((name, _Filter(name, file, scope.env)))
    return tuple(filters)
