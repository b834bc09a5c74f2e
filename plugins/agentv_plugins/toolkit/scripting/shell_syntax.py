"""Finds the script in a command, and the simple commands in that."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

Command = str | list[str]
"""A shell line, or a program and its arguments."""

_SPACE = r"(?:[^\S\n]|\\\n)"
_WORD = r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\[^\n]|[<>]&|[^\s'"\\|;&()])++"""
_SIMPLE = re.compile(
    rf"(?:\s|\\\n|#[^\n]*+)*+(?P<words>(?:{_SPACE}*+(?!#){_WORD})*+){_SPACE}*+(?:#[^\n]*+)?"
    r"(?P<after>\|\||&&|.|\Z)",
    re.DOTALL,
)
_SHELL = r"(?:/[\w/]*/)?(?:ba|z)?sh(?: +-\w+)*? +-\w*c(?= )"
_WRAPPED = re.compile(
    rf"""\s*(?P<shell>{_SHELL}) +(?:'(?P<single>[^']*)'|"(?P<double>(?:[^"$`\\]|\\.)*)")"""
    r"(?P<rest>(?: (?:[^|;&\n]|>&)*)?\s*)",
    re.DOTALL,
)
_AS_TEXT = re.compile(r"""'[^']*+'|"(?:[^"\\$`]|\\.|\$(?![?(]))*+\"""")


class Simple(NamedTuple):
    """One program with its arguments, between two operators such as `|` or `;`."""

    before: str
    words: str
    after: str
    start: int
    end: int


@dataclass
class Script:
    shell: str
    flags: list[str]
    text: str
    rest: Command
    """The arguments or redirections that follow it."""

    @classmethod
    def of(cls, command: Command) -> Script | None:
        """A shell line itself, or what it or a list of arguments hands to `sh -c`."""
        if isinstance(command, list):
            if not (found := re.match(_SHELL, " ".join(command))):
                return None
            shell, *flags = found[0].split()
            text, *rest = command[len(flags) + 1 :] or [""]
            return cls(shell, flags, text, rest) if command[0] == shell else None
        if not (found := _WRAPPED.fullmatch(command)):
            return cls("sh", ["-c"], command, [])
        shell, *flags = found["shell"].split()
        text = found["single"] or re.sub(r'\\([$`"\\])', r"\1", found["double"] or "")
        return cls(shell, flags, text, found["rest"].rstrip() or [])

    def command(self, text: str, shell: Sequence[str] = ()) -> Command:
        """The same command with another script, and perhaps another shell."""
        words = [*(shell or [self.shell]), *self.flags, text]
        return shlex.join(words) + self.rest if isinstance(self.rest, str) else words + self.rest

    @cached_property
    def commands(self) -> list[Simple]:
        found, before = [], ""
        for each in _SIMPLE.finditer(self.text):
            found.append(Simple(before, each["words"], each["after"], *each.span("words")))
            before = each["after"]
        return found

    @cached_property
    def code(self) -> str:
        """Without its comments and quoted text."""
        return "".join(_AS_TEXT.sub("", each.words) + each.after for each in self.commands)

    def inserting(self, text: str, places: Sequence[int]) -> str:
        ends = zip([0, *places], [*places, None], strict=True)
        return text.join(self.text[start:end] for start, end in ends)
