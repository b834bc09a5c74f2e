"""`{{ name }}` in data, where it is replaced only if it names a var. Data is never a template."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from agentv_core import Response, SuiteError
from agentv_plugins.toolkit.data.values import printed

_NAME = re.compile(r"\{\{\s*([A-Za-z_]\w*)((?:\.\w+)*)\s*\}\}")
_MISSING: Any = object()


def _look_up(found: re.Match[str], variables: Mapping[str, Any]) -> Any:
    steps = [found[1], *found[2].split(".")[1:]]
    is_prefixed = steps[0] == "vars" and "vars" not in variables and found[2]
    return _at(variables, steps[1:] if is_prefixed else steps)


def _at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if not isinstance(value, Mapping) or (value := value.get(step, _MISSING)) is _MISSING:
            return _MISSING
    return value


def defines(variables: Mapping[str, Any], path: str) -> bool:
    """Whether the vars have a value at a dotted path."""
    return _at(variables, path.split(".")) is not _MISSING


def named_in(text: str) -> set[str]:
    """The names with which the text's `{{ }}` start."""
    return set(re.findall(r"\{\{-?\s*(?:vars\.)?([A-Za-z_]\w*)", text))


@lru_cache(maxsize=32)
def _lone(text: str) -> re.Match[str] | None:
    return _NAME.fullmatch(text.strip())


def lone_value(text: str, variables: Mapping[str, Any]) -> Any:
    """The list or object that a lone `{{ name }}` stands for, if it is one."""
    found = _lone(text)
    value = found and (_look_up(found, variables) if found[2] else variables.get(found[1]))
    return value if isinstance(value, (list, dict)) else None


def fill(value: Any, variables: Mapping[str, Any]) -> Any:
    """Data with each `{{ name }}` that names a var replaced. Nothing else is touched."""
    if isinstance(value, str):
        if "{{" not in value:
            return value
        if (whole := lone_value(value, variables)) is not None:
            return whole
        return fill_text(value, variables)
    if isinstance(value, list):
        return [fill(item, variables) for item in value]
    if isinstance(value, dict):
        return {key: fill(item, variables) for key, item in value.items()}
    return value


def fill_text(text: str, variables: Mapping[str, Any]) -> str:
    size = len(text)

    def replace(found: re.Match[str]) -> str:
        nonlocal size
        value = _look_up(found, variables)
        piece = found[0] if value is _MISSING else printed(value)
        if (size := size + len(piece)) > Response.MAX_LENGTH:
            raise SuiteError(f"vars expand past the limit of {Response.MAX_LENGTH:,} characters")
        return piece

    return _NAME.sub(replace, text)


def fill_each_other(variables: dict[str, Any], settled: Collection[str]) -> None:
    """Each var is filled once, after those it names. A circle stays as it was written."""
    started = set(settled)

    def settle(name: str, above: tuple[str, ...]) -> None:
        if name in started or not isinstance(text := variables[name], str) or len(above) > 50:
            return
        started.add(name)
        named = {found[1] for found in _NAME.finditer(text)} & variables.keys() - {name, *above}
        for other in sorted(named):
            settle(other, (*above, name))
        variables[name] = fill_text(text, {other: variables[other] for other in named})

    for name in variables:
        settle(name, ())
