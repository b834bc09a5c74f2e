"""A conversation whose user turns are written out in the test."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentv_core import Context, Grader, Prompt, Response, Scope, Test, digest
from agentv_plugins.conversations.history import History, keeps_history, opening
from agentv_plugins.toolkit.data.values import present


@dataclass(frozen=True)
class Script:
    inputs: Sequence[Prompt]
    gates: Mapping[int, Grader]
    """By the turn's number, the check whose failure ends the conversation."""
    window_size: int | None
    as_json: bool
    stateful: bool | None

    async def __call__(self, ctx: Context) -> AsyncIterator[Response]:
        stateful = keeps_history(ctx.target) if self.stateful is None else self.stateful
        history = History(ctx, self.as_json, stateful, self.window_size, as_message=stateful)
        history.add(ctx.prompt.messages or [], ctx.prompt.files)
        for number, said in enumerate(self.inputs, 1):
            history.add(said.chat, said.files)
            if number > len(ctx.turns):
                yield await history.send()
            await history.hear(turn := ctx.turns[number - 1])
            if gate := self.gates.get(number):
                turn.scores = [node := await gate.grade(ctx)]
                if not node.passed and node.error is None and number >= len(ctx.turns):
                    return

    def __str__(self) -> str:
        files = [digest(file.path) for said in self.inputs for file in said.files]
        chats = [said.chat for said in self.inputs]
        gates = [gate.fingerprint for gate in self.gates.values()]
        return repr((chats, files, gates, self.window_size, self.as_json, self.stateful))


def with_turns(
    test: Test,
    turns: Sequence[Mapping[str, Any]],
    aggregation: str = "mean",
    on_turn_failure: str = "continue",
    window_size: int | None = None,
    as_json: bool = False,
    stateful: bool | None = None,
) -> Test:
    """Each turn has an `input`, which is a `Prompt`, its `checks` and its `expected_output`."""
    inputs: list[Prompt] = [turn["input"] for turn in turns]
    checked = {
        number: _part(
            f"turn {number}",
            turn["checks"],
            number=number,
            expected_output=turn["expected_output"],
            window_size=window_size,
        )
        for number, turn in enumerate(turns, 1)
        if turn["checks"]
    }
    checks, stops = test.checks, on_turn_failure == "stop"
    if checked:
        own = [check for check in checks if not check.compares]
        parts = [*checked.values(), *([_part("all turns", own)] if own else ())]
        whole = {"aggregation": aggregation, "turns": len(turns), "assert": parts}
        whole |= {"stops": True} if stops else {}
        weight = {} if any(part.weight for part in parts) else {"weight": 0}
        conversation = Scope().grader({"type": "conversation", **whole, **weight})
        checks = [conversation, *(check for check in checks if check.compares)]
    gates = {n: check for n, check in checked.items() if stops and check.weight and n < len(turns)}
    script = [message for said in inputs for message in said.chat]
    return replace(
        test,
        prompts=[opening(prompt, "user", script) for prompt in test.prompts],
        checks=checks,
        dialogue=Script(inputs, gates, window_size, as_json, stateful),
        max_turns=len(turns),
    )


def _part(name: str, checks: Sequence[Grader], **fields: Any) -> Grader:
    given = present(**fields)
    if not any(check.weight for check in checks):
        given["weight"] = 0
    return Scope().grader({"type": "turn", "name": name, **given, "assert": list(checks)})
