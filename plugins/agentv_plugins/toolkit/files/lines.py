"""The line of a value in a YAML or JSON file. Reading a file keeps none, so they are found here."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any, TypeVar

import yaml

from agentv_core import Grader, Keys, SuiteError
from agentv_plugins.toolkit.files.documents import pointer_steps
from agentv_plugins.toolkit.files.references import (
    read_text,
    reading,
    resolve,
    version,
    without_scheme,
)
from agentv_plugins.toolkit.files.yaml_values import MAX_DEPTH

T = TypeVar("T")

_NOT_YAML = r"\\u[dD][89a-fA-F]\w\w|[\t\x7f-\x9f\u2028\u2029]"
"""What JSON allows, and YAML refuses or counts as the end of a line."""


class Locator(ABC):
    """A base for a test's `locate`. It stays behind when the test is sent to another process."""

    __slots__ = ()

    @abstractmethod
    def __call__(self, check: Grader | None) -> tuple[Path, int] | None:
        """The file and line of a check, or with `None` of the test."""

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()


def one_for_each(written: Sequence[tuple[Any, T]], built: Sequence[Grader]) -> list[tuple[Any, T]]:
    """Of the checks in a list and their places, those that `Scope.graders` built each from."""
    if len(written) == len(built):
        return list(written)
    merged = set([i for i, (spec, _) in enumerate(written) if isinstance(spec, str)][1:])
    return [each for i, each in enumerate(written) if i not in merged]


@dataclass(slots=True, eq=False, repr=False)
class _Node:
    line: int
    """In a mapping, that of its key."""
    inside: dict[str, _Node] | list[_Node] | str | None
    """Of scalars, only the text of a `$ref` is kept."""


_EMPTY = _Node(1, None)


def _outline(text: str) -> _Node:
    next_event: Any = yaml.CSafeLoader(text).get_event
    anchors: dict[str, _Node] = {}

    def read(event: Any, key: str, depth: int) -> _Node:
        kind, line = type(event), event.start_mark.line + 1
        if kind is yaml.AliasEvent:
            return anchors.get(event.anchor, _Node(line, None))
        if depth > MAX_DEPTH:
            raise yaml.YAMLError
        inside: Any = event.value if kind is yaml.ScalarEvent and key == "$ref" else None
        if kind is yaml.SequenceStartEvent:
            inside = []
            while type(item := next_event()) is not yaml.SequenceEndEvent:
                inside.append(read(item, "", depth + 1))
        elif kind is yaml.MappingStartEvent:
            inside = {}
            while type(label := next_event()) is not yaml.MappingEndEvent:
                if isinstance(label, yaml.CollectionStartEvent):
                    raise yaml.YAMLError
                name = intern(label.value) if type(label) is yaml.ScalarEvent else ""
                value = read(next_event(), name, depth + 1)
                inside[name] = _Node(label.start_mark.line + 1, value.inside)
        node = _Node(line, inside)
        if event.anchor:
            anchors[event.anchor] = node
        return node

    for event in iter(next_event, None):
        if isinstance(event, yaml.CollectionStartEvent):
            return read(event, "", 0)
    return _EMPTY


@lru_cache(maxsize=32)
def _root_at(path: Path, _version: object) -> _Node:
    text = read_text(path)
    try:
        return _outline(re.sub(_NOT_YAML, " ", text) if path.suffix.lower() == ".json" else text)
    except yaml.YAMLError:
        return _EMPTY


def _root(path: Path) -> _Node:
    with reading(path):
        return _root_at(path, version(path))


def _child(node: _Node, key: str | int, aliases: Mapping[str, str]) -> _Node | None:
    """The value under a key, however it is spelt, or the one that a `<<` merge brings in."""
    if isinstance(inside := node.inside, list):
        return inside[int(key)] if str(key).isdecimal() and int(key) < len(inside) else None
    if not isinstance(inside, dict):
        return None
    if str(key) in inside:
        return inside[str(key)]
    wanted = aliases.get(Keys.snake(key), Keys.snake(key))
    for label, value in inside.items():
        if aliases.get(Keys.snake(label), Keys.snake(label)) == wanted:
            return value
    if (merged := inside.get("<<")) is None:
        return None
    sources = merged.inside if isinstance(merged.inside, list) else [merged]
    return next(filter(None, (_child(each, key, aliases) for each in sources)), None)


def _pointed_at(path: Path, node: _Node, *, leaves: bool) -> tuple[Path, _Node]:
    """Where a `$ref` leads, or else the node itself."""
    for _hop in range(MAX_DEPTH):
        pointer = node.inside.get("$ref") if isinstance(node.inside, dict) else None
        if pointer is None or not isinstance(pointer.inside, str):
            break
        name, _, trail = without_scheme(pointer.inside).partition("#")
        found = None
        with suppress(SuiteError):
            other = resolve(name, path.parent) if name else path
            found = _root(other) if leaves or not name else None
        for step in pointer_steps(trail):
            found = found and _child(found, step, {})
        if found is None:
            break
        path, node = other, found
    return path, node


def _descend(
    path: Path, keys: Sequence[str | int], aliases: Mapping[str, str], *, leaves: bool
) -> tuple[Path, _Node]:
    node = _root(path)
    for key in keys:  # one that is not there was put in by the loader, and is passed over
        if own := _child(node, key, aliases):
            node = own
            continue
        other, target = _pointed_at(path, node, leaves=leaves)
        if brought := _child(target, key, aliases):
            path, node = other, brought
    return path, node


def line_of(path: Path, keys: Sequence[str | int], aliases: Mapping[str, str] | None = None) -> int:
    """The line of the value at `keys`, or of the nearest thing above it in this file.

    `aliases` maps other spellings of a key, in snake_case, to the one that `keys` uses.
    """
    return _descend(path, keys, aliases or {}, leaves=False)[1].line if keys else 1


def line_of_key(
    path: Path, keys: Sequence[str | int], key: str, aliases: Mapping[str, str] | None = None
) -> int:
    """The line of the nearest `key` anywhere inside the value at `keys`, or else of that value."""
    level = [_descend(path, keys, aliases or {}, leaves=False)[1]]
    seen: set[int] = set()  # an alias brings the same values again
    while level:
        below: list[_Node] = []
        for inside in (node.inside for node in level if id(node.inside) not in seen):
            seen.add(id(inside))
            if isinstance(inside, dict) and key in inside:
                return inside[key].line
            if isinstance(inside, (dict, list)):
                below += inside.values() if isinstance(inside, dict) else inside
        level = below
    return line_of(path, keys, aliases)


def definition_of(
    path: Path, keys: Sequence[str | int], aliases: Mapping[str, str] | None = None
) -> tuple[Path, int] | None:
    """The file and line where the value at `keys` is spelt out, at the end of any `$ref`."""
    try:
        path, node = _pointed_at(*_descend(path, keys, aliases or {}, leaves=True), leaves=True)
    except SuiteError:  # the file is gone
        return None
    return path, node.line
