"""Calls a function in a user's Python, JavaScript or TypeScript file."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from agentv_core import NoVerdictError, SuiteError, digest, track_file
from agentv_plugins.toolkit.files.references import (
    JAVASCRIPT,
    PYTHON,
    TYPESCRIPT,
    Reference,
    reading,
    shown,
    stamp,
)
from agentv_plugins.toolkit.scripting.errors import ScriptError
from agentv_plugins.toolkit.scripting.python_host import call_python, interpreter
from agentv_plugins.toolkit.scripting.trial import try_once

__all__ = ["ScriptError", "call_file", "check_file", "code_digest", "time_limit"]

PYTHON_TIME_LIMIT = 30
"""Seconds for one call to a Python check, unless the suite or the run sets another limit."""
_MAY_YIELD = "generate_tests"
"""Only a function that makes tests may be a generator, or in JavaScript a bare list."""


async def call_file(
    reference: Reference,
    default: str,
    args: Sequence[Any],
    *,
    timeout: float,
    env: Mapping[str, str],
    edits: int | None = None,
) -> Any:
    """The result of the reference's function, else of `default` or a JavaScript file's export.

    Arguments and result travel as JSON. Raises `ScriptError` if the code throws on them, and a
    plain `NoVerdictError` for a timeout, a crash or a fault in the code itself.

    A function that returns no object gives the argument at the index `edits`, as it left it.
    """
    if problem := _unsupported(reference):
        raise NoVerdictError(problem)
    try:
        if reference.suffix in PYTHON:
            name, collect = reference.function or default, default == _MAY_YIELD
            done = await call_python(
                reference.path, name, args, timeout, env, collect=collect, edits=edits is not None
            )
            return done.value
        from agentv_plugins.toolkit.scripting.javascript_files import call_javascript

        call = {"name": reference.function, "fallback": default, "args": list(args), "edits": edits}
        data = {"data": default == _MAY_YIELD}
        return (await call_javascript(reference.path, call | data, timeout, env)).value
    except NoVerdictError as error:
        kind = ScriptError if isinstance(error, ScriptError) else NoVerdictError
        raise kind(f"{reference}: {error}") from None


def time_limit(reference: Reference) -> float:
    """The usual seconds for one call to this kind of file."""
    if reference.suffix in PYTHON:
        return PYTHON_TIME_LIMIT
    from agentv_plugins.toolkit.scripting import javascript, javascript_files, node_host

    in_node = javascript_files.in_node(reference.path, {})
    return node_host.TIME_LIMIT if in_node else javascript.TIME_LIMIT


def _unsupported(reference: Reference) -> str | None:
    return None if reference.is_code else f"{shown(reference.path)} is not Python or JavaScript"


def check_file(reference: Reference, env: Mapping[str, str], default: str = "") -> Reference:
    """Raise `SuiteError` for what can be seen to be wrong without running the file.

    In a trial, a file with a `default` function is also loaded, and its function looked for.
    """
    if problem := _unsupported(reference.require()):
        raise SuiteError(problem)
    track_file(reference.path)
    if reference.suffix not in PYTHON:
        from agentv_plugins.toolkit.scripting.javascript_files import check_javascript

        check_javascript(reference.path, env)
    elif interpreter(env) == sys.executable:  # another may know syntax that ours does not
        _check_syntax(reference.path, stamp(reference.path))
    if default:
        key = reference.path, reference.function, default
        try_once(key, str(reference), lambda: _find(reference, default, env))
    return reference


async def _find(file: Reference, default: str, env: Mapping[str, str]) -> None:
    if file.suffix in PYTHON:
        await call_python(
            file.path, file.function or default, [], time_limit(file), env, call=False
        )
    else:
        from agentv_plugins.toolkit.scripting.javascript_files import call_javascript

        call = {"name": file.function, "fallback": default, "args": (), "probe": True}
        await call_javascript(file.path, call, time_limit(file), env)


@lru_cache(maxsize=1024)
def _check_syntax(path: Path, _stamp: object) -> None:
    try:
        with reading(path), warnings.catch_warnings(action="ignore"):
            compile(path.read_bytes(), path, "exec", dont_inherit=True)
    except SyntaxError as error:
        problem = f"{shown(path)}:{error.lineno} does not compile: {error.msg}"
        if error.msg.startswith("f-string") and sys.version_info < (3, 12):
            problem += "; if it needs Python 3.12, name that interpreter in AGENTV_PYTHON"
        raise SuiteError(problem) from None


def code_digest(reference: Reference) -> str:
    """A hash of the code in a file, so that editing it counts as a change."""
    if reference.suffix not in JAVASCRIPT + TYPESCRIPT:
        return digest(reference.path)
    from agentv_plugins.toolkit.scripting.javascript_graph import graph_of

    files = graph_of(reference.path).files
    return digest(*(file.get("source", "") for file in files.values()))
