"""The one module that imports litellm, and only when a model is about to be called."""

from __future__ import annotations

import gc
import os
import threading
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from agentv_core import Response, TargetError, Usage, in_thread
from agentv_plugins.targets.models import catalogue, replies, vendors, wire
from agentv_plugins.targets.models.failures import failure
from agentv_plugins.targets.models.isolation import isolate
from agentv_plugins.targets.models.pricing import remember_unpriced
from agentv_plugins.targets.models.protocols import Json
from agentv_plugins.toolkit.certificates import ssl_context

_OFFLINE = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
_NO_RETRIES = {"max_retries": 0, "num_retries": 0}

_lock = threading.Lock()
_litellm: Any = None


def is_loaded() -> bool:
    return _litellm is not None


async def load() -> None:
    """Import litellm on a thread, so that other cases and their timers keep running."""
    if not is_loaded():
        await in_thread(_import)


def _read_certificates() -> None:
    """Reading them would otherwise hold up the event loop. A call reports those that are bad."""
    with suppress(TargetError):
        ssl_context({})


def _quieten() -> None:
    """litellm's own types draw these from pydantic, and a user can do nothing about them."""
    warnings.filterwarnings("ignore", ".* on TypedDict class .* `ReadOnly` qualifier")


def _import() -> None:
    global _litellm  # noqa: PLW0603
    with _lock:
        if _litellm is not None:
            return
        for name, value in _OFFLINE.items():
            os.environ.setdefault(name, value)
        os.environ["LITELLM_MODE"] = "PRODUCTION"  # or it loads any .env above its own files
        _quieten()
        collecting = gc.isenabled()
        gc.disable()  # collecting during this import, and walking its objects later, doubles it
        # OpenSSL does not hold the interpreter's lock, so this takes no time beside the import.
        (reading := threading.Thread(target=_read_certificates, daemon=True)).start()
        try:
            import litellm
            from litellm.litellm_core_utils.litellm_logging import Logging
            from litellm.llms.custom_httpx.http_handler import get_async_httpx_client

            reading.join()
            wire.attach(
                lambda context: get_async_httpx_client("agentv", {"ssl_verify": context}).client
            )
            isolate(litellm, wire.current)
            remember_unpriced(Logging)
            litellm.suppress_debug_info = True
            _litellm = litellm
        finally:
            gc.freeze()
            if collecting:
                gc.enable()


async def _send(function: str, exchange: wire.Exchange) -> Any:
    await load()
    drop = exchange.vendor not in vendors.UNSEEN  # `wire` puts back or reports what is dropped
    with exchange.open(), _litellm._internal_context.internal_sub_call():  # which is not logged
        return await getattr(_litellm, function)(
            drop_params=drop, **_NO_RETRIES, **exchange.arguments
        )


async def complete(exchange: wire.Exchange, *, show_thinking: bool, natively: bool) -> Response:
    """One chat completion. With `natively`, its tool calls keep the vendor's own form."""
    parsed = None
    try:
        parsed = await _send("acompletion", exchange)
    except Exception as error:
        if not (replies.blocked(exchange) or replies.explains_itself(exchange)):
            raise failure(error, exchange) from None
    if refusal := replies.blocked(exchange):
        return refusal
    if parsed is not None and not parsed.choices and not replies.explains_itself(exchange):
        partial = replies.unread(exchange)
        raise TargetError("the reply has no choices", transient=True, partial=partial)
    return await replies.read(exchange, parsed, show_thinking=show_thinking, natively=natively)


async def embed(exchange: wire.Exchange) -> Response:
    """One vector for each input, in order."""
    try:
        reply = await _send("aembedding", exchange)
    except Exception as error:
        raise failure(error, exchange) from None
    items = sorted(reply.data or (), key=lambda item: item["index"] or 0)
    return Response(output=[item["embedding"] for item in items], **replies.spending(reply))


_RELAYED = {
    "messages": "anthropic_messages",
    "responses": "aresponses",
    "chat/completions": "acompletion",
}


async def relay(exchange: wire.Exchange, protocol: str, fields: Json) -> tuple[Json, Response]:
    """One call of an agent's, which litellm translates if the model speaks another protocol."""
    await load()
    from litellm.harness import endpoint as counting

    model = exchange.arguments["model"]
    if protocol == "responses":
        fields["use_chat_completions_api"] = "/responses/" not in model
        exchange.arguments["model"] = model.replace("/responses/", "/")
    exchange.arguments = fields | exchange.arguments
    try:
        parsed = await _send(_RELAYED[protocol], exchange)
    except Exception as error:
        raise failure(error, exchange) from None
    data: Any = counting.to_jsonable(parsed)
    reply = Response(finish_reason=replies.finish_reason(exchange) or None)
    asked, written = counting.usage_from_mapping(data.get("usage"))
    if asked or written:
        cache = counting.prompt_cache_from_mapping(data.get("usage"))
        reply.usage = Usage(
            input=cache.prompt_tokens(asked), output=written, cached=cache.read_tokens
        )
        if catalogue.facts(model):
            priced = model.replace("/responses/", "/")
            reply.cost_usd = counting.compute_cost(priced, asked, written, cache) or None
    if reply.ending not in ("whole", "calls", "limit"):
        raise TargetError(reply.why_no_answer, partial=reply)
    if not any(map(data.get, ("content", "output", "choices"))) and not reply.finish_reason:
        raise TargetError("the model's reply holds no answer", transient=True, partial=reply)
    return data, reply


def endpoint(answer: Callable[[str, Json], Awaitable[Json | list[Json]]]) -> Any:
    """The harness's loopback endpoint for one agent, with `answer` in place of its own calls."""
    _quieten()  # again, as a `catch_warnings` that was open during the import has undone it
    from litellm import harness
    from litellm.harness.endpoint import ModelEndpoint

    async def streamed(events: list[Json]) -> AsyncIterator[Json]:
        for event in events:
            yield event

    class Endpoint(ModelEndpoint):
        async def _invoke_sdk(self, route: str, kwargs: Json) -> object:
            reply = await answer(route, kwargs)
            return streamed(reply) if isinstance(reply, list) else reply

        def _record(self, *_: object, **__: object) -> None:
            """`answer` keeps the accounts."""

    return Endpoint(harness.Harness.CLAUDE_CODE, None, None)


class Harness:
    """How litellm starts one turn of a coding agent, and reads what it prints."""

    def __init__(
        self, name: str, cwd: Path, folder: Path, endpoint: Any, options: Json, **session: Any
    ) -> None:
        """`folder` is for the agent's settings. With no `endpoint`, the address leads nowhere."""
        from litellm import harness
        from litellm.harness.context import SessionContext
        from litellm.harness.handlers import get_harness_config

        self._config = cast(Any, get_harness_config(harness.Harness(name)))
        place: Any = SimpleNamespace(workdir=str(cwd), host_url="http://127.0.0.1:{}".format)
        nowhere: Any = SimpleNamespace(port=0, token="none")
        self._folder, self._state = str(folder), self._config.create_stream_state()
        self._session = SessionContext(
            harness.Harness(name),
            place,
            "",
            endpoint=endpoint or nowhere,
            options=self._config.options_type(**options),
            **session,
        )
        try:
            self._config.validate_environment(self._session)
        except harness.HarnessError as error:
            raise TargetError(f"`cli_config`: {error}", fatal=True) from None
        self._setup = self._config.transform_session_setup(self._session, self._folder)
        self.files: Mapping[str, bytes] = self._setup.files

    def launch(self, prompt: str, resumed: str | None) -> tuple[list[str], dict[str, str], str]:
        """The command, its variables and its input."""
        turn = self._config.transform_turn_request(
            self._session, self._setup, self._folder, prompt, resumed
        )
        return list(turn.argv), dict(turn.env), turn.stdin

    def read(self, event: Json) -> Sequence[Any]:
        """litellm's `Text`, `ToolCall` and `ToolResult` events for one of the program's."""
        return list(self._config.transform_stream_line(event, self._state))

    @property
    def session_id(self) -> str | None:
        found: str | None = self._config.get_native_session_id(self._state)
        return found

    def answer(self, exit_code: int, stderr: str) -> str:
        """Its last words. Raises a `TargetError` if the turn failed."""
        from litellm.harness import HarnessError

        try:
            ended = self._config.transform_turn_response(
                self._session, self._state, exit_code, stderr.splitlines()[-5:]
            )
        except HarnessError as error:
            raise TargetError(" ".join(str(error).split())) from None
        return str(ended.final_text)
