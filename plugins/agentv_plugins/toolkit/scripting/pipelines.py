"""Makes a shell line fail when one of its parts does. A shell would heed only the last."""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
from functools import cache

from agentv_plugins.toolkit.scripting.process import command_text
from agentv_plugins.toolkit.scripting.shell import INNER_SHELL, open_quote

ARGUMENTS = r"""(?:"[^"]*"|'[^']*'|[^'"|;&\n])*+"""
"""A pattern for the words after a program's name."""
_ONLY_SHOWN = re.compile(
    r"[^|]\|\s*(?:tail|tee|cat|(?:head|sort|uniq|cut|tr|sed|wc|nl|fold|column)"
    rf"(?!{ARGUMENTS}\|(?!\|)))\b"
)
"""A pipe into a program that only reshapes text and always succeeds, and so hides a failure."""
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_STOPS_READING = re.compile(r"(?<!\|)\|(?=\s*(?:head\b|[ef]?grep\s+-\w*[qm]|sed\b[^|]*q\b))")
_READ_TO_THE_END = "| { cat; head -c 67108864 >/dev/null; } |"
"""Lets the program before it finish, and so have a status of its own, unless it never would."""
_BARE_TEST = re.compile(
    r"(?m)(?:^|(?<=;))[ \t]*(?:! )?(?:test |\[\[? |[ef]?grep -\w*q|cmp |diff |pytest\b|npm test\b)"
    r"""(?:"[^"]*"|'[^']*'|[^'"|&>;#\\\n])*+(?=[;\n]\s*(?!then\b|do\b)\S)"""
)
"""A command that is only there for its status, with another one after it."""
_WRAPPED = re.compile(r"\s*(?:/\w[\w/]*/)?((?:ba|z)?sh)(?=(?:\s+-\w+)*\s+-\w*c\s)")


def with_every_test(line: str) -> str:
    """The line, made to end at a command such as `test` or `grep -q` that fails."""

    def heeded(test: re.Match[str]) -> str:
        return test[0] if open_quote(line[: test.start()])[0] else f"{test[0]} || exit"

    return line if "$?" in line or "<<" in line else _BARE_TEST.sub(heeded, line)


def past_filters(command: str | list[str]) -> str | list[str]:
    """`with_pipefail`, if the command pipes into a program that could never fail it."""
    return with_pipefail(command) if _ONLY_SHOWN.search(command_text(command)) else command


def with_pipefail(command: str | list[str]) -> str | list[str]:
    """A shell line, or a call of `sh -c`, that fails if any program in its last pipeline does."""
    line = command if isinstance(command, str) else shlex.join(command)
    wrapped = _WRAPPED.match(line)
    if not ((wrapped or line is command) and _PIPE.search(line) and (shell := _pipefail_shell())):
        return command
    if wrapped:
        inner = " ".join(shell) if wrapped[1] == "sh" else wrapped[0]
        line = f"{inner} -o pipefail{line[wrapped.end() :]}"
    return [*shell, "-o", "pipefail", "-c", _STOPS_READING.sub(_read_to_the_end, line)]


def _read_to_the_end(pipe: re.Match[str]) -> str:
    quote, start = open_quote(before := pipe.string[: pipe.start()])
    is_program = INNER_SHELL.search(before[:start]) and not open_quote(before[start + 1 :])[0]
    return _READ_TO_THE_END if not (quote or before.endswith("\\")) or is_program else pipe[0]


@cache
def _pipefail_shell() -> list[str]:
    if not shutil.which("sh"):
        return []
    probe = subprocess.run(["sh", "-c", "set -o pipefail"], capture_output=True, check=False)
    if not probe.returncode:
        return ["sh"]
    # An older dash lacks it. These flags make bash read no start-up file, and echo as dash does.
    return ["bash", "-p", "-O", "xpg_echo", "+B"] if shutil.which("bash") else []
