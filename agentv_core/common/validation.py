"""Turns pydantic's validation errors into plain words."""

from __future__ import annotations

from pydantic import ValidationError

from agentv_core.common.errors import SuiteError
from agentv_core.common.text import clip, to_json

_KINDS = {
    "bool": "true or false",
    "dict": "a mapping of keys to values",
    "float": "a number",
    "int": "a whole number",
    "int_from_float": "a whole number",
    "list": "a list",
    "string": "text",
}
"""What pydantic's kinds of error ask for, in the words of someone who writes YAML."""


def mistake(error: ValidationError, what: str) -> SuiteError:
    problem = max(error.errors(), key=lambda item: item["type"] == "value_error")
    path = [key for key in problem["loc"] if isinstance(key, int) or key.isidentifier()]
    cause = problem.get("ctx", {}).get("error")
    if problem["type"] == "missing":
        return SuiteError(f"{what} needs '{path[-1]}'", *path[:-1])
    if isinstance(cause, SuiteError):
        return cause.under(*path)
    if cause is not None:
        return SuiteError(str(cause), *path)
    if problem["type"].endswith("too_short") and not problem["input"]:
        return SuiteError("must not be empty", *path)
    if kind := _KINDS.get(problem["type"].removesuffix("_type").removesuffix("_parsing")):
        words = f"must be {kind}"
    else:
        words = problem["msg"].replace("Input should", "must")
    return SuiteError(f"{words}, not {clip(to_json(problem['input']), 60)}", *path)
