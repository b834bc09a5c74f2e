"""Finds the script in a command, and the simple commands and steps in that."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

Command = str | list[str]
"""A shell line, or a program and its arguments."""

_SPACE = r"(?:[^\S\n]|\\\n)"
_WORD = r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\[^\n]|[<>]&|[^\s'"\\|;&()])++"""
_KEYWORD = r"(?:if|elif|while|until|then|else|do|fi|done|esac|[{}])(?![^\s;&|)])"
_GAP = r"(?:\s|\\\n|#[^\n]*+)*+"
_SIMPLE = re.compile(
    rf"{_GAP}(?P<keywords>(?:{_KEYWORD}{_SPACE}*+)*+)"
    rf"(?P<words>(?:{_SPACE}*+(?!#){_WORD})*+){_SPACE}*+(?:#[^\n]*+)?"
    r"(?P<after>\|\||&&|.|\Z)",
    re.DOTALL,
)
_SHELL = r"(?:/[\w/]*/)?(?:ba|z)?sh(?: +-\w+)*? +-\w*c(?= )"
_WRAPPED = re.compile(
    rf"""\s*(?P<shell>{_SHELL}) +(?:'(?P<single>[^']*)'|"(?P<double>(?:[^"$`\\]|\\.)*)")"""
    r"(?P<rest>(?: (?:[^|;&\n]|>&)*)?\s*)",
    re.DOTALL,
)
_HERE_DOCUMENT = re.compile(
    r"""(?ms)(?<!<)<<-? *\\?(['"]?)([\w.-]+)\1[^\n]*\n(?P<body>.*?^\t*\2$)"""
)
_AS_TEXT = re.compile(r"""'[^']*+'|"(?:[^"\\$`]|\\.|\$(?![?(]))*+\"""")


class Simple(NamedTuple):
    """One program with its arguments, between two operators such as `|` or `;`."""

    before: str
    keywords: tuple[str, ...]
    """Those that stand before it, such as `if`, `then` or `{`."""
    words: str
    after: str
    start: int
    end: int

    @property
    def code(self) -> str:
        """Its words, without quoted text."""
        return _AS_TEXT.sub("", self.words)


Step = list[Simple]
"""Commands that are joined by `|`, `&&` or `||`."""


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

    @property
    def commands(self) -> tuple[Simple, ...]:
        return _commands(self.text)

    def unread_steps(self) -> Iterator[Step]:
        """The steps whose status the script does nothing with.

        Those in a function, in braces or in brackets are left out, since they give it its status.
        """
        step: Step = []
        braces, brackets, is_condition = 0, 0, False
        for index, each in enumerate(commands := self.commands):
            for word in each.keywords:
                is_condition = word in ("if", "elif", "while", "until") or (
                    is_condition and word not in ("then", "do")
                )
            braces += each.keywords.count("{") - each.keywords.count("}")
            braces += each.words.startswith("function ") and "{" in each.words.split()
            brackets = max(0, brackets + (each.before == "(") - (each.before == ")"))
            step.append(each)
            if each.after in ("|", "&&", "||"):
                continue
            is_plain = each.words and not (braces or brackets or is_condition)
            if is_plain and each.after in (";", "\n", ""):
                following = next((later.code for later in commands[index + 1 :] if later.words), "")
                if "$?" not in following and "PIPESTATUS" not in following:
                    yield step
            step = []

    def inserting(self, texts: Mapping[int, str]) -> str:
        """The script, with each text at its place."""
        places = sorted(texts)
        pieces = zip(
            [0, *places], [*places, len(self.text)], [*map(texts.get, places), ""], strict=True
        )
        return "".join(f"{self.text[start:end]}{text}" for start, end, text in pieces)


@lru_cache(maxsize=256)
def _commands(text: str) -> tuple[Simple, ...]:
    def blanked(found: re.Match[str]) -> str:
        return found[0].removesuffix(found["body"]).ljust(len(found[0]))

    found, before = [], ""
    for each in _SIMPLE.finditer(_HERE_DOCUMENT.sub(blanked, text)):
        keywords, words, after = each.group("keywords", "words", "after")
        found.append(Simple(before, tuple(keywords.split()), words, after, *each.span("words")))
        before = after
    return tuple(found)
