"""A workspace's `repos`, as the git commands that put them there."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import Any

from agentv_core import Keys, Scope, SuiteError, conceal
from agentv_plugins.toolkit.data.values import listed, printed
from agentv_plugins.toolkit.files.references import resolve, shown, without_scheme
from agentv_plugins.toolkit.workspaces.folders import Command

TIME_LIMIT = 900
"""Seconds for one git command."""

_REPO = Keys(
    "a repository",
    ("path", "repo", "commit", "ancestor", "sparse"),
    aliases={"base_commit": "commit", "ref": "commit", "url": "repo"},
)
_REMOTE = re.compile(r"(?:https?|ssh|git)://|[\w.-]+@[\w.-]+:")
_ON_GITHUB = re.compile(r"\w[\w-]*/[\w.-]+")


def clone_commands(repos: Any, folder: Path, scope: Scope) -> list[Command]:
    commands = []
    for index, written in enumerate(listed(repos)):
        try:
            lines = _clone(_REPO.read(written, scope.warn), folder)
        except SuiteError as error:
            raise error.under("repos", index) from None
        commands += [Command(["git", *words], timeout=TIME_LIMIT) for words in lines]
    return commands


def _clone(given: dict[str, Any], folder: Path) -> list[list[str]]:
    if not isinstance(source := given.get("repo"), str) or not source:
        raise SuiteError("needs a 'repo': a folder, a URL to clone, or GitHub's owner/name")
    place = os.path.normpath(printed(given.get("path") or "."))
    if os.path.isabs(place) or ".." in Path(place).parts:
        raise SuiteError("must lie inside the workspace", "path")
    commit, back = printed(given.get("commit") or "HEAD"), given.get("ancestor") or 0
    if commit.startswith("-"):
        raise SuiteError("must be a commit, a branch or a tag", "commit")
    if type(back) is not int or back < 0:
        raise SuiteError("must be a whole number, 0 or more", "ancestor")
    if _REMOTE.match(source):
        conceal(source)
    elif (local := resolve(without_scheme(source), folder)).exists():
        source = str(local.resolve())
        commit, back = _commit_in(source, f"{commit}~{back}"), 0
    elif _ON_GITHUB.fullmatch(source):
        source = f"https://github.com/{source.removesuffix('.git')}.git"
    else:
        raise SuiteError(f"the folder {shown(local)} does not exist", "repo")
    sparse = [printed(each) for each in listed(given.get("sparse") or [])]
    return [
        ["clone", "-q", "--no-hardlinks", "--no-checkout", "--", source, place],
        *([["-C", place, "sparse-checkout", "set", "--", *sparse]] if sparse else []),
        ["-C", place, "checkout", "-q", commit, "--"],
        ["-C", place, "checkout", "-q", "--detach", f"HEAD~{back}"],
    ]


def _commit_in(repository: str, name: str) -> str:
    """Its hash, so that a branch which has moved makes another workspace."""
    command = ["git", "-C", repository, "rev-parse", "--verify", f"{name}^{{commit}}"]
    env = {**os.environ, "GIT_CEILING_DIRECTORIES": os.path.dirname(repository)}
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    except OSError as error:
        raise SuiteError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        wanted = name.removesuffix("~0")
        raise SuiteError(
            f"cannot find {wanted} in {shown(Path(repository))}: {done.stderr.strip()}"
        )
    return done.stdout.strip()
