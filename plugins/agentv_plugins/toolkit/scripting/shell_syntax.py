"""Parses a shell script into its steps, and the quoted or nested spans of its text.

tree-sitter's grammar would not do: it joins the lines after some pipelines into one command.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

_LONGEST_COMMAND = 200
_END = r"(?![^\s;&|()<>])"
_SPACE = re.compile(r"(?:[^\S\n]|\\\n)*+(?:#[^\n]*+)?")
_JOIN = re.compile(r"&&|\|\||\|&?")
_SEPARATOR = re.compile(r"&|;(?![;&])")
_CLOSER = re.compile(rf"\)|;;&?|;&|(?:then|elif|else|fi|do|done|esac|\}}){_END}|\Z")
_OPENER = re.compile(rf"\((?!\()|(?:if|while|until|for|select|case|\{{){_END}")
_FUNCTION = re.compile(r"function +[\w:.-]+(?: *\(\))?|[\w:.-]+ *\( *\)")
_NEGATION = re.compile(rf"!{_END}")
_TIMED_BLOCK = re.compile(r"time +(?=[({]|for |while )")
_HERE = re.compile(r"""<<(?P<tabs>-?) *(?P<word>(?:"[^"]*"|'[^']*'|[^\s;&|()<>'"])+)""")
_REDIRECTION = re.compile(r"<<<|&>>?|[<>]&|>\||[<>](?!\()")
_PLAIN = re.compile(r"""(?:[^\s;&|()<>'"`$\\]|\\[^\n]|\$(?![({']))++""")
_NESTS = re.compile(r"\$[({]|[<>]?\(|`")
_INSIDE = re.compile(r"""\\.|\$[({]|["'`(){}]|(?<=\s)#""", re.DOTALL)
_SINGLE = re.compile(r"""'[^']*+'?|\$'(?:\\.|[^'\\])*+'?""", re.DOTALL)
_BRACKETS = {"(": ")", "{": "}"}


@dataclass(eq=False)
class Part:
    """A program with its arguments and redirections, or a block such as a loop."""

    before: str
    """The operator that joins it to the part before, if there is one."""
    is_negated: bool
    start: int
    end: int = 0
    words: str = ""
    bodies: list[Body] = field(default_factory=list)


class Step(NamedTuple):
    """Parts that are joined by `|`, `&&` or `||`."""

    parts: list[Part]
    in_background: bool


class Body(NamedTuple):
    """The steps after a keyword such as `if`, `do` or `{`, or those of a `function`."""

    keyword: str
    steps: list[Step]


class Span(NamedTuple):
    """Text in quotes, in a here-document or in arithmetic, or code inside any of those."""

    kind: Literal["'", "$'", '"', "here", "quoted here", "arithmetic", "code"]
    start: int
    end: int
    command: str = ""
    """The command before the quote, or the line that opens the here-document."""


class Parser:
    """What it cannot make sense of, it passes over. `steps` is then empty."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._waiting: list[re.Match[str]] = []
        """The here-documents that start on the next line."""
        self._is_sound = True
        self.spans: list[Span] = []
        """Each comes before those around it."""
        steps = self._steps()
        while self._at < len(text):
            self._is_sound, self._at = False, self._at + 1
            self._steps()
        self.steps = steps if self._is_sound else []

    def _take(self, pattern: re.Pattern[str] | str) -> str:
        found = re.compile(pattern).match(self._text, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else ""

    def _require(self, pattern: str) -> None:
        self._is_sound &= bool(self._take(pattern))

    def _skip_lines(self) -> None:
        self._take(_SPACE)
        while self._take("\n"):
            waiting, self._waiting = self._waiting, []
            for here in waiting:
                self._here_document(here)
            self._take(_SPACE)

    def _here_document(self, here: re.Match[str]) -> None:
        text, start, name = self._text, self._at, re.sub(r"""['"\\]""", "", here["word"])
        indent = "\t*" if here["tabs"] else ""
        last = re.compile(rf"(?m)^{indent}{re.escape(name)}$\n?|\Z").search(text, start)
        assert last is not None
        line = text[text.rfind("\n", 0, here.start()) + 1 : text.index("\n", here.end())]
        if name == here["word"]:
            self._expansions("", last.start())
        kind: Literal["here", "quoted here"] = "here" if name == here["word"] else "quoted here"
        self.spans.append(Span(kind, start, last.start(), line))
        self._at = last.end()

    def _steps(self) -> list[Step]:
        """Those up to the next word or bracket that closes a block."""
        steps = []
        self._skip_lines()
        while not _CLOSER.match(self._text, self._at):
            parts = [self._part("")]
            while joined := self._take(_JOIN):
                self._skip_lines()
                parts.append(self._part(joined))
            steps.append(Step(parts, self._take(_SEPARATOR) == "&"))
            self._skip_lines()
        return steps

    def _part(self, before: str) -> Part:
        is_negated = bool(self._take(_NEGATION))
        self._take(_SPACE)
        part = Part(before, is_negated, self._at)
        self._take(_TIMED_BLOCK)
        if self._take(_FUNCTION):
            self._skip_lines()
            part.bodies = [Body("function", [Step([inner := self._part("")], False)])]
            part.end = inner.end
        else:
            if keyword := self._take(_OPENER):
                part.bodies = self._case() if keyword == "case" else self._block(keyword)
            elif self._take(r"\[\[(?=\s)"):
                self._pass_to(r"\]\]")
            part.end = self._words(part.start)
        if part.end == part.start:
            self._is_sound = False
            self._take(r"(?s).")
        part.words = self._text[part.start : part.end]
        return part

    def _block(self, keyword: str) -> list[Body]:
        if keyword in ("for", "select"):
            self._pass_to(rf"do{_END}")
            keyword = "do"
        bodies = [Body(keyword, self._steps())]
        while keyword := self._take(rf"(?:then|elif|else|do){_END}"):
            bodies.append(Body(keyword, self._steps()))
        self._require(r"fi|done|[)}]")
        return bodies

    def _case(self) -> list[Body]:
        bodies = []
        self._pass_to(rf"in{_END}")
        self._skip_lines()
        while self._at < len(self._text) and not self._take(rf"esac{_END}"):
            self._take(r"\(")
            self._pass_to(r"\)")
            bodies.append(Body("case", self._steps()))
            self._take(r";;&?|;&")
            self._skip_lines()
        return bodies

    def _pass_to(self, closer: str) -> None:
        """Pass over words and operators, up to and including one that matches."""
        self._skip_lines()
        while not self._take(closer):
            if not (self._word(self._at) or self._take(".")):
                self._is_sound = False
                return
            self._skip_lines()

    def _words(self, start: int) -> int:
        """Pass over arguments and redirections, and give the end of the last."""
        while True:
            end = self._at
            self._take(_SPACE)
            if here := _HERE.match(self._text, self._at):
                self._waiting.append(here)
                self._at = here.end()
            elif not (self._take(_REDIRECTION) or self._word(start)):
                return end

    def _word(self, command: int) -> bool:
        start = self._at
        while self._take(_PLAIN) or self._quoted(command) or self._nested(self._take(_NESTS)):
            pass
        return self._at > start

    def _quoted(self, command: int) -> bool:
        start, said = self._at, self._text[max(command, self._at - _LONGEST_COMMAND) : self._at]
        if quoted := self._take(_SINGLE):
            kind: Literal["'", "$'"] = "'" if quoted[0] == "'" else "$'"
            self.spans.append(Span(kind, start + len(kind), self._at, said))
        elif self._take('"'):
            self._expansions('"', len(self._text))
            self.spans.append(Span('"', start + 1, self._at, said))
        return self._at > start

    def _nested(self, opener: str) -> bool:
        start = self._at
        if opener == "`":
            inner = self._take(r"(?s)(?:\\.|[^`\\])*+")
            spans = Parser(inner).spans
            self.spans += [s._replace(start=s.start + start, end=s.end + start) for s in spans]
            self._require("`")
            self.spans.append(Span("code", start, self._at))
        elif opener in ("$(", "<(", ">(") and not self._text.startswith("(", start):
            self._steps()
            self._require(r"\)")
            self.spans.append(Span("code", start, self._at))
        elif opener:
            self._expansions(_BRACKETS[opener[-1]], len(self._text))
            if opener != "${" and self._text.startswith("(", start):
                self.spans.append(Span("arithmetic", start, self._at))
        return bool(opener)

    def _expansions(self, closer: str, end: int) -> None:
        """Pass over text in which only `$` and the like mean anything, and over its `closer`."""
        while found := _INSIDE.search(self._text, self._at, end):
            self._at = found.end()
            if found[0] == closer:
                return
            if found[0] in ("$(", "${", "`") or found[0] + closer == "()":
                self._nested(found[0])
            elif found[0] + closer == "#)":  # a comment in an array
                self._take(".*")
            elif closer in (")", "}") and (found[0] == '"' or found[0] + closer == "')"):
                self._at = found.start()
                self._quoted(self._at)
        self._at, self._is_sound = end, self._is_sound and not closer
