"""Fills in the placeholders of a shell line, such that no value can become a command."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from agentv_core import NoVerdictError
from agentv_plugins.toolkit.scripting.shell_scripts import SHELL, WITH_SCRIPT, Command, Script
from agentv_plugins.toolkit.scripting.shell_syntax import Parser, Span

_WRAPPER = r"env|exec|sudo|time|timeout|nice|nohup|stdbuf|xargs|command|\w+ (?:run|exec)"
_PROGRAM = rf"(?:\A|[|;&(])\s*(?:\w+=\S* +)*(?:(?:{_WRAPPER}) (?:.* )?)?"
"""What may stand before the name of the program that a command runs."""
_STARTS_A_SHELL = rf"{_PROGRAM}(?:script|su|flock|\W+SHELL\W*)(?: .*)? -[a-z]*c"
_TAKES_A_SCRIPT = re.compile(
    rf"(?:(?<![\w.-]){WITH_SCRIPT}(?: +[-+]\S+)*|{_STARTS_A_SHELL}|\Aeval)(?:\s|\\\n)+\Z"
)
_INTERPRETER = r"(?<![\w.-])(?<!-lang )(?<!-language )(?:python[\d.]*|node|bun|ruby|perl|php)"
_TAKES_CODE = re.compile(rf"{_INTERPRETER}(?: +-[\w=-]+)* +(?:-\w*[cepr]|--eval)(?:\s|\\\n)+\Z")
_READS_CODE = re.compile(rf"{_INTERPRETER}(?: +-\w*)* *(?:$|[<>|;&)]|\d>)|{_INTERPRETER} +- ")
_ENDS_A_STRING = re.compile(r"""['"`\\\n\r]|[$#]\{""")
_READS_A_SCRIPT = re.compile(rf"(?<![\w.-]){SHELL}(?: +-s\b| *(?:$|[<>|;&)]|\d>|- ))|> *\S+\.sh\b")
_IF_LOST = "?is-lost-with-the-environment"
"""It stops an inner shell that was started afresh, as by `env -i` or `docker exec`."""
_MARK = "\0"
"""It stands for a placeholder while the line is parsed."""


def fill(
    command: Command, placeholder: re.Pattern[str], value_of: Callable[[re.Match[str]], str]
) -> tuple[Command, dict[str, str]]:
    """The command, and the variables that its shell is to read in place of the placeholders.

    A shell does not interpret what a variable holds.
    """
    if isinstance(command, str):
        return _fill_line(command, placeholder, value_of)
    words = [placeholder.sub(value_of, word) for word in command]
    if not (script := Script.of(command)) or placeholder.fullmatch(script.text.strip()):
        return words, {}
    words[len(script.flags) + 1], values = _fill_line(script.text, placeholder, value_of)
    return words, values


def _fill_line(
    line: str, placeholder: re.Pattern[str], value_of: Callable[[re.Match[str]], str]
) -> tuple[str, dict[str, str]]:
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
        inner, name = script[span.start : span.end], name.partition("?")[0] + _IF_LOST
        if span.kind in ("'", "$'", "quoted here"):
            return _reference(name, value, inner, number)
        special = r"[$`\\]" if is_here else r'[$`\\"]'
        reference = _reference(name, value, re.sub(rf"\\({special})", r"\1", inner), number)
        return re.sub(special, r"\\\g<0>", reference)
    is_code = (_READS_CODE if is_here else _TAKES_CODE).search(span.command)
    is_all_of_it = script[span.start : span.end].strip("\"' \n") == _MARK
    if is_code and not is_all_of_it and _ENDS_A_STRING.search(value):
        raise NoVerdictError(
            "a placeholder stands inside a program's code, and its value could change that code; "
            "pass it to the program as an argument"
        )
    if span.kind != "quoted here":
        return f'\'"{bare}"{span.kind}' if span.kind.endswith("'") else bare
    if re.fullmatch(r"[\w./-]+", value) and value not in re.findall(
        r"<<\W*([\w./-]+)", span.command
    ):
        return value
    raise NoVerdictError(
        "a placeholder cannot be filled in inside a here-document whose name is in quotes; "
        "pass it to the program as an argument"
    )
