"""The exceptions that carry a message for the user instead of a traceback."""

from __future__ import annotations

import re
from typing import Any, Self

# Controls other than tab and newline, direction overrides, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


class AgentVError(Exception):
    """Something the user can put right. The command line prints it and exits with status 2."""

    @staticmethod
    def printable(text: str) -> str:
        """Text that cannot steer a terminal: controls other than tab and newline are spelt out."""
        if text.isprintable():
            return text
        return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


class SuiteError(AgentVError, ValueError):
    """A mistake in a suite, a check or a provider.

    `path` holds the keys and indexes that lead to the mistake. A loader turns it into a line.
    """

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.message = message
        self.path = path

    def under(self, *path: str | int) -> Self:
        """Record that the mistake lies below `path`, and return the error to raise again."""
        self.path = (*path, *self.path)
        return self

    def __str__(self) -> str:
        trail = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return f"{trail.lstrip('.')}: {self.message}" if trail else self.message


class NoVerdictError(AgentVError):
    """A check or a target could not do its work. The case becomes an error with this message."""


class TargetError(NoVerdictError):
    """A call to a target or a judge failed.

    `transient` failures are tried again. `throttled` ones also make every other call to that
    provider wait, for `retry_after` seconds if given. A `fatal` one stops the provider; if it is
    transient too, only once its retries are spent and if it has never answered.

    `partial` is the `Response` as far as it got. The row shows it and counts its cost.
    """

    def __init__(
        self,
        message: str,
        *,
        transient: bool = False,
        throttled: bool = False,
        retry_after: float | None = None,
        fatal: bool = False,
        partial: Any = None,
    ) -> None:
        super().__init__(message)
        self.transient = transient or throttled
        self.throttled = throttled
        self.retry_after = retry_after
        self.fatal = fatal
        self.partial = partial


def explain(error: BaseException) -> str:
    """One line for any exception: our own speak for themselves, others are named."""
    if isinstance(error, AgentVError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
