"""Warnings about a suite. Its tests are walked more than once, but each warning is given once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from agentv_plugins.loaders.suites.reading.origin import Origin

MOST_WARNINGS = 100


@dataclass(eq=False, repr=False)
class Notices:
    tell: Callable[[str], None]
    at: Origin
    """What is being read, for warnings that name no place of their own."""
    _given: set[str] = field(default_factory=set)

    def warn(self, message: str, origin: Origin | None = None) -> None:
        if message not in self._given and len(self._given) < MOST_WARNINGS:
            self._given.add(message)
            # A warning about a key quotes it first, and belongs on that key's line.
            key = message.split("'")[1] if message.startswith("'") and not origin else ""
            self.tell(f"{(origin or self.at).place(of_key=key)}: {message}")
