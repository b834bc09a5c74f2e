"""What a YAML or JSON parser's complaint means, and what to do about it."""

from __future__ import annotations

import json
import re

import yaml

_QUOTE = "put the whole value in quotes"
_MISALIGNED = (
    "this line does not fit the list or the keys above it; "
    "line it up with them, and start only the items of a list with '- '"
)
_SIGN = f"a value starts with a character that has a meaning in YAML; {_QUOTE}"
_BACKSLASH = "a backslash starts an escape inside double quotes; use single quotes, or double it"
_YAML = {
    "escape|hexdecimal": _BACKSLASH,
    "block sequence entries": (
        f"a list cannot start on the line of its key; move the '- ' to the next line, or {_QUOTE}"
    ),
    "comment or line break": f"text must start on the line below a | or a >; move it, or {_QUOTE}",
    "any token|alphabetic|node content|mapping keys|tag|whitespace or line break": _SIGN,
}
_JSON = {
    "Expecting property|Illegal trailing": (
        "put each key in double quotes, and no comma after the last item"
    ),
    "Expecting value": "a value is missing here, or is text that needs double quotes",
    "Expecting ','": "a comma, a closing bracket, or a backslash before a quote is missing",
    "Expecting ':'": "put a colon between the key and its value",
    "Invalid control": r"inside text, write a line break as \n and a tab as \t",
    r"Invalid \\": "inside text, write a backslash twice",
    "Unterminated": "this text has no closing quote",
    "Extra data": "more follows the value; put several in a list, or one on each line of JSONL",
}


def _look_up(problem: str, table: dict[str, str]) -> str:
    return next((words for key, words in table.items() if re.search(key, problem)), problem)


def json_problem(error: json.JSONDecodeError) -> str:
    return f"not valid JSON at column {error.colno}: {_look_up(error.msg, _JSON)}"


def yaml_problem(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    """The line to look at, and what is wrong there. It may hold a secret, so it is not quoted."""
    problem, mark = error.problem or "", error.problem_mark
    line, column = (mark.line + 1, mark.column) if mark else (1, 0)
    opened = error.context_mark.line + 1 if error.context_mark else line
    above, written = ["", *text.splitlines(), "", ""][line - 1 : line + 1]
    before = written[:column]
    if "\t" in written[: len(written) - len(written.lstrip())]:
        return line, "this line is indented with a tab; use spaces"
    if "\u00a0" in above + written:
        return line, "this line, or the one above, has a no-break space; use an ordinary one"
    if "quoted scalar" in (error.context or "") and problem.startswith("found unexpected"):
        return opened, "a quote that opens on this line is never closed"
    if "expected ':'" in problem:
        return opened, "a key needs a colon and a space after it; if this line is text, indent it"
    if closer := re.search(r"',' or '(.)'", problem):
        return line, (
            f"a comma or the {closer[1]} is missing from the brackets that open on line {opened}; "
            "inside brackets, put any text that has one of , : [ ] { } in quotes"
        )
    if problem.startswith("mapping values"):
        if ": " in before:
            return line, f"YAML reads a colon and a space inside a value as a new key; {_QUOTE}"
        return line, (
            "this line is indented under a key that already has a value; "
            "line it up with that key, or put the text in quotes if it is part of the value"
        )
    if re.search("expected (key|'-'|<document)", problem):
        return line, _MISALIGNED if not before.strip() else (
            "text follows a closing quote or bracket; put the whole value in quotes of a kind that "
            "it does not contain, and check that the lines above close theirs"
        )
    return line, _look_up(problem, _YAML)
