"""The `python` check."""

from __future__ import annotations

import textwrap
import warnings
from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from agentv_core import Context
from agentv_plugins.graders.scripts.calling import arguments
from agentv_plugins.graders.scripts.code_check import CodeCheck
from agentv_plugins.toolkit.scripting.python_host import call_python
from agentv_plugins.toolkit.scripting.python_worker import INLINE, compile_snippet
from agentv_plugins.toolkit.scripting.trial import is_trial, try_once
from agentv_plugins.toolkit.scripting.user_code import PYTHON_TIME_LIMIT


@lru_cache(maxsize=4096)
def _python_body(source: str) -> tuple[str, str | None]:
    """Inline code as a function's body, and why it does not compile, if so."""
    line = source.strip()
    readings = [f"return {line}"] * ("\n" not in line) + [textwrap.dedent(source)] * (
        "\n" in source
    )
    for body in readings:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile_snippet(body)
        except (SyntaxError, ValueError) as error:
            problem = str(error).replace("<inline>, ", "")
        else:
            return body, None
    hint = "; one line is an expression, without `return`" if "\n" not in source else ""
    return source, problem + hint


class Python(CodeCheck):
    """Runs Python on `output` and `context`, for a bool, a score or `{pass, score, reason}`."""

    language = "Python"

    @cached_property
    def _host(self) -> tuple[Path, Mapping[str, str]]:
        """The file that inline code stands in, and its variables."""
        return self._place.base_dir / INLINE, self._place.env

    def _problem(self) -> str | None:
        return _python_body(self.value)[1]

    def _require_imports(self) -> None:
        if not is_trial():
            return
        from agentv_plugins.toolkit.scripting.python_imports import imports_in_snippet

        if imports := imports_in_snippet(_python_body(self.value)[0]):
            file, env = self._host
            run = partial(call_python, file, imports, ["", {}], PYTHON_TIME_LIMIT, env)
            try_once((file, imports), "the Python cannot run", run)

    async def _run_inline(self, ctx: Context) -> Any:
        body, limit = _python_body(self.value)[0], ctx.time_limit(PYTHON_TIME_LIMIT)
        file, env = self._host
        async with ctx.session.own_code:
            return (await call_python(file, body, arguments(ctx, body), limit, env)).value
