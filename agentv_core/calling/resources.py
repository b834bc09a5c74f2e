"""Costly things, such as connections, that graders and targets open once for a whole run."""

from __future__ import annotations

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import AsyncExitStack, contextmanager
from functools import cached_property
from inspect import isgenerator
from typing import Any

from agentv_core.plugins.lifecycle import enter

_Key = tuple[object, str]


def _key(factory: Callable[..., Any], arguments: tuple[Any, ...]) -> _Key:
    """A method is one factory, whichever of a grader's many instances it is taken from."""
    return getattr(factory, "__func__", factory), repr(arguments)


class Resources:
    """One value for each factory and arguments. They are closed in reverse order."""

    def __init__(self) -> None:
        self._open: dict[_Key, Any] = {}
        self._lock = threading.RLock()
        self._turns: defaultdict[_Key, asyncio.Lock] = defaultdict(asyncio.Lock)

    @cached_property
    def _stack(self) -> AsyncExitStack:
        return AsyncExitStack()

    def get(self, factory: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        with self._lock:
            if (key := _key(factory, arguments)) not in self._open:
                made = factory(*arguments)
                manager = contextmanager(lambda: made)() if isgenerator(made) else made
                self._open[key] = self._stack.enter_context(manager)
            return self._open[key]

    async def aget(self, factory: Callable[..., Any], *arguments: Any) -> Any:
        async with self._turns[key := _key(factory, arguments)]:
            if key not in self._open:
                self._open[key] = await enter(self._stack, factory(*arguments))
            return self._open[key]

    async def aclose(self) -> None:
        if self._open:
            self._open.clear()
            await self._stack.aclose()
