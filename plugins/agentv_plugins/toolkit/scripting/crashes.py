"""Finds a crash in what a command printed, where a pipe or a later command hid its status."""

from __future__ import annotations

import re
from typing import Literal

_TRACEBACK = r"Traceback \(most recent call last\):\n"
_HARMLESS = re.compile(
    rf"{_TRACEBACK}(?! .*, in (?:<module>|_run_module_as_main)\n)(?: .*\n)+"  # a function caught it
    rf"|{_TRACEBACK}(?: .*\n)+BrokenPipeError|(?m:^rm: .*)"
)
_LAST_FRAME = r'File ".*", line \d+.*\n(?: .*\n)*'
_FAULT = re.compile(
    rf"{_LAST_FRAME}(?:Name|UnboundLocal|Import|ModuleNotFound|Syntax|Indentation|Tab)Error\b.*\Z"
    r"|(?:ReferenceError: |Cannot find (?:module|package) )[\s\S]*\nNode\.js v.*\Z"
    r"|: can't open file .*\Z|: No module named .*\Z"
)
_THROW = re.compile(
    r"(?m)^Traceback \(most recent call last\):|^\s+at .+:\d+:\d+\)?$|^panic: "
    r"|^\S+: (?:line )?\d+: .*(?:not found|[Ss]yntax error)|^\S+: .*No such file or directory$"
    r"|^\S+: (?:line )?\d+: (?:\[|test): "  # a malformed test, which an `if` takes for false
    r"|^(?:Killed|Aborted|Segmentation fault)(?: \(core dumped\))?$"
)


def crash_in(text: str) -> Literal["fault", "throw"] | None:
    """Whether a program ended on a fault of its own, or shows any other sign of a crash."""
    text = text.strip()
    return "fault" if _FAULT.search(text[-2000:]) else "throw" if _THROW.search(text) else None


def ends_in_crash(text: str) -> bool:
    """For standard output, where a program that ran well may quote any other's crash."""
    end = text[-2000:]
    return bool(_FAULT.search(end) or re.search(rf"{_LAST_FRAME}.*\Z|: not found\Z", end))


def died_in(stderr: str) -> bool:
    """For a program that may log the errors that it recovers from: whether one was fatal."""
    end = stderr[-8000:]
    if "\nNode.js v" not in end:  # which Node prints only after an error that nothing caught
        end = re.sub(r"(?m)^\s+at .*", "", end)
    return crash_in(_HARMLESS.sub("", end)) is not None
