"""Agent Skills' `evals.json` in both directions, and the measuring of a skill."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentv_core import hookimpl
from agentv_plugins.toolkit.lazy import lazy_exports

if TYPE_CHECKING:
    from agentv_plugins.skills.benchmark.api import aevaluate_skill, evaluate_skill
    from agentv_plugins.skills.benchmark.report import SkillReport
    from agentv_plugins.skills.reading import convert
    from agentv_plugins.skills.writing import transpile, trigger_sets

__all__ = [
    "SkillReport",
    "aevaluate_skill",
    "convert",
    "evaluate_skill",
    "transpile",
    "trigger_sets",
]
__getattr__ = lazy_exports(
    __name__,
    SkillReport="benchmark.report",
    aevaluate_skill="benchmark.api",
    evaluate_skill="benchmark.api",
    convert="reading",
    transpile="writing",
    trigger_sets="writing",
)


@hookimpl
def agentv_loaders() -> dict[str, object]:
    # `?*` is more specific than the suite loader's `*`, so any name is offered here first.
    return {"?*.json evals.json *.evals.json": f"{__name__}.loader:EvalsLoader"}


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {
        "transpile": f"{__name__}.commands:transpile_command",
        "skill": f"{__name__}.benchmark.command:command",
        "convert": f"{__name__}.commands:convert_command",
    }
