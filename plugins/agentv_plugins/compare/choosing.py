"""Choosing the two runs, and among their targets and prompts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from agentv_core import AgentVError, Keys, Run, open_run
from agentv_plugins.toolkit.comparing.run_index import RunIndex

Source = str | os.PathLike[str] | Run


def choose_runs(a: Source | None, b: Source | None, options: Mapping[str, Any]) -> tuple[Run, Run]:
    """The earlier run and the later one. Options that name two rivals need only one run."""
    sides = [(options.get(f"{part}_a"), options.get(f"{part}_b")) for part in ("target", "prompt")]
    if b is None and any(None not in both and both[0] != both[1] for both in sides):
        return (run := open_run(a)), run
    later = open_run(b)
    if a is None:
        if not (earlier := later.earlier()):
            raise AgentVError(
                f"{later.folder} is the first run of its suite, so there is none to compare it "
                "with; run the suite again, or name two runs"
            )
        return earlier[0], later
    first = open_run(a)
    is_unwitting = b is None or (b == "latest" != a and not any(map(any, sides)))
    if is_unwitting and first.path.samefile(later.path):
        raise AgentVError(f"{first.folder} is the latest run; name the run to compare it with")
    return first, later


def chosen(run: Run, target: str | None, prompt: str | int | None) -> list[str] | None:
    """The labels of the columns with this target and prompt, or `None` for them all."""
    if target is None and prompt is None:
        return None
    columns = run.saved_summary.columns
    if target is not None:
        known = list(dict.fromkeys(column.target for column in columns))
        if not (columns := [each for each in columns if target in (each.target, each.label)]):
            raise AgentVError(f"{run.path}: {Keys.unknown('target', target, known)}")
    if prompt is not None:
        labels = list(dict.fromkeys(column.prompt_label for column in columns))
        names = {str(n): label for n, label in enumerate(labels, 1)} | {x: x for x in labels}
        if str(prompt) not in names:
            listed = ", ".join(f"{n} ({label or 'no label'})" for n, label in enumerate(labels, 1))
            raise AgentVError(f"{run.path} has no prompt '{prompt}'; its prompts are {listed}")
        columns = [each for each in columns if each.prompt_label == names[str(prompt)]]
    return [column.label for column in columns]


def narrowing(before: RunIndex, after: RunIndex) -> str:
    """Advice that names the options which could still narrow either side, if there are any."""
    options = [
        f"--{part}-{letter}"
        for part in ("target", "prompt")
        for letter, side in (("a", before), ("b", after))
        if len({getattr(column, part) for column in side.columns.values()}) > 1
    ]
    return f"choose what to compare with {' and '.join(options)}" if options else ""
