"""Promptfoo's result files."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentv_core import AgentVError, EvaluationResult, ResultLoader, Test, clip, digest, to_text
from agentv_plugins.loaders.results.importer import (
    Complain,
    Json,
    converted,
    parse,
    starts_with_row,
    verdict,
)
from agentv_plugins.loaders.results.json_stream import members
from agentv_plugins.loaders.results.promptfoo_checks import nodes, provider_label, tokens

Column = tuple[Any, str, str]
"""A row's `promptIdx`, provider and prompt label."""

_ERROR = 2  # as `failureReason`
_COLUMN = re.compile(rb'"promptIdx":\s*(\d{1,9})')
_SIGNS = re.compile(
    rb'"(?:evalId|promptIdx|gradingResult|testPassCount)"\s*:|"version":\s*[12],\s*"results"'
)
_TOO_EARLY = "it names no provider, as in Promptfoo's earliest versions; run the suite again"
_PER_CALL_VARS = ("__evalId", "__evalStepId", "__repeatIndex", "_conversation", "sessionId")


class _Ids:
    """The id that agentv's own run gives each test that has no description."""

    def __init__(self) -> None:
        self._derive = Test.Ids().derive
        self._known: dict[str, str] = {}

    def of(self, test_key: str, variables: Json) -> str:
        if test_key not in self._known:
            self._known[test_key] = self._derive(variables)
        return self._known[test_key]


class PromptfooLines(ResultLoader):
    def claims(self, path: Path) -> bool:
        return starts_with_row(path, _is_row)

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        names, ids = _column_names(_until_each_column(path, _readable(path))), _Ids()
        return converted(
            ResultLoader.lines(path),
            lambda line: [_row(parse(line), names, ids)],
            f"{path}:",
            complain,
        )


class PromptfooJson(ResultLoader):
    def claims(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(2**20)
        return bool(_SIGNS.search(start)) and b'"format_version"' not in start[:100]

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        names, ids = _column_names(_until_each_column(path, _results(path))), _Ids()
        numbered = enumerate(_results(path), 1)
        return converted(
            numbered, lambda row: [_row(row, names, ids)], f"{path}: result ", complain
        )


def _results(path: Path) -> Iterator[Any]:
    count = 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            for key, value in members(file, "results"):
                if key == "results":
                    count += 1
                    yield value
        except (ValueError, RecursionError) as error:
            raise AgentVError(
                f"{path} is not valid JSON after {count:,} results: {error}"
            ) from None
    if not count:
        raise AgentVError(f"{path} has no results")


def _is_row(row: Any) -> bool:
    return isinstance(row, dict) and "success" in row and ("provider" in row or "testCase" in row)


def _readable(path: Path) -> Iterator[Any]:
    for _, line in ResultLoader.lines(path):
        with suppress(ValueError):
            yield parse(line)


def _until_each_column(path: Path, rows: Iterable[Any]) -> Iterator[Json]:
    """The first rows, until every column has had one. A search counts them faster than a parse."""
    waiting: set[int] = set()
    with path.open("rb") as file:
        while chunk := file.read(2**20) + file.readline(2**20):
            waiting.update(map(int, _COLUMN.findall(chunk)))
    for row in filter(_is_row, rows):
        if isinstance(row.get("promptIdx"), int) and isinstance(row.get("prompt"), dict | None):
            yield row
            waiting.discard(row["promptIdx"])
        if not waiting:
            return


def _column(row: Json) -> Column:
    prompt = row.get("prompt") or {}
    label = prompt.get("label") or prompt.get("display") or ""
    return row.get("promptIdx"), provider_label(row.get("provider")) or "target", str(label)


def _column_names(rows: Iterable[Json]) -> dict[Column, tuple[str, str]]:
    """Each column's target and prompt label. Two settings of one model must not look like one."""
    columns = set(map(_column, rows))
    several = len({label for _, _, label in columns}) > 1
    holders: Counter[tuple[str, str]] = Counter()
    prompts: dict[str, str] = {}
    names = {}
    for index, target, label in sorted(columns):
        short = label if len(label) <= 60 else f"{clip(label, 54)} #{len(prompts) + 1}"
        short = prompts.setdefault(label, clip(short, 60))
        holders[target, label] += 1
        suffix = f" #{holders[target, label]}" if holders[target, label] > 1 else ""
        names[index, target, label] = (target + suffix, short if several else "")
    return names


def _row(row: Any, names: dict[Column, tuple[str, str]], ids: _Ids) -> Json:
    if not _is_row(row):
        is_early = isinstance(row, dict) and "success" in row
        raise ValueError(_TOO_EARLY if is_early else "not a Promptfoo result")
    test, response = row.get("testCase") or {}, row.get("response") or {}
    variables = test.get("vars") or row.get("vars") or {}
    variables = {name: value for name, value in variables.items() if name not in _PER_CALL_VARS}
    column = _column(row)
    target, label = names.get(column) or (column[1], "")
    description = test.get("description") or row.get("description")
    content = (description, variables, test.get("assert"), test.get("threshold"))
    test_key = digest(repr((content, test.get("metadata") or None)))
    prompt = (row.get("prompt") or {}).get("raw")
    fields = {
        "test_id": str(description or ids.of(test_key, variables)),
        "target": target,
        "prompt_label": label,
        "prompt": None if prompt is None else to_text(prompt),
        "vars": variables,
        "threshold": test.get("threshold"),
        "test_key": test_key,
        "key": digest(test_key, target, column[2]),
        **_answer(row, response),
        **_outcome(row, test, variables),
    }
    if metadata := test.get("metadata"):
        fields["metadata"] = metadata
    if "expected_output" in variables:
        fields["expected_output"] = variables["expected_output"]
    return fields


def _answer(row: Json, response: Json) -> Json:
    output = response.get("output")
    stored = output is not None and output != "[output stripped]"
    fields = {
        "output": to_text(output) if stored else "",
        "answered": stored,
        "usage": tokens(response.get("tokenUsage")),
        # The row's own cost is 0 when the price is unknown.
        "cost_usd": response.get("cost", row.get("cost") or None),
        "duration_ms": row.get("latencyMs") if response else None,
        "finish_reason": response.get("finishReason"),
        "cached": bool(response.get("cached")),
    }
    if stored and not isinstance(output, str):
        fields["raw_output"] = output
    return fields


def _outcome(row: Json, test: Json, variables: Json) -> Json:
    grading = row.get("gradingResult") or {}
    parts = grading.get("componentResults") or ([grading] if grading.get("assertion") else [])
    subscores = nodes(parts, variables, (test.get("options") or {}).get("provider"))
    # `error` also holds the reason for a plain failure. Early versions have no `failureReason`.
    why = row.get("failureReason")
    failure = (row.get("response") or {}).get("error")
    said = row.get("error") or failure
    erred = why == _ERROR or failure or (said and (row["success"] or not (why or grading)))
    error = to_text(said or "Promptfoo reported an error") if erred else None
    if not isinstance(passed := row["success"], bool):
        raise ValueError("success: must be true or false")
    named = row.get("namedScores") or {}
    return {
        "subscores": subscores,
        "named_scores": {name: score for name, score in named.items() if score is not None},
        **verdict(subscores, error, passed, row.get("score")),
    }
