"""How well a run's judges agree with people's labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentv_core import hookimpl
from agentv_plugins.toolkit.lazy import lazy_exports

if TYPE_CHECKING:
    from agentv_plugins.calibration.api import acalibrate, calibrate, labelled
    from agentv_plugins.calibration.report import Calibration

__all__ = ["Calibration", "acalibrate", "calibrate", "labelled"]
__getattr__ = lazy_exports(
    __name__, Calibration="report", acalibrate="api", calibrate="api", labelled="api"
)


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {"calibrate": f"{__name__}.command:command"}
