"""Categories, as people type them in a table."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from agentv_plugins.toolkit.tables.headers import plain


@lru_cache(maxsize=4096)
def category(text: str) -> str:
    """A category, however it is typed: `Order status` and `order_status`, or `1` and `1.0`."""
    if whole := re.fullmatch(r"(-?\d+)(?:\.0+)?", text):
        return whole[1]
    return plain(unicodedata.normalize("NFKC", text).casefold().removesuffix("\ufe0f"))
