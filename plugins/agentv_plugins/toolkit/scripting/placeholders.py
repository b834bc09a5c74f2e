"""Fills in the placeholders of a shell line, such that no value can become a command."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from agentv_core import NoVerdictError
from agentv_plugins.toolkit.scripting.shell_scripts import SHELL, WITH_SCRIPT
from agentv_plugins.toolkit.scripting.shell_syntax import Parser, Span

_TAKES_A_SCRIPT = re.compile(rf"(?<![\w.-])(?:{WITH_SCRIPT}(?: +[-+]\S+)*|eval)\s+$")
_READS_A_SCRIPT = re.compile(rf"(?<![\w.-]){SHELL}(?: +-s\b| *(?:$|[<>|;&)]|\d>|- ))|> *\S+\.sh\b")
_MARK = "\0"
"""It stands for a placeholder while the line is parsed."""


def fill(
    line: str, placeholder: re.Pattern[str], value_of: Callable[[re.Match[str]], str]
) -> tuple[str, dict[str, str]]:
    """A shell line whose placeholders read variables, and the values of those variables.

    A shell does not interpret what a variable holds.
    """
    values: dict[str, str] = {}
    marked = placeholder.sub(_MARK, line.replace(_MARK, " "))

    def refer(found: re.Match[str]) -> str:
        name = f"AGENTV_VALUE_{(number := len(values))}"
        values[name] = value_of(found)
        return _reference(name, values[name], marked, number)

    return placeholder.sub(refer, line), values


@lru_cache(maxsize=256)
def _places(script: str) -> list[tuple[Span | None, int]]:
    """For each mark, the innermost span around it, and how many marks come before it in that."""
    spans = Parser(script).spans
    return [
        (span, script.count(_MARK, span.start, at) if span else 0)
        for at in (mark.start() for mark in re.finditer(_MARK, script))
        for span in [next((each for each in spans if each.start <= at < each.end), None)]
    ]


def _reference(name: str, value: str, script: str, number: int) -> str:
    """How to read a variable as one word, in the place of the script's mark of this number."""
    span, number = _places(script)[number]
    bare = f"${{{name}}}"
    if span is None or span.kind == "code":
        return f'"{bare}"'
    if span.kind == "arithmetic":
        if re.fullmatch(r"\s*-?[0-9]+\s*", value):
            return bare
        raise NoVerdictError("a placeholder inside `$((...))` must stand for a whole number")
    is_here = span.kind.endswith("here")
    if (_READS_A_SCRIPT if is_here else _TAKES_A_SCRIPT).search(span.command):
        # The text is a program itself, so its own shell must be the one to read the variable.
        inner = script[span.start : span.end]
        if span.kind in ("'", "quoted here"):
            return _reference(name, value, inner, number)
        special = r"[$`\\]" if is_here else r'[$`\\"]'
        reference = _reference(name, value, re.sub(rf"\\({special})", r"\1", inner), number)
        return re.sub(special, r"\\\g<0>", reference)
    if span.kind != "quoted here":
        return f"'\"{bare}\"'" if span.kind == "'" else bare
    if re.fullmatch(r"[\w./-]+", value) and value not in re.findall(
        r"<<\W*([\w./-]+)", span.command
    ):
        return value
    raise NoVerdictError(
        "a placeholder cannot be filled in inside a here-document whose name is in quotes; "
        "pass it to the program as an argument"
    )
