"""Takes a model's thinking off the start of its reply."""

from __future__ import annotations

import re

from agentv_core.common.errors import NoVerdictError

_TAG = "think|thinking|thought"
_OPENING = re.compile(rf"\s*(?:<(?:{_TAG})>|\[THINK\])", re.IGNORECASE)
# A chat template may write the opening tag into the prompt, so that the reply has only the other.
_LONE_CLOSING = rf"(?i)(?<!`)</(?:{_TAG})>(?!`)\s*"
# gpt-oss writes its thinking and its answer to channels, which some servers leave in the text.
_CHANNEL = r"\s*(?:<\|start\|>assistant)?<\|channel\|>"
_FINAL = r"<\|channel\|>final\s*(?:<\|constrain\|>\w+\s*)?<\|message\|>\s*"
_WITHOUT_TOKENS = r"(?s)analysis\S.*?assistantfinal\s*"
_MAY_THINK = re.compile(r"\s*(?:<|\[[Tt]|analysis)")


def _final_channel(text: str) -> str:
    if (final := re.search(_FINAL, text)) is None:
        raise NoVerdictError("the reply ends before its final channel, with no answer")
    return re.sub(r"<\|(?:return|end)\|>\s*\Z", "", text[final.end() :])


def may_hold_thinking(text: str) -> bool:
    # One character is found a hundred times quicker than two.
    return ("<" in text and "</" in text) or _MAY_THINK.match(text) is not None


def without_thinking(text: str) -> str:
    """What follows the blocks of thinking at the start of a reply."""
    if not may_hold_thinking(text):
        return text
    if re.match(_CHANNEL, text):
        return _final_channel(text)
    if channels := re.match(_WITHOUT_TOKENS, text):
        return text[channels.end() :]
    start = 0
    while opening := _OPENING.match(text, start):
        tag = opening[0].lstrip()
        end = re.compile(rf"{re.escape(f'{tag[0]}/{tag[1:]}')}\s*", re.IGNORECASE)
        if (closing := end.search(text, opening.end())) is None:
            raise NoVerdictError(f"the reply ends inside its {tag}, with no answer")
        start = closing.end()
    if not start and "</" in text and (closing := re.search(_LONE_CLOSING, text)):
        before = text[: closing.start()]
        is_quoted = re.search(f"(?i)<(?:{_TAG})", before) or before.count("```") % 2
        start = 0 if is_quoted else closing.end()
    return text[start:]
