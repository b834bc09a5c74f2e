"""Makes a shell script fail when one of its parts does. A shell would heed only the last.

Where a script may mean to go on after a failure, it is left as it is.
"""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterable
from functools import cache

from agentv_plugins.toolkit.scripting.shell_syntax import Command, Script, Simple, Step

_FILTER = re.compile(r"(?:tail|tee|cat|head|sort|uniq|cut|tr|sed|wc|nl|fold|column)(?!\S)")
"""These only reshape text, and succeed whatever the program before them did."""
GREP = r"(?:[ef]?grep|rg)"
"""A pattern for the names of programs that search."""
_SEARCH = re.compile(rf"{GREP}\b")
_QUIET_GREP = r"[ef]?grep(?: +-\w+)* +(?:-\w*q|--quiet)"
_UNSAVED = r"(?!.*>>? *+(?!/dev/null|&))"
_TEST = re.compile(
    rf"(?:! +)?(?:test |\[ |(?:.* )?\]\]\Z|cmp |diff {_UNSAVED}"
    rf"|{_QUIET_GREP}|{GREP} .*[^2]> */dev/null)"
)
"""These are only there for their status."""
_PROBE = re.compile(rf"{_TEST.pattern}|{GREP} |command -v |which |type |! ")
"""Before `&&`, one of these is a condition, which may well be false."""
_CLOSING = re.compile(r"(?:echo|printf)\b[^$`>]*\Z|(?:rm|rmdir|cd|popd|p?kill|deactivate)\b")
"""These only print a fixed text or tidy up."""
_STOPS_READING = re.compile(rf"head(?!\S)|sed\s|{_QUIET_GREP}|[ef]?grep -m")
_ENDLESS = re.compile(r"yes\b|tail .*-\w*[fF]|.*/dev/(?:u?random|zero)")
_CAPTURED_PIPE = re.compile(r"\$\([^()|]*+\||`[^`|]*+\|")
_PATIENTLY = 'patiently() { "$@" && cat >/dev/null; }; '
"""It lets the program before it in a pipeline finish, and so have a status of its own."""


def stopping_at_errors(command: Command) -> Command:
    """The command, made to end at the first step that fails. `sh -e` alone passes over `a && b`."""
    if not (script := Script.of(command)):
        return command
    chains = (step for step in script.unread_steps() if len(step) > 1 and not _is_optional(step))
    return script.command("set -e; " + script.inserting({s[-1].end: " || exit" for s in chains}))


def stopping_at_tests(command: Command) -> Command:
    """The command, made to end at a step such as `test` or `grep -q` that fails.

    If its last steps only print or tidy up, it ends with the status of the step before them.
    """
    if not (script := Script.of(command)):
        return command
    steps = list(script.unread_steps())
    added = {step[-1].end: " || exit" for step in steps if _TEST.match(step[-1].words)}
    ends = {step[-1]: step for step in steps}
    said = [each for each in script.commands if each.words or each.keywords or each.after == ")"]
    closers = 0
    while said and len(ends.get(said[-1], ())) == 1 and _CLOSING.match(said[-1].words):
        closers, _ = closers + 1, said.pop()
    if closers and said and (last := ends.get(said[-1])) and not _is_optional(last):
        added.setdefault(last[-1].end, "; agentv_status=$?")
        added[len(script.text)] = '\nexit "${agentv_status:-0}"'
    return script.command(script.inserting(added))


def _is_optional(step: Step) -> bool:
    """Whether it has a condition or a fallback of its own."""
    return any(
        each.after == "||" or (each.after == "&&" and _PROBE.match(each.words)) for each in step
    )


def past_filters(command: Command) -> Command:
    """`with_pipefail`, if a pipeline ends in a program that could never fail it."""
    if not (script := Script.of(command)):
        return command
    if _CAPTURED_PIPE.search("".join(each.code + each.after for each in script.commands)):
        return command
    last = [each.words for each in script.commands if each.before == "|" != each.after]
    is_left_alone = any(map(_SEARCH.match, last)) or _is_endless(script.commands)
    return (
        with_pipefail(command) if any(map(_FILTER.match, last)) and not is_left_alone else command
    )


def _is_endless(commands: Iterable[Simple]) -> bool:
    return any(each.after == "|" and _ENDLESS.match(each.words) for each in commands)


def with_pipefail(command: Command) -> Command:
    """The command, made to fail if any program in its last pipeline does."""
    if not (script := Script.of(command)):
        return command
    readers = [each for each in script.commands if each.before == "|"]
    early = [each for each in readers if _STOPS_READING.match(each.words)]
    is_tested = any(_SEARCH.match(each.words) for each in early)
    shell = _pipefail_shell() if script.shell.rpartition("/")[2] == "sh" else [script.shell]
    is_opaque = any(each.words[:5] == "case " for each in script.commands)
    if not (readers and shell) or is_tested or (early and is_opaque):
        return command
    text = script.text
    if early and not _is_endless(script.commands):
        text = _PATIENTLY + script.inserting({each.start: "patiently " for each in early})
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
