"""YAML 1.2 and JSON files as plain data."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any
from urllib.parse import unquote

import jiter
import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from agentv_core import Keys, SuiteError
from agentv_plugins.toolkit.data.spelling import Spelled, spelled
from agentv_plugins.toolkit.files.references import (
    DOCUMENTS,
    MAX_FILE_BYTES,
    PlacedError,
    read_text,
    reading,
    shown,
)
from agentv_plugins.toolkit.files.syntax import json_problem, yaml_problem

MAX_DEPTH = 128
MAX_ALIASED = 200_000_000
"""Roughly, the characters that aliases may add to one document when they are written out."""

_VALUE_COST = 10
_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
    **{
        f"{sign}.{inf}": float(f"{sign}inf")
        for sign in ("", "+", "-")
        for inf in ("inf", "Inf", "INF")
    },
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,300})|(?P<prefixed>0o[0-7]+|0x[0-9a-fA-F]{1,200})"
    r"|[-+]?(?:\.[0-9]+|[0-9]+\.[0-9]*|[0-9]+(?=[eE]))(?:[eE][-+]?[0-9]+)?"
)
_UNUSUAL_JSON_NUMBER = re.compile(
    rb":\s*+(?:-0(?![.\d])|-?\d++(?:[eE]|\.(?:\d++(?:(?<=0)|[eE])|0000|\d{8})|(?<=\d{8})\.))"
)
"""Finds each number that may print otherwise than it is written, and a few that do not."""
_AS_COLONS = bytes.maketrans(b",[", b"::")
"""A pattern that starts with one fixed character is found in half the time."""
_CAPITALISED = frozenset(("True", "TRUE", "False", "FALSE"))
_HOLD_TEXT = frozenset(
    ("value", "id", "description", "input", "criteria", "expected_output", "provider_output")
)
_CHECK_NUMBERS = frozenset(("weight", "threshold", "required"))
_NO_KEY: Any = object()
_MERGE: Any = object()


class _BadYamlError(Exception):
    def __init__(self, problem: str, event: Any) -> None:
        self.problem, self.problem_mark = problem, event.start_mark


def _scalar(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-." and (number := _NUMBER.fullmatch(text)):
        if number["decimal"] or number["prefixed"]:
            whole = int(text, 0 if number["prefixed"] else 10)
            return whole if str(whole) == text else spelled(whole, text)
        return _fraction(text) if math.isfinite(float(text)) else text  # 12e345 may be a hash
    return text


def _fraction(text: str) -> Any:
    return spelled(float(text), text)


def _in_place(value: Any, text: str, keys: list[Any]) -> Any:
    """A boolean keeps its spelling only where text belongs. A check's weight needs none.

    `keys` lead from the top of the document to the value, with `None` for a list.
    """
    if isinstance(value, Spelled):
        is_setting = keys[-1] in _CHECK_NUMBERS and keys[-3:-2] in (["assert"], ["assertions"])
        return value.plain if is_setting else value
    names = [Keys.snake(key) for key in keys if isinstance(key, str)]
    is_text = names and names[-1] in _HOLD_TEXT and {"vars", "config", "metadata"}.isdisjoint(names)
    return spelled(value, text) if is_text else value


def _build(text: str) -> Any:
    """Builds values straight from the C parser's events: PyYAML's own constructor is YAML 1.1."""
    next_event: Any = yaml.CSafeLoader(text).get_event
    scalar = lru_cache(maxsize=1024)(_scalar)  # tests repeat their types and weights
    documents: list[Any] = []
    parent: Any = documents
    key: Any = None  # `None` in a list, `_NO_KEY` in a mapping that expects a key
    stack: list[tuple[Any, Any, str | None, int]] = []
    merges: dict[int, list[Any]] = {}
    anchors: dict[str, tuple[Any, int]] = {}
    size = aliased = 0
    value: Any
    for event in iter(next_event, None):
        kind = type(event)
        if kind is ScalarEvent:
            value = event.value
            size += (cost := len(value) + _VALUE_COST)
            if key is _NO_KEY:
                # Every test repeats the same keys, so they share one string each.
                value = _MERGE if value == "<<" and not event.style else intern(value)
            elif event.tag:
                value = _tagged(event)
            elif not event.style:
                value = scalar(written := value)
                if type(value) is not str and (
                    written in _CAPITALISED or isinstance(value, Spelled)
                ):
                    value = _in_place(value, written, [*(level[1] for level in stack), key])
            if event.anchor:
                anchors[event.anchor] = (value, cost)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if key is _NO_KEY:
                raise _BadYamlError(
                    'a value that starts with {{ needs quotes, as in "{{ name }}"', event
                )
            if len(stack) >= MAX_DEPTH:
                raise _BadYamlError(f"nested deeper than the limit of {MAX_DEPTH} levels", event)
            stack.append((parent, key, event.anchor, size))
            size += _VALUE_COST
            parent, key = ({}, _NO_KEY) if kind is MappingStartEvent else ([], None)
            continue
        elif kind is MappingEndEvent or kind is SequenceEndEvent:
            value = parent
            for source in merges.pop(len(stack), ()) if merges else ():
                value = {**source, **value}
            parent, key, anchor, before = stack.pop()
            if anchor:
                anchors[anchor] = (value, size - before)
        elif kind is AliasEvent:
            if event.anchor not in anchors:
                raise _BadYamlError(
                    f"*{event.anchor} refers to an anchor, but no &{event.anchor} ends above it; "
                    "if it is text, put it in quotes",
                    event,
                )
            value, cost = anchors[event.anchor]
            size += cost
            if (aliased := aliased + cost) > MAX_ALIASED:
                raise _BadYamlError(
                    f"aliases expand past the limit of {MAX_ALIASED:,} characters", event
                )
            value = str(value) if key is _NO_KEY else value
        else:
            continue
        if key is None:
            if parent is documents and value is None:
                continue
            if parent is documents and documents:
                raise _BadYamlError(
                    "a second YAML document starts here; remove the --- above it", event
                )
            parent.append(value)
        elif key is _NO_KEY:
            if value in parent:
                raise _BadYamlError(f"the key '{value}' is given twice; keep one", event)
            key = value
        else:
            if key is _MERGE:
                sources = value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in sources):
                    raise _BadYamlError(
                        "<< must be followed by a mapping, as in `<<: *name`", event
                    )
                merges.setdefault(len(stack), []).extend(sources)
            else:
                parent[key] = value
            key = _NO_KEY
    return documents[0] if documents else None


def _tagged(event: Any) -> object:
    name = event.tag.removeprefix("tag:yaml.org,2002:")
    if name not in ("!", "str", "timestamp", "int", "float", "bool", "null"):
        raise _BadYamlError(
            f"unknown tag {event.tag}; put text that starts with ! in quotes", event
        )
    return event.value if name in ("!", "str", "timestamp") else _scalar(event.value)


def parse_yaml(text: str, place: str = "") -> Any:
    """One YAML 1.2 document, with `<<` merges. Keys are always strings, and dates stay text."""
    try:
        return _build(text)
    except _BadYamlError as error:
        line, problem = error.problem_mark.line + 1, error.problem
    except yaml.MarkedYAMLError as error:
        line, problem = yaml_problem(error, text)
    except yaml.reader.ReaderError as error:
        line = text.encode(errors="replace").count(b"\n", 0, error.position) + 1
        problem = "this line has an invisible control character; remove it"
    if place:
        raise PlacedError(f"{place}:{line}: {problem}")
    raise SuiteError(f"not valid YAML: line {line}: {problem}")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key '{key}' is given twice; keep one")
            seen.add(key)
    return mapping


_CAREFUL = json.JSONDecoder(
    object_pairs_hook=_unique,
    parse_float=_fraction,
    parse_int=lambda text: spelled(0, text) if text == "-0" else int(text),
)


def _decode(text: str) -> Any:
    """The slower reader keeps spellings, says what is wrong, and reads half a surrogate pair."""
    try:
        data = text.encode()
        if text[:1] in "[{" and not _UNUSUAL_JSON_NUMBER.search(data.translate(_AS_COLONS)):
            return jiter.from_json(data, cache_mode="keys", catch_duplicate_keys=True)
    except ValueError:
        pass
    return _CAREFUL.decode(text)


def parse_json(text: str, place: str, first_line: int = 1) -> Any:
    """JSON that a person may have edited: a repeated key is refused, not dropped."""
    try:
        value = _decode(text)
        if len(text) > 2 * MAX_DEPTH and text.count("[") + text.count("{") > MAX_DEPTH:
            _check_depth(value)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise PlacedError(f"{place}:{line}: {json_problem(error)}") from None
    except RecursionError:
        raise PlacedError(
            f"{place}:{first_line}: nested deeper than the limit of {MAX_DEPTH} levels"
        ) from None
    except ValueError as error:
        raise PlacedError(f"{place}:{first_line}: {error}") from None
    return value


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nested = (item for item in level if isinstance(item, (dict, list)))
        level = [
            inner
            for item in nested
            for inner in (item.values() if isinstance(item, dict) else item)
        ]
        if not level:
            return
    raise RecursionError


def read_document(path: Path) -> Any:
    """A `.json` file as JSON, and any other as YAML."""
    parse = parse_json if path.suffix.lower() == ".json" else parse_yaml
    return parse(read_text(path), shown(path))


def json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line of a JSONL file that is not blank."""
    place = shown(path)
    with reading(path), path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_FILE_BYTES), ""), 1):
            if not line.isspace():
                yield number, parse_json(line.rstrip("\n"), place, number)


def read_value(path: Path) -> Any:
    """The data in a JSON or YAML file, or the text of any other without the space around it."""
    return read_document(path) if path.suffix.lower() in DOCUMENTS else read_text(path).strip()


def pointer_steps(trail: str) -> list[str]:
    """The keys in a JSON pointer such as `/a/b`."""
    return [unquote(step).replace("~1", "/").replace("~0", "~") for step in trail.split("/")[1:]]


def dump_yaml(data: object) -> str:
    """YAML that reads back the same under both version 1.1 and 1.2."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None
        if re.search("[\x85\u2028\u2029]", text) or _scalar(text) is not text:
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_spelled(self, value: Spelled) -> yaml.ScalarNode:
        resolve: Any = self.resolve
        tag = resolve(yaml.ScalarNode, value.spelling, (True, False))
        return self.represent_scalar(tag, value.spelling)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(Spelled, _Dumper.represent_spelled)
