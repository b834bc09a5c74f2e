"""Calls users' JavaScript and TypeScript in a host process of the `node` on the path."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeGuard

from agentv_core import NoVerdictError, SuiteError, run_sync
from agentv_plugins.toolkit.scripting.errors import Returned, encode
from agentv_plugins.toolkit.scripting.host_process import Program
from agentv_plugins.toolkit.scripting.hosts import call_host
from agentv_plugins.toolkit.scripting.node_needs import Need

TIME_LIMIT = 30
"""Seconds for one call, unless the suite or the run sets another limit."""

_OLDEST = (20, 6)
_FOLDER = Path(__file__).with_name("node")
# Node cannot move a descriptor. With the protocol on 3 and 4, nothing that is printed touches it.
_REDIRECT = 'exec "$@" 3<&0 4>&1 </dev/null 1>&2'
_NAMES_A_MODULE = re.compile(r"\b(?:require|import)\b")


def _node(env: Mapping[str, str]) -> str | None:
    return _on_path(env.get("PATH") or os.environ.get("PATH"))


@lru_cache(maxsize=16)
def _on_path(path: str | None) -> str | None:
    return (found := shutil.which("node", path=path)) and os.path.abspath(found)


@lru_cache(maxsize=16)
def _executable(node: str) -> str:
    """The program behind a version manager's shim, which may not pass descriptors on."""
    try:
        asked = [node, "-p", "process.versions.node + ' ' + process.execPath"]
        said = subprocess.check_output(asked, stdin=subprocess.DEVNULL, text=True, timeout=30)
        version, _, path = said.strip().rpartition("\n")[2].partition(" ")
        if tuple(map(int, version.split(".")[:2])) < _OLDEST:
            raise NoVerdictError(f"{node} is Node {version}, and agentv needs 20.6 or later")
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise NoVerdictError(f"{node} does not run: {error}") from None
    return path


def _missing(need: Need) -> str:
    return f"{need.what}, so it needs Node, and there is no `node` on the PATH; install it"


def chosen(need: Need | None, env: Mapping[str, str]) -> TypeGuard[Need]:
    """Whether code with this need is for Node."""
    return need is not None and (need.certain or _node(env) is not None)


async def call_node(
    path: Path, need: Need, call: Mapping[str, Any], timeout: float, env: Mapping[str, str]
) -> Returned:
    """Make a call in the one process that has this file, or this folder's inline code."""
    if not (node := _node(env)):
        raise NoVerdictError(_missing(need))
    worker = (_executable(node), str(_FOLDER / "worker.cjs"), os.path.abspath(path))
    shell = "sh" if os.name == "nt" else "/bin/sh"
    program = Program("Node", (shell, "-c", _REDIRECT, "node", *worker))
    return await call_host(program, "", encode(dict(call)), timeout, env)


def inspect(
    path: Path, need: Need, env: Mapping[str, str], source: str = "", version: object = None
) -> None:
    """Raise `SuiteError` for no Node, bad syntax or a missing import, in a file or in `source`.

    None of the code is run. A `version` of a file that was found sound is not read again.
    """
    if not _node(env):
        raise SuiteError(_missing(need))
    if not source or _NAMES_A_MODULE.search(source):
        _inspect(os.path.abspath(path), source, need, frozenset(env.items()), version)


@lru_cache(maxsize=4096)
def _inspect(
    path: str, source: str, need: Need, env: frozenset[tuple[str, str]], _version: object
) -> None:
    call = call_node(_FOLDER / "inspect.cjs", need, {"args": [path, source]}, TIME_LIMIT, dict(env))
    try:
        problem = run_sync(call).value
    except NoVerdictError as error:
        problem = f"{need.what}, so it needs Node, but {error}"
    if problem:
        raise SuiteError(problem)
