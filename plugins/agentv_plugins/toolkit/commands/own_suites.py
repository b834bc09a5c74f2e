"""The suites that a stored run came from."""

from __future__ import annotations

from pathlib import Path

from agentv_core import Run


def suites_of(run: Run) -> list[str]:
    """The run's own suites, if they are part of the project here: results never run anything."""
    paths = [Path(suite.path or "") for suite in run.saved_summary.suites]
    here, inside = Path.cwd().resolve(), run.folder.resolve()

    def is_ours(path: Path) -> bool:
        within_run = inside != here and path.is_relative_to(inside)
        return path.is_file() and path.is_relative_to(here) and not within_run

    return list(map(str, paths)) if all(is_ours(path.resolve()) for path in paths) else []
