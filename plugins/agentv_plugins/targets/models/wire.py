"""One model call as it goes over the network.

litellm leaves settings out of a request, adds OpenAI's account headers to any vendor's, and
rewrites the reply. It has no hook that all its clients share, but they all send through httpx.
"""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from agentv_core import TargetError
from agentv_plugins.targets.models import vendors
from agentv_plugins.targets.models.protocols import Delivery, Json, protocol_at
from agentv_plugins.toolkit.certificates import ssl_context

if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx

MAX_REDIRECTS = 5
_PROMPT_FIELDS = {"messages", "contents", "prompt", "input", "inputs", "inputText", "message"}
_PROMPT_FIELDS |= {"texts", "requests", "instances", "text_input"}
"""Tell the call itself from a sign-in or a look-up that comes before it."""


@dataclass
class Exchange:
    """What is to be sent, and then what came back."""

    vendor: str
    arguments: dict[str, Any]
    """litellm's."""
    delivery: Delivery
    env: Mapping[str, str]
    aresource: Callable[..., Awaitable[Any]] | None = None

    is_open: bool = False
    """litellm's background tasks inherit the exchange, and outlive it."""
    objection: TargetError | None = None
    """Why the request was not sent. litellm would wrap it in an error of its own."""
    url: str = ""
    """Where the latest request went."""
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Json = field(default_factory=dict)
    """The reply, if it is a JSON object."""
    duration_ms: float | None = None

    @contextmanager
    def open(self) -> Iterator[None]:
        token, self.is_open = _current.set(self), True
        try:
            yield
        finally:
            self.is_open = False
            _current.reset(token)

    def proxy(self) -> str | None:
        from urllib.request import getproxies

        from agentv_plugins.toolkit.web import proxy_for

        return proxy_for(self.url, getproxies(), self.env)

    def prepared(self, request: httpx.Request) -> httpx.Request:
        import httpx

        headers = request.headers.copy()
        self._guard(request)
        if self.vendor not in vendors.OPENAI:
            self._drop_openai_headers(headers)
        body = _object(request.content)
        if not body.keys() & _PROMPT_FIELDS:
            content = request.content
        else:
            self._check_endpoint(request)
            headers.update(self.arguments.get("extra_headers", {}))
            signed = headers.get("authorization", "").startswith(("AWS4-", "Signature "))
            signed = signed or self.vendor == "bedrock"
            self.delivery.complete(body, protocol_at(request.url.path), signed=signed)
            content = request.content if signed else json.dumps(body).encode()
        headers["Content-Length"] = str(len(content))
        method, url, extensions = request.method, request.url, request.extensions
        return httpx.Request(method, url, headers=headers, content=content, extensions=extensions)

    def _guard(self, request: httpx.Request) -> None:
        """A vendor that signs in by its own means was given no key, so litellm may take any."""
        if "api_key" in self.arguments:
            return
        sent = {value.removeprefix("Bearer ") for value in request.headers.values()}
        for name, value in os.environ.items():
            if name.endswith("_API_KEY") and value and value in sent:
                message = f"{name} is not this vendor's key; give `apiKey` in its config"
                raise TargetError(message, fatal=True)

    def _check_endpoint(self, request: httpx.Request) -> None:
        host = urlsplit(str(request.url)).hostname
        if wanted := urlsplit(self.arguments.get("api_base", "")).hostname:
            astray = host != wanted.encode("idna").decode()
        else:
            astray = host == "api.openai.com" and self.vendor not in vendors.OPENAI
        if astray:
            raise TargetError(
                f"litellm would send this vendor's requests to {host}; "
                "use openai:chat:MODEL with `apiBaseUrl` and `apiKeyEnvar`",
                fatal=True,
            )

    def _drop_openai_headers(self, headers: httpx.Headers) -> None:
        """OpenAI's client, which litellm uses for many vendors, reads these from variables."""
        lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        for name, _, value in (line.partition(":") for line in lines):
            if headers.get(name := name.strip()) == value.strip():
                del headers[name]
                if name.lower() == "authorization" and "api_key" in self.arguments:
                    headers[name] = f"Bearer {self.arguments['api_key']}"
        headers.pop("OpenAI-Organization", None)
        headers.pop("OpenAI-Project", None)


_current: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


current = _current.get
"""The exchange, if the code that asks runs for one of our calls and not for the user's own."""


def _object(content: bytes) -> Json:
    with suppress(ValueError):
        if isinstance(data := json.loads(content), dict):
            return data
    return {}


def attach(client_for: Callable[[SSLContext], httpx.AsyncClient]) -> None:
    """Carry the requests that are made inside an open exchange. All others go as before."""
    import httpx

    # Its warnings are of what it drops or rewrites, which is put right here.
    logging.getLogger("LiteLLM").addFilter(
        lambda record: record.levelno < logging.WARNING or _current.get() is None
    )
    plain = httpx.AsyncClient.send

    def proxied(context: SSLContext, proxy: str | None) -> httpx.AsyncClient:
        limits = httpx.Limits(max_connections=None)
        return httpx.AsyncClient(verify=context, proxy=proxy, trust_env=False, limits=limits)

    async def follow(client: httpx.AsyncClient, request: httpx.Request) -> httpx.Response:
        for _ in range(MAX_REDIRECTS):
            response = await plain(client, request, follow_redirects=False)
            onward = response.next_request
            # Another host would be handed the key, in any header but Authorization.
            if onward is None or urlsplit(str(onward.url))[:2] != urlsplit(str(request.url))[:2]:
                break
            request = onward
        return response

    async def send(self: httpx.AsyncClient, request: httpx.Request, **how: Any) -> httpx.Response:
        if (exchange := _current.get()) is None or not exchange.is_open:
            return await plain(self, request, **how)
        try:
            await request.aread()
            request = exchange.prepared(request)
            context = ssl_context(exchange.env)
        except TargetError as error:
            exchange.objection = error
            raise
        exchange.url, exchange.status, exchange.body = str(request.url), None, {}
        started = perf_counter()
        # litellm's clients know only the proxies that the process had when they were made.
        proxy = exchange.proxy()
        if not (proxy or any(name.lower().endswith("_proxy") for name in exchange.env)):
            response = await follow(client_for(context), request)
        elif exchange.aresource:
            client = await exchange.aresource(proxied, context, proxy)
            response = await follow(client, request)
        else:
            async with proxied(context, proxy) as client:
                response = await follow(client, request)
        exchange.duration_ms = round((perf_counter() - started) * 1000, 2)
        exchange.status, exchange.headers = response.status_code, response.headers
        exchange.body = _object(response.content)
        return response

    httpx.AsyncClient.send = send  # type: ignore[method-assign]
