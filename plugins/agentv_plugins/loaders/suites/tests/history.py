"""Tells cheaply whether a test may follow on from earlier ones, or leave something for later."""

from __future__ import annotations

from agentv_plugins.loaders.suites.dialects.layers import Layers
from agentv_plugins.loaders.suites.prompts import WrittenPrompt
from agentv_plugins.toolkit.files.references import Reference, read_text

HISTORY = "_conversation"

Stored = dict[str, dict[str | None, None]]
"""Each name that the tests so far store an output as, with their conversations in order."""


def source_of(prompt: WrittenPrompt) -> str:
    """A prompt's templates, or the code of its function."""
    body = prompt.body
    return read_text(body.path) if isinstance(body, Reference) else " ".join(prompt.texts)


def asks_for_ties(layers: Layers) -> bool:
    """Whether the test names a conversation, or stores its output."""
    named = not {"conversationId", "conversation_id"}.isdisjoint(layers.metadata or ())
    return named or "store_output_as" in layers.options
