"""The target that is a web service."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any
from uuid import uuid4

from agentv_core import (
    Keys,
    Message,
    Request,
    Response,
    SuiteError,
    Target,
    TargetError,
    Test,
    conceal,
    digest,
    redact,
    to_text,
)
from agentv_plugins.targets.web import answers
from agentv_plugins.targets.web.auth import Auth, FromFile, auth_schema, read_auth
from agentv_plugins.targets.web.building import Outgoing, RequestTemplate, is_address
from agentv_plugins.targets.web.code import Code
from agentv_plugins.targets.web.multipart import Multipart
from agentv_plugins.targets.web.raw import read_request, request_text
from agentv_plugins.targets.web.reading import response_of
from agentv_plugins.targets.web.sections import under
from agentv_plugins.targets.web.sessions import SessionConfig, Sessions, session_id
from agentv_plugins.targets.web.templates import Names, names_in
from agentv_plugins.targets.web.tls import TlsConfig
from agentv_plugins.toolkit.call_options import CALL_KEYS
from agentv_plugins.toolkit.certificates import Tls
from agentv_plugins.toolkit.connections import connections
from agentv_plugins.toolkit.scripting.inputs import config_digests
from agentv_plugins.toolkit.scripting.script_context import context_of
from agentv_plugins.toolkit.unreachable import HungUpError
from agentv_plugins.toolkit.web import Reply

_CODE = {
    "transform_request": "prompt, vars, context",
    "transform_response": "json, text, context",
    "response_parser": "json, text, context",
    "validate_status": "status",
    "session_parser": "data",
}
_TEMPLATES = ("url", "method", "headers", "query_params", "body")
_KEYS = (*_TEMPLATES, *_CODE, "request", "use_https", "multipart", "auth", "tls", "session")
_CONFIG = Keys(
    "an HTTP provider",
    (*_KEYS, *CALL_KEYS, "tools", "tool_choice"),
    refused={"signature_auth": "is not supported; sign the request in an `auth` of type `file`"},
)
_EXCLUSIVE = (("request", "body"), ("request", "multipart"), ("multipart", "body"))
_UNMARKED_SECRETS = (("auth", "value"), ("tls", "key"), ("tls", "pfx"))
_SUPPLIED = ("prompt", "messages", "lastUserMessage", "sessionId", "__repeatIndex")
_SENT_ONCE = (
    "It may have acted on the request, which was therefore not sent again; "
    "if that is harmless, set `maxRetries` in its config"
)
_VARIABLE = re.compile(r"\$\{\{\s*([A-Z_][A-Z0-9_]*)\s*\}\}")
_ADDRESS = re.compile(r"(?is)(https?://)(?:[^/?#]*@)?([^?#]*)(.*)")


class Http(Target):
    """Sends one request for each case, built from the prompt and the vars."""

    sees_workspace = False

    def __post_init__(self) -> None:
        unlabelled = not self.label
        super().__post_init__()
        self.public = redact(self.public)  # `prepare` has found more secrets
        for section, key in _UNMARKED_SECRETS:
            if key in (shown := self.public["config"].get(section) or {}):
                shown[key] = conceal({"secret": shown[key]})["secret"]
        if unlabelled and (address := _ADDRESS.match(self.label)):
            scheme, place, query = address.groups()
            self.label = scheme + place + (f" ({digest(query)[:6]})" if query else "")

    @classmethod
    def config_schema(cls) -> dict[str, Any]:
        keys: dict[str, Any] = {key: {} for key in (*_KEYS, *sorted(CALL_KEYS))}
        keys |= {key: {"description": f"JavaScript over: {names}."} for key, names in _CODE.items()}
        keys |= {"auth": auth_schema(), "session": SessionConfig.outline()}
        keys |= {"tls": TlsConfig.outline(), "multipart": Multipart.outline()}
        return {"properties": keys}

    def prepare(self) -> None:
        self._code: dict[str, Code] = {}
        self._auth: Auth | None = None
        self._tls: Tls | None = None
        self._sessions: Sessions | None = None
        self._multipart: Multipart | None = None
        self._printed: set[str] = set()
        self._logs_in_per_test = False
        settings = self.settings
        self._template = RequestTemplate(
            str(settings.get("url") or self.id),
            settings.get("method") or ("POST" if settings.get("multipart") else None),
            settings.get("headers") or {},
            settings.get("query_params") or {},
            settings.get("body"),
        )
        with under("config"):
            _CONFIG.read(dict(self.config), self.warnings.append)
        for key, value in self.config.items():
            with under("config", key):
                self._read(Keys.snake(key), value)
        for one, other in _EXCLUSIVE:
            if settings.get(one) and settings.get(other):
                raise SuiteError(f"cannot be given together with `{one}`", "config", other)
        sent = [value for key, value in self.config.items() if "session" not in key]
        if self._sessions and not ("transform_request" in self._code or "sessionId" in str(sent)):
            raise SuiteError(
                "its id is never sent; put `{{ sessionId }}` in the URL, a header or the body",
                "config",
                "session",
            )
        self._printed |= self._template.printed()
        tools: dict[str, Any] = {k: settings[k] for k in ("tools", "tool_choice") if k in settings}
        self._own: dict[str, Any] = (
            dict.fromkeys(("evaluationId", "__evalId"), str(uuid4())) | tools
        )
        self._supplied = {*_SUPPLIED, *self._own, *(self._auth.supplies if self._auth else ())}
        if not self.unready and not is_address(self._template.url):
            self.unready = f"{self.label}: its 'url' must start with http:// or https://"

    def _read(self, key: str, value: Any) -> None:
        if key in ("headers", "query_params") and not isinstance(value or {}, dict):
            raise SuiteError("must be a mapping of names to values")
        if value is None or value == "":
            return
        if key == "validate_status" and not re.search("[a-z]", str(value)):
            raise SuiteError("would accept every status; write a test, such as `status === 200`")
        if key in _CODE:
            self._code[key] = Code(str(value), key, _CODE[key], self)
        elif key in _TEMPLATES:
            self._printed.update(names_in(value))
        elif key == "request":
            self._read_request(request_text(value, self))
        elif key == "auth":
            self._auth = read_auth(value, self)
            self._printed.update(printed := set(names_in(value)))
            self._logs_in_per_test = bool(printed) or isinstance(self._auth, FromFile)
        elif key == "tls":
            self._tls = TlsConfig.read(value).load(self.base_dir)
        elif key == "session":
            self._sessions = Sessions(value, self)
            self._printed.update(self._sessions.template.printed())
        elif key == "multipart":
            self._multipart = Multipart.read(value)
            list(self._multipart.fixed_files(self.base_dir))
            self._printed.update(names_in(value))

    def _read_request(self, text: str) -> None:
        # Conversations look in the config for whether requests name a session.
        self.config = {**self.config, "request": text}
        given = self._template
        is_secure = given.url.lower().startswith("https") or self.settings.get("use_https")
        raw = read_request(text, secure=bool(is_secure or self.settings.get("tls")))
        if isinstance(given.headers, dict):
            raw.headers = {**given.headers, **raw.headers}
        raw.query_params = given.query_params
        self._template = raw
        self._printed.update(raw.printed())

    def printed(self, judging: bool) -> Collection[str]:
        """The names that its templates print, and that a test's vars must supply."""
        supplied = {*self._supplied, *(("output", "rubric") if judging else ())}
        # A variable that is not set has a complaint of its own.
        unset = {"env", *_VARIABLE.findall(str(self.config))} if self.unset else set()
        return sorted(self._printed - supplied - unset)

    async def call(self, request: Request) -> Response:
        variables = {**request.test.vars, **(request.judging or {})}
        if missing := self._printed - self._supplied - variables.keys():
            names = {*self._supplied, *variables}
            raise TargetError(f"its request prints an {Keys.unknown('name', min(missing), names)}")
        if request.aresource:
            await request.aresource(connections)
        try:
            reply = await self._exchange(request, variables)
            accepts = self._code.get("validate_status")
            if not (await accepts(reply.status) if accepts else reply.ok):
                raise reply.failure()
        except TargetError as error:
            if isinstance(error, HungUpError) and not error.transient:
                error.transient = "max_retries" in self.settings
                if not error.transient:
                    error.args = (f"{error}. {_SENT_ONCE}",)
            # One test's refused login says nothing of another's.
            error.fatal = error.fatal and not self._logs_in_per_test
            raise
        parser = self._code.get("transform_response") or self._code.get("response_parser")
        response = await response_of(reply, parser, variables)
        await self._note_session(response, reply, request, variables)
        return response

    async def _exchange(self, request: Request, variables: dict[str, Any]) -> Reply:
        """The reply to a request, which is sent again with a new token if it is a 401.

        The id of a session that is started for it is put in `variables`.
        """
        statuses: list[int] = []

        async def send(outgoing: Outgoing) -> Reply:
            reply = await self._send(outgoing)
            statuses.append(reply.status)
            return reply

        for may_renew in (True, False):
            names = self._names(request, variables)
            token = await self._auth.obtain(request, names, self._send) if self._auth else None
            granted: dict[str, Any] = {}
            if token:
                granted["token"] = token.value
                if isinstance(self._auth, FromFile):
                    granted["expiration"] = int(token.expires * 1000) if token.expires else ""
            try:
                if self._sessions:
                    variables["sessionId"] = await self._sessions.resolve(names | granted, send)
                outgoing = await self._outgoing(request, variables | granted)
                reply = await send(outgoing)
            except TargetError:
                if not (token and may_renew and 401 in statuses):
                    raise
            else:
                if not (token and may_renew and 401 in statuses):
                    break
            token.reject()
        if reply.ok or "validate_status" in self._code:
            answers.require_no_page(reply, outgoing.headers)
        return reply

    async def _send(self, outgoing: Outgoing) -> Reply:
        return await outgoing.send(self.env, self._tls)

    def _names(self, request: Request, variables: Names) -> dict[str, Any]:
        """What its templates can print."""
        prompt = request.prompt
        said = (each.get("content") for each in reversed(prompt.chat) if each.get("role") == "user")
        newest = Message(role="user", content=next(said, None)).text
        names = {**self._own, "messages": prompt.chat, "lastUserMessage": newest}
        names["__repeatIndex"] = request.repeat
        if "sessionId" in self._printed:  # otherwise it stays undefined, for `default` to replace
            names["sessionId"] = ""
        return {**names, **variables, "prompt": prompt.text}

    async def _outgoing(self, request: Request, variables: Names) -> Outgoing:
        prompt, names = request.prompt, self._names(request, variables)
        asked, overlay = prompt.messages or prompt.text, None
        if transform := self._code.get("transform_request"):
            context = {**context_of(request), "vars": variables}
            if (asked := await transform(prompt.text, variables, context)) is None:
                raise TargetError(
                    "transform_request returned nothing; it must return the body to send"
                )
            names["prompt"], overlay = to_text(asked), asked if isinstance(asked, dict) else None
        outgoing = self._template.fill(names, asked, overlay)
        if self._multipart:
            await self._multipart.attach(outgoing, names, self.base_dir)
        if self._auth:
            self._auth.sign(outgoing, names)
        return outgoing

    async def _note_session(
        self, response: Response, reply: Reply, request: Request, variables: Names
    ) -> None:
        parser = self._code.get("session_parser")
        found = await session_id(parser, reply) if parser and reply.ok else ""
        found = found or (response.metadata or {}).get("sessionId") or ""
        if not found and (parser or self._sessions):
            found = variables.get("sessionId") or ""
        if found:
            response.metadata = {**(response.metadata or {}), "sessionId": found}
            if self._sessions:
                self._sessions.remember(to_text(found))
        elif "sessionId" in self._printed and not variables.get("sessionId") and _is_turn(request):
            # The next turn would start afresh, unnoticed.
            cause = "session_parser found none" if parser else "set `sessionParser` to read it"
            raise TargetError(
                f"the conversation has no session id; {cause}. The reply was: {reply.excerpt}",
                partial=response,
            )

    def identity(self) -> object:
        parts = [*self._code.values(), self._auth, self._sessions and self._sessions.parser]
        code = [each for part in parts if part for each in part.digests()]
        if self._multipart:
            code += self._multipart.digests(self.base_dir)
        others = [value for key, value in self.settings.items() if key not in _CODE]
        return super().identity(), code, *config_digests(others, self.base_dir)


def _is_turn(request: Request) -> bool:
    return isinstance(request.test, Test) and bool(request.test.dialogue) and not request.judging
