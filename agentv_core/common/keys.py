"""Keys as people type them: either letter case style, and a suggestion for a slip."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from agentv_core.common.errors import SuiteError


@lru_cache(maxsize=4096)
def snake(key: object) -> str:
    """`defaultTest`, `default-test` and `default_test` are all `default_test`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", str(key)).replace("-", "_").lower()


def nearest(name: str, valid: Collection[str], cutoff: float = 0.8) -> str | None:
    """The valid name that `name` is most likely a slip for."""
    from difflib import get_close_matches

    shuffled = [other for other in valid if sorted(other) == sorted(name)]
    return next(iter(shuffled or get_close_matches(name, valid, 1, cutoff)), None)


def unknown(what: str, name: str, valid: Collection[str]) -> str:
    """The message for a name that does not exist."""
    if near := nearest(name, valid, cutoff=0.6):
        return f"unknown {what} '{name}'; did you mean '{near}'?"
    choices = f"; choose from: {', '.join(sorted(valid))}" if 0 < len(valid) <= 12 else ""
    return f"unknown {what} '{name}'{choices}"


class Keys:
    """The keys that one kind of mapping accepts."""

    snake = staticmethod(snake)
    nearest = staticmethod(nearest)
    unknown = staticmethod(unknown)

    def __init__(
        self,
        what: str,
        valid: Collection[str],
        *,
        aliases: Mapping[str, str] | None = None,
        refused: Mapping[str, str] | None = None,
        keep_others: bool = False,
    ) -> None:
        """`refused` maps a key that is misplaced here, or unsupported, to the reason."""
        self.what = what
        self.names = {**{name: name for name in valid}, **(aliases or {})}
        self.refused = refused or {}
        self.keep_others = keep_others
        self._others: set[str] = set()

    def read(self, data: object, warn: Callable[[str], None]) -> dict[str, Any]:
        """The mapping under its proper keys. A slip is an error, any other key a warning."""
        if not isinstance(data, dict):
            raise SuiteError(f"{self.what} must be a mapping of keys to values")
        found = {}
        for key, value in data.items():
            name = self.names.get(key) or self.names.get(snake(key))
            if name is None:
                self._check_unknown(str(key))
                self._check_value(key, data)
                if self.keep_others:
                    found[key] = value
                else:
                    warn(f"'{key}' is not a key of {self.what} and is ignored")
            elif name in found:
                raise SuiteError(
                    f"'{key}' repeats '{name}' under another spelling; keep one of them", key
                )
            else:
                found[name] = value
        return found

    def _check_value(self, key: object, data: dict[Any, Any]) -> None:
        """Raise if what an unknown key holds shows that it is a mistake."""
        if data[key] is None and not snake(key).isidentifier() and key != next(iter(data)):
            raise SuiteError(
                f"'{key}' is read as a key, since a comma ends a value inside {{ }}; "
                "put the whole value in quotes",
                str(key),
            )

    def _check_unknown(self, key: str) -> None:
        if key in self._others:
            return
        if reason := self.refused.get(snake(key)):
            raise SuiteError(f"'{key}' {reason}", key)
        if near := self._meant(snake(key)):
            if key[:1].islower() and not key.islower():  # answer in the writer's own style
                near = re.sub(r"_([a-z])", lambda found: found[1].upper(), near)
            raise SuiteError(f"unknown key '{key}' in {self.what}; did you mean '{near}'?", key)
        self._others.add(key)

    def _meant(self, key: str) -> str | None:
        """Where other keys are kept, a slip must be closer: `height` and `weights` are words."""
        if not self.keep_others:
            return nearest(key, self.names)
        near = nearest(key, self.names, cutoff=0.88) if len(key) > 4 else None
        return None if near and (key == f"{near}s" or f"{near}_" in key) else near
