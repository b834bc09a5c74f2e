"""Makes a shell script fail when one of its parts does. A shell would heed only the last.

Where a script may mean to go on after a failure, it is left as it is.
"""

from __future__ import annotations

import re
import shutil
import subprocess
from functools import cache

from agentv_plugins.toolkit.scripting.shell_syntax import Command, Script, Simple

_FILTER = re.compile(r"(?:tail|tee|cat|head|sort|uniq|cut|tr|sed|wc|nl|fold|column)(?!\S)")
"""These only reshape text, and succeed whatever the program before them did."""
GREP = r"(?:[ef]?grep|rg)"
"""A pattern for the names of programs that search."""
_SEARCH = re.compile(rf"{GREP}\b")
_QUIET_GREP = r"[ef]?grep(?: +-\w+)* +(?:-\w*q|--quiet)"
_TEST = re.compile(rf"(?:! +)?(?:test |\[ |cmp |diff -q|{_QUIET_GREP})")
"""These are only there for their status."""
_STOPS_READING = re.compile(rf"head(?!\S)|sed\s|{_QUIET_GREP}|[ef]?grep -m")
_ENDLESS = re.compile(r"yes\b|tail .*-\w*[fF]|.*/dev/(?:u?random|zero)")
_CAPTURED_PIPE = re.compile(r"\$\([^()|]*+\||`[^`|]*+\|")
_CONTROL = re.compile(r"(?:if|while|until|for|case|\{)(?!\S)")
_PATIENTLY = 'patiently() { "$@" && cat >/dev/null; }; '
"""It lets the program before it in a pipeline finish, and so have a status of its own."""


def stopping_at_errors(command: Command) -> Command:
    """The command, made to end at the first step that fails, as with `sh -e`."""
    script = Script.of(command)
    return script.command(f"set -e; {script.text}") if script else command


def stopping_at_tests(command: Command) -> Command:
    """A plain list of commands, made to end at one such as `test` or `grep -q` that fails."""
    if not (script := Script.of(command)) or "$?" in script.code or "<<" in script.code:
        return command
    if any(_CONTROL.match(each.words) for each in script.commands):
        return command
    tests = (c for c in script.commands if c.after in (";", "\n") and _TEST.match(c.words))
    return script.command(script.inserting(" || exit", [each.end for each in tests]))


def past_filters(command: Command) -> Command:
    """`with_pipefail`, if a pipeline ends in a program that could never fail it."""
    if not (script := Script.of(command)) or _CAPTURED_PIPE.search(script.code):
        return command
    last = [each.words for each in script.commands if each.before == "|" != each.after]
    is_left_alone = any(map(_SEARCH.match, last)) or _is_endless(script.commands)
    return (
        with_pipefail(command) if any(map(_FILTER.match, last)) and not is_left_alone else command
    )


def _is_endless(commands: list[Simple]) -> bool:
    return any(each.after == "|" and _ENDLESS.match(each.words) for each in commands)


def with_pipefail(command: Command) -> Command:
    """The command, made to fail if any program in its last pipeline does."""
    if not (script := Script.of(command)):
        return command
    readers = [each for each in script.commands if each.before == "|"]
    early = [each for each in readers if _STOPS_READING.match(each.words)]
    is_tested = any(_SEARCH.match(each.words) for each in early)
    shell = _pipefail_shell() if script.shell.rpartition("/")[2] == "sh" else [script.shell]
    is_opaque = "<<" in script.code or any(each.words[:5] == "case " for each in script.commands)
    if not (readers and shell) or is_tested or (early and is_opaque):
        return command
    text = script.text
    if early and not _is_endless(script.commands):
        text = _PATIENTLY + script.inserting("patiently ", [each.start for each in early])
    return script.command(text, [*shell, "-o", "pipefail"])


@cache
def _pipefail_shell() -> list[str]:
    if not shutil.which("sh"):
        return []
    probe = subprocess.run(["sh", "-c", "set -o pipefail"], capture_output=True, check=False)
    if not probe.returncode:
        return ["sh"]
    # An older dash lacks it. These flags make bash read no start-up file, and echo as dash does.
    return ["bash", "-p", "-O", "xpg_echo", "+B"] if shutil.which("bash") else []
