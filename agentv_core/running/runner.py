"""Runs cases in one process, whoever hands them out: an executor, a worker, pytest or `grade`."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from agentv_core.calling.session import Session
from agentv_core.common.caching import from_cwd
from agentv_core.common.secrets import remember_environment
from agentv_core.model.results import EvaluationResult
from agentv_core.plugins.registry import registry
from agentv_core.running.attempt import Attempt
from agentv_core.running.options import RunOptions
from agentv_core.storage.history import CACHE
from agentv_core.storage.journal import Journal
from agentv_core.suites.test import Case, has_rivals

_waits = attrgetter("waits")


def is_instant(group: Sequence[Case]) -> bool:
    """Whether it is one case that calls nothing and runs no script, and so is free to run again."""
    if len(group) != 1 or registry.implementers("around_case"):
        return False
    case = group[0]
    test, target = case.test, case.target
    return (target.instant or case.stored is not None or test.output is not None) and not (
        any(map(_waits, test.checks))
        or test.transform
        or target.transform
        or test.workspace
        or test.around
        or test.dialogue
        or case.prompt.make
    )


class Runner:
    """Holds what the cases of a run share: limits, the cache, and graders' resources."""

    CACHE = CACHE
    """The folder of the cache, from the working folder."""

    def __init__(
        self, options: RunOptions, *, journal: Path | bool = False, beside: Runner | None = None
    ) -> None:
        """`journal` is the run folder in which to note what resuming needs.

        With `True`, those notes gather in `self.journal.unwritten`, for a runner that can write.
        A runner `beside` another uses its resources, and leaves the closing of them to it.
        """
        remember_environment()
        cache_dir = from_cwd(CACHE) if options.get("cache", True) else None
        self.session = Session(options.get("jobs"), options.get("timeout"), cache_dir)
        self._replays = bool(options.get("replay"))
        self._owns_resources = beside is None
        if beside:
            self.session.resources = beside.session.resources
        self.journal = Journal(None if journal is True else journal) if journal else None

    async def run(self, group: Sequence[Case]) -> list[EvaluationResult]:
        """The rows of one case, or of the cases of one group. Their secrets are not masked yet."""
        if len(group) == 1 and not (group[0].test.follow or has_rivals(group[0].test)):
            return [await Attempt(group[0], self.session, self.journal).run()]
        from agentv_core.running.groups import Group

        return await Group(self.session, self.journal, replays=self._replays).run(group)

    async def aclose(self) -> None:
        """Close the cache and the graders' resources."""
        self.session.close()
        if self._owns_resources:
            await self.session.resources.aclose()
