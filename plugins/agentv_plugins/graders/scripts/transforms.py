"""Code that rewrites an output before it is graded."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentv_core import Context, Scope
from agentv_plugins.toolkit.files.references import Reference, is_reference
from agentv_plugins.toolkit.scripting.javascript import Snippet, snippet
from agentv_plugins.toolkit.scripting.script_context import script_context, transform_context
from agentv_plugins.toolkit.scripting.user_code import (
    call_file,
    check_file,
    code_digest,
    time_limit,
)

Describe = Callable[[Context], dict[str, Any]]


def arguments(ctx: Context, source: str, describe: Describe = script_context) -> list[Any]:
    """For inline code. Most never looks at `context`, which can be large."""
    used = any(word in source for word in ("context", "arguments", "locals", "vars", "eval"))
    return [ctx.value, describe(ctx) if used else {}]


async def run_file(
    ctx: Context,
    file: Reference,
    default: str,
    env: Mapping[str, str],
    describe: Describe = script_context,
) -> Any:
    """Call a file's function with the output and its context."""
    async with ctx.session.own_code:
        args = [ctx.value, describe(ctx)]
        limit = ctx.time_limit(time_limit(file))
        return await call_file(file, default, args, timeout=limit, env=env)


async def run_javascript(ctx: Context, code: Snippet, describe: Describe = script_context) -> Any:
    async with ctx.session.own_code:
        return await code.call(arguments(ctx, code.body, describe), ctx.time_limit(code.time_limit))


@dataclass(frozen=True)
class InlineTransform:
    source: str
    code: Snippet

    async def __call__(self, ctx: Context) -> Any:
        return await run_javascript(ctx, self.code, transform_context)

    def __str__(self) -> str:
        return self.source


@dataclass(frozen=True)
class FileTransform:
    label: str
    file: Reference
    env: Mapping[str, str] = field(repr=False)

    async def __call__(self, ctx: Context) -> Any:
        return await run_file(ctx, self.file, "get_transform", self.env, transform_context)

    def __str__(self) -> str:
        return self.label


def compile_transform(source: str, scope: Scope) -> Callable[[Context], Any]:
    if is_reference(source):
        file = check_file(Reference.parse(source, scope.base_dir), scope.env, "get_transform")
        return FileTransform(f"{source.strip()} ({code_digest(file)})", file, dict(scope.env))
    code = snippet(source, "output, context", lenient=True)
    return InlineTransform(source, code.placed(scope.base_dir, scope.env).require())
