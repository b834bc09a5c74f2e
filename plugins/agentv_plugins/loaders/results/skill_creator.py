"""What skill-creator leaves: a `grading.json` for each run, in a folder for each iteration."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentv_core import EvaluationResult, Loader, ResultLoader, SubScore, digest, to_text
from agentv_plugins.loaders.results.importer import (
    UNNAMED_JUDGE,
    Complain,
    Json,
    converted,
    parse,
    usage,
    verdict,
)

GRADING = "grading.json"
_LISTS = ("expectations", "assertion_results", "assertions", "evaluations")
_LAYOUTS = ("", "*/", "*/*/", "*/*/run-*/", "*/*/outputs/", "*/run-*/", "runs/*/*/run-*/")
_NOT_ANSWERS = (GRADING, "metrics.json", "timing.json", "transcript.md", "user_notes.md")
_RUN = re.compile(r"run-\d+")
_CONFIGURATION = re.compile(r"(?:with|without|no|old|new)[_-]skills?|baseline")
_MOST_BYTES = 1_000_000


class SkillGradings(ResultLoader):
    def claims(self, path: Path) -> bool:
        if (path / "index.jsonl").exists() or (path / ".internal").exists():
            return False  # the TypeScript AgentV's run has such files too
        if any(Loader.is_usual(file.name) for file in path.glob("*")):
            return False  # a folder of suites, with old results somewhere below it
        first = next(_gradings(path), None)
        if first is None:
            return False
        with first.open("rb") as file:
            start = file.read(2**16)
        return b'"passed"' in start and any(f'"{key}"'.encode() in start for key in _LISTS)

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        files = list(_gradings(path))
        return converted(((file, file) for file in files), lambda f: [_row(f)], "", complain)


def _in_order(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def _gradings(path: Path) -> Iterator[Path]:
    """Of a workspace, those of its last graded iteration: earlier ones tried another skill."""
    if path.is_file():
        yield from [path] if path.name.endswith(GRADING) else []
        return
    for iteration in sorted(path.glob("iteration-*/"), key=_in_order, reverse=True):
        if found := list(_gradings(iteration)):
            yield from found
            return
    runs: dict[Path, Path] = {}
    for layout in _LAYOUTS:
        for file in path.glob(layout + GRADING):
            if file.is_file() and file.resolve().is_relative_to(path.resolve()):
                runs.setdefault(_run_folder(file), file)
    yield from sorted(runs.values(), key=_in_order)


def _run_folder(file: Path) -> Path:
    folder = file.resolve().parent
    return folder.parent if folder.name == "outputs" else folder


def _beside(name: str, *folders: Path) -> Json:
    for file in (folder / name for folder in folders):
        if file.is_file() and not file.is_symlink():
            return dict(parse(file.read_bytes()))
    return {}


def _output(folder: Path) -> str | None:
    """The text files that the run made, each under its name if there are several."""
    texts, room = {}, _MOST_BYTES
    for file in sorted(folder.rglob("*")):
        if file.name in _NOT_ANSWERS or not file.is_file():
            continue
        if file.resolve().is_relative_to(folder):
            if (room := room - file.stat().st_size) < 0:
                return None
            if b"\0" not in (data := file.read_bytes()):
                texts[file.relative_to(folder).as_posix()] = data.decode("utf-8", "replace")
    if len(texts) < 2:
        return next(iter(texts.values()), None)
    return "\n\n".join(f"{name}:\n{text}" for name, text in texts.items())


def _node(item: Json, described: dict[Any, Any]) -> SubScore:
    text = to_text(item.get("text") or item.get("assertion") or item["name"]).strip()
    text = to_text(described.get(text) or text)
    reason, passed = to_text(item.get("evidence") or ""), item["passed"]
    fields: Json = {"name": "expectation", "type": "llm-rubric", "judge": UNNAMED_JUDGE}
    fields |= {"description": text, "parameters": {"value": text}, "value": float(passed is True)}
    if isinstance(passed, bool):
        fields["criteria"] = [{"criterion": text, "passed": passed, "reason": reason}]
        return SubScore.model_validate({**fields, "reason": reason or None})
    return SubScore.model_validate({**fields, "error": reason or "it was not graded"})


def _row(file: Path) -> Json:
    run = _run_folder(file)
    setup = run.parent if _RUN.fullmatch(run.name) else run
    is_paired = _CONFIGURATION.search(setup.name) or (setup.parent / "eval_metadata.json").exists()
    test, target = (setup.parent, setup.name) if is_paired else (setup, "agent")
    try:
        grading = parse(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        about = _beside("eval_metadata.json", run, setup, test)
        timing = _beside("timing.json", run) or grading.get("timing") or {}
        output = _output(run / "outputs")
    except OSError as error:
        raise ValueError(f"cannot read {error.filename}: {error.strerror}") from None
    if (items := next((grading[key] for key in _LISTS if key in grading), None)) is None:
        raise ValueError("it has no list of expectations")
    named = (each for each in about.get("assertions") or () if isinstance(each, dict))
    described = {each.get("name"): each.get("description") for each in named}
    nodes = SubScore.unique_names(_node(item, described) for item in items)
    passes, seconds = sum(node.passed for node in nodes), timing.get("total_duration_seconds")
    return {
        "test_id": test.name,
        "target": target,
        "prompt": about.get("prompt") or None,
        "output": output or "",
        "answered": output is not None,
        "subscores": nodes,
        "usage": usage(timing.get("total_tokens"), 0),
        "duration_ms": timing.get("duration_ms") or (seconds and seconds * 1000),
        "test_key": digest(test.name),
        "key": digest(test.name, target),
        **verdict(nodes, None, passes == len(nodes), passes / len(nodes) if nodes else None),
    }
