"""Commands as suites write them: their placeholders, and where their scripts are."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from agentv_core import NoVerdictError
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.scripting.process import command_text, run_command
from agentv_plugins.toolkit.scripting.trial import is_trial, try_once

_INNER_SHELL = re.compile(r"(?:sh(?:\s+-\w+)*\s+-\w*c|\beval)\s+$")
_HERE_DOCUMENT = re.compile(
    r"""(?ms)(?<!<)<<-? *(?P<quote>['"\\]?)(?P<name>[\w.-]++)[^\n]*+\n"""
    r"(?P<body>.*?^\t*(?P=name)$)"
)
_READS_A_SCRIPT = re.compile(r"(?:^|[\s/])(?:ba|z)?sh(?: +-\w*)* *(?:<<|$)")
_RUNNER = r"(?:python[\d.]*|node|(?:ba|z)?sh|ruby|tsx|(?:bun|deno|uv)(?: run)?)"
_SCRIPT = re.compile(
    rf"\s*(?:(?:{_RUNNER} +(?:-[uB] +)?)+|(?=[\w.-]+/))([\w.][\w./-]*)(?![^\s;&|])"
)
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]s|sh|rb)$")
_PROGRAM = re.compile(r"\s*([\w./][\w./-]*)(?:\s|$)(?!\s*\()")


def fill(
    line: str, placeholder: re.Pattern[str], value_of: Callable[[re.Match[str]], str]
) -> tuple[str, dict[str, str]]:
    """A shell line whose placeholders read variables, and the values of those variables.

    A shell does not interpret what a variable holds, so no value can become a command.
    """
    values: dict[str, str] = {}

    def refer(found: re.Match[str]) -> str:
        values[name := f"AGENTV_VALUE_{len(values)}"] = value_of(found)
        return _reference(name, values[name], line[: found.start()], line[found.start() :])

    return placeholder.sub(refer, line), values


def _reference(name: str, value: str, before: str, after: str) -> str:
    """How to read a variable as one word, whatever quotes or here-document it is in."""
    code, done = "", 0
    for here in _HERE_DOCUMENT.finditer(before + after):
        opening = before[done : here.start("body")]
        if here.start("body") > len(before) or _open_quote(code + opening)[0]:
            break
        if here.end() > len(before):
            return _in_here_document(name, value, here, opening, before[here.start("body") :])
        code, done = code + opening, here.end()
    quote, start = _open_quote(before := code + before[done:])
    if not quote:  # arithmetic takes no quotes
        return f"${{{name}}}" if re.fullmatch(r"-?[0-9]+", value) else f'"${{{name}}}"'
    if not _INNER_SHELL.search(before[:start]):
        return f"${{{name}}}" if quote == '"' else f"'\"${{{name}}}\"'"
    # The quoted text is a program itself, so its own shell must be the one to read the variable.
    inner = before[start + 1 :]
    if quote == "'":
        return _reference(name, value, inner, after)
    return _escaped(_reference(name, value, re.sub(r'\\(["$\\])', r"\1", inner), after), '"$')


def _in_here_document(name: str, value: str, here: re.Match[str], opening: str, said: str) -> str:
    if _READS_A_SCRIPT.search(opening.splitlines()[-1]):
        reference = _reference(name, value, said, "")
        return reference if here["quote"] else _escaped(reference, "$")
    if not here["quote"]:
        return f"${{{name}}}"
    if re.fullmatch(r"[\w./-]+", value) and value != here["name"]:
        return value
    raise NoVerdictError(
        f"a placeholder cannot be filled in between <<'{here['name']}' and {here['name']}; "
        "pass it to the program as an argument"
    )


def _escaped(text: str, special: str) -> str:
    return re.sub(rf"[{special}\\]", r"\\\g<0>", text)


def _open_quote(text: str) -> tuple[str, int]:
    """The quote that is open at the end of some shell text, and where it opened."""
    opened = [("", 0)]
    skip_to = 0
    for index, char in enumerate(text):
        inside = opened[-1][0]
        if index < skip_to or (inside == "'" and char != "'"):
            continue
        if char == "\\":
            skip_to = index + 2
        elif char == inside or (char == ")" and not inside and len(opened) > 1):
            opened.pop()
        elif char == "(" and (not inside or text[index - 1] == "$"):
            opened.append(("", index))
        elif not inside and char in "'\"":
            opened.append((char, index))
        elif not inside and char == "#" and not text[index - 1 : index].strip():
            skip_to = (text + "\n").index("\n", index)
    return opened[-1]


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
