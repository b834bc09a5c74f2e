"""Fills in the parts of an HTTP request, such that no value can change their structure."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from agentv_core import Scope, TargetError, to_json, to_text
from agentv_plugins.toolkit.data.values import strict_json, strings_in

Names = Mapping[str, Any]

_MARK = secrets.token_hex(16)
_PRINTS = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_LONE = re.compile(r"\s*\{\{\s*(\w+)\s*\}\}\s*")
_DUMPS = re.compile(r"\s*\{\{[^{}]*\|\s*(?:dump|tojson)\b[^{}]*\}\}\s*")
_JSON_TEXT = re.compile(r'\s*(?:\[\s*[\[{"]|\{\s*")')


def names_in(value: Any) -> Iterator[str]:
    """The names that some templates print. Raises `SuiteError` for one that is malformed."""
    for text in strings_in(value):
        yield from Scope.template(text).printed


def plain_text(value: Any, names: Names) -> str:
    return to_text(Scope(variables=names).render(value))


def _pieces(text: str, names: Names, *, unless: str | None = None) -> list[str]:
    """The author's text and the printed values, in turn. A tag that holds `unless` is text."""
    marked = _PRINTS.sub(
        lambda tag: tag[0] if unless and unless in tag[0] else f"{_MARK}{tag[0]}{_MARK}", text
    )
    return Scope.template(marked).render(names).split(_MARK)


def encoded(text: str, names: Names) -> str:
    """A URL or a form, with its values percent-encoded."""
    pieces = _pieces(text, names, unless="urlencode")
    for index in range(1, len(pieces), 2):
        # A value that opens a URL is its address, and one straight after the scheme is its host.
        is_address = index == 1 and not pieces[0] and re.match(r"https?://", pieces[1])
        if not is_address:
            safe = ":" if pieces[index - 1].endswith("://") else ""
            pieces[index] = quote(pieces[index], safe=safe, errors="replace")
    return "".join(pieces)


def xml_text(text: str, names: Names) -> str:
    from html import escape

    pieces = _pieces(text, names, unless="escape")
    pieces[1::2] = map(escape, pieces[1::2])
    return "".join(pieces)


def json_data(body: Any, names: Names) -> Any:
    """Text stays text, whatever it looks like. A lone list or object keeps its shape."""
    if isinstance(body, dict):
        return {key: json_data(item, names) for key, item in body.items()}
    if isinstance(body, list):
        return [json_data(item, names) for item in body]
    if not isinstance(body, str):
        return body
    if (lone := _LONE.fullmatch(body)) and isinstance(names.get(lone[1]), (dict, list)):
        return names[lone[1]]
    if _DUMPS.fullmatch(body) or (_JSON_TEXT.match(body) and "{{" in body):
        with suppress(TargetError):
            return json_text(body, names)
    return Scope.template(body).render(names)


def json_text(text: str, names: Names) -> Any:
    """The data that a template of JSON text stands for."""
    pieces, in_string = _pieces(text, names), False
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            in_string ^= re.sub(r"\\.", "", piece).count('"') % 2 == 1
        elif in_string:
            pieces[index] = to_json(piece)[1:-1]
        else:
            try:
                strict_json(piece)
            except ValueError:
                pieces[index] = to_json(piece)
    try:
        return strict_json("".join(pieces))
    except ValueError as error:
        raise TargetError(f"the body is not JSON once it is filled in: {error}") from None
