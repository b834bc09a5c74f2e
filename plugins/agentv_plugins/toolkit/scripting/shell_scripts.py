"""Finds the script that a command hands to a shell."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

Command = str | list[str]
"""A shell line, or a program and its arguments."""

SHELL = r"(?:/[\w/]*/)?(?:ba|da|k|z)?sh(?: +(?:[-+]\w*o +\w+|[-+]\w+|--[\w-]+))*?"
"""A pattern for a shell with its options."""
WITH_SCRIPT = rf"{SHELL} +-\w*c(?= )"
_WRAPPED = re.compile(
    rf"""\s*(?P<shell>{WITH_SCRIPT}) +(?:'(?P<single>[^']*)'|"(?P<double>(?:[^"$`\\]|\\.)*)")"""
    r"(?P<rest>(?: (?:[^|;&\n]|>&)*)?\s*)",
    re.DOTALL,
)
_SHEBANG = re.compile(rf"\s*#! ?\S*(?:/|env +(?:-S +)?)(?P<shell>{SHELL}) *\n")


class Script(NamedTuple):
    shell: str
    flags: list[str]
    text: str
    rest: Command
    """The arguments or redirections that follow it."""

    @classmethod
    def of(cls, command: Command) -> Script | None:
        """A shell line itself, or what it or a list of arguments hands to `sh -c`."""
        if isinstance(command, list):
            if not (found := re.match(WITH_SCRIPT, " ".join(command))):
                return None
            shell, *flags = found[0].split()
            text, *rest = command[len(flags) + 1 :] or [""]
            return cls(shell, flags, text, rest) if command[0] == shell else None
        if found := _SHEBANG.match(command):
            shell, *flags = found["shell"].split()
            return cls(shell, [*flags, "-c"], command, [])
        if not (found := _WRAPPED.fullmatch(command)):
            return cls("sh", ["-c"], command, [])
        shell, *flags = found["shell"].split()
        text = found["single"] or re.sub(r'\\([$`"\\])', r"\1", found["double"] or "")
        return cls(shell, flags, text, found["rest"].rstrip() or [])

    def command(self, text: str, shell: Sequence[str] = ()) -> Command:
        """The same command with another script, and perhaps another shell."""
        words = [*(shell or [self.shell]), *self.flags, text]
        return shlex.join(words) + self.rest if isinstance(self.rest, str) else words + self.rest


def is_for_a_shell(command: object) -> bool:
    """Whether it is a shell line, or a list of arguments that hands a script to a shell."""
    if isinstance(command, list):
        return Script.of([*map(str, command)]) is not None
    return isinstance(command, str)
