"""What changed between two runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentv_core import hookimpl
from agentv_plugins.toolkit.lazy import lazy_exports

if TYPE_CHECKING:
    from agentv_plugins.compare.comparison import compare
    from agentv_plugins.compare.model import Comparison

__all__ = ["Comparison", "compare"]
__getattr__ = lazy_exports(__name__, Comparison="model", compare="comparison")


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {"compare": f"{__name__}.command:command"}
