"""What targets and graders are told of a test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol

from agentv_core.model.identity import TestIds
from agentv_core.model.messages import Message


class Workspace(Protocol):
    """Gives a case a working folder of its own. Its `str` stands for it when runs are resumed.

    One that also has `keep(folder)`, which gives JSON data for the row, and
    `restore(folder, kept, files)` lets its cases be graded again.
    """

    def open(self, test_id: str) -> AbstractAsyncContextManager[Path]:
        """A fresh folder that lasts until the case is graded."""

    def changes(self, folder: Path) -> str:
        """A diff of what the target did to that folder."""


@dataclass(slots=True, kw_only=True, eq=False)
class BaseTest:
    """A test's own data, apart from what runs it: its prompts, targets and checks."""

    Ids: ClassVar = TestIds
    """`Ids().derive(vars)` gives the ids of a suite's unnamed tests, one after the other."""

    id: str = ""
    description: str = ""
    vars: Mapping[str, Any] = field(default_factory=dict)
    metadata: Mapping[str, Any] | None = None
    expected_output: Any = None
    criteria: str | None = None
    """The goal in words. It is context for graders, not a check."""
    history: Sequence[Message] = ()
    """What was said in the earlier tests of its conversation."""
    threshold: float | None = None
    """The weighted score that passes. Without one, every check must pass."""
    timeout: float | None = None
    """Seconds for each call to a target or a script."""
    workspace: Workspace | None = None
    """Its `open(test_id)` gives a fresh folder, and its `changes(folder)` the diff of that."""
