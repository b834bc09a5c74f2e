"""What the importers share: surviving bad rows, and numbering repeats."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from agentv_core import EvaluationResult, ResultLoader, SubScore, Usage, explain
from agentv_plugins.toolkit.display.wording import negation

Json = dict[str, Any]
Complain = Callable[[str], None]

UNNAMED_JUDGE = "judge"


def parse(data: bytes) -> Any:
    try:
        return from_json(data)
    except ValueError:
        # JavaScript writes half a surrogate pair when it cuts an emoji, and only `json` reads that.
        try:
            return json.loads(data)
        except RecursionError:
            raise ValueError("nested too deeply") from None


def starts_with_row(path: Path, is_row: Callable[[Any], bool]) -> bool:
    """Whether one of the first lines is such a row."""
    for _, line in islice(ResultLoader.lines(path), 20) if path.is_file() else ():
        try:
            if is_row(parse(line)):
                return True
        except ValueError:
            continue
    return False


def converted(
    items: Iterable[tuple[object, Any]],
    convert: Callable[[Any], list[Json]],
    place: str,
    complain: Complain,
) -> Iterator[EvaluationResult]:
    """The rows made from each numbered item. Rows that share a `key` are repeats of one case."""
    seen: dict[str, int] = {}
    validate = EvaluationResult.model_validate
    for number, item in items:
        try:
            rows = [validate(fields) for fields in convert(item)]
        # Any field of a foreign row may hold anything, and one bad row must not hide the others.
        except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError) as error:
            complain(f"{place}{number}: {_cause(error)}")
            continue
        for row in rows:
            if repeat := seen.get(row.key, 0):
                row.repeat = repeat
            seen[row.key] = repeat + 1
            yield row


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON: {error.msg} (column {error.colno})"
    if isinstance(error, ValueError):
        return str(error)
    return f"a field has the wrong shape ({explain(error)})"


def _clamped(number: float) -> float:
    return min(max(number, 0.0), 1.0)


def scored(score: Any) -> Json:
    """A node's fields for a score that may lie outside 0..1."""
    number = float(score)
    return (
        {"value": number} if 0 <= number <= 1 else {"value": _clamped(number), "raw_value": number}
    )


def worded(text: str, *, negated: bool | None) -> Json:
    """A node's `description` for the text of its rubric, and its `claim` if it is negated."""
    if text and negated:
        return {"description": negation(text), "claim": text}
    return {"description": text or None}


def usage(sent: Any, received: Any, reused: Any = 0) -> Usage | None:
    if not (sent or received):
        return None
    return Usage(input=sent or 0, output=received or 0, cached=reused or 0)


def verdict(nodes: list[SubScore], error: str | None, passed: bool, score: Any) -> Json:
    """The other tool's verdict, unless a check inside it reached none, or no check bears it out."""
    for node in nodes:
        error = error or node.error
    if error:
        return {"status": "error", "error": error}
    value = float(passed) if score is None else _clamped(float(score))
    if math.isnan(value):
        raise ValueError("the score is not a number")
    if passed and not nodes:
        return {"status": "unchecked"}
    return {"status": "pass" if passed else "fail", "score": value}
