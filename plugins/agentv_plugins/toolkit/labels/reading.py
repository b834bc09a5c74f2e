"""Labels as people write them: in a table, in JSONL, or in a column of the tests."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from agentv_core import AgentVError, EvaluationResult, Keys, clip, to_text
from agentv_plugins.toolkit.files.documents import json_lines
from agentv_plugins.toolkit.files.references import SPREADSHEETS, shown
from agentv_plugins.toolkit.tables.headers import plain
from agentv_plugins.toolkit.tables.rows import DELIMITED, read_tables

LabelSource = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
"""A file of labels, or its rows."""

_COLUMNS = (
    "test_id",
    "label",
    "suite",
    "target",
    "prompt",
    "repeat",
    "check",
    "note",
    "output_hash",
    "output",
)
_ALIASES = {
    "id": "test_id",
    "test": "test_id",
    "human_label": "label",
    "provider": "target",
    "notes": "note",
    "comment": "note",
    "comments": "note",
    "human_note": "note",
}
"""Each stands in for a column that the file lacks."""
_PASS = """pass passed passes p yes y true t 1 1.0 1,0 ok good correct right accept accepted
approve approved success wahr vrai verdadero ✓ ✔ ✅ 👍"""
_FAIL = """fail failed fails f no n false 0 0.0 0,0 bad incorrect wrong reject rejected
failure falsch faux falso ✗ ✘ ❌ 👎"""
_MEANINGS = {
    **dict.fromkeys(_PASS.split(), True),
    **dict.fromkeys(_FAIL.split(), False),
    **dict.fromkeys(("", "-", "?", "skip", "unsure", "n/a")),
}
_GUARD = re.compile(r"\A'(?=[\t\r\n]|\s*[=+\-@＝＋－＠])")
"""The apostrophe that keeps a spreadsheet from taking a cell for a formula."""


@dataclass(frozen=True, slots=True)
class Label:
    """A person's verdict on one output, or on how it fares in one check. Empty means not given."""

    place: str
    """Where it is written."""
    test_id: str
    passed: bool
    suite: str = ""
    target: str = ""
    prompt: str = ""
    repeat: int | None = None
    check: str = ""
    note: str = ""
    output_hash: str = ""
    output: str = ""


def read_labels(source: LabelSource) -> list[Label]:
    """The labels in a file or in its rows. A row whose label is blank is left out."""
    if isinstance(source, (str, os.PathLike)):
        rows = _rows(Path(source))
    else:
        rows = ((f"label {number}", row) for number, row in enumerate(source, 1))
    return [label for place, row in rows if (label := _label(place, row))]


def labels_in_test(row: EvaluationResult, column: str) -> Iterator[Label]:
    """The labels among a test's vars and metadata: `column`, and `column:CHECK` for a check."""
    cells = {**row.vars, **(row.metadata or {})}
    own = {"suite": row.suite, "test_id": row.test_id, "note": cells.get("human_note")}
    if row.target == "provided" or row.output == row.prompt:  # the test holds the output too
        own["output_hash"] = row.output_hash
    else:
        own |= {name: cells[name] for name in ("output", "output_hash") if name in cells}
    for name, written in cells.items():
        head, _, check = name.partition(":")
        if head != column:
            continue
        if label := _label(f"the column {name}", {**own, "label": written, "check": check}):
            yield label


def _rows(path: Path) -> Iterator[tuple[str, object]]:
    suffix = path.suffix.lower()
    tables: Iterable[tuple[Path, Iterable[tuple[int, object]]]]
    if suffix in (".jsonl", ".ndjson"):
        tables = [(path, json_lines(path))]
    elif suffix in DELIMITED + SPREADSHEETS:
        names = (*_COLUMNS, *_ALIASES)
        tables = read_tables(path, names, "", names.__contains__)
    else:
        raise AgentVError(f"cannot read labels from {shown(path)}; use CSV, TSV, XLSX or JSONL")
    for sheet, rows in tables:
        file = shown(sheet)
        yield from ((f"{file}:{line}", row) for line, row in rows)


def _label(place: str, row: object) -> Label | None:
    if not isinstance(row, Mapping):
        raise AgentVError(f"{place}: a label must be an object with 'test_id' and 'label'")
    try:
        cells = {column: _text(row[name]) for column, name in _columns(tuple(row)).items()}
    except AgentVError as error:
        raise AgentVError(f"{place}: {error}") from None
    word = normalize("NFKC", cells["label"]).lower().rstrip(".!\ufe0f")
    if word not in _MEANINGS:
        raise AgentVError(
            f"{place}: the label of '{clip(cells['test_id'], 60)}' is "
            f"'{clip(cells['label'], 40)}'; write pass or fail, or leave it empty"
        )
    if (passed := _MEANINGS[word]) is None:
        return None
    if not cells["test_id"]:
        raise AgentVError(f"{place}: this label has no test_id; say which test it is for")
    if not (repeat := re.fullmatch(r"(?:(\d{1,9})(?:[.,]0+)?)?", cells.get("repeat", ""))):
        given = clip(cells["repeat"], 40)
        raise AgentVError(f"{place}: 'repeat' must be a whole number from 0, not '{given}'")
    return Label(
        place,
        cells["test_id"],
        passed,
        prompt=cells.get("prompt", ""),
        repeat=int(repeat[1]) if repeat[1] else None,
        output_hash=cells.get("output_hash", "").lower(),
        **{name: cells.get(name, "") for name in ("suite", "target", "check", "note", "output")},
    )


def _text(value: object) -> str:
    """A data frame has NaN where a cell is empty."""
    return "" if value is None or value != value else _GUARD.sub("", to_text(value)).strip()


@lru_cache(64)
def _columns(names: tuple[object, ...]) -> dict[str, object]:
    """The name that a row has for each column that we read."""
    written = {plain(Keys.snake(str(name))): name for name in names}
    found = {_ALIASES[name]: written[name] for name in _ALIASES if name in written}
    found |= {name: written[name] for name in _COLUMNS if name in written}
    if "prompt_label" in written:  # `prompt` is then the text
        found["prompt"] = written["prompt_label"]
    absent = [name for name in _COLUMNS if name not in found]
    # A misspelt column would quietly make a label apply to another case or check.
    for name in written:
        if name not in _COLUMNS and (meant := Keys.nearest(name, absent, 0.88)):
            raise AgentVError(f"unknown column '{name}'; did you mean '{meant}'?")
    for name in ("test_id", "label"):
        if name in absent:
            has = clip(", ".join(written), 200)
            raise AgentVError(f"labels need a column named '{name}'; this has {has}")
    return found
