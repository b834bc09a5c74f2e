"""Kinds of parameter that the text checks share."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, ValidationInfo

from agentv_core import Scope, SubScore, to_text
from agentv_plugins.toolkit.checks import as_written
from agentv_plugins.toolkit.data.values import printed

EMPTY = "is empty, so it would match every output; give the text to look for"
_APOSTROPHE = re.compile(r"[\w(|]['’]\??\w")
_JSON = re.compile(r'\s*(?:```(?:json)?\s*)?(?:\[\s*)*(?:\{\s*)?"')
_ESCAPE = re.compile(r"(?:\\u[\da-fA-F]{4})+|\\[\\/nrt]")


def needle(value: object) -> str:
    if value is None:
        raise ValueError("must be text or a number, not null; put text such as ~ or null in quotes")
    if not isinstance(value, (str, int, float)):
        raise ValueError(f"must be text or a number, not {to_text(value)}")
    if value == "":
        raise ValueError(EMPTY)
    return printed(value)


def _quoted(value: object, error: ValueError, info: ValidationInfo) -> str:
    """An export can quote any value, though a run needs text."""
    Scope.of(info).refuse(error)
    return needle(None if value is None else to_text(value))


def _needle(value: object, info: ValidationInfo) -> str:
    try:
        if isinstance(value, bool):
            raise ValueError(f"must be text or a number, not {to_text(value)}; put it in quotes")
        return needle(value)
    except ValueError as error:
        return _quoted(value, error, info)


def _text(value: object, info: ValidationInfo) -> str:
    try:
        # Promptfoo refuses a number here. AgentV's direct dialect, which trims, has no such rule.
        return needle(value if (info.data or {}).get("trim") else as_written(value))
    except ValueError as error:
        return _quoted(value, error, info)


Needle = Annotated[str, BeforeValidator(_needle, json_schema_input_type=str | float)]
Text = Annotated[str, BeforeValidator(_text)]
Form = Annotated[
    bool | Literal["NFC", "NFD", "NFKC", "NFKD"],
    Field(description="Convert both texts to this Unicode normal form first. `true` means NFC."),
]


def normalised(text: str, form: Form) -> str:
    return unicodedata.normalize("NFC" if form is True else form, text) if form else text


def near_miss(value: str, output: str, holds: Callable[[str, str], bool]) -> bool | SubScore:
    """For a value that was not found. If it was missed only over what no reader can see, the
    check fails, and no negation makes that a pass.
    """
    if value[-1:] == "\n" and value.strip() and holds(value[:-1], output):
        why = "it matches but for the line break that ends the value; in YAML, write |- or >-"
    elif not value.isascii() and _holds_composed(value, output, holds):
        why = "it matches but for how accents are encoded"
    elif _APOSTROPHE.search(value) and holds(*(text.replace("’", "'") for text in (value, output))):
        why = "it matches but for a curly apostrophe; list both forms, or use a `regex` with ['’]"
    elif "\\" in output and (plain := _unescaped(output)) and holds(value, plain):
        why = "it matches but for JSON's escapes; pick the field with a `transform`"
    else:
        return False
    return SubScore(value=0, passed=False, raised=True, reason=why)


@lru_cache(maxsize=1)
def _unescaped(output: str) -> str | None:
    """JSON with its texts as they read. It gains no quote or white space, which shape the JSON."""

    def read(escape: re.Match[str]) -> str:
        return "\\" if escape[0][1] in "nrt" else str(json.loads(f'"{escape[0]}"'))

    return _ESCAPE.sub(read, output) if _JSON.match(output) else None


def _holds_composed(value: str, output: str, holds: Callable[[str, str], bool]) -> bool:
    composed = normalised(value, "NFC"), normalised(output, "NFC")
    return composed != (value, output) and holds(*composed)
