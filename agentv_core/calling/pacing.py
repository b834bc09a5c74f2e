"""How fast one provider is called, and what happens when it pushes back."""

from __future__ import annotations

import asyncio
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic

from agentv_core.common.errors import TargetError
from agentv_core.model.target import Target

LONGEST_WAIT = 300
"""Seconds. A provider that asks for a longer pause is given up on rather than hammered."""


class RateLimiter:
    """Admits calls to one provider. After a 429 all wait, and fewer go at once for a while."""

    def __init__(self, target: Target, jobs: int | None, share: float) -> None:
        """`share` is the part of the provider's limits that this process may use."""
        own = target.call_options
        per_minute = own.requests_per_minute
        self.limit = max(1, int(target.limit(jobs) * share))
        self.retries = own.retries
        self.stopped: TargetError | None = None
        self._spacing = max(60 / per_minute if per_minute else 0, own.delay or 0) / share
        self._first_delay = own.first_retry_delay
        self._longest_delay = own.longest_retry_delay
        self._growth = own.backoff_factor
        self._allowed = float(self.limit)
        self._active = 0
        self._not_before = 0.0
        self._cut_at = 0.0
        self._answered = False
        self._halted = asyncio.Event()
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._queue:
            while not self.stopped:
                if self._active >= int(self._allowed):
                    self._freed.clear()
                    await self._freed.wait()
                elif (pause := self._not_before - monotonic()) > 0:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._halted.wait(), pause)
                else:
                    break
            if self.stopped:
                raise TargetError(str(self.stopped), fatal=True)
            self._active += 1
            self._not_before = monotonic() + self._spacing
        try:
            yield
        finally:
            self._active -= 1
            self._freed.set()

    def succeeded(self) -> None:
        self._answered = True
        self._allowed = min(self.limit, self._allowed + 0.25)

    def failed(self, error: TargetError, attempt: int) -> float | None:
        """Take note of a failure. Returns the seconds to wait before trying again, if we should.

        A failure that is both transient and fatal, such as a refused connection, stops a provider
        only when the retries are spent and it has never answered.
        """
        delay = error.retry_after
        if delay is None:
            delay = min(self._first_delay * self._growth ** min(attempt, 50), self._longest_delay)
            delay *= random.uniform(0.75, 1)
        elif error.transient and delay > LONGEST_WAIT:
            error.args = (f"{error} (it asks for a pause of {delay:.0f} s)",)
            self._stop(error)
            return None
        if error.throttled:
            now = monotonic()
            self._not_before = max(self._not_before, now + delay)
            if now > self._cut_at:  # one burst of refusals is one signal
                self._allowed = max(1, self._allowed / 2)
                self._cut_at = self._not_before
        if error.transient and attempt < self.retries:
            return delay
        if error.fatal and not (error.transient and self._answered):
            self._stop(error)
        return None

    def _stop(self, error: TargetError) -> None:
        self.stopped = self.stopped or error
        self._halted.set()
