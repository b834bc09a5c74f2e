"""Templates that only print names. Most are like this, and they need no compiler."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from agentv_plugins.templates.undefined import undefined
from agentv_plugins.toolkit.data.values import ABSENT, printed

_NAME = r"[A-Za-z_]\w*+"
_SLOT = re.compile(
    rf"\{{\{{\s*(?!(?:true|false|none|null|not|undefined)\b)({_NAME}(?:\.{_NAME})*)\s*\}}\}}"
)
_OTHER_TAG = re.compile(r"\{[{%#]|\{\Z")


@dataclass(slots=True, eq=False, repr=False)
class Slots:
    text: str
    parts: list[str]
    """Text and dotted names, in turn."""

    @classmethod
    def parse(cls, text: str) -> Slots | None:
        parts = _SLOT.split(text)
        return None if any(map(_OTHER_TAG.search, parts[::2])) else cls(text, parts)

    @property
    def printed(self) -> list[str]:
        return [path.partition(".")[0] for path in self.parts[1::2]]

    def render(self, variables: Mapping[str, Any]) -> str:
        parts = self.parts.copy()
        parts[1::2] = [printed(self._look_up(path, variables)) for path in parts[1::2]]
        return "".join(parts)

    def _look_up(self, path: str, variables: Mapping[str, Any]) -> Any:
        if "." in path:
            from agentv_plugins.templates.javascript import member

            found = reduce(member, path.split("."), variables)
        else:
            found = variables.get(path, ABSENT)
        return undefined(path, variables, self.text) if found is ABSENT else found
