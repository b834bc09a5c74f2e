"""A conversation in which a model plays the user."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from copy import copy
from dataclasses import dataclass, replace

from agentv_core import Context, NoVerdictError, Prompt, Response, Target, Test, clip, to_json
from agentv_plugins.conversations.history import Chat, History, message_of, opening

STOP = "###STOP###"

_ROLE = f"""You play a person who is talking to an assistant. You are never the assistant.

Write only that person's next message, in their own words and as briefly as people do. Give facts
when they are needed, and make up none that your instructions lack. Do not quote the instructions.
When your goal is met, or plainly cannot be, reply with {STOP} and nothing else.

Your instructions:
"""
_BEGIN = "(The conversation begins. Write your first message.)"
_DECLINES = re.compile(
    r"(?i)\bI(?: can ?not| can['’]t| won['’]t| will not|(?: am|['’]m) (?:unable|not able) to) "
    r"(?:(?:help|assist|comply) with (?:that|this)|role-?play|pretend|play (?:th\w+|an?) role)"
)
_SWAPPED = {"user": "assistant", "assistant": "user"}


@dataclass(frozen=True)
class SimulatedUser:
    instructions: str
    player: Target | None
    """`None` leaves the part to the test's judge."""
    max_turns: int
    stateful: bool
    initial_messages: Chat

    async def __call__(self, ctx: Context) -> AsyncIterator[Response]:
        history = History(ctx, as_json=True, stateful=self.stateful)
        seed = [*(ctx.prompt.messages or ()), *self.initial_messages]
        history.add(seed, ctx.prompt.files)
        # An opening that ends with the user is answered first, which uses up no turn.
        is_open = bool(seed) and seed[-1]["role"] == "user"
        for turn in ctx.turns:
            if not is_open or turn is not ctx.turns[0]:
                history.add([{"role": "user", "content": turn.prompt.text}])
            await history.hear(turn)
        if is_open and not ctx.turns:
            yield await history.send()
            await history.hear(ctx.turns[-1])
        # After the last turn the user is asked once more, to learn whether it was enough.
        while STOP not in (said := await self._next(ctx, history.chat)):
            if len(ctx.turns) >= self.max_turns + is_open:
                break
            history.add([{"role": "user", "content": said}])
            yield await history.send()
            await history.hear(ctx.turns[-1])
        for turn in ctx.turns[-1:]:
            ending = {"stopReason": "user_finished" if STOP in said else "max_turns"}
            turn.response.metadata = {**(turn.response.metadata or {}), **ending}

    async def _next(self, ctx: Context, chat: Chat) -> str:
        if (model := self.player or ctx.judge) is None:
            raise NoVerdictError(
                "no model is set to play the user; "
                "name one as the simulated user's `provider`, or with --grader"
            )
        player = copy(model)  # so that it is billed apart, even if it is the target's own model
        player.label = f"{model.label} (user)"
        seen = [
            {
                "role": _SWAPPED[each["role"]],
                "content": message_of(each).text or "(It used a tool.)",
            }
            for each in chat
            if each["role"] in _SWAPPED
        ]
        if not seen or seen[0]["role"] != "user":
            seen.insert(0, {"role": "user", "content": _BEGIN})
        messages = [{"role": "system", "content": _ROLE + self.instructions}, *seen]
        try:
            reply = await ctx.call(Prompt(to_json(messages), messages), player)
            own = replace(ctx, target=player, response=reply, prompt=Prompt())
            own.hold(reply.answer if isinstance(reply.output, str) else reply.output)
            said = (await own.transformed(model.transform) if model.transform else own).output
            if reply.is_cut_off or not said.strip():
                fault = "was cut off by its token limit" if reply.is_cut_off else "said nothing"
                raise NoVerdictError(f"{player.label} {fault}")
            # Later on, the person whom it plays may well be the one who declines.
            if reply.refused or (len(seen) == 1 and _DECLINES.search(said)):
                raise NoVerdictError(f"{player.label} declined to play the user: {clip(said, 100)}")
        except NoVerdictError as error:
            raise NoVerdictError(f"turn {len(ctx.turns) + 1}: {error}") from error
        return said.strip()

    def __str__(self) -> str:
        return repr((_ROLE, replace(self, player=None)))


def with_user(
    test: Test,
    instructions: str,
    provider: Target | None = None,
    max_turns: int = 10,
    stateful: bool = False,
    initial_messages: Chat | None = None,
    role: str = "system",
) -> Test:
    """`role` is that of a prompt which is plain text."""
    user = SimulatedUser(instructions, provider, max_turns, stateful, initial_messages or [])
    script = [*user.initial_messages, {"role": "simulated user", "content": instructions}]
    return replace(
        test,
        prompts=[opening(prompt, role, script) for prompt in test.prompts],
        dialogue=user,
        parties=[provider],
        max_turns=max_turns,
    )
