"""Inspect's logs: `.json`, and `.eval`, which is a zip of one JSON file for each sample."""

from __future__ import annotations

import math
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from agentv_core import (
    AgentVError,
    EvaluationResult,
    ResultLoader,
    SubScore,
    Summary,
    clip,
    digest,
    to_text,
)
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
_PROBED = 100
"""Samples that are read first, to learn the range of each score."""

_Samples = Iterator[tuple[str, Callable[[], Any]]]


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

    def summary(self, path: Path) -> Summary | None:
        header: Json = {}
        for _ in _samples(path, header):
            if "status" in header:
                break
        if header.get("status") == "success":
            return None
        error = header.get("error")
        cause = f": {clip(to_text(error.get('message')), 300)}" if isinstance(error, dict) else ""
        why = f"the task did not finish{cause}"
        return Summary(run_id=path.stem, state="stopped", stop_reason=why)

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        if not any(_samples(path, {})) and (ending := self.summary(path)):
            raise AgentVError(f"{path} has no samples, since {ending.stop_reason}")
        header: Json = {}
        measures = _measures(read for _, read in islice(_samples(path, {}), _PROBED))
        return converted(
            _samples(path, header),
            lambda read: [_row(read(), header, measures)],
            f"{path}: ",
            complain,
        )


def _samples(path: Path, header: Json) -> _Samples:
    """The name of each sample, and a function that gives it. `header` is filled in on the way."""
    return (_of_archive if path.suffix == ".eval" else _of_json)(path, header)


def _of_json(path: Path, header: Json) -> _Samples:
    numbers = count(1)
    with path.open(encoding="utf-8-sig") as file:
        try:
            for key, value in members(file, "samples"):
                if key == "reductions" and "samples" in header:
                    break
                header[key] = value
                if key == "samples" and value is not None:
                    yield f"sample {next(numbers)}", partial(dict, value)
        except ValueError as error:
            raise AgentVError(f"{path} is not valid JSON: {error}") from None


def _of_archive(path: Path, header: Json) -> _Samples:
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
            names = dict.fromkeys(archive.namelist())  # a sample that was run again is there twice
            header |= read("header.json" if "header.json" in names else "_journal/start.json")
            yield from (
                (name, partial(read, name)) for name in names if name.startswith("samples/")
            )
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise AgentVError(f"{path} is not a readable Inspect log: {error}") from None


def _measures(samples: Iterable[Callable[[], Any]]) -> set[str]:
    """The scores that go above 1. They are counts or ratings, so 1 is no pass."""
    found: set[str] = set()
    for read in samples:
        with suppress(ValueError, TypeError, AttributeError, LookupError):  # `rows` reports it
            numbers = {name: _number(value) or 0 for name, _, value in _scores(read())}
            found.update(name for name, number in numbers.items() if round(number, 4) > 1)
    return found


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


def _scores(sample: Json) -> Iterator[tuple[str, str, Any]]:
    """The name, scorer and value of each score, and of each part of one."""
    for scorer, score in (sample.get("scores") or {}).items():
        value = score["value"]
        if isinstance(value, (list, dict)):
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            yield from ((f"{scorer}/{part}", scorer, each) for part, each in parts)
        else:
            yield scorer, scorer, value


def _node(name: str, scorer: str, value: Any, sample: Json) -> SubScore:
    """Inspect has no pass mark, so only a full score passes."""
    reason = to_text(sample["scores"][scorer].get("explanation") or "") or None
    fields: Json = {"name": name, "type": f"inspect:{scorer}", "metric": name}
    if (number := _number(value)) is None:
        fields |= {"value": 0, "error": reason or f"its value is no score: {to_text(value)}"}
    else:
        fields |= {**scored(number), "passed": number >= 1, "reason": reason}
    if "model_graded" in scorer:
        fields["judge"] = UNNAMED_JUDGE
    elif scorer == "includes" and (target := sample.get("target")):
        fields["type"] = "icontains-any"
        fields["parameters"] = {"value": target if isinstance(target, list) else [target]}
    return SubScore.model_validate(fields)


def _row(sample: Json, header: Json, measures: set[str]) -> Json:
    about, attachments = header["eval"], sample.get("attachments") or {}
    reply, given, target = sample.get("output") or {}, sample["input"], sample.get("target")
    choice = (reply.get("choices") or [{}])[0]
    message, used = choice.get("message") or {}, reply.get("usage") or {}
    every = [_node(*score, sample) for score in _scores(sample)]
    nodes = [node for node in every if node.name not in measures or node.error]
    if isinstance(given, list):
        given = "\n\n".join(_text(each.get("content"), attachments) for each in given)
    failure = (sample.get("error") or {}).get("message") or (None if every else reply.get("error"))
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
        "named_scores": SubScore.by_metric(every),
        "test_key": test_key,
        "key": digest(test_key, about["model"]),
        **verdict(nodes, failure, all(node.passed for node in nodes), mean),
    }
