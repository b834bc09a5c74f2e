"""Puts the turns of a conversation together, for its checks and its row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from agentv_core.common.errors import NoVerdictError
from agentv_core.grading.context import Context
from agentv_core.model.target import Response, Target


def can_go_on(target: Target) -> bool:
    """Whether it can be handed half a conversation. Code and services may keep state instead."""
    return target.cacheable


async def add_turn(
    ctx: Context, turn: Response, transforms: Sequence[Callable[[Context], Any]]
) -> None:
    """Give `ctx` one more turn, whose prompt is all that was said before the reply."""
    before = ctx.turns[-1].prompt.chat if ctx.turns else []
    if ctx.turns:
        before = [*before, {"role": "assistant", "content": ctx.turns[-1].output}]
    asked = turn.asked or ()
    chat = [*before, *(message.model_dump(exclude_none=True) for message in asked)]
    prompt = replace(ctx.prompt, text=asked[-1].text if asked else "", messages=chat)
    own = replace(ctx, prompt=prompt, response=turn, turns=(), calls=[])
    own.hold(turn.output)
    try:
        for transform in transforms:
            own = await own.transformed(transform)
    except NoVerdictError as error:
        raise NoVerdictError(f"turn {len(ctx.turns) + 1}: {error}") from error
    ctx.turns = [*ctx.turns, own]


def whole(ctx: Context) -> Response:
    """The last reply, with what all the turns did. A turn that ended badly speaks for them all."""
    turns = [turn.response for turn in ctx.turns]
    called = [turn.tool_calls for turn in turns if turn.tool_calls is not None]
    found = [turn.context for turn in turns if turn.context is not None]
    passages = {repr(passage): passage for each in found for passage in each}
    notes = {key: value for turn in turns for key, value in (turn.metadata or {}).items()}
    return Response(
        output=turns[-1].output,
        turns=turns,
        messages=ctx.messages_of_turns(),
        tool_calls=[call for each in called for call in each] if called else None,
        context=list(passages.values()) if found else None,
        finish_reason=next((turn for turn in turns if turn.is_cut_off), turns[-1]).finish_reason,
        refused=any(turn.refused for turn in turns),
        metadata=notes or None,
    )
