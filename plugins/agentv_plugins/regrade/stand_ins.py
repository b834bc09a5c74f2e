"""Targets that carry a stored target's name, and treat its replies as it did."""

from __future__ import annotations

from typing import Any

from agentv_core import Context, EvaluationResult, Request, Response, Target, TargetError


class StandIn(Target):
    """Holds nothing that could be called."""

    async def call(self, request: Request) -> Response:
        raise TargetError("regrading calls no target")


class StoredReply(Response):
    graded: str
    """The text that the checks saw, after any transforms."""


def as_graded(ctx: Context) -> Any:
    """A transform in place of those that are not at hand, whose result the row holds."""
    reply = ctx.response
    assert isinstance(reply, StoredReply)
    return reply.output if reply.graded == reply.text else reply.graded


def unbilled(row: EvaluationResult) -> EvaluationResult:
    """The row with each of its calls marked as replayed, so that none is paid for twice."""
    for *_, call in row.billed():
        call.cached = True
    return row


def stored_reply(row: EvaluationResult) -> StoredReply:
    fields = {**vars(unbilled(row).response()), "cached": True}
    if row.turns:
        said = [each.text for each in row.transcript or () if "turn" in (each.model_extra or ())]
        fields["turns"] = [
            StoredReply(**vars(turn), graded=text)
            for turn, text in zip(row.turns, said, strict=True)
        ]
    return StoredReply(**fields, graded=row.output)
