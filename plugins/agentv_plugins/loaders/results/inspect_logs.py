"""Inspect's logs: `.json`, and `.eval`, which is a zip of one JSON file for each sample."""

from __future__ import annotations

import math
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentv_core import AgentVError, EvaluationResult, ResultLoader, SubScore, digest, to_text
from agentv_plugins.loaders.results.importer import (
    UNNAMED_JUDGE,
    Complain,
    Json,
    converted,
    parse,
    scored,
    usage,
    verdict,
)
from agentv_plugins.loaders.results.json_stream import members

_START = re.compile(rb'\s*\{\s*"version":\s*\d+,\s*"status":\s*"\w+",\s*"eval":')
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0, "yes": 1, "true": 1, "no": 0, "false": 0}
_ATTACHMENT = "attachment://"
_MOST_BYTES = 2**28


class InspectLog(ResultLoader):
    def claims(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(2**16)
        if path.suffix == ".eval":
            return start.startswith(b"PK")
        return bool(_START.match(start)) or all(
            key in start for key in (b'"eval":', b'"task_id":', b'"run_id":', b'"dataset":')
        )

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        return (self._of_archive if path.suffix == ".eval" else self._of_json)(path, complain)

    @staticmethod
    def _of_json(path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        header: Json = {}

        def samples() -> Iterator[Any]:
            with path.open(encoding="utf-8-sig") as file:
                try:
                    for key, value in members(file, "samples"):
                        if key == "samples" and value is not None:
                            yield value
                        elif key == "reductions" and "samples" in header:
                            break
                        header[key] = value
                except ValueError as error:
                    raise AgentVError(f"{path} is not valid JSON: {error}") from None
            _note_failure(path, header, complain)

        numbered = enumerate(samples(), 1)
        return converted(numbered, lambda each: [_row(each, header)], f"{path}: sample ", complain)

    @staticmethod
    def _of_archive(path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        if sys.version_info >= (3, 14):
            import zipfile

            from compression.zstd import ZstdError
        else:
            from backports.zstd import ZstdError, zipfile

        def read(name: str) -> Any:
            if archive.getinfo(name).file_size > _MOST_BYTES:
                raise ValueError("it is too large")
            try:
                return parse(archive.read(name))
            except (zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError) as error:
                raise ValueError(f"it cannot be unpacked: {error}") from None

        try:
            with zipfile.ZipFile(path) as archive:
                # A sample that was run again is there twice.
                names = dict.fromkeys(archive.namelist())
                header = dict(
                    read("header.json" if "header.json" in names else "_journal/start.json")
                )
                samples = ((name, name) for name in names if name.startswith("samples/"))
                yield from converted(
                    samples, lambda n: [_row(read(n), header)], f"{path}: ", complain
                )
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
            raise AgentVError(f"{path} is not a readable Inspect log: {error}") from None
        _note_failure(path, header, complain)


def _note_failure(path: Path, header: Json, complain: Complain) -> None:
    if header.get("status") != "success":
        error = header.get("error")
        cause = f": {error.get('message')}" if isinstance(error, dict) else ""
        complain(f"{path}: the task did not finish{cause}")


def _text(content: Any, attachments: Json) -> str:
    """The text of a message, without its reasoning or images."""
    if isinstance(content, list):
        parts = [part["text"] for part in content if part.get("type") == "text"]
        return "\n".join(_text(part, attachments) for part in parts)
    text = to_text(content or "")
    is_attached = text.startswith(_ATTACHMENT)
    return str(attachments.get(text.removeprefix(_ATTACHMENT), text)) if is_attached else text


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        value = _GRADES.get(value, _GRADES.get(value.lower(), value))
    try:
        return number if math.isfinite(number := float(value)) else None
    except (TypeError, ValueError):
        return None


def _nodes(scorer: str, score: Json, target: Any) -> Iterator[SubScore]:
    """Inspect has no pass mark, so only a full score passes."""
    value, reason = score["value"], to_text(score.get("explanation") or "") or None
    if isinstance(value, list):
        value = dict(enumerate(value))
    for part, each in value.items() if isinstance(value, dict) else [(None, value)]:
        name = scorer if part is None else f"{scorer}/{part}"
        fields: Json = {"name": name, "type": f"inspect:{scorer}", "metric": name}
        if (number := _number(each)) is None:
            fields |= {"value": 0, "error": reason or f"its value is no score: {to_text(each)}"}
        else:
            fields |= {**scored(number), "passed": number >= 1, "reason": reason}
        if "model_graded" in scorer:
            fields["judge"] = UNNAMED_JUDGE
        elif scorer == "includes" and target:
            fields["type"] = "icontains-any"
            fields["parameters"] = {"value": target if isinstance(target, list) else [target]}
        yield SubScore.model_validate(fields)


def _row(sample: Json, header: Json) -> Json:
    about, attachments = header["eval"], sample.get("attachments") or {}
    reply, given, target = sample.get("output") or {}, sample["input"], sample.get("target")
    choice = (reply.get("choices") or [{}])[0]
    message, used = choice.get("message") or {}, reply.get("usage") or {}
    nodes = [
        node
        for scorer, score in (sample.get("scores") or {}).items()
        for node in _nodes(scorer, score, target)
    ]
    if isinstance(given, list):
        given = "\n\n".join(_text(each.get("content"), attachments) for each in given)
    failure = (sample.get("error") or {}).get("message") or (None if nodes else reply.get("error"))
    calls = [call for each in sample.get("messages") or () for call in each.get("tool_calls") or ()]
    mean = sum(node.value for node in nodes) / len(nodes) if nodes else None
    test_key, seconds = digest(about["task"], str(sample["id"])), sample.get("total_time")
    return {
        "test_id": str(sample["id"]),
        "suite": about["task"],
        "target": about["model"],
        "prompt": _text(given, attachments),
        "expected_output": target or None,
        "metadata": sample.get("metadata") or None,
        "output": _text(message.get("content") or reply.get("completion"), attachments),
        "answered": bool(message or reply.get("completion")),
        "tool_calls": [{"tool": c["function"], "input": c.get("arguments")} for c in calls] or None,
        "finish_reason": choice.get("stop_reason"),
        "usage": usage(used.get("input_tokens"), used.get("output_tokens")),
        "duration_ms": seconds and seconds * 1000,
        "subscores": nodes,
        "named_scores": SubScore.by_metric(nodes),
        "test_key": test_key,
        "key": digest(test_key, about["model"]),
        **verdict(nodes, failure, all(node.passed for node in nodes), mean),
    }
