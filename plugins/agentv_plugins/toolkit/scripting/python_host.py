"""Calls users' Python, in a host process."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agentv_core import json_safe
from agentv_plugins.toolkit.scripting.errors import Returned
from agentv_plugins.toolkit.scripting.host_process import Program
from agentv_plugins.toolkit.scripting.hosts import call_host

_encode = json.JSONEncoder(default=json_safe).encode
_WORKER = str(Path(__file__).with_name("python_worker.py"))


def interpreter(env: Mapping[str, str]) -> str:
    """The Python that runs users' code: the one that a variable names, or else ours."""
    names = ("AGENTV_PYTHON", "PROMPTFOO_PYTHON")
    named = (env.get(name) or os.environ.get(name) for name in names)
    return next(filter(None, named), sys.executable)


async def call_python(
    path: Path,
    code: str,
    args: Sequence[Any],
    timeout: float,
    env: Mapping[str, str],
    *,
    collect: bool = False,
    call: bool = True,
    edits: bool = False,
) -> Returned:
    """Call the function that `code` names in a file. `collect` makes a list of what it yields.

    If the file's name is `INLINE`, `code` is a function's body. Without `call`, the file is loaded,
    and only the imports at the start of the function are run. With `edits`, a function that returns
    no data gives the mapping that it was handed, as it left it.
    """
    if not call:
        from agentv_plugins.toolkit.scripting.python_imports import imports_in_function

        args = [imports_in_function(path, code)]
    program = Program("Python", (interpreter(env), _WORKER, os.path.abspath(path)))
    request = _encode(
        {"code": code, "args": args, "collect": collect, "call": call, "edits": edits}
    )
    return await call_host(program, code, request, timeout, env)
