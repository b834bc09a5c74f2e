"""The connections that requests to web services share."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentv_plugins.toolkit.connection_pool import Pool

_pools: dict[asyncio.AbstractEventLoop, Pool] = {}


@asynccontextmanager
async def connections() -> AsyncIterator[Pool]:
    """Requests share connections while any such block is open. Enter one as a run's resource."""
    if (loop := asyncio.get_running_loop()) not in _pools:
        from agentv_plugins.toolkit.connection_pool import Pool

        _pools[loop] = Pool()
    pool = _pools[loop]
    pool.users += 1
    try:
        yield pool
    finally:
        pool.users -= 1
        if not pool.users:
            await _pools.pop(loop).close()
