"""The base of checks that need to know where their suite is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import PrivateAttr

from agentv_core import Grader, Scope


@dataclass(frozen=True)
class Place:
    """Where a check was written: the part of its scope that it needs when it runs."""

    base_dir: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)


class RunsCode(Grader):
    """A check that remembers the folder and the environment of its suite."""

    runs_code = True

    _place: Place = PrivateAttr()

    def model_post_init(self, context: Any, /) -> None:
        scope = context if isinstance(context, Scope) else Scope()
        self._place = Place(scope.base_dir, dict(scope.env))
