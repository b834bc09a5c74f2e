"""The `javascript` check."""

from __future__ import annotations

from typing import Any

from agentv_core import Context
from agentv_plugins.graders.scripts.calling import run_javascript
from agentv_plugins.graders.scripts.code_check import CodeCheck
from agentv_plugins.toolkit.scripting.javascript import Snippet, snippet

_PARAMETERS = "output, context"


class JavaScript(CodeCheck):
    """Runs JavaScript on `output` and `context`, for a bool, a score or `{pass, score, reason}`."""

    language = "JavaScript"

    def _require_imports(self) -> None:
        self._snippet().require()

    def _snippet(self) -> Snippet:
        code = snippet(self.value, _PARAMETERS)
        return code.placed(self._place.base_dir, self._place.env) if code.need else code

    def _problem(self) -> str | None:
        return snippet(self.value, _PARAMETERS).problem

    async def _run_inline(self, ctx: Context) -> Any:
        return await run_javascript(ctx, self._snippet())
