"""YAML 1.2 and JSON files as plain data."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import jiter
import yaml

from agentv_core import SuiteError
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
from agentv_plugins.toolkit.files.yaml_values import (
    MAX_DEPTH,
    BadYamlError,
    build,
    read_float,
    read_scalar,
)

_UNUSUAL_JSON_NUMBER = re.compile(
    rb":\s*+(?:-0(?![.\d])|-?\d++(?:[eE]|\.(?:\d++(?:(?<=0)|[eE])|0000|\d{8})|(?<=\d{8})\.))"
)
"""Finds each number that may print otherwise than it is written, and a few that do not."""
_AS_COLONS = bytes.maketrans(b",[", b"::")
"""A pattern that starts with one fixed character is found in half the time."""


def parse_yaml(text: str, place: str = "") -> Any:
    """One YAML 1.2 document, with `<<` merges. Keys are always strings, and dates stay text."""
    try:
        return build(text)
    except BadYamlError as error:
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
    parse_float=read_float,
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
        if re.search("[\x85\u2028\u2029]", text) or read_scalar(text) is not text:
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    def represent_spelled(self, value: Spelled) -> yaml.ScalarNode:
        resolve: Any = self.resolve
        tag = resolve(yaml.ScalarNode, value.spelling, (True, False))
        return self.represent_scalar(tag, value.spelling)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(Spelled, _Dumper.represent_spelled)
