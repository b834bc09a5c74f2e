"""Sends each request once, and on a used connection only if the server is known to keep those."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from typing import Any
from urllib.request import getproxies

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from agentv_core import explain
from agentv_plugins.toolkit.unreachable import HungUpError

IDLE = 1.5
"""Seconds for which an idle connection is kept. Gunicorn closes one after 2, and Node after 5."""
TRIAL = 0.05
"""Seconds that a server's first connection must stay open after the reply, for any to be reused."""

_IDEMPOTENT = ("GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE")


class _Keeping(aiohttp.TCPConnector):
    """Some servers hang up after each reply without saying so, which loses the next request."""

    def __init__(self) -> None:
        super().__init__(limit=0, keepalive_timeout=IDLE)
        self.keeps: dict[tuple[str | None, int | None], bool] = {}
        """For each host and port, `False` while it is on trial and `True` once it has passed."""

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **how: Any) -> Connection:
        if (server := (req.url.raw_host, req.url.port)) in self.keeps:
            return await super().connect(req, *args, **how)
        self.keeps[server] = False
        try:
            connection = await super().connect(req, *args, **how)
        except BaseException:
            del self.keeps[server]
            raise
        transport, loop = connection.transport, asyncio.get_running_loop()

        def decide() -> None:
            if transport is None or transport.is_closing():
                del self.keeps[server]
            else:
                self.keeps[server] = True

        def released() -> None:
            loop.call_later(TRIAL, decide)

        connection.add_callback(released)
        return connection


async def _once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp would repeat some requests itself, whatever the suite says about retries."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError) as error:
        raise HungUpError(
            f"the server closed the connection without a reply ({explain(error)})",
            transient=request.method in _IDEMPOTENT,
        ) from error


def _session(connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),  # one case must not see another's cookies
        timeout=aiohttp.ClientTimeout(),
        trust_env=False,  # it would send the logins in .netrc
        skip_auto_headers=["content-type"],  # servers refuse the type that aiohttp makes up
        middlewares=[_once],
    )


class Pool:
    """The open connections of one event loop, and the system's proxies."""

    def __init__(self) -> None:
        self._keeping = _Keeping()
        self._reusing = _session(self._keeping)
        self._closing = _session(aiohttp.TCPConnector(limit=0, force_close=True))
        self.proxies = getproxies()
        self.users = 0

    def request(self, method: str, url: str, **how: Any) -> Awaitable[aiohttp.ClientResponse]:
        """One request. Redirects are not followed."""
        is_on_trial = not self._keeping.keeps.get(
            ((address := URL(url)).raw_host, address.port), True
        )
        session = self._closing if is_on_trial else self._reusing
        return session.request(method, address, allow_redirects=False, **how)

    async def close(self) -> None:
        await self._reusing.close()
        await self._closing.close()
