"""The result rows of the TypeScript AgentV: early versions, 4.x and 5.x."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentv_core import EvaluationResult, ResultLoader, digest, reaches, to_text
from agentv_plugins.loaders.results.agentv_checks import (
    PASS_MARK,
    judge_prompt,
    nodes,
    sections,
    tokens,
)
from agentv_plugins.loaders.results.importer import (
    Complain,
    Json,
    converted,
    parse,
    starts_with_row,
    verdict,
)
from agentv_plugins.toolkit.data.values import is_chat

_INDEXES = ("index.jsonl", ".internal/index.jsonl")
_EVIDENCE = ("assertions", "hits", "misses", "reasoning")
_ERROR_STATUS = "execution_error"


class AgentVRows(ResultLoader):
    def claims(self, path: Path) -> bool:
        return starts_with_row(_index(path), _is_row)

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        index = _index(path)
        return converted(ResultLoader.lines(index), _Reader(index).rows, f"{index}:", complain)


def _index(path: Path) -> Path:
    return next((path / name for name in _INDEXES if (path / name).is_file()), path)


def _is_row(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and ("test_id" in row or "eval_id" in row)
        and ("score" in row or "scores" in row or "execution_status" in row)
        and "format_version" not in row
    )


class _Reader:
    def __init__(self, index: Path) -> None:
        folder = index.parent.resolve()
        self._root = os.path.join(folder.parent if folder.name == ".internal" else folder, "")
        self._samples_seen: set[str] = set()

    def _sidecar(self, name: str | None, *suffixes: str) -> bytes | None:
        """A file of the run. A row cannot name any other, through `..` or a link."""
        if not name or not name.endswith(suffixes):
            return None
        path = os.path.join(self._root, name.replace("\\", "/"))
        if not os.path.isfile(path) or not os.path.realpath(path).startswith(self._root):
            return None
        try:
            with open(path, "rb") as file:
                return file.read()
        except OSError as error:
            raise ValueError(f"cannot read {name}: {error.strerror}") from None

    def _text(self, name: str | None) -> str | None:
        data = self._sidecar(name, ".md", ".txt")
        return None if data is None else data.decode("utf-8", "replace")

    def _grading(self, row: Json) -> Json:
        data = self._sidecar(row.get("grading_path"), ".json")
        try:
            return dict(parse(data)) if data else {}
        except ValueError as error:
            raise ValueError(f"{row['grading_path']} is unreadable: {error}") from None

    def rows(self, line: bytes) -> list[Json]:
        if not _is_row(row := parse(line)):
            raise ValueError("not an AgentV result")
        samples = row.get("samples") or ()
        if len(samples) < 2:  # a lone sample only says again what the row says
            return [self._row(row)]
        shared = {key: row[key] for key in ("test_id", "suite", "target") if key in row}
        found = []
        for sample in samples:
            folder = f"{row.get('result_dir')}/{sample.get('sample_path')}"
            if folder not in self._samples_seen:
                if row.get("result_dir") and sample.get("sample_path"):
                    self._samples_seen.add(folder)
                answer, grading = f"{folder}/outputs/answer.md", f"{folder}/grading.json"
                paths = {"answer_path": answer, "grading_path": grading}
                found.append(self._row({**shared, **paths, **sample}))
        return found

    def _row(self, row: Json) -> Json:
        test_id = to_text(row.get("test_id", row.get("eval_id")))
        suite = row.get("suite") or row.get("dataset") or row.get("eval_set") or ""
        target = row.get("target") or "target"
        status = row.get("execution_status")
        error = row.get("error") if status in (None, "ok", _ERROR_STATUS) else None
        error = to_text(error) if error else _ERROR_STATUS if status == _ERROR_STATUS else None
        scores = row.get("scores") or row.get("evaluator_results") or []
        # When the target fails, the error is stored in place of its answer.
        target_failed = error and not scores and row.get("failure_stage") != "evaluator"
        output = None if target_failed else self._output(row)
        grading = {} if target_failed or _self_contained(scores) else self._grading(row)
        if not (scores or error):
            scores = _implied_check(row, grading)
        subscores = nodes(scores, grading.get("component_results") or [], row.get("criteria"))
        if not (status or error) and row.get("score") is None:
            raise ValueError("the row has no score")
        passed = status == "ok" if status else reaches(row.get("score") or 0, PASS_MARK)
        shown = next((sections(text) for s in scores if (text := judge_prompt(s))), {})
        test_key = digest(suite, test_id)
        return {
            "test_id": test_id,
            "suite": suite,
            "target": target,
            **verdict(subscores, error, passed, row.get("score")),
            "subscores": subscores,
            "named_scores": row.get("named_scores") or {},
            "output": output or "",
            "answered": output is not None,
            "prompt": _content(row.get("input") or row.get("question"), "user")
            or shown.get("question")
            or self._text(row.get("input_path")),
            "vars": row.get("vars") or {},
            "expected_output": row.get("expected_output")
            or row.get("reference_answer")
            or shown.get("reference_answer")
            or None,
            "criteria": row.get("criteria"),
            "tool_calls": _tool_calls(row.get("output") or row.get("output_messages")),
            "usage": tokens(row),
            "cost_usd": row.get("cost_usd"),
            "duration_ms": row.get("duration_ms"),
            "test_key": test_key,
            "key": digest(test_key, target),
        }

    def _output(self, row: Json) -> str | None:
        for name in ("answer", "candidate_answer", "output_text", "output"):
            if (text := _content(row.get(name), "assistant")) is not None:
                return text
        return self._text(row.get("answer_path") or row.get("output_path"))


def _self_contained(scores: list[Json]) -> bool:
    """Only 5.x, whose checks have `pass`, keeps their evidence in a file apart."""
    return bool(scores) and "pass" not in scores[0]


def _implied_check(row: Json, grading: Json) -> list[Json]:
    """A test with only `criteria` was judged, though its row lists no check."""
    evidence = {key: found for key in _EVIDENCE if (found := row.get(key) or grading.get(key))}
    if not evidence:
        return []
    check = {"name": "criteria", "type": "llm-grader", "score": row.get("score"), **evidence}
    return [{**check, "input": row.get("evaluator_provider_request") or {}}]


def _content(value: Any, role: str) -> str | None:
    """Text as it is, or what `role` last said in a list of messages."""
    if is_chat(value) or value == []:
        said = [m["content"] for m in value if m["role"] == role and m.get("content") is not None]
        value = said[-1] if said else None
    return None if value is None else to_text(value)


def _tool_calls(messages: Any) -> list[Json] | None:
    if not is_chat(messages):
        return None
    return [call for message in messages for call in message.get("tool_calls") or ()]
