"""Enters the context managers that plugins put around a run, a suite, a case and a call."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from inspect import isasyncgen, isgenerator
from typing import Any

from agentv_core.common.errors import AgentVError
from agentv_core.plugins.registry import registry


async def enter(stack: AsyncExitStack, manager: Any) -> Any:
    """Enter a context manager of either sort, or a generator that stands for one."""
    if isgenerator(source := manager):
        manager = contextmanager(lambda: source)()
    elif isasyncgen(source):
        manager = asynccontextmanager(lambda: source)()
    if hasattr(manager, "__aenter__"):
        return await stack.enter_async_context(manager)
    if not hasattr(manager, "__enter__"):
        raise AgentVError(
            "an `around` hook must yield once or return a context manager, but it returned "
            f"{manager!r}"
        )
    return stack.enter_context(manager)


@dataclass(eq=False, repr=False)
class _Failed(AbstractContextManager[None]):
    error: Exception

    def __enter__(self) -> None:
        raise self.error

    def __exit__(self, *_: object) -> None:
        return None


def managers(what: str, **arguments: object) -> list[Any]:
    """What the plugins would put around this, the outermost first. None is entered yet."""
    hook = f"around_{what}"
    try:
        return registry.call(hook, **arguments) if registry.implementers(hook) else []
    except Exception as error:  # a hook that is no generator has failed in its setup
        return [_Failed(error)]


@asynccontextmanager
async def within(entered: list[Any]) -> AsyncIterator[None]:
    """A block inside these managers. They see its exception, but cannot swallow it."""
    failure = None
    async with AsyncExitStack() as stack:
        try:
            for manager in entered:
                await enter(stack, manager)
            yield
        except BaseException as error:
            failure = error
            raise
    if failure is not None:
        raise failure
