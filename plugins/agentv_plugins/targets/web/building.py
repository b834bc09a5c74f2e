"""Builds an HTTP request from its templates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

from agentv_core import SuiteError, to_json
from agentv_plugins.targets.web.sections import under
from agentv_plugins.targets.web.templates import (
    Names,
    encoded,
    json_data,
    json_text,
    names_in,
    plain_text,
    xml_text,
)
from agentv_plugins.toolkit.certificates import Tls
from agentv_plugins.toolkit.data.values import strict_json
from agentv_plugins.toolkit.web import Reply, send

FORM = "application/x-www-form-urlencoded"


@dataclass(slots=True)
class Outgoing:
    """A request that is ready to be sent. The names of its headers are in lower case."""

    method: str
    url: str
    headers: dict[str, str]
    body: str | bytes | None

    def add_query(self, query: Mapping[str, str]) -> None:
        if query:
            url = self.url.partition("#")[0]
            self.url = url + "?&"["?" in url] + urlencode(query, quote_via=quote, errors="replace")

    async def send(self, env: Mapping[str, str], tls: Tls | None) -> Reply:
        return await send(self.method, self.url, self.headers, self.body, env, tls)


@dataclass(slots=True)
class RequestTemplate:
    url: str
    method: str | None = None
    headers: Mapping[str, Any] = field(default_factory=dict)
    query_params: Mapping[str, Any] = field(default_factory=dict)
    body: Any = None

    def printed(self) -> set[str]:
        return set(names_in([self.url, self.method, self.headers, self.query_params, self.body]))

    def fill(self, names: Names, asked: Any, overlay: dict[str, Any] | None = None) -> Outgoing:
        """`asked` is the prompt as data, and `overlay` is laid over a JSON body."""
        headers = {
            str(name).lower(): plain_text(value, names) for name, value in self.headers.items()
        }
        body = self._body(names, asked, overlay, headers)
        method = plain_text(self.method or ("GET" if body is None else "POST"), names)
        request = Outgoing(method.upper(), encoded(self.url, names), headers, body)
        request.add_query({key: plain_text(v, names) for key, v in self.query_params.items()})
        return request

    def _body(
        self, names: Names, asked: Any, overlay: dict[str, Any] | None, headers: dict[str, str]
    ) -> str | None:
        body = overlay and {} if self.body is None else self.body
        if body is None:
            return None
        kind = headers.setdefault(
            "content-type", "application/json" if stands_for_json(body) else FORM
        )
        kind = kind.lower()
        if isinstance(body, dict) and "urlencoded" in kind:
            return urlencode(
                {key: plain_text(item, names) for key, item in body.items()}, errors="replace"
            )
        if isinstance(body, str) and "json" not in kind:
            if "urlencoded" in kind and "=" in body:
                return encoded(body, names)
            is_xml = "xml" in kind and body.lstrip().startswith("<")
            return xml_text(body, names) if is_xml else plain_text(body, names)
        if isinstance(body, str):
            try:
                body = strict_json(body)
            except ValueError:
                return to_json(json_text(body, names))
        data = json_data(body, {**names, "prompt": asked})
        return to_json({**data, **overlay} if overlay and isinstance(data, dict) else data)


def stands_for_json(body: Any) -> bool:
    """Whether a body's template stands for JSON, when no header says."""
    return not isinstance(body, str) or body.lstrip().startswith(('{"', "{\n", "{ ", "["))


def require_address(url: str, key: str) -> None:
    with under(key):
        list(names_in(url))
    if not is_address(url):
        raise SuiteError("must start with http:// or https://", key)


def is_address(url: str) -> bool:
    return url.lower().startswith(("http://", "https://", "{{", "${{"))
