"""Makes a shell script fail when one of its parts does. A shell would heed only the last.

Where a script may mean to go on after a failure, it is left as it is.
"""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
from functools import cache
from typing import NamedTuple

Command = str | list[str]

_WORD = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\.|[<>]&|[^\s'"\\|;&()])++""", re.DOTALL)
_COMMAND = re.compile(
    rf"\s*+(?:#[^\n]*+\s*+)*+(?P<words>(?:[^\S\n]*+(?!#){_WORD.pattern})*+)[^\S\n]*+(?:#[^\n]*+)?"
    r"(?P<after>\|\||&&|.|\Z)",
    re.DOTALL,
)
_WRAPPED = re.compile(
    r"""\s*(?:/[\w/]*/)?(?:ba|z)?sh(?: +-\w+)* +-\w*c +(?:'[^']*'|"[^"$`\\]*")\s*"""
)
_SHELL = re.compile(r"(?:/[\w/]*/)?(?:ba|z)?sh (?:-\w+ )*-\w*c")

_FILTER = re.compile(r"(?:tail|tee|cat|head|sort|uniq|cut|tr|sed|wc|nl|fold|column)(?!\S)")
"""These only reshape text, and succeed whatever the program before them did."""
_QUIET_GREP = r"[ef]?grep(?: +-\w+)* +(?:-\w*[qm]|--quiet)"
_TEST = re.compile(rf"(?:! +)?(?:test |\[ |cmp |{_QUIET_GREP})")
"""These are only there for their status."""
_CANNOT_END = re.compile(rf"{_QUIET_GREP}|yes\b|tail .*-\w*[fF]|.*/dev/(?:u?random|zero)")
"""In a pipeline with one of these, a sound program may be stopped before its end."""
_CAPTURED_PIPE = re.compile(r"\$\([^()|]*+\||`")
_HAS_CONTROL = re.compile(r"\$\?|<<|`|\(|\)|(?<!\S)(?:if|while|until|for|case|\{)\s")
_PATIENT_HEAD = 'head() { command head "$@" && cat >/dev/null; }; '
"""It lets the program before it finish, and so have a status of its own."""


class _Simple(NamedTuple):
    """One program with its arguments, between two operators such as `|` or `;`."""

    before: str
    words: str
    after: str
    end: int


def _simple_commands(script: str) -> list[_Simple]:
    found, before = [], ""
    for each in _COMMAND.finditer(script):
        found.append(_Simple(before, each["words"], each["after"], each.end("words")))
        before = each["after"]
    return found


def _as_words(command: Command) -> list[str] | None:
    """The shell, its flags and the script, unless the command is no script."""
    if isinstance(command, str):
        return shlex.split(command) if _WRAPPED.fullmatch(command) else ["sh", "-c", command]
    return command if _SHELL.fullmatch(" ".join(command[:-1])) else None


def stopping_at_errors(command: Command) -> Command:
    """The command, made to end at the first step that fails, as with `sh -e`."""
    words = _as_words(command)
    return [*words[:-1], f"set -e; {words[-1]}"] if words else command


def stopping_at_tests(command: Command) -> Command:
    """A plain list of commands, made to end at one such as `test` or `grep -q` that fails."""
    if not (words := _as_words(command)) or _HAS_CONTROL.search(_unquoted(script := words[-1])):
        return command
    ends = [
        each.end
        for each in _simple_commands(script)
        if each.after in (";", "\n") and _TEST.match(each.words)
    ]
    parts = (script[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))
    return [*words[:-1], " || exit".join(parts)]


def _unquoted(script: str) -> str:
    return re.sub(r"""'[^']*+'|"(?:[^"\\$`]|\\.|\$(?![?(]))*+\"""", "", script)


def past_filters(command: Command) -> Command:
    """`with_pipefail`, if each pipeline ends in a program that could never fail it."""
    if not (words := _as_words(command)) or _CAPTURED_PIPE.search(words[-1]):
        return command
    last = [each for each in _simple_commands(words[-1]) if each.before == "|" != each.after]
    return with_pipefail(command) if all(_FILTER.match(each.words) for each in last) else command


def with_pipefail(command: Command) -> Command:
    """The command, made to fail if any program in its last pipeline does."""
    if not (words := _as_words(command)):
        return command
    shell, *flags, script = words
    commands = _simple_commands(script)
    piped = [each for each in commands if "|" in (each.before, each.after)]
    heads = [each.before == "|" for each in commands if each.words.split()[:1] == ["head"]]
    if not piped or any(_CANNOT_END.match(each.words) for each in piped) or len(set(heads)) > 1:
        return command
    if not (program := _pipefail_shell() if shell.rpartition("/")[2] == "sh" else [shell]):
        return command
    return [*program, "-o", "pipefail", *flags, _PATIENT_HEAD * any(heads) + script]


@cache
def _pipefail_shell() -> list[str]:
    if not shutil.which("sh"):
        return []
    probe = subprocess.run(["sh", "-c", "set -o pipefail"], capture_output=True, check=False)
    if not probe.returncode:
        return ["sh"]
    # An older dash lacks it. These flags make bash read no start-up file, and echo as dash does.
    return ["bash", "-p", "-O", "xpg_echo", "+B"] if shutil.which("bash") else []
