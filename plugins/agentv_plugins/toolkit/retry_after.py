"""How long a server asks its clients to wait."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from time import time


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply's headers ask us to wait."""
    from email.utils import parsedate_to_datetime

    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) / scale):
                return max(0, seconds)
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time())
    return None
