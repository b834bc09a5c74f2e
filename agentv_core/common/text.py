"""Values as text: one way to print, serialise, shorten and hash them."""

from __future__ import annotations

import inspect
import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from agentv_core.common.secrets import redact

STORED_DEPTH = 80
"""JSON is read back to 200 levels, of which nested sets may take half."""
TOO_DEEP = "[nested too deeply to store]"

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_new_hash = blake2b(digest_size=12).copy


def json_safe(value: object, levels: int = 1000) -> Any:
    """The value as JSON would give it back. Whole floats become integers; NaN becomes null."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int):
        return getattr(value, "plain", value)
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() and abs(value) < 1e21 else float(value)
    if not levels:
        raise RecursionError("the data is nested too deeply")
    if isinstance(value, (list, tuple)):
        return [item if type(item) is str else json_safe(item, levels - 1) for item in value]
    if isinstance(value, (dict, Mapping)):
        return {to_text(key): json_safe(item, levels - 1) for key, item in value.items()}
    return json_safe(to_jsonable_python(value, fallback=_foreign, bytes_mode="base64"), levels)


def storable(value: object, instead: str | None = TOO_DEEP) -> Any:
    """`json_safe`, unless the row that holds the value could not be read back."""
    try:
        return json_safe(value, STORED_DEPTH)
    except RecursionError:
        return instead


def storable_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: v if type(v) is str else storable(v) for name, v in fields.items()}


def _foreign(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def to_json(value: object) -> str:
    """Compact JSON, with keys in their own order and nothing escaped needlessly."""
    return _compact(json_safe(value))


def to_text(value: object) -> str:
    """Text as it is, a number as its file spelt it, and anything else as compact JSON."""
    if isinstance(value, str):
        return value
    if type(value) in (bool, int):
        return str(value).lower()
    spelling: str = getattr(value, "spelling", "") if isinstance(value, (int, float)) else ""
    return spelling or to_json(value)


def clip(text: str, limit: int = 200) -> str:
    """One line of at most `limit` characters. Secrets go first: half of one cannot be found."""
    text = redact(text)
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else line[: limit - 1] + "…"


def digest(*parts: Any) -> str:
    """A short, stable hash of strings, of a `Path`'s content, and of a function's source."""
    try:
        text = "\x1f".join(parts)
    except TypeError:
        text = "\x1f".join(map(_content, parts))
    hashed = _new_hash()
    hashed.update(text.encode("utf-8", "surrogatepass"))
    return hashed.hexdigest()


def _content(part: Any) -> str:
    if isinstance(part, Path):
        return part.read_bytes().decode("latin-1") if part.is_file() else ""
    if inspect.isfunction(part) or inspect.ismethod(part):
        with suppress(OSError):  # with no source, as at a prompt, it is like no other function
            return inspect.getsource(part)
        return f"{os.getpid()} {id(part)}"
    return part if isinstance(part, str) else ""
