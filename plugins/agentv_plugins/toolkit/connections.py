"""The connections that requests to web services share."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from aiohttp import ClientResponse, ClientSession

_AT_ONCE = 2
"""Seconds. A server that hangs up later than this has been working on the request."""


class Pool:
    """The open connections of one event loop, and the system's proxies."""

    def __init__(self) -> None:
        from urllib.request import getproxies

        import aiohttp

        trace = aiohttp.TraceConfig()
        trace.on_connection_reuseconn.append(_note_reuse)
        self._session = _session(traces=[trace])
        self._unpooled = _session(force_close=True)
        self.proxies = getproxies()
        self.users = 0

    async def request(self, method: str, url: str, **how: Any) -> ClientResponse:
        """A request that crosses the server's closing of an idle connection goes on a new one."""
        import aiohttp

        attempt, started = {"reused": False}, perf_counter()
        try:
            return await self._session.request(method, url, trace_request_ctx=attempt, **how)
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError):
            if not attempt["reused"] or perf_counter() - started > _AT_ONCE:
                raise
        return await self._unpooled.request(method, url, **how)

    async def close(self) -> None:
        await self._session.close()
        await self._unpooled.close()


def _session(*, traces: list[Any] | None = None, force_close: bool = False) -> ClientSession:
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=force_close),
        cookie_jar=aiohttp.DummyCookieJar(),  # one case must not see another's cookies
        timeout=aiohttp.ClientTimeout(),
        trust_env=False,  # it would send the logins in .netrc
        trace_configs=traces,
    )


async def _note_reuse(_client: ClientSession, trace: SimpleNamespace, _details: object) -> None:
    trace.trace_request_ctx["reused"] = True


_pools: dict[asyncio.AbstractEventLoop, Pool] = {}


@asynccontextmanager
async def connections() -> AsyncIterator[Pool]:
    """Requests share connections while any such block is open. Enter one as a run's resource."""
    if (loop := asyncio.get_running_loop()) not in _pools:
        _pools[loop] = Pool()
    pool = _pools[loop]
    pool.users += 1
    try:
        yield pool
    finally:
        pool.users -= 1
        if not pool.users:
            await _pools.pop(loop).close()
