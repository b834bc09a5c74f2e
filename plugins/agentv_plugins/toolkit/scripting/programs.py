"""Finds the program and the script that a command names."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentv_core import NoVerdictError
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.scripting.process import command_text, run_command
from agentv_plugins.toolkit.scripting.trial import is_trial, try_once

_RUNNER = r"(?:python[\d.]*|node|(?:ba|z)?sh|ruby|tsx|(?:bun|deno|uv)(?: run)?)"
_SCRIPT = re.compile(
    rf"\s*(?:(?:{_RUNNER} +(?:-[uB] +)?)+|(?=[\w.-]+/))([\w.][\w./-]*)(?![^\s;&|])"
)
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]s|sh|rb)$")
_PROGRAM = re.compile(r"\s*([\w./][\w./-]*)(?:\s|$)(?!\s*\()")


def anchored(command: str | Sequence[str], base_dir: Path, cwd: Path) -> str | list[str]:
    """The command, with its script found beside the suite if `cwd` does not have it."""
    found = _SCRIPT.match(command if isinstance(command, str) else shlex.join(command[:5]))
    if not found or (cwd / found[1]).exists() or not os.path.isfile(base_dir / found[1]):
        return command if isinstance(command, str) else list(command)
    script = str((base_dir / found[1]).absolute())
    if isinstance(command, str):
        return command[: found.start(1)] + shlex.quote(script) + command[found.end(1) :]
    position = command.index(found[1])
    return [*command[:position], script, *command[position + 1 :]]


def require_program(
    command: str | Sequence[str], env: Mapping[str, str], base_dir: Path, cwd: Path
) -> None:
    """In a trial, raise `SuiteError` if the command's program or its script is missing."""

    async def look() -> None:
        line = anchored(command, base_dir, cwd)
        line = line if isinstance(line, str) else shlex.join(line)
        script = _SCRIPT.match(line)
        if script and _SOURCE.search(script[1]) and not (cwd / script[1]).exists():
            raise NoVerdictError(f"the command's script, {shown(cwd / script[1])}, does not exist")
        if program := _PROGRAM.match(line):
            file = cwd / program[1]
            if "/" in program[1] and file.is_file() and not os.access(file, os.X_OK):
                raise NoVerdictError(
                    f"{shown(file)} is not executable; run `chmod +x` on it, "
                    "or put its interpreter, such as `node` or `python`, before its name"
                )
            asked = f"command -v {program[1]}"
            if (await run_command(asked, cwd=cwd, timeout=30, env=env)).exit_code:
                raise NoVerdictError(
                    f"the program `{program[1]}` does not exist on the PATH; "
                    "install it, or give its full path"
                )

    if is_trial() and cwd.is_dir():
        try_once((command_text(command), cwd), "", look)
