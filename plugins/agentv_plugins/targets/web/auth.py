"""The ways in which a request says who sends it."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from time import time
from typing import Any, ClassVar, Literal, Self
from urllib.parse import urlencode

from pydantic import model_validator

from agentv_core import Keys, Request, SuiteError, Target, TargetError, conceal, digest, to_json
from agentv_plugins.targets.web.building import FORM, Outgoing, require_address
from agentv_plugins.targets.web.code import Code
from agentv_plugins.targets.web.sections import Section, under
from agentv_plugins.targets.web.templates import Names, encoded, plain_text
from agentv_plugins.targets.web.tokens import Token, Tokens
from agentv_plugins.toolkit.data.values import strict_json
from agentv_plugins.toolkit.files.references import as_reference, without_scheme
from agentv_plugins.toolkit.scripting.script_context import context_of
from agentv_plugins.toolkit.web import Reply

Send = Callable[[Outgoing], Awaitable[Reply]]


class Auth(Section):
    type: str

    supplies: ClassVar[tuple[str, ...]] = ()
    """The names that it gives the request's templates."""

    def prepare(self, target: Target) -> None:
        """Raise `SuiteError` for what cannot work, and mask what is secret."""

    async def obtain(self, request: Request, names: Names, send: Send) -> Token | None:
        """The token, for the kinds that must fetch one."""
        return None

    def sign(self, outgoing: Outgoing, names: Names) -> None:
        """Add the credentials to the request."""

    def digests(self) -> list[str]:
        return []

    def _secret(self, key: str, names: Names) -> str:
        if not (value := plain_text(getattr(self, key), names).strip()):
            raise TargetError(
                f"the `{key}` of its `auth` is empty; "
                "give it a value, or set the variable that it names"
            )
        conceal({"token": value})
        return value


class Bearer(Auth):
    token: str

    def sign(self, outgoing: Outgoing, names: Names) -> None:
        outgoing.headers["authorization"] = f"Bearer {self._secret('token', names)}"


class Basic(Auth):
    username: str
    password: str

    def sign(self, outgoing: Outgoing, names: Names) -> None:
        login = f"{plain_text(self.username, names)}:{plain_text(self.password, names)}"
        pair = b64encode(login.encode(errors="replace")).decode()
        outgoing.headers["authorization"] = f"Basic {pair}"


class ApiKey(Auth):
    key_name: str
    value: str
    placement: Literal["header", "query"] = "header"

    def prepare(self, target: Target) -> None:
        conceal({"token": self.value})

    def sign(self, outgoing: Outgoing, names: Names) -> None:
        name, key = plain_text(self.key_name, names), self._secret("value", names)
        if self.placement == "query":
            outgoing.add_query({name: key})
        else:
            outgoing.headers[name.lower()] = key


class OAuth(Auth):
    grant_type: Literal["client_credentials", "password"] = "client_credentials"
    token_url: str
    client_id: str | None = None
    client_secret: str | None = None
    username: str | None = None
    password: str | None = None
    scopes: list[str] | str = ""

    supplies = ("token",)
    _tokens: Tokens

    @model_validator(mode="after")
    def _has_a_login(self) -> Self:
        is_user = self.grant_type == "password"
        for key in ("username", "password") if is_user else ("client_id", "client_secret"):
            if getattr(self, key) is None:
                raise ValueError(f"the {self.grant_type} grant needs '{key}'")
        return self

    def prepare(self, target: Target) -> None:
        require_address(self.token_url, "token_url")
        self._tokens = Tokens()

    async def obtain(self, request: Request, names: Names, send: Send) -> Token:
        scope = self.scopes if isinstance(self.scopes, str) else " ".join(self.scopes)
        fields = {**self.model_dump(exclude={"type", "token_url", "scopes"}), "scope": scope}
        form = {key: plain_text(value, names) for key, value in fields.items() if value}
        url, body = encoded(self.token_url, names), urlencode(form, errors="replace")
        headers = {"content-type": FORM, "accept": "application/json"}

        async def fetch() -> Token:
            conceal(form)
            return await _oauth_token(send(Outgoing("POST", url, headers, body)))

        return await self._tokens.get(digest(url, body), fetch, request.timeout)

    def sign(self, outgoing: Outgoing, names: Names) -> None:
        outgoing.headers["authorization"] = f"Bearer {names['token']}"


async def _oauth_token(sending: Awaitable[Reply]) -> Token:
    try:
        if not (reply := await sending).ok:
            refusal = reply.failure()
            refusal.fatal = reply.status in (400, 401, 403)
            raise refusal
    except TargetError as error:
        error.args = (f"getting a token failed: {error}",)
        raise
    # The reply is never quoted, since it may hold a token under another name.
    with suppress(ValueError, TypeError):
        match data := strict_json(reply.text):
            case {"access_token": str(value)} if value.strip():
                conceal(data)
                return Token.issued(value.strip(), float(data.get("expires_in") or 3600))
    raise TargetError("the token server's reply is not JSON with an `access_token`")


class FromFile(Auth):
    path: str

    supplies = ("token", "expiration")
    _tokens: Tokens
    _code: Code

    def prepare(self, target: Target) -> None:
        self._tokens = Tokens()
        with under("path"):
            self._code = Code(as_reference(without_scheme(self.path)), "get_auth", "", target)

    async def obtain(self, request: Request, names: Names, send: Send) -> Token:
        # The function may log in as the user whom a test names, so unlike tests share no token.
        variables = {key: value for key, value in request.test.vars.items() if key != "sessionId"}
        login = digest(to_json([variables, request.test.metadata]))
        return await self._tokens.get(login, partial(self._fetch, request), request.timeout)

    async def _fetch(self, request: Request) -> Token:
        match result := await self._code(context_of(request)):
            case {"token": str(value)} if value.strip():
                match result.get("expiration"):
                    case None:
                        return Token.issued(value.strip(), None)
                    case int(end) | float(end):
                        return Token.issued(value.strip(), end / 1000 - time())
        raise TargetError(
            f"{self.path} must return a `token`, and perhaps its `expiration` in epoch milliseconds"
        )

    def digests(self) -> list[str]:
        return self._code.digests()


_KINDS: dict[str, type[Auth]] = {
    "bearer": Bearer,
    "basic": Basic,
    "api_key": ApiKey,
    "oauth": OAuth,
    "file": FromFile,
}


def auth_schema() -> dict[str, Any]:
    cases = [
        {"if": {"properties": {"type": {"const": name}}}, "then": kind.outline()}
        for name, kind in _KINDS.items()
    ]
    return {"properties": {"type": {"examples": [*_KINDS]}}, "required": ["type"], "allOf": cases}


def read_auth(given: Any, target: Target) -> Auth:
    if not isinstance(given, dict) or "type" not in given:
        raise SuiteError(f"must be a mapping with a `type`: {', '.join(_KINDS)}")
    if (kind := _KINDS.get(Keys.snake(given["type"]))) is None:
        raise SuiteError(Keys.unknown("type", str(given["type"]), _KINDS), "type")
    auth = kind.read(given)
    auth.prepare(target)
    return auth
