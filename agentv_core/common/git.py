"""Where the working folder stands in git."""

from __future__ import annotations

import subprocess


def git_head() -> tuple[str | None, str | None]:
    """The commit that is checked out, and its branch. Either is `None` where there is none."""
    command = ["git", "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"]
    try:
        said = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=2)
    except (OSError, subprocess.SubprocessError):
        return None, None
    commit, name, *_ = said.decode(errors="replace").split("\n")
    return commit, name.removeprefix("refs/heads/") if name != "HEAD" else None
