"""Runs the code of a check or a transform on one output."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from agentv_core import Context
from agentv_plugins.toolkit.files.references import Reference
from agentv_plugins.toolkit.scripting.script_context import script_context
from agentv_plugins.toolkit.scripting.user_code import call_file, time_limit

if TYPE_CHECKING:
    from agentv_plugins.toolkit.scripting.javascript import Snippet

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
