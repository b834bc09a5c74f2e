"""The JSON objects in some text that are not fragments of a larger, broken one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from agentv_plugins.toolkit.data.values import json_spans

_BRACE = re.compile(r'(?P<opens>\{\s*+(?="[^"\n]*+"\s*+:))|"(?:[^"\\\n]|\\.)*+"|(?P<closes>\})')
_BEFORE_A_VALUE = re.compile(r'(?:"\s*:|\[|[]}"\d]\s*,)\s*\Z')
_OPENS_A_LIST = re.compile(r"\[\s*\Z")


def whole_objects(text: str) -> Iterator[dict[str, Any]]:
    depth = position = 0
    for value, start, end in json_spans(text):
        is_first_item = not position and _OPENS_A_LIST.search(text, max(0, start - 200), start)
        if is_first_item and text.count("[", start) >= text.count("]", start):
            return  # its list never ends
        for brace in _BRACE.finditer(text, position, start):
            depth = max(0, depth + bool(brace["opens"]) - bool(brace["closes"]))
        if not (depth and _BEFORE_A_VALUE.search(text[max(0, start - 200) : start])):
            depth = 0
            yield value
        position = end
