"""Orders the calls whose prompts start alike, so that a vendor's cache can serve the later ones."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

from agentv_core.model.target import Request

_DEPTH = 8
"""Turns of the event loop to wait. A check starts one turn later for each group that it is in."""


class Prefixes:
    """A vendor has a prefix only once it has answered, so calls that go at once would all miss."""

    def __init__(self) -> None:
        self._first: dict[Hashable, tuple[Request, asyncio.Event]] = {}

    @asynccontextmanager
    async def in_turn(self, key: Hashable, request: Request) -> AsyncIterator[None]:
        """Holds a call until the first with its key has ended, and sets `shares_prefix` on both."""
        if key in self._first:
            first, ended = self._first[key]
            first.shares_prefix = request.shares_prefix = True
            await ended.wait()
        else:
            self._first[key] = request, (ended := asyncio.Event())
            try:
                for _ in range(_DEPTH):
                    await asyncio.sleep(0)
                if request.shares_prefix:
                    yield
                    return
            finally:
                del self._first[key]
                ended.set()
        yield
