"""What the finish reasons of vendors and servers mean."""

from __future__ import annotations

from typing import Literal

Ending = Literal["whole", "calls", "limit", "filter", "broken", "unknown"]

_REASONS: dict[Ending, str] = {
    "whole": """stop stopped stop_sequence stop_word stop_token end end_turn end_of_turn end_of_text
        eos eos_token eot complete completed finish finished done normal success succeeded null none
        unknown""",
    "calls": "tool_call tool_calls tool-calls tool_use function_call function_calls function_use",
    "limit": """length model_length max_length max_tokens max_output_tokens max_new_tokens limit
        token_limit model_context_window_exceeded""",
    "filter": """refusal content_filter content-filter content_filtered guardrail_intervened
        sensitive error_toxic blocklist spii safety image_safety prohibited_content
        image_prohibited_content model_armor jailbreak""",
    "broken": """timeout pause_turn insufficient_system_resource incomplete unfinished recitation
        queued in_progress""",
}
_ENDINGS = {reason: ending for ending, words in _REASONS.items() for reason in words.split()}
_BROKEN_PARTS = ("error", "abort", "cancel", "fail", "malformed", "unexpected_tool")

CUT_OFF = frozenset(_REASONS["limit"].split())
"""The finish reasons of a reply that met the token limit."""


_WHY_NO_ANSWER = {
    "whole": "the reply holds only thinking, and no answer",
    "calls": "it stopped to call a tool, but the reply holds no call",
    "limit": "it reached the token limit before it gave any answer; "
    "raise `max_tokens` in its config",
}


def ending_of(finish_reason: str | None) -> Ending:
    if not finish_reason:
        return "whole"
    if known := _ENDINGS.get(reason := finish_reason.lower()):
        return known
    return "broken" if any(part in reason for part in _BROKEN_PARTS) else "unknown"


def why_no_answer(finish_reason: str | None) -> str:
    broken = f"the reply was broken off; its finish reason is {finish_reason}"
    return _WHY_NO_ANSWER.get(ending_of(finish_reason), broken)
