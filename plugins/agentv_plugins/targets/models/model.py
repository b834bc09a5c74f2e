"""The target for every model."""

from __future__ import annotations

import os
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from agentv_core import Request, Response, SuiteError, Target, TargetError, to_text
from agentv_plugins.targets.models import access, catalogue, estimates, prefixes, vendors
from agentv_plugins.targets.models.generation import delivery
from agentv_plugins.targets.models.ids import Route, route
from agentv_plugins.targets.models.messages import for_protocol, sendable
from agentv_plugins.targets.models.protocols import Delivery, Json, merge
from agentv_plugins.targets.models.settings import read_settings
from agentv_plugins.toolkit.call_options import INCIDENTAL_KEYS
from agentv_plugins.toolkit.data.model_templates import has_templates, printed_by, rendered
from agentv_plugins.toolkit.data.values import strict_json

if TYPE_CHECKING:  # what makes calls is imported only for one that is not cached
    from agentv_plugins.targets.models.wire import Exchange

_NOT_IDENTITY = {"azure_ad_token", "access_key_id", "secret_access_key", "session_token"}
_NOT_IDENTITY |= INCIDENTAL_KEYS
_TEMPLATES = ("system", "tools", "functions", "response_format", "response_schema")
_NEEDS_EMBEDDINGS = (
    "embeddings are needed; name a model for them, such as "
    "openai:embedding:text-embedding-3-small, as the check's `provider`, "
    "under `options.provider.embedding` or with --embedder"
)

_refusing_schemas: set[str] = set()
"""Fingerprints of the providers that answered only once the schema was left out."""


class _Plan(NamedTuple):
    """How to call the model with one set of options: the provider's, or a prompt's over them."""

    options: Mapping[str, Any]
    route: Route
    url: str
    delivery: Delivery


class Model(Target):
    """A model that litellm can call, by a provider id or by litellm's own name for it."""

    concurrency = 16
    cacheable = True
    sees_workspace = False
    reports_context = False

    def prepare(self) -> None:
        try:
            self.options = read_settings(self.config, self.base_dir, self.warnings.append)
            self._templates = _templates_in(self.options)
            self._printed = sorted(printed_by(self._templates))
        except SuiteError as error:
            raise error.under("config") from None
        self._plan = self._planned(self.options)
        self.route, self.url = self._plan.route, self._plan.url
        access.api_key(self.route.vendor, self.options, self._layers)  # masked even if never used

    def _planned(self, options: Mapping[str, Any]) -> _Plan:
        has_url = bool({"api_base_url", "api_host"} & options.keys())
        # Only the Responses API gives a summary of the reasoning.
        summary = self.id.startswith("openai") and "summary" in options.get("reasoning", {})
        way = route(
            self.id,
            model=to_text(options.get("model", "")),
            api_format=options.get("api_format", "responses" if summary and not has_url else ""),
            has_url=has_url,
        )
        try:
            url = access.base_url(way.vendor, options, self._layers)
            if url and way.vendor == "huggingface" and way.kind != "embedding":
                # litellm would ask the Hub about a model that is served elsewhere.
                way = replace(way, model=f"openai/{way.model.partition('/')[2]}")
            return _Plan(options, way, url, delivery(way, options, self.label))
        except SuiteError as error:
            raise error.under("config") from None

    def _plan_for(self, request: Request) -> _Plan:
        own = self.inputs(request)
        return self._planned(self.options | own) if own else self._plan

    def inputs(self, request: Request) -> dict[str, Any]:
        """The settings that depend on the request: its prompt's, and those that print vars."""
        if not (request.prompt.config or self._templates):
            return {}
        own = read_settings(request.prompt.config or {}, self.base_dir, warnings.warn)
        filled: dict[str, Any] = rendered(_templates_in(self._templates | own), request.test.vars)
        return own | filled

    def printed(self, judging: bool) -> Collection[str]:
        # A variable that is not set has a complaint of its own.
        return () if self.unset else self._printed

    @property
    def _layers(self) -> access.Layers:
        return (self.env, os.environ)

    def identity(self) -> object:
        deciding = {key: value for key, value in self.options.items() if key not in _NOT_IDENTITY}
        if deciding.keys() & {"tools", "response_format"}:
            deciding["native outputs"] = self._is_native
        return [self.route.model, self.url, sorted(deciding.items())]

    @property
    def _is_native(self) -> bool:
        """An id in Promptfoo's style gives outputs as Promptfoo does, in each vendor's form."""
        return ":" in self.id.partition("/")[0]

    def _parses(self, kind: object) -> bool:
        """Whether scripts are given the object for this type of `response_format`."""
        vendor = self.route.vendor if self._is_native else ""
        is_azures = kind == "json_object" and vendor == "azure" and self.route.protocol == "chat"
        return is_azures or (kind == "json_schema" and vendor != "mistral")

    def is_stable(self) -> bool:
        is_own = self.url or self.route.vendor in vendors.LOCAL
        return not is_own and bool(catalogue.facts(self.route.model))

    def reuses(self, prefix: str) -> bool:
        return prefixes.is_cached(self.route, prefix)

    def variables(self) -> list[str]:
        is_given = self.options.get("api_key")
        return [] if is_given else access.key_variables(self.route.vendor, self.options)

    async def start(self) -> None:
        from agentv_plugins.targets.models import adapter

        if adapter.is_loaded():
            return
        with suppress(TargetError):  # `call` reports a missing key, with no need for the import
            access.credentials(self.route.vendor, self.url, self.options, self._layers)
            await adapter.load()

    async def call(self, request: Request) -> Response:
        plan = self._plan_for(request)
        if plan.url != self.url and self.caches[0] and "cache" not in self.options:
            raise TargetError(
                "a prompt's config names another endpoint, which would be cached as the vendor's; "
                "name it in the provider's config, or set `cache` there"
            )
        try:
            reply = await (self._chat if request.embed is None else self._embed)(request, plan)
        except TargetError as error:
            if error.partial is not None:
                _bill(error.partial, plan)
            raise
        _bill(reply, plan)
        if reply.refused and request.judging is not None:
            why = (reply.metadata or {})["guardrails"]["reason"]
            raise TargetError(f"the judge refused the request: {why}", partial=reply)
        return reply

    def _exchange(self, request: Request, plan: _Plan, wanted: Delivery, **more: Any) -> Exchange:
        from agentv_plugins.targets.models.wire import Exchange

        vendor, options = plan.route.vendor, plan.options
        arguments = {
            "model": plan.route.model,
            "timeout": (request.timeout or self.timeout) + 1,  # the session's timer comes first
            **access.credentials(vendor, plan.url, options, self._layers),
            **{
                name: options[name] for name in ("api_version", "azure_ad_token") if name in options
            },
            **deepcopy(dict(wanted.settings)),
            **more,
        }
        if headers := access.headers(vendor, options, self._layers):
            arguments["extra_headers"] = {name: to_text(value) for name, value in headers.items()}
        if vendor.startswith(("bedrock", "sagemaker", "oci")):  # a signed body cannot be added to
            arguments |= deepcopy(dict(wanted.fields))
        return Exchange(vendor, arguments, wanted, self.env, request.aresource)

    async def _chat(self, request: Request, plan: _Plan) -> Response:
        from agentv_plugins.targets.models.failures import RefusedError

        if plan.route.kind == "embedding":
            raise TargetError(
                "this is an embedding model, which cannot answer a prompt; name a chat model"
            )
        asked = {**plan.delivery.settings, **plan.options.get("passthrough", {})}
        own = asked.get("response_format")
        if isinstance(own, dict) and self._parses(own.get("type")):
            reply = await self._ask(request, plan, show_thinking=False)
            if isinstance(reply.output, str) and reply.finish_reason != "tool_calls":
                with suppress(ValueError):
                    parsed = strict_json(reply.output)
                    reply.output = parsed if isinstance(parsed, (dict, list)) else reply.output
            return reply
        show = request.judging is None and bool(plan.options.get("show_thinking"))
        settled = own or plan.options.keys() & {"response_schema", "response_json_schema"}
        if request.schema is None or settled or self.fingerprint in _refusing_schemas:
            return await self._ask(request, plan, show)
        schema = {"name": "reply", "strict": True, "schema": deepcopy(request.schema)}
        with suppress(RefusedError):
            wanted = {"type": "json_schema", "json_schema": schema}
            return await self._ask(request, plan, show, response_format=wanted)
        reply = await self._ask(request, plan, show)
        _refusing_schemas.add(self.fingerprint)
        return reply

    async def _ask(
        self, request: Request, plan: _Plan, show_thinking: bool, **more: Any
    ) -> Response:
        from agentv_plugins.targets.models import adapter

        prompt, wanted, system = request.prompt, plan.delivery, plan.options.get("system")
        lone_text = not (prompt.messages or prompt.files or system)
        if lone_text and plan.route.model.startswith("ollama/"):  # or it gains a "### User:" line
            more["roles"] = {"user": {"pre_message": "", "post_message": ""}}
        more["messages"], fields = for_protocol(prompt, system, plan.route)
        if fields:
            merge(fields, wanted.fields)
            wanted = replace(wanted, fields=fields)
        elif request.shares_prefix and prefixes.needs_mark(plan.route):
            prefixes.mark(more["messages"][-1], request.prefix)
        exchange = self._exchange(request, plan, wanted, **more)
        return await adapter.complete(
            exchange, show_thinking=show_thinking, natively=self._is_native
        )

    @property
    def _kind(self) -> str | None:
        return self.route.kind or catalogue.facts(self.route.model).get("mode")

    def why_no_embeddings(self) -> str | None:
        is_other = self._kind and self._kind != "embedding"
        return f"this is a chat model, but {_NEEDS_EMBEDDINGS}" if is_other else None

    async def _embed(self, request: Request, plan: _Plan) -> Response:
        from agentv_plugins.targets.models import adapter

        if why := self.why_no_embeddings():
            raise TargetError(why)
        options = plan.options
        settings = {name: options[name] for name in ("dimensions", "user") if name in options}
        wanted = Delivery(self.label, settings, options.get("passthrough", {}))
        texts = [*map(sendable, request.embed or ())]
        try:
            return await adapter.embed(self._exchange(request, plan, wanted, input=texts))
        except TargetError as error:
            if self._kind or error.transient:
                raise
            # It may be a working judge, which a fatal error would stop.
            raise TargetError(f"{error} ({_NEEDS_EMBEDDINGS})") from None

    @property
    def bare_name(self) -> str:
        """The model's name without its vendor's."""
        return self.route.model.partition("/")[2].removeprefix("responses/")

    async def relay(self, request: Request, protocol: str, fields: Json) -> tuple[Json, Response]:
        """An agent's own call, in its protocol. Gives the reply for it, and what that cost."""
        from agentv_plugins.targets.models import adapter

        plan = self._plan
        exchange = self._exchange(request, plan, plan.delivery)
        try:
            data, reply = await adapter.relay(exchange, protocol, deepcopy(fields))
        except TargetError as error:
            if error.partial is not None:
                _bill(error.partial, plan)
            raise
        _bill(reply, plan)
        return data, reply

    def estimate(self, request: Request) -> float | None:
        plan = self._plan_for(request)
        usage = estimates.likely_usage(request, plan.options)
        return estimates.price(usage, plan.route.model, plan.options)


def _templates_in(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: options[key] for key in _TEMPLATES if has_templates(options.get(key))}


def _bill(reply: Response, plan: _Plan) -> None:
    if reply.usage:
        reply.cost_usd = estimates.price(
            reply.usage, plan.route.model, plan.options, reply.cost_usd
        )
