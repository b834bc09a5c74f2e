"""Says why a request never got to its server, or had no reply."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterator
from urllib.parse import urlsplit

from agentv_core import TargetError

_TUNNEL_ERRORS = ("ProxyError", "ClientHttpProxyError")
"""What httpx and aiohttp raise when a proxy answers `CONNECT` with a failure."""


class HungUpError(TargetError):
    """The connection ended before the reply began. The server may have acted on the request."""


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An exception, and then each one that led to it."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def unreachable(error: BaseException, url: str, proxy: str | None) -> TargetError | None:
    """The error to raise, if the request stopped at its proxy or found no server."""
    for cause in causes(error):
        if isinstance(cause, (ConnectionRefusedError, socket.gaierror)):
            why = "nothing is listening" if isinstance(cause, ConnectionError) else "unknown host"
            if proxy:
                variable = f"{urlsplit(url).scheme.upper()}_PROXY"
                message = f"the proxy {_origin(proxy)}: {why}. Check {variable}"
            else:
                message = f"{_origin(url)}: {why}. Check the address, and that the server is up"
            return TargetError(f"cannot connect to {message}", transient=True)
        is_tunnel = type(cause).__name__ in _TUNNEL_ERRORS
        if proxy and is_tunnel and (status := re.match(r"\d{3}", str(cause))):
            return turned_away(int(status[0]), url, proxy)
    return None


def turned_away(status: int, url: str, proxy: str) -> TargetError:
    """The error for a status that came from the proxy, and not from the server behind it."""
    advice = (
        "Give the right login in its URL, as in http://USER:PASSWORD@HOST:PORT"
        if status == 407
        else f"Check the address, or add {urlsplit(url).hostname} to NO_PROXY to reach it directly"
    )
    return TargetError(
        f"the proxy {_origin(proxy)} answered HTTP {status} for {_origin(url)}. {advice}",
        transient=status >= 500,
        fatal=status == 407,
    )


def _origin(url: str) -> str:
    """The rest of a URL may hold a password or a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
