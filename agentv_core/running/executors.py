"""Where cases run. An executor takes them from the work and hands back rows."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from time import monotonic

from agentv_core.model.results import EvaluationResult
from agentv_core.model.target import Target
from agentv_core.running.budget import Budget
from agentv_core.running.runner import Runner, is_instant
from agentv_core.suites.suite import Suite
from agentv_core.suites.test import Case


@dataclass(eq=False, repr=False)
class Work:
    """The cases of a run, in groups that are mostly of one, and the one place where rows go."""

    groups: Iterator[list[Case]]
    save: Callable[[Sequence[EvaluationResult]], None]
    runner: Runner
    """Runs a group in this process."""
    concurrency: int
    """How many cases to have in flight."""
    budget: Budget | None = None
    suites: Sequence[Suite] = ()
    called: Sequence[Target] = ()
    """The targets and judges that the cases will call."""
    only: str | None = None
    """While a plugin is around one suite, its name: no other's cases are given out."""
    exhausted: bool = False
    """No more cases will be given out for now. Those in flight must still be finished."""
    stop_reason: str | None = None
    """Set this to end the run as `stopped`, with the rows so far."""
    _next: list[Case] = field(default_factory=list)
    _active: int = 0
    _progress: asyncio.Event = field(default_factory=asyncio.Event)

    def stop(self, reason: str) -> None:
        """End the run as `stopped`."""
        self.stop_reason = reason

    def peek(self) -> list[Case]:
        """The group that is next, which is empty after the last."""
        self._next = self._next or next(self.groups, [])
        return self._next

    def take(self) -> list[Case]:
        """The next group. If it is empty, the work is `exhausted` or `progress` is awaited."""
        if self.exhausted:
            return []
        group = self.peek()
        if not group or self.only not in (None, group[0].suite):
            self.exhausted = True
            return []
        if self.budget and not self.budget.admits(self._active, len(group)):
            if not self._active:
                self.stop_reason, self.exhausted = self.budget.reason, True
            return []
        self._next = []
        self._active += len(group)
        return group

    def finish(self, *rows: EvaluationResult) -> None:
        """Hand in the row for each case that was taken, exactly once."""
        self._active -= len(rows)
        self.save(rows)
        if self.budget:
            for row in rows:
                self.budget.add(row)
        self._progress.set()

    async def progress(self) -> None:
        """Wait until a case in flight is finished."""
        if self._active and not self.exhausted:
            self._progress.clear()
            await self._progress.wait()


class Executor(ABC):
    """Decides where cases run."""

    def __init__(self, argument: str = "") -> None:
        self.argument = argument
        """What follows the colon in `--executor NAME:ARGUMENT`."""

    def open(self, work: Work) -> AbstractAsyncContextManager[object]:
        """Holds what lasts for the whole run, such as a cluster. `run` may be called many times."""
        return nullcontext()

    @abstractmethod
    async def run(self, work: Work) -> None:
        """Take groups until the work is exhausted, and finish each row that a `Runner` gives."""


class LocalExecutor(Executor):
    """Runs cases on this event loop."""

    async def run(self, work: Work) -> None:
        lanes = [asyncio.create_task(self._lane(work)) for _ in range(work.concurrency)]
        try:
            await asyncio.gather(*lanes)
        finally:
            for lane in lanes:
                if not lane.cancelling():  # a second one would cut its case's teardown short
                    lane.cancel()
            await asyncio.gather(*lanes, return_exceptions=True)

    async def _lane(self, work: Work) -> None:
        due = 0.0
        while not work.exhausted:
            if group := work.take():
                await self._run_from(group, work, due)
            else:
                await work.progress()
            if monotonic() > due:  # cases that never wait would otherwise shut out Ctrl-C
                await asyncio.sleep(0)
                due = monotonic() + 0.005

    @staticmethod
    async def _run_from(group: list[Case], work: Work, due: float) -> None:
        """Instant cases are in flight together, since a step is quicker for many rows at once."""
        rows = await work.runner.run(group)
        try:
            if is_instant(group):
                while (
                    len(rows) < work.concurrency
                    and monotonic() < due
                    and is_instant(work.peek())
                    and (group := work.take())
                ):
                    rows += await work.runner.run(group)
        finally:
            work.finish(*rows)
