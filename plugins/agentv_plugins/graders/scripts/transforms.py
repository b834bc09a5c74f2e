"""Code that rewrites an output before it is graded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

from agentv_core import Context, NoVerdictError, Scope
from agentv_plugins.graders.scripts.calling import run_file, run_javascript
from agentv_plugins.toolkit.data.lost_values import IN_A_TRANSFORM, lost_value
from agentv_plugins.toolkit.files.references import Reference, is_reference
from agentv_plugins.toolkit.scripting.javascript import Snippet, snippet
from agentv_plugins.toolkit.scripting.script_context import transform_context
from agentv_plugins.toolkit.scripting.user_code import check_file, code_digest


def _unless_lost(value: Any, ctx: Context) -> Any:
    """A negative check would pass what JavaScript prints for a missing value or an object."""
    if isinstance(value, str) and (
        lost := lost_value(IN_A_TRANSFORM, value, (ctx.output, ctx.vars))
    ):
        raise NoVerdictError(f"its result has `{lost}` in place of the answer")
    if (
        value
        and isinstance(value, list)
        and {*map(type, value)} == {NoneType}
        and "null" not in ctx.output
    ):
        raise NoVerdictError("its result is a list of values that are all missing")
    return value


@dataclass(frozen=True)
class InlineTransform:
    source: str
    code: Snippet

    async def __call__(self, ctx: Context) -> Any:
        return _unless_lost(await run_javascript(ctx, self.code, transform_context), ctx)

    def __str__(self) -> str:
        return self.source


@dataclass(frozen=True)
class FileTransform:
    label: str
    file: Reference
    env: Mapping[str, str] = field(repr=False)

    async def __call__(self, ctx: Context) -> Any:
        value = await run_file(ctx, self.file, "get_transform", self.env, transform_context)
        return _unless_lost(value, ctx)

    def __str__(self) -> str:
        return self.label


def compile_transform(source: str, scope: Scope) -> Callable[[Context], Any]:
    if is_reference(source):
        file = check_file(Reference.parse(source, scope.base_dir), scope.env, "get_transform")
        return FileTransform(f"{source.strip()} ({code_digest(file)})", file, dict(scope.env))
    code = snippet(source, "output, context", lenient=True)
    return InlineTransform(source, code.placed(scope.base_dir, scope.env).require())
