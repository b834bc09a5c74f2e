"""Takes an executor through a run, inside the hooks around the run and around each suite."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Any

from agentv_core.common.errors import AgentVError, NoVerdictError, explain
from agentv_core.common.threads import tidying_up
from agentv_core.plugins.lifecycle import managers, within
from agentv_core.running.executors import Executor, LocalExecutor, Work

Stop = Callable[[str], None]


async def execute(executor: Executor, work: Work) -> None:
    """Run all the work. Whatever happens, everything that was set up is torn down."""
    async with stage("the run", managers("run", suites=work.suites), work.stop) as failure:
        if failure:
            raise AgentVError(failure)
        async with _entered("the cache or a grader's resource", [_closing(work)], work.stop):
            if work.peek():
                async with executor.open(work):
                    await _each_suite(executor, work)


async def _closing(work: Work) -> AsyncIterator[None]:
    try:
        yield
    finally:
        await work.runner.aclose()


async def _each_suite(executor: Executor, work: Work) -> None:
    around = {suite.name: managers("suite", suite=suite) for suite in work.suites}
    local = {suite.name for suite in work.suites if suite.local}
    if not (local or any(around.values())):
        await executor.run(work)  # one suite's last cases may overlap the next one's first
        return
    while (group := work.peek()) and not work.stop_reason:
        work.only, work.exhausted = (name := group[0].suite), False
        if name not in around:  # the executor gave up on it
            return
        async with stage(name or "the suite", around.pop(name), work.stop) as failure:
            if not failure:
                await (LocalExecutor() if name in local else executor).run(work)
            while failure and (group := work.take()):
                for case in group:
                    case.stored = NoVerdictError(failure)
                work.finish(*await work.runner.run(group))


@asynccontextmanager
async def stage(what: str, around: list[Any], stop: Stop) -> AsyncIterator[str | None]:
    """Gives the message of a setup that failed, and tells `stop` that of a teardown that did."""
    with tidying_up() if around else nullcontext():
        async with _entered(what, around, stop) as failure:
            yield failure


@asynccontextmanager
async def _entered(what: str, around: list[Any], stop: Stop) -> AsyncIterator[str | None]:
    stack, failure = AsyncExitStack(), None
    try:
        await stack.enter_async_context(within(around))
    except Exception as error:
        failure = f"the setup of {what} failed: {explain(error)}"
    async with stack:
        yield failure
        try:
            await stack.aclose()
        except Exception as error:
            stop(f"the teardown of {what} failed: {explain(error)}")
