"""Regular expressions with JavaScript's meaning and a time limit, run in QuickJS."""

from __future__ import annotations

import json
import re
import threading
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from agentv_core import NoVerdictError, SuiteError

TIME_LIMIT = 2
"""Seconds of processor time for one search."""

INLINE_FLAGS = re.compile(r"\(\?([imsu]+)\)")
_SOURCE = """
((source, flags) => {
  const pattern = new RegExp(JSON.parse(source), flags);
  return (text, isJson, by) => {
    pattern.lastIndex = 0;
    if (isJson) text = JSON.parse(text);
    return by ? JSON.stringify(text.replace(pattern, JSON.parse(by))) : pattern.test(text);
  };
})
"""
_MOST_COMPILED = 4096


class _Engine(threading.local):
    """QuickJS for one thread, with the patterns that it has compiled."""

    def __init__(self) -> None:
        self.compiled: dict[tuple[str, str], Any] = {}
        self._compile: Any = None

    def compile(self, pattern: str, flags: str) -> Any:
        if self._compile is None:
            import quickjs

            self._context = quickjs.Context()
            self._compile = self._context.eval(_SOURCE)
            self._context.set_time_limit(TIME_LIMIT)
        if len(self.compiled) >= _MOST_COMPILED:
            self.compiled.clear()
        key = (pattern, flags)
        if inline := INLINE_FLAGS.match(pattern):
            pattern, flags = pattern[inline.end() :], "".join(sorted(set(flags + inline[1])))
        self.compiled[key] = function = self._compile(quoted(pattern), flags)
        return function


_engine = _Engine()


def _run(pattern: str, flags: str, text: str | None, *replacement: str) -> Any:
    """With no `text`, the pattern is only compiled."""
    try:
        search = _engine.compiled.get((pattern, flags)) or _engine.compile(pattern, flags)
        if text is None:
            return None
        # The binding cuts a string at a NUL and refuses half a surrogate pair. JSON carries both.
        as_json = not text.isascii() or "\0" in text
        return search(quoted(text) if as_json else text, as_json, *map(quoted, replacement))
    except Exception as error:
        import quickjs

        if not isinstance(error, (quickjs.JSException, quickjs.StackOverflow)):
            raise
        cause = str(error).partition("\n")[0]
        if cause.startswith("SyntaxError"):
            raise SuiteError(f"the pattern does not compile: {cause.partition(': ')[2]}") from None
        if "interrupted" in cause:
            cause = f"timed out after {TIME_LIMIT} s"
        raise NoVerdictError(f"the pattern /{pattern}/: {cause}") from None


def matches(pattern: str, text: str, flags: str = "") -> bool:
    """Whether the pattern is found anywhere. It may start with inline flags, such as `(?i)`."""
    return bool(_run(pattern, flags, text))


def substitute(pattern: str, text: str, replacement: str, flags: str = "") -> str:
    """What JavaScript's `text.replace(new RegExp(pattern, flags), replacement)` gives."""
    return str(json.loads(_run(pattern, flags, text, replacement)))


def check_pattern(pattern: str, flags: str = "") -> None:
    """Raise `SuiteError` if the pattern does not compile."""
    _run(pattern, flags, None)
