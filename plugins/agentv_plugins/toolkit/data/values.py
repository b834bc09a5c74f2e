"""JSON values with JavaScript's meaning, and lists as people type them."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from pydantic_core import from_json

from agentv_core import Keys, json_safe, to_text


class TooDeepError(ValueError):
    """The text may well be JSON, but has more levels than can be read."""


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _integer(digits: str) -> float:
    return int(digits) if len(digits) < 400 else float(digits)  # `int` refuses very long ones


_STRICT = json.JSONDecoder(parse_constant=_refuse, parse_int=_integer)
_OBJECT_START = re.compile(r'\{\s*+["}]')
_ANY_START = re.compile(r'\{\s*+["}]|\[')
_STRUCTURE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}NI]')
_TOO_DEEP = 500


def strict_json(text: str) -> Any:
    """Parse exactly what JSON allows, so no NaN. Raises `ValueError`."""
    try:
        return from_json(text, allow_inf_nan=False, cache_strings="keys")
    except (ValueError, TypeError):
        pass  # the slower reader has fewer limits, and says more plainly what is wrong
    try:
        return _STRICT.decode(text)
    except RecursionError:
        raise TooDeepError("nested too deeply") from None


class _Unnumbered(str):
    """Stops each parse error from counting the lines before it, which would be quadratic."""

    def count(self, *_: Any) -> int:
        return 0

    def rfind(self, *_: Any) -> int:
        return 0


def _left_open(text: str, start: int, end: int) -> list[int]:
    """The brackets still open where a parse failed. Starting at one would fail there again."""
    opened: list[int] = []
    for token in _STRUCTURE.finditer(text, start, end):
        if token[0] in "{[":
            opened.append(token.start())
        elif token[0] in "}]":
            opened.pop()
        if token[0] in "NI" or not 0 < len(opened) < _TOO_DEEP:  # NaN, Infinity
            break
    return opened


def json_spans(text: str, *, arrays: bool = False) -> Iterator[tuple[Any, int, int]]:
    """Each outermost JSON object in some prose, or array too, with its start and end."""
    text, position = _Unnumbered(text), 0
    hopeless: set[int] = set()
    while found := (_ANY_START if arrays else _OBJECT_START).search(text, position):
        start = found.start()
        position = start + 1
        if start in hopeless:
            continue
        try:
            value, position = _STRICT.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            hopeless.update(_left_open(text, start, getattr(error, "pos", len(text))))
        else:
            yield value, start, position


def json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost JSON object in some prose, in order."""
    return (value for value, _, _ in json_spans(text))


ABSENT: Any = object()
"""Stands for a value that is missing, where `None` would mean JSON's null."""
_LONE = re.compile(r"\{\{(?:(?!\}\}).)*\}\}")
_STEP = re.compile(r"[^.\[\]]+")


def at_path(data: Any, path: str) -> Any:
    """The value at a path such as `items[0].sku`, or `ABSENT`."""
    if isinstance(data, dict) and path in data:
        return data[path]
    for step in _STEP.findall(path):
        if isinstance(data, dict) and step in data:
            data = data[step]
        elif isinstance(data, list) and step.isdecimal() and int(step) < len(data):
            data = data[int(step)]
        else:
            return ABSENT
    return data


class Printed(str):
    """What a lone placeholder gave. It stands for that text, and for data that prints so."""

    @classmethod
    def within(cls, written: Any, filled: Any) -> Any:
        """Data that was `filled` in, with one of these for each lone placeholder inside it."""

        def marked(before: Any, after: Any) -> Any:
            is_filled = isinstance(before, str) and isinstance(after, str) and after != before
            is_lone = is_filled and _LONE.fullmatch(before)
            return cls(after) if is_lone else cls.within(before, after)

        if isinstance(written, dict):
            return {key: marked(item, filled[key]) for key, item in written.items()}
        return [*map(marked, written, filled)] if isinstance(written, list) else filled

    def stands_for(self, value: object) -> bool:
        """Whether the value is this text, or such data."""
        if isinstance(value, str) or value is ABSENT:
            return value == self
        with suppress(ValueError):
            return same_json(value, strict_json(self.lower() if is_boolean(value) else self))
        return printed(value) == self


def same_json(left: Any, right: Any) -> bool:
    """Deep equality in which 1 is 1.0, but is not `true`."""
    if type(left) is Printed or type(right) is Printed:
        return left.stands_for(right) if type(left) is Printed else bool(right.stands_for(left))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(v, right[k]) for k, v in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return bool(left == right) and is_boolean(left) == is_boolean(right)


def is_boolean(value: object) -> bool:
    """Also for one that keeps its spelling."""
    return isinstance(value, int) and isinstance(json_safe(value), bool)


def printed(value: object) -> str:
    """A value as a template prints it: nothing for null, `a,b` for a list, JSON for an object."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if type(value) is float and not 1e-4 <= abs(value) < 1e21:
        return _extreme_number(value)
    if isinstance(value, (list, tuple)) and not any(isinstance(item, dict) for item in value):
        return ",".join(map(printed, value))
    return to_text(value)


def _extreme_number(number: float) -> str:
    """Where Python and JavaScript spell a number differently."""
    if not math.isfinite(number):
        return json.dumps(number)
    digits, _, power = to_text(number).partition("e")
    if power in ("-05", "-06"):
        return f"{number:.{len(digits.strip('-').replace('.', '')) - int(power) - 1}f}"
    return f"{digits}e{int(power):+}" if power else digits


_ITEM = re.compile(r'\s*+(?:"((?:[^"\\]|\\.|"")*+)"\s*|(?!")([^,]*))(?:,|\Z)', re.DOTALL)


def comma_list(text: str) -> list[str]:
    """`a, "b, c"` as two items, trimmed, without empty ones. Raises `ValueError`."""
    items, position = [], 0
    while position < len(text):
        if not (found := _ITEM.match(text, position)):
            raise ValueError("a quoted item must end with a quote, then a comma")
        quoted = found[1] and re.sub(r'""|\\(["\\])', lambda m: m[1] or '"', found[1])
        items.append(quoted or (found[2] or "").strip())
        position = found.end()
    return [item for item in items if item]


def is_message(value: Any) -> bool:
    """Whether it is a mapping with a `role`."""
    return isinstance(value, dict) and "role" in value


def is_chat(value: Any) -> bool:
    """Whether it is a list of one or more messages."""
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def present(**values: Any) -> dict[str, Any]:
    """These values by name, without those that are `None`."""
    return {name: value for name, value in values.items() if value is not None}


def first_of(data: Mapping[str, Any], *keys: str) -> Any:
    """The value under the first of these keys that has one, or `None`."""
    return next((data[key] for key in keys if data.get(key) is not None), None)


def snake_keys(data: Mapping[Any, Any]) -> dict[str, Any]:
    """A copy of a mapping with its top-level keys in snake_case."""
    return {Keys.snake(key): value for key, value in data.items()}


def strings_in(value: Any) -> Iterator[str]:
    """Each text in a value, at any depth. The keys of mappings are not among them."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def listed(value: Any) -> list[Any]:
    """What may be given as one item or as a list of them, as a list. `None` is no item."""
    return [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]
