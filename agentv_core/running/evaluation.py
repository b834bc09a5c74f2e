"""Runs suites into a run folder."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    closing,
    suppress,
)
from datetime import UTC, datetime
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

from agentv_core.common.batches import in_batches
from agentv_core.common.errors import AgentVError, SuiteError
from agentv_core.common.git import git_head
from agentv_core.common.threads import tidying_up
from agentv_core.model.results import EvaluationResult
from agentv_core.model.summary import SuiteInfo, Summary
from agentv_core.plugins.lifecycle import managers, within
from agentv_core.plugins.registry import registry
from agentv_core.running.budget import Budget
from agentv_core.running.executors import Executor, LocalExecutor, Work
from agentv_core.running.options import KEPT_OPTIONS, Observer, RunOptions, StrPath, settle
from agentv_core.running.planning import cases, plan
from agentv_core.running.runner import Runner
from agentv_core.running.stages import execute, stage
from agentv_core.storage.history import folder_to_resume, new_run_path
from agentv_core.storage.journal import UNGRADED
from agentv_core.storage.reports import ended_by, preparing, withdraw
from agentv_core.storage.run import Run, find_exporter, require_not_among
from agentv_core.storage.run_folder import RunFolder
from agentv_core.storage.tally import Tally
from agentv_core.suites.suite import Suite
from agentv_core.suites.test import Case

if TYPE_CHECKING:
    from agentv_core.running.resume import Keep, Resumption

CASES_AT_ONCE = 16


class Evaluation:
    """Suites that are checked and planned. Nothing is called or written until `run`."""

    def __init__(self, suites: Sequence[Suite], options: RunOptions) -> None:
        self.suites = suites
        self.answers_from: Run | None = None
        """The run whose answers `replay` gives. Resuming asks again if their code has changed."""
        self.unfinished: str | None = None
        """Why the run lacks cases even once all that are planned have run."""
        self.outdated: set[str] = set()
        """Targets' labels, or `""` for the checks, whose results a resumed run must not keep."""
        self.selects_all = False
        """The run has only what `select` keeps, so resuming runs no case that it leaves out."""
        self.amend: Callable[[Run], Run] = lambda run: run
        """Gives the run as it is to be exported and returned."""
        self.resumes = any(options.get(k) for k in ("resume", "retry_errors", "retry_failures"))
        named = options.get("run_dir")
        self.folder = self.to_resume(named) if self.resumes else Path(named or new_run_path())
        self._given = options
        if self.resumes:
            from agentv_core.running.resume import resumed_options

            self._given = resumed_options(self.folder, suites, options)
        self.options = settle(self._given, suites)
        if select := self.options.get("select"):
            self.options["select"] = lambda case: case.is_needed or select(case)
        self.outputs = [Path(output) for output in self.options.get("outputs") or ()]
        for output in self.outputs:
            find_exporter(output)
        self.plan = plan(suites, self.options, final=not any(s.provisional for s in suites))
        """It has the `total` of cases, their `columns`, and the suites that are `checked`."""
        for output in self.outputs:
            require_not_among(output, map(Path, self._files()))

    def groups(self) -> Iterator[list[Case]]:
        """The cases that `run` would run: those selected, less those that a resumed run has.

        Each list is to be run together. It has one case, unless they are compared or follow on.
        """
        return self._left(self._earlier(lambda _: None))

    @staticmethod
    def preparing(outputs: Sequence[StrPath] | None = None) -> AbstractContextManager[set[str]]:
        """A block in which to load suites and plan them. It gives the set of files that they read.

        If it fails, each of the `outputs` that exists is replaced with a report that says why.
        """
        return preparing(() if outputs is None else outputs)

    @staticmethod
    def to_resume(run_dir: StrPath | None) -> Path:
        """The folder that resuming with this `run_dir` would go on with."""
        return folder_to_resume(run_dir)

    @staticmethod
    def around(what: Suite | Sequence[Suite]) -> AbstractAsyncContextManager[None]:
        """The plugins' hooks around a suite or a whole run, for a caller who runs `groups`."""
        if isinstance(what, Suite):
            return within(managers("suite", suite=what))
        return within(managers("run", suites=what))

    async def finalize(self, stack: AsyncExitStack, folder: Path | None = None) -> None:
        """Have plugins settle the `provisional` suites, and plan again. `stack` tears them down.

        `run` does this itself. It is for a caller who runs `groups`.
        """
        provisional = [suite for suite in self.suites if suite.provisional]
        for suite in provisional:
            name = suite.name or "the suite"
            if not (around := managers("plan", suite=suite, folder=folder)):
                raise AgentVError(
                    f"{name} is provisional, but no plugin has an agentv_around_plan hook to set "
                    f"it up{registry.broken_note()}"
                )
            if failure := await stack.enter_async_context(stage(name, around, self._stop)):
                raise AgentVError(failure)
        if provisional:
            self.plan = plan(self.suites, self.options)

    def _stop(self, reason: str) -> None:
        self.unfinished = reason

    def _earlier(self, keep: Keep) -> Resumption | None:
        if not self.resumes:
            return None
        from agentv_core.running.resume import Resumption

        everything = cases(self.suites, self.options)
        return Resumption(
            self.folder, everything, self.options, keep, self.outdated, selects_all=self.selects_all
        )

    def _left(self, earlier: Resumption | None) -> Iterator[list[Case]]:
        everything = cases(self.suites, self.options)
        select = self.options.get("select")
        left = earlier.remaining(everything) if earlier else filter(select, everything)
        if replay := self.options.get("replay"):
            left = _replayed(left, replay)
        for name, group in groupby(left, attrgetter("group")):
            if name:
                yield list(group)
            else:
                yield from ([case] for case in group)

    async def run(self) -> Run:
        """Run the cases, save their rows, and export the results, however the run ends."""
        summary = self._new_summary()
        withdraw(self.outputs, summary, self._files())  # in case the process is killed
        run = None
        try:
            name, _, argument = (self.options.get("executor") or "").partition(":")
            executor = (registry.load("executors", name) if name else LocalExecutor)(argument)
            async with AsyncExitStack() as set_up:
                await self.finalize(set_up, self.folder)
                if lacking := self.plan.require_sound():
                    raise SuiteError("\n".join(lacking))
                await asyncio.sleep(0)  # so that Ctrl-C while planning leaves no empty run
                with closing(RunFolder(self.folder, resume=self.resumes)) as folder:
                    run = Run(folder.results)
                    run.summary = await self._fill(folder, summary, executor, set_up)
        except BaseException as error:
            if run is None:
                withdraw(self.outputs, ended_by(error, summary), self._files())
            else:
                with tidying_up(), suppress(AgentVError, OSError):
                    self._export(run)
            raise
        return self._export(run)

    def _export(self, run: Run) -> Run:
        run = self.amend(run)
        for output in self.outputs:
            run.export(output)
        return run

    def _files(self) -> set[str]:
        return {file for suite in self.suites for file in suite.files}

    def _new_summary(self) -> Summary:
        given: dict[str, Any] = dict(self._given)
        described = "; ".join(dict.fromkeys(s.description for s in self.suites if s.description))
        commit, branch = git_head()
        return Summary(
            run_id=self.folder.resolve().name,
            description=given.get("description") or described or None,
            git_commit=commit,
            git_branch=branch,
            state="running",
            started=datetime.now(UTC).isoformat(timespec="milliseconds"),
            min_pass_rate=given.get("min_pass_rate"),
            allow_unchecked=bool(given.get("allow_unchecked")),
            options={key: given[key] for key in KEPT_OPTIONS if given.get(key) is not None},
            replaced=sorted({name for suite in self.suites for name in suite.replaced}),
        )

    async def _fill(
        self, folder: RunFolder, summary: Summary, executor: Executor, set_up: AsyncExitStack
    ) -> Summary:
        began, options = monotonic(), self.options
        tally = Tally(self.plan.columns, self.suites)
        # Setting up may have changed the suites.
        summary.suites, summary.planned = [*map(_describe, self.suites)], self.plan.total
        folder.write_summary(summary)
        total, kept = self.plan.total, 0
        observer = options.get("observer") or Observer()

        def keep(row: EvaluationResult) -> None:
            tally.add(row)
            observer.retained(row)

        if earlier := self._earlier(keep):
            earlier.apply(folder)
            total, kept = earlier.left, earlier.kept
            summary.planned = total + kept
        summary.filtered = total + kept < self.plan.total + self.plan.unselected

        def save(rows: Sequence[EvaluationResult]) -> None:
            masked = [row.without_secrets() for row in rows]
            folder.append(b"".join([line for _, line in masked]))
            for row, _ in masked:
                tally.add(row)
            for row, _ in masked:
                observer.finished(row)
                if registry.implementers("result"):
                    registry.call("result", result=row)

        runner = Runner(options, journal=self.folder.resolve())
        if runner.journal:
            runner.journal.begin(self._files())
            if (source := self.answers_from) is not None:
                runner.journal.inherit(source.folder, {c.target for c in source.summary.columns})
        limits = [CASES_AT_ONCE, *(target.limit(None) for target in self.plan.called)]
        money = options.get("budget_usd")
        groups = chain.from_iterable(in_batches(self._left(earlier)))
        work = Work(groups, save, runner, min(total, options.get("jobs") or max(limits)))
        work.budget = None if money is None else Budget(money)
        work.suites, work.called = self.suites, list(self.plan.called)
        observer.started(self.folder, total, kept)
        summary.state = "interrupted"
        try:
            await execute(executor, work)
            await set_up.aclose()
            work.stop_reason = work.stop_reason or self.unfinished
            summary.state = "stopped" if work.stop_reason else "complete"
        finally:
            tally.fill(summary)
            summary.duration_s = round(monotonic() - began, 3)
            summary.stop_reason = work.stop_reason
            if summary.state == "complete" and summary.totals.cases < total + kept:
                summary.state, summary.stop_reason = "stopped", "some cases were never run"
            with suppress(OSError):  # on a full disk the rows stand, and readers add them up
                folder.write_summary(summary)
                if summary.state == "complete" and not options.get("select"):
                    (self.folder / UNGRADED).unlink(missing_ok=True)
        return Summary.model_validate_json(summary.to_json())  # without secrets, as it is exported


def _describe(suite: Suite) -> SuiteInfo:
    return SuiteInfo(
        name=suite.name,
        description=suite.description,
        path=str(suite.path) if suite.path else None,
        min_pass_rate=suite.settings.get("min_pass_rate"),
    )


def _replayed(selected: Iterable[Case], replay: Callable[[Case], Any]) -> Iterator[Case]:
    for case in selected:
        case.stored = replay(case)
        yield case
