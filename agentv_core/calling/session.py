"""The one path that every call to a target or a judge takes."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import Protocol, TypeVar

from agentv_core.calling.pacing import RateLimiter
from agentv_core.calling.prefixes import Prefixes
from agentv_core.calling.resources import Resources
from agentv_core.common.errors import NoVerdictError, TargetError, explain
from agentv_core.common.secrets import holds_secret, redact
from agentv_core.common.text import clip, digest, to_json
from agentv_core.model.answers import require_whole
from agentv_core.model.target import Request, Response, Target
from agentv_core.plugins.lifecycle import managers, within
from agentv_core.plugins.registry import registry

T = TypeVar("T")

OWN_CODE_AT_ONCE = 4
UNUSABLE_RETRIES = 2


class UnusableReplyError(NoVerdictError):
    """A judge answered, but with nothing that could be read. `reply` is what it said."""

    def __init__(self, message: str, reply: str = "") -> None:
        super().__init__(message)
        self.reply = reply


@dataclass(eq=False, repr=False)
class _Flight:
    """A call under way, whose outcome identical requests share."""

    target: Target
    done: asyncio.Event = field(default_factory=asyncio.Event)
    reply: Response | None = None
    error: NoVerdictError | None = None


@dataclass(eq=False, repr=False)
class Session:
    """The limits, retries and cache that the cases of one run share."""

    class Cache(Protocol):
        """What `agentv_cache` returns: it has `get(key)`, `put(key, value)` and `close()`."""

        def get(self, key: str) -> bytes | None:
            """The reply, unless there is none or it is too old."""

        def put(self, key: str, value: bytes) -> None:
            """Keep a reply. A store that cannot should warn, and not raise."""

        def close(self) -> None:
            """Called once, at the end of the run."""

    jobs: int | None = None
    timeout: float | None = None
    cache_dir: Path | None = None
    """Where replies are kept. `None` turns the cache off."""
    share: float = 1
    """The part of each provider's limits that this process may use."""
    resources: Resources = field(default_factory=Resources)
    """What graders and targets keep open."""
    _limiters: dict[tuple[object, ...], RateLimiter] = field(default_factory=dict)
    _in_flight: dict[str, _Flight] = field(default_factory=dict)
    _prefixes: Prefixes = field(default_factory=Prefixes)

    @cached_property
    def own_code(self) -> asyncio.Semaphore:
        """Held by a check while it runs the user's code."""
        return asyncio.Semaphore(self.jobs or OWN_CODE_AT_ONCE)

    @cached_property
    def _cache(self) -> Session.Cache | None:
        return registry.call("cache", folder=self.cache_dir) if self.cache_dir else None

    def _cache_for(self, target: Target, request: Request) -> Session.Cache | None:
        wanted = target.caches[request.judging is not None] and not request.fresh
        return self._cache if wanted else None

    def close(self) -> None:
        """Close the cache."""
        if (cache := self.__dict__.pop("_cache", None)) is not None:
            cache.close()

    async def call(
        self, target: Target, request: Request, parse: Callable[[Response], T], bill: list[Response]
    ) -> T:
        """The target's reply, as `parse` reads it. Every reply that came is added to `bill`."""
        if (cache := self._cache_for(target, request)) is None:
            return await self._uncached(target, request, parse, bill)
        key = _cache_key(target, request)
        reply = None
        while reply is None and (twin := self._in_flight.get(key)):
            await twin.done.wait()
            if twin.error and _account(twin.target) == _account(target):
                raise copy(twin.error)
            reply = twin.reply and twin.reply.model_copy(update={"cached": True}, deep=True)
        if reply := reply or self.recall(target, request, key):
            with suppress(ValueError):  # it was good enough for another check, but not for this one
                parsed = parse(reply)
                bill.append(reply)
                return parsed
        flight = self._in_flight[key] = _Flight(target)
        try:
            parsed = await self._uncached(target, request, parse, bill)
            flight.reply = bill[-1]
            # A masked reply could be graded differently, so one with a secret is not kept at all.
            stored = to_json(bill[-1].model_dump(exclude_none=True)).encode(errors="replace")
            if not holds_secret(stored):
                cache.put(key, stored)
            return parsed
        except NoVerdictError as error:
            flight.error = error
            raise
        finally:
            self._in_flight.pop(key, None)
            flight.done.set()

    def recall(self, target: Target, request: Request, key: str = "") -> Response | None:
        """The cached reply to a request, if there is one."""
        if (cache := self._cache_for(target, request)) is None:
            return None
        if (stored := cache.get(key or _cache_key(target, request))) is None:
            return None
        try:
            reply = Response.model_validate_json(stored)
        except ValueError:  # a damaged entry, which the next reply replaces
            return None
        reply.cached = True
        return reply

    async def _uncached(
        self, target: Target, request: Request, parse: Callable[[Response], T], bill: list[Response]
    ) -> T:
        if target.instant:
            reply = await _attempt(target, request, bill)
            try:
                return parse(reply)
            except ValueError as error:
                raise _unusable(target, reply, error) from error
        if not (request.prefix and target.reuses(request.prefix)):
            return await self._paced(target, request, parse, bill)
        # Vendors put the schema before the prompt.
        key = (target.fingerprint, request.prefix, repr(request.schema))
        async with self._prefixes.in_turn(key, request):
            return await self._paced(target, request, parse, bill)

    async def _paced(
        self, target: Target, request: Request, parse: Callable[[Response], T], bill: list[Response]
    ) -> T:
        if (limiter := self._limiters.get(name := _account(target))) is None:
            limiter = self._limiters[name] = RateLimiter(target, self.jobs, self.share)
        request.timeout = self._time_limit(target, request)
        request.aresource = self.resources.aget
        await target.start()
        failures = unusable = 0
        while True:
            try:
                async with limiter.slot():
                    reply = await _attempt(target, request, bill)
            except TargetError as error:
                if (delay := limiter.failed(error, failures)) is None:
                    raise
                failures += 1
                await asyncio.sleep(delay)
                continue
            limiter.succeeded()
            try:
                return parse(reply)
            except ValueError as error:
                unusable += 1
                if reply.is_cut_off or unusable > min(limiter.retries, UNUSABLE_RETRIES):
                    raise _unusable(target, reply, error) from error

    def _time_limit(self, target: Target, request: Request) -> float:
        return target.call_options.timeout or self.timeout or request.test.timeout or target.timeout


def _account(target: Target) -> tuple[object, ...]:
    """Targets share limits and failures only if their keys and pace are the same too."""
    return (
        target.fingerprint,
        target.label,
        target.call_options,
        repr((target.settings, target.env)),
    )


def _unusable(target: Target, reply: Response, error: ValueError) -> UnusableReplyError:
    cause = "it was cut off by the token limit" if reply.is_cut_off else redact(str(error))
    said = redact(reply.text)
    quoted = f"; it said: {clip(said)}" if said.strip() else ""
    return UnusableReplyError(f"{target.label} gave an unusable reply: {cause}{quoted}", said)


def _attempt(target: Target, request: Request, bill: list[Response]) -> Awaitable[Response]:
    return (_hooked if registry.implementers("around_call") else _timed)(target, request, bill)


async def _hooked(target: Target, request: Request, bill: list[Response]) -> Response:
    async with within(managers("call", target=target, request=request)):
        request.reply = await _timed(target, request, bill)
        return request.reply


async def _timed(target: Target, request: Request, bill: list[Response]) -> Response:
    started = perf_counter()
    timer = reply = None
    try:
        if target.instant or target.keeps_time:
            reply = await target.call(request)
        else:
            async with asyncio.timeout(request.timeout) as timer:
                reply = await target.call(request)
        if not isinstance(reply, Response):
            kind, reply = type(reply).__name__, None
            raise TargetError(f"its `call` must return a Response, not {kind}")
        require_whole(reply)
        if len(reply.text) > Response.MAX_LENGTH:
            raise TargetError(
                f"the output is longer than the limit of {Response.MAX_LENGTH:,} characters"
            )
    except Exception as error:
        if isinstance(error, TimeoutError) and (target.keeps_time or (timer and timer.expired())):
            # Only a call without side effects is safe to make again when it may still be running.
            where = "in its config" if target.call_options.timeout else "with --timeout"
            message = f"timed out after {request.timeout:g} s; allow more time {where}"
            failure = TargetError(message, transient=target.cacheable)
        else:  # a new one, since a target may raise the same exception many times
            failure = TargetError(explain(error))
            if isinstance(error, TargetError):
                failure.__dict__.update(error.__dict__)
        if reply is not None:  # paid for, but with no output that could be stored
            text = reply.output if isinstance(reply.output, str) else ""
            failure.partial = reply.model_copy(update={"output": text[: Response.MAX_LENGTH]})
        if isinstance(failure.partial, str):
            failure.partial = Response(output=failure.partial)
        if isinstance(failure.partial, Response):
            bill.append(failure.partial)
        failure.args = (f"{target.label}: {redact(str(failure))[:2000]}",)
        raise failure from None
    if reply.duration_ms is None:
        vars(reply)["duration_ms"] = round((perf_counter() - started) * 100_000) / 100
    bill.append(reply)
    return reply


def _cache_key(target: Target, request: Request) -> str:
    prompt = request.prompt
    # Long texts are hashed as they are, since `repr` is slow.
    said = [
        f"{name} {len(value)} {value}" if type(value) is str else f"{name} {value!r}"
        for message in prompt.messages or ()
        for name, value in message.items()
    ]
    extras = [prompt.config, request.schema, request.embed]
    return digest(
        target.fingerprint,
        prompt.text,
        *said,
        repr(extras) if any(extras) else "",
        *(f"{file.name} {file.message} {digest(file.path)}" for file in prompt.files),
        f"{request.repeat} {request.vote}",
        to_json(inputs) if (inputs := target.inputs(request)) else "",
    )
