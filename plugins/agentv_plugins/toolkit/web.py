"""One HTTP request to a service that the suite names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

from agentv_core import Response, TargetError, clip, conceal, explain, redact
from agentv_plugins.toolkit.certificates import Tls, ssl_context, untrusted
from agentv_plugins.toolkit.connections import connections
from agentv_plugins.toolkit.retry_after import retry_after
from agentv_plugins.toolkit.unreachable import turned_away, unreachable

if TYPE_CHECKING:
    from aiohttp import ClientResponse

    from agentv_plugins.toolkit.connection_pool import Pool

MAX_BYTES = 4 * Response.MAX_LENGTH
MAX_REDIRECTS = 5

_LOGIN_OR_QUERY = re.compile(r"""(?<=://)[^\s/?#"'<>]*@|\?[^\s"'<>=?]*=[^\s"'<>]*""")
_LOGIN_PAGE = re.compile(
    r"(?i)(?<![a-z])(?:log[-_]?[io]n|sign[-_]?in|sso|saml|o?auth|authorize)(?![a-z])"
)


@dataclass(frozen=True, slots=True)
class Reply:
    """What a server answered, with its body as text."""

    status: int
    reason: str
    headers: dict[str, str]
    """Their names are in lower case."""
    text: str
    duration_ms: float
    """From the first request to the last byte."""
    redirected: bool
    arrivals: Sequence[tuple[int, float]] = ()
    """For each piece of the body, the line breaks in it and the milliseconds until it came."""

    def time_of_line(self, line: int) -> float:
        """The milliseconds until this many lines of the body had come."""
        for breaks, took in self.arrivals:
            if (line := line - breaks) <= 0:
                return took
        return self.duration_ms

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def excerpt(self) -> str:
        return clip(_without_queries(redact(self.text)[:2000]), 300)

    def failure(self) -> TargetError:
        said = self.headers.get("location")
        said = clip(_without_queries(said), 300) if said else self.excerpt
        return TargetError(
            f"HTTP {self.status} {self.reason}: {said}".removesuffix(": "),
            transient=self.status == 408 or self.status >= 500,
            throttled=self.status == 429,
            retry_after=retry_after(self.headers),
            fatal=self.status == 401,
        )


def _without_queries(text: str) -> str:
    """Text without the logins and the queries of the URLs in it, since either may hold a key."""
    return _LOGIN_OR_QUERY.sub("", text)


def proxy_for(url: str, system: Mapping[str, str], env: Mapping[str, str]) -> str | None:
    """The proxy for a URL, with the suite's variables laid over the system's settings."""
    import urllib.request

    own = {k.lower()[:-6]: value for k, value in env.items() if k.lower().endswith("_proxy")}
    parts = urlsplit(url)
    if not (proxy := {**system, **own}.get(parts.scheme)):
        return None
    for host in (parts.netloc, parts.hostname or ""):
        if (
            urllib.request.proxy_bypass_environment(host, own)  # type: ignore[attr-defined]
            if "no" in own
            else urllib.request.proxy_bypass(host)
        ):
            return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if re.search(r"[#?/].*@", proxy.partition("://")[2]):  # libraries would quote the password
        raise TargetError(
            f"the login in {parts.scheme.upper()}_PROXY holds one of # ? /, which end the host's "
            "name; write them as %23, %3F and %2F",
            fatal=True,
        )
    conceal({"url": proxy, "authorization": _split_login(proxy)[1]})
    return proxy


def _split_login(url: str) -> tuple[str, str | None]:
    """The URL without its login, and the `Authorization` header that stands for that."""
    from base64 import b64encode

    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    if not login:
        return url, None
    pair = unquote_to_bytes(login if ":" in login else f"{login}:")
    return parts._replace(netloc=host).geturl(), f"Basic {b64encode(pair).decode()}"


@lru_cache(maxsize=256)
def _conceal_once(url: str, *headers: tuple[str, str]) -> None:
    """Most requests of a run repeat their address and headers."""
    conceal({**dict(headers), "url": url})


async def send(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: str | bytes | None,
    env: Mapping[str, str],
    tls: Tls | None = None,
) -> Reply:
    """The reply, whatever its status. Headers are in lower case; the caller sets the time limit."""
    import aiohttp

    data = body.encode(errors="replace") if isinstance(body, str) else body
    proxy = None
    try:
        address, login = _split_login(url)
        if login:
            headers = {"authorization": login, **headers}
        _conceal_once(url, *headers.items())
        async with connections() as pool:
            proxy = proxy_for(address, pool.proxies, env)
            reply = await _exchange(pool, method, address, headers, data, env, tls, proxy)
    except aiohttp.InvalidURL:
        raise TargetError(
            f"the URL is not valid: {_without_queries(url.partition('?')[0])}"
        ) from None
    except aiohttp.ClientPayloadError as error:
        raise TargetError(f"the reply was cut short: {_without_queries(str(error))}") from None
    except (aiohttp.ClientError, ValueError) as error:
        if known := untrusted(error) or unreachable(error, url, proxy):
            raise known from None
        unsent = isinstance(error, aiohttp.ClientConnectorError)
        raise TargetError(
            f"the request failed: {_without_queries(redact(explain(error)))}",
            transient=unsent and not isinstance(error, aiohttp.ClientSSLError),
        ) from None
    if proxy and reply.status == 407:
        raise turned_away(reply.status, url, proxy)
    return reply


async def _exchange(
    pool: Pool,
    method: str,
    url: str,
    headers: Mapping[str, str],
    data: bytes | None,
    env: Mapping[str, str],
    tls: Tls | None,
    proxy: str | None,
) -> Reply:
    first = urlsplit(url)
    ssl = ssl_context(env, tls) if first.scheme == "https" else True
    server_name = tls.server_name if tls and first.scheme == "https" else None
    started = perf_counter()
    for hop in range(MAX_REDIRECTS):
        async with await pool.request(
            method,
            url,
            headers=headers,
            data=data,
            proxy=proxy,
            ssl=ssl,
            server_hostname=server_name,
        ) as response:
            reply = await _read(response, started, redirected=hop > 0)
        if not (300 <= reply.status < 400 and "location" in reply.headers):
            return reply
        onward = urlsplit(url := urljoin(url, reply.headers["location"]))
        if _LOGIN_PAGE.search(onward.netloc + onward.path) and not _LOGIN_PAGE.search(
            first.netloc + first.path
        ):
            raise TargetError(f"the request was sent on to a login page: {reply.failure()}")
        moved = reply.status in ((301, 302, 303, 307, 308) if data is None else (307, 308))
        # Another host would be handed the headers, keys and all.
        if not moved or onward[:2] != first[:2]:
            return reply
    raise TargetError(f"the request was redirected {MAX_REDIRECTS} times")


async def _read(response: ClientResponse, started: float, *, redirected: bool) -> Reply:
    content, arrivals = bytearray(), []
    async for chunk in response.content.iter_any():
        content += chunk
        arrivals.append((chunk.count(b"\n"), round((perf_counter() - started) * 1000, 2)))
        if len(content) > MAX_BYTES:
            raise TargetError(f"the reply is longer than the limit of {MAX_BYTES:,} bytes")
    took = round((perf_counter() - started) * 1000, 2)
    headers = {name.lower(): value for name, value in response.headers.items()}
    text = content.decode(response.charset or "utf-8", errors="replace").removeprefix("\ufeff")
    return Reply(response.status, response.reason or "", headers, text, took, redirected, arrivals)
