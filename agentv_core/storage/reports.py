"""Keeps an earlier run's report from passing for that of a run which has not ended."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentv_core.common.errors import AgentVError, explain
from agentv_core.common.text import clip
from agentv_core.common.tracking import tracking
from agentv_core.model.results import EvaluationResult
from agentv_core.model.summary import Summary
from agentv_core.storage.history import RESULTS, new_run_path
from agentv_core.storage.result_loader import Complain, ResultLoader
from agentv_core.storage.run import Run, require_not_among

_SEARCHED_UP_TO = 1 << 20

Outputs = Iterable[str | os.PathLike[str]]


class _NoRows(ResultLoader):
    def claims(self, path: Path) -> bool:
        return False

    def rows(self, path: Path, complain: Complain) -> Iterator[EvaluationResult]:
        return iter(())


def withdraw(outputs: Outputs, summary: Summary, inputs: Collection[str]) -> None:
    """Replace each of these reports that exists with one that has this summary and no cases.

    Not every input is known this early, so a file that one of the `inputs` names is left alone.
    """
    run = Run(new_run_path() / RESULTS, _NoRows())
    run.summary = summary
    for output in filter(Path.is_file, map(Path, outputs)):
        with suppress(AgentVError, OSError):
            require_not_among(output, map(Path, inputs))
            if not any(_names(Path(file), output) for file in inputs):
                run.export(output)


def _names(file: Path, output: Path) -> bool:
    """Whether the file has the output's name, other than in a comment or as its `outputPath`."""
    if not os.path.isfile(file) or file.stat().st_size > _SEARCHED_UP_TO:
        return False
    name = re.escape(output.name)
    mention = rf"(?im)^(?![^\n]*output_?path)[^#\n]*(?<![\w.-]){name}(?![\w.-])"
    return bool(re.search(mention, file.read_text("utf-8", "replace")))


@contextmanager
def preparing(outputs: Outputs) -> Iterator[set[str]]:
    """Track the files that the block reads, and withdraw the earlier reports if it fails."""
    files: set[str] = set()
    try:
        with tracking(files.add):
            yield files
    except BaseException as error:
        withdraw(outputs, ended_by(error, Summary()), files)
        raise


def ended_by(error: BaseException, summary: Summary) -> Summary:
    """The summary of a run that this error, or Ctrl-C, ended before its first case."""
    if not isinstance(error, Exception):
        return summary.model_copy(update={"state": "interrupted"})
    return summary.model_copy(update={"state": "stopped", "stop_reason": clip(explain(error), 500)})
