"""What code prints for a value that it did not have."""

from __future__ import annotations

import re

from agentv_core import to_text

IN_JAVASCRIPT = re.compile(r"\Aundefined\Z|: undefined\Z|\[object (?:Promise|Object)\]")
"""What JavaScript makes of a missing value or an object, in a function's answer."""
IN_A_TRANSFORM = re.compile(r"undefined|\[object (?:Promise|Object)\]")
"""The same, anywhere in the text that a transform gives."""
IN_A_COMMAND = re.compile(
    r"\A(?:undefined|null|\[object Object\])\Z|\ATraceback \(most recent call last\)"
)
"""What a command prints when it lost its answer or crashed."""
UNAWAITED = re.compile(
    r"(?:\[object Promise\]|Promise \{ <pending> \}"
    r"|<(?:coroutine|(?:async_)?generator) object \S+ at 0x[0-9a-fA-F]+>)\Z"
)
"""A promise, coroutine or generator that was printed in place of its result."""


def lost_value(signs: re.Pattern[str], text: str, given: object) -> str | None:
    """The sign that the text has, unless the code was `given` that very sign to work on."""
    found = signs.search(text.strip())
    value = found and found[0].removeprefix(": ")
    return value if value and value.lower() not in to_text(given).lower() else None
