"""`validate` loads users' files and looks for their programs, which a run leaves to its calls."""

from __future__ import annotations

import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from agentv_core import NoVerdictError, SuiteError, run_sync

_WANTS_A_KEY = (
    r"KeyError: '[A-Z][A-Z\d_]+'|(?i:api[_ -]?key|credentials|env(?:ironment)? var)"
    r"|\b[A-Z]+_[A-Z_]+\b.*\b(?:not set|not found|must be set|required|missing)"
    r"|(?i:missing|set) [A-Z]+_(?!PYTHON)[A-Z_]+"
)
_OWN_FAULT = r"(?:ModuleNotFound|Import|Name|Reference|Syntax)Error|no function"


class _Trial(NamedTuple):
    warn: Callable[[str], None]
    problems: dict[object, str | None]


_trial: ContextVar[_Trial | None] = ContextVar("trial", default=None)


@contextmanager
def trying_code(warn: Callable[[str], None]) -> Iterator[None]:
    """Within it, code that cannot be loaded and a program that is missing are mistakes."""
    token = _trial.set(_Trial(warn, {}))
    try:
        yield
    finally:
        _trial.reset(token)


def is_trial() -> bool:
    """Whether the suite is being read within `trying_code`."""
    return _trial.get() is not None


def try_once(key: object, name: str, attempt: Callable[[], Coroutine[Any, Any, Any]]) -> None:
    """In a trial, raise `SuiteError` if the attempt fails. For want of a key, it only warns."""
    if (trial := _trial.get()) is None:
        return
    if key not in trial.problems:
        trial.problems[key] = None
        try:
            run_sync(attempt())
        except NoVerdictError as error:
            problem = f"{name}: {error}".removeprefix(": ")
            if re.search(_WANTS_A_KEY, str(error)) and not re.search(_OWN_FAULT, str(error)):
                trial.warn(f"{problem} (a run needs that variable to be set)")
            else:
                trial.problems[key] = problem
    if found := trial.problems[key]:
        raise SuiteError(found)
