"""What changed between two runs, and how sure the figures of one are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentv_core import hookimpl
from agentv_plugins.toolkit.lazy import lazy_exports

if TYPE_CHECKING:
    from agentv_plugins.compare.comparison import compare
    from agentv_plugins.compare.model import Comparison
    from agentv_plugins.compare.rates import PassRate, pass_rates

__all__ = ["Comparison", "PassRate", "compare", "pass_rates"]
__getattr__ = lazy_exports(
    __name__, Comparison="model", PassRate="rates", compare="comparison", pass_rates="rates"
)


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {"compare": f"{__name__}.command:command", "stats": f"{__name__}.rates_command:command"}
