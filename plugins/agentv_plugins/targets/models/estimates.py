"""What a call is likely to cost, and what one did cost at given prices."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from agentv_core import Request, Usage, to_json
from agentv_plugins.targets.models import catalogue
from agentv_plugins.targets.models.messages import chat_messages

LIKELY_ANSWER = 250
LIKELY_VERDICT = 60
LIKELY_ATTACHMENT = 1000
PER_MESSAGE = 5
"""In tokens. Each attachment is an image or a PDF, whose size in bytes says little."""

_TOKEN = re.compile(
    r" ?[A-Za-z][a-z]{0,8}|[0-9]{1,3}| ?[\xc0-\u052f]{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n*|\s+|.",
    re.DOTALL,
)
"""Splits text about as finely as the vendors' tokenizers do, with no vocabulary to load."""


def count_tokens(texts: Iterable[str]) -> int:
    return sum(_TOKEN.subn("", text)[1] for text in texts)


def likely_usage(request: Request, options: Mapping[str, Any]) -> Usage:
    if request.embed is not None:
        return Usage(input=count_tokens(request.embed))
    shapes = (request.schema, *map(options.get, ("tools", "functions", "response_format")))
    texts, fixed = [to_json(shape) for shape in shapes if shape], 0
    for message in chat_messages(request.prompt, options.get("system")):
        content = message.get("content") or ""
        blocks = [{"text": content}] if isinstance(content, str) else content
        texts += [block["text"] for block in blocks if "text" in block]
        fixed += PER_MESSAGE + LIKELY_ATTACHMENT * sum("text" not in block for block in blocks)
    likely = LIKELY_ANSWER
    if request.schema or request.judging is not None:
        fields = (request.schema or {}).get("properties", {}).values()
        likely = LIKELY_VERDICT * max(
            1, sum(each.get("type", "object") == "object" for each in fields)
        )
    most = options.get("max_tokens") or options.get("max_completion_tokens") or likely
    return Usage(input=count_tokens(texts) + fixed, output=min(most, likely))


def price(
    usage: Usage, model: str, options: Mapping[str, Any], reported: float | None = None
) -> float | None:
    """At the config's prices, else as reported, else at the catalogue's."""
    own = [options.get(f"{part}_cost", options.get("cost")) for part in ("input", "output")]
    if own == [None, None] and reported is not None:
        return reported
    total = 0.0
    for part, tokens, rate in zip(
        ("input", "output"), (usage.input, usage.output), own, strict=True
    ):
        # litellm lists 0 for some prices that it does not know.
        each = (
            catalogue.facts(model).get(f"{part}_cost_per_token") or None if rate is None else rate
        )
        if each is None and (tokens or part == "input"):
            return reported
        total += tokens * (each or 0)
    return total
