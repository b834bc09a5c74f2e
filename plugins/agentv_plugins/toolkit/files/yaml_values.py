"""Builds YAML 1.2 values from the events of PyYAML's C parser."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from sys import intern
from typing import Any

import yaml
from yaml import (
    AliasEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    SequenceStartEvent,
)

from agentv_core import Keys
from agentv_plugins.toolkit.data.spelling import Spelled, spelled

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
_CAPITALISED = frozenset(("True", "TRUE", "False", "FALSE"))
_HOLD_TEXT = frozenset(
    ("value", "id", "description", "input", "criteria", "expected_output", "provider_output")
)
_HOLD_DEMANDS = frozenset(
    ("value", "criteria", "expected_output", "outcome", "assert", "assertions", "rubrics")
)
_NUMBERED = re.compile(r" #(?!\d[.:)] )[A-Z]{0,4}-?\d++(?![\w%]|\.\d)")
"""Such as `#12` or `#A-12`. A comment may well open with `#1.` or `#50%`."""
_CHECK_NUMBERS = frozenset(("weight", "threshold", "required"))
_NO_KEY: Any = object()
_MERGE: Any = object()


class BadYamlError(Exception):
    def __init__(self, problem: str, event: Any) -> None:
        self.problem, self.problem_mark = problem, event.start_mark


def read_scalar(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "0123456789+-." and (number := _NUMBER.fullmatch(text)):
        if number["decimal"] or number["prefixed"]:
            whole = int(text, 0 if number["prefixed"] else 10)
            return whole if str(whole) == text else spelled(whole, text)
        return read_float(text) if math.isfinite(float(text)) else text  # 12e345 may be a hash
    return text


def read_float(text: str) -> Any:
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


def _refuse_if_cut(value: Any, keys: list[Any], event: Any) -> None:
    """In `value: Order #12 shipped`, YAML takes the rest for a comment, and less is checked."""
    names = [Keys.snake(key) for key in keys if isinstance(key, str)]
    if isinstance(value, str) and names and names[-1] in _HOLD_DEMANDS and "vars" not in names:
        problem = f"the text ends at '{value[-30:]}', since # starts a comment; put it in quotes"
        raise BadYamlError(problem, event)


def build(text: str) -> Any:
    """The value of the one document. PyYAML's own constructor would read it as YAML 1.1."""
    next_event: Any = yaml.CSafeLoader(text).get_event
    scalar = lru_cache(maxsize=1024)(read_scalar)  # tests repeat their types and weights
    documents: list[Any] = []
    parent: Any = documents
    key: Any = None  # `None` in a list, `_NO_KEY` in a mapping that expects a key
    stack: list[tuple[Any, Any, str | None, int]] = []
    merges: dict[int, list[Any]] = {}
    anchors: dict[str, tuple[Any, int]] = {}
    size = aliased = 0
    has_comments = " #" in text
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
                if has_comments and _NUMBERED.match(text, event.end_mark.index):
                    _refuse_if_cut(value, [*(level[1] for level in stack), key], event)
                if type(value) is not str and (
                    written in _CAPITALISED or isinstance(value, Spelled)
                ):
                    value = _in_place(value, written, [*(level[1] for level in stack), key])
            if event.anchor:
                anchors[event.anchor] = (value, cost)
        elif kind is MappingStartEvent or kind is SequenceStartEvent:
            if key is _NO_KEY:
                raise BadYamlError(
                    'a value that starts with {{ needs quotes, as in "{{ name }}"', event
                )
            if len(stack) >= MAX_DEPTH:
                raise BadYamlError(f"nested deeper than the limit of {MAX_DEPTH} levels", event)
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
                raise BadYamlError(
                    f"*{event.anchor} refers to an anchor, but no &{event.anchor} ends above it; "
                    "if it is text, put it in quotes",
                    event,
                )
            value, cost = anchors[event.anchor]
            size += cost
            if (aliased := aliased + cost) > MAX_ALIASED:
                raise BadYamlError(
                    f"aliases expand past the limit of {MAX_ALIASED:,} characters", event
                )
            value = str(value) if key is _NO_KEY else value
        else:
            continue
        if key is None:
            if parent is documents and value is None:
                continue
            if parent is documents and documents:
                raise BadYamlError(
                    "a second YAML document starts here; remove the --- above it", event
                )
            parent.append(value)
        elif key is _NO_KEY:
            if value in parent:
                raise BadYamlError(f"the key '{value}' is given twice; keep one", event)
            key = value
        else:
            if key is _MERGE:
                sources = value if isinstance(value, list) else [value]
                if not all(isinstance(source, dict) for source in sources):
                    raise BadYamlError("<< must be followed by a mapping, as in `<<: *name`", event)
                merges.setdefault(len(stack), []).extend(sources)
            else:
                parent[key] = value
            key = _NO_KEY
    return documents[0] if documents else None


def _tagged(event: Any) -> object:
    name = event.tag.removeprefix("tag:yaml.org,2002:")
    if name not in ("!", "str", "timestamp", "int", "float", "bool", "null"):
        raise BadYamlError(f"unknown tag {event.tag}; put text that starts with ! in quotes", event)
    return event.value if name in ("!", "str", "timestamp") else read_scalar(event.value)
