"""Reads the text of a whole HTTP request.

It is taken apart before any value is filled in, so that none can add a header or a request.
"""

from __future__ import annotations

import os
import re
import secrets

from agentv_core import Scope, SuiteError, Target, conceal
from agentv_plugins.targets.web.building import RequestTemplate, stands_for_json
from agentv_plugins.toolkit.files.references import Reference, is_reference, read_text

_REQUEST_LINE = re.compile(r"(\{\{.*?\}\}|[A-Za-z]+) +((?:/|https?://|\{\{).*?)(?: +HTTP/[\d.]+)?")
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):\s*(.*)")
_BOUNDARY = re.compile(r'(?i)multipart/.*\bboundary="?([^";]+)')
_VARIABLE = re.compile(r"""\{\{\s*env(?:\.|\[["'])(\w+)(.*?)\}\}""")
_OF_THE_CONNECTION = ("content-length", "transfer-encoding", "connection", "accept-encoding")


def request_text(source: object, target: Target) -> str:
    if not isinstance(source, str):
        raise SuiteError("must be the text of an HTTP request, or a file:// reference to one")
    if is_reference(source):
        return _with_environment(read_text(Reference.parse(source, target.base_dir).path), target)
    return source


def read_request(source: str, *, secure: bool) -> RequestTemplate:
    head, *rest = re.split(r"\n[ \t]*\n", source.replace("\r\n", "\n").strip(), maxsplit=1)
    first, *lines = map(str.strip, head.split("\n"))
    if not (start := _REQUEST_LINE.fullmatch(first)):
        raise SuiteError("must start with a line such as `POST /chat HTTP/1.1`")
    headers = _headers(lines)
    method, url = start.groups()
    if not url.startswith("http"):
        if not (host := headers.pop("host", None)):
            raise SuiteError("needs a `Host` header, which says where to send it")
        url = f"{'https' if secure else 'http'}://{host}{url}"
    conceal({"url": url, "headers": headers})
    body = rest[0].strip() if rest else None
    if body and not stands_for_json(body):
        kind = headers.setdefault("content-type", "text/plain; charset=utf-8")
        if found := _BOUNDARY.match(kind):  # with a boundary that it knows, a value can add a part
            fresh = secrets.token_hex(16)
            headers["content-type"] = kind[: found.start(1)] + fresh + kind[found.end(1) :]
            body = body.replace(f"--{found[1]}", f"--{fresh}").replace("\n", "{{ '\\r\\n' }}")
    return RequestTemplate(url, method, headers, body=body)


def _headers(lines: list[str]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for number, line in enumerate(lines, 2):
        if not (header := _HEADER.fullmatch(line)):
            raise SuiteError(f"its line {number} is no header; put a blank line before the body")
        name, value = header[1].lower(), header[2]
        if name in headers:
            value = headers[name] + ("; " if name == "cookie" else ", ") + value
        if name not in _OF_THE_CONNECTION:
            headers[name] = value
    return headers


def _with_environment(text: str, target: Target) -> str:
    """A file's text with its `{{ env.X }}` filled in, as they are in a suite."""
    variables = {**os.environ, **target.env}

    def fill(tag: re.Match[str]) -> str:
        if tag[1] in variables:
            conceal({tag[1]: variables[tag[1]]})
        elif not re.search(r"\b(?:default|d|or)\b", tag[2]):
            target.unset = f"{target.label} needs {tag[1]} to be set"
            return tag[0]
        return Scope.template(tag[0]).render({"env": variables})

    return _VARIABLE.sub(fill, text)
