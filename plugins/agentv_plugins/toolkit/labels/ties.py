"""The outputs that labels belong to, where the labels themselves do not say."""

from __future__ import annotations

import json
from datetime import datetime
from pathlib import Path

from agentv_core import AgentVError, Run
from agentv_plugins.toolkit.display.reporting import replacing
from agentv_plugins.toolkit.display.wording import counted
from agentv_plugins.toolkit.files.documents import parse_json
from agentv_plugins.toolkit.files.references import read_text, shown
from agentv_plugins.toolkit.labels.reading import Label


class Ties:
    """The hash of each label's output, which is kept in a lock file if there is a `path`."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._hashes: dict[str, str] = {}
        if path and path.exists():
            self._hashes = parse_json(read_text(path), shown(path))
            if not isinstance(self._hashes, dict):
                raise AgentVError(f"{shown(path)} is not a lock file of labels; delete it")
        self._saved = len(self._hashes)

    @staticmethod
    def _key(label: Label) -> str:
        parts = (label.suite, label.test_id, label.target, label.prompt, label.repeat)
        return " | ".join("" if part is None else str(part) for part in parts).strip(" |")

    def get(self, label: Label) -> str | None:
        return self._hashes.get(self._key(label))

    def add(self, label: Label, output_hash: str) -> None:
        self._hashes[self._key(label)] = output_hash

    def save(self, run: Run) -> list[str]:
        """Write the ties that were made to this run's outputs, and say so."""
        if not (self.path and (new := len(self._hashes) - self._saved)):
            return []
        self._saved += new
        try:
            self.path.parent.mkdir(exist_ok=True)
            with replacing(self.path) as file:
                file.write(json.dumps(self._hashes, indent=2, ensure_ascii=False) + "\n")
        except (AgentVError, OSError) as error:
            return [f"These labels name no output, so use them with this run alone ({error})."]
        return [
            f"The labels of {counted(new, 'case')} name no output, so {shown(self.path)} now ties "
            f"them to the outputs in {shown(run.folder)}. Keep it with the labels."
        ]


def run_when_saved(file: Path, run: Run) -> Run | None:
    """If the file is older than the run, the run of its suites that was the latest at the time."""
    if _is_older(run, file):
        return None
    return next((other for other in run.earlier() if _is_older(other, file)), None)


def answered_anew(file: Path, run: Run) -> set[str]:
    """If the run was resumed after the file was saved, the tests whose output it has replaced."""
    superseded = run.folder / "superseded.jsonl"
    if _is_older(run, file) or not superseded.exists():
        return set()
    former, present = (
        {(row.test_id.strip(), row.output_hash) for _, row in each.skim() if row.answered}
        for each in (Run(superseded), run)
    )
    return {test_id for test_id, _ in former - present}


def once_provided(run: Run) -> dict[str, str]:
    """The hash of the output that each test held itself, when its suite last ran that way."""
    for other in run.earlier():
        if any(column.target == "provided" for column in other.saved_summary.columns):
            rows = (row for _, row in other.skim() if row.target == "provided" and row.answered)
            return {row.test_id.strip(): str(row.output_hash) for row in rows}
    return {}


def _is_older(run: Run, file: Path) -> bool:
    started = run.saved_summary.started
    return not started or datetime.fromisoformat(started).timestamp() < file.stat().st_mtime
