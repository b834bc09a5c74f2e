"""The commands that check and run suites."""

from typing import TYPE_CHECKING

from agentv_core import hookimpl
from agentv_plugins.toolkit.lazy import lazy_exports

if TYPE_CHECKING:
    from agentv_plugins.commands.run.watching.api import watch
    from agentv_plugins.commands.run.watching.changes import Change
    from agentv_plugins.commands.run.watching.rounds import Round

__all__ = ["Change", "Round", "watch"]
__getattr__ = lazy_exports(
    __name__, watch="watching.api", Change="watching.changes", Round="watching.rounds"
)


@hookimpl
def agentv_commands() -> dict[str, object]:
    return {
        "eval": f"{__name__}.evaluate:command",
        "validate": f"{__name__}.validate:command",
    }
