"""What is said: a prompt, and the messages and tool calls of a transcript."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, PlainSerializer

from agentv_core.common.text import storable, to_text
from agentv_core.model.scores import Record

_Data = Annotated[Any, PlainSerializer(storable)]


class ToolCall(Record):
    """One use of a tool by an agent."""

    tool: str
    input: _Data = None
    output: _Data = None
    id: str | None = None
    status: str | None = None
    duration_ms: float | None = None


class Message(Record):
    """One turn of a transcript. Further keys that a target gave it are kept."""

    model_config = ConfigDict(extra="allow")

    role: str
    """`system`, `user`, `assistant` or `tool`."""
    content: _Data = None
    """Text, a list of typed parts, or data."""
    tool_calls: list[ToolCall] | None = None

    @property
    def text(self) -> str:
        """What it says. Of a list of parts, that is the text ones."""
        parts = self.content
        if isinstance(parts, list) and all(isinstance(p, dict) and "type" in p for p in parts):
            texts = [p.get("text", p.get("value", "")) for p in parts if p["type"] == "text"]
            return "\n".join(map(to_text, texts))
        return "" if parts is None else to_text(parts)


def output_text(output: Any) -> str:
    """Data is JSON. A message that calls tools is its words, unescaped, and then those calls."""
    match output:
        case str():
            return output
        case {"role": "assistant", "content": str(words), "tool_calls": [_, *_] as calls} if words:
            return f"{words}\n\n{to_text({'tool_calls': calls})}"
    return to_text(output)


@dataclass(slots=True, frozen=True)
class Attachment:
    """A file that goes with a prompt."""

    name: str
    """The path as the suite wrote it."""
    path: Path
    message: int = -1
    """The index of the message it belongs to."""


@dataclass(slots=True)
class Prompt:
    """A prompt with its test's vars filled in."""

    text: str = ""
    messages: list[dict[str, Any]] | None = None
    """The `role` and `content` pairs, when it is a chat rather than one user message."""
    label: str = ""
    """Tells a suite's prompts apart. Empty when there is only one."""
    files: Sequence[Attachment] = ()
    config: Mapping[str, Any] | None = None
    """Settings laid over the target's for this prompt."""
    make: Callable[..., Awaitable["Prompt"]] | None = None
    """Computes the real prompt from the `Case` when it runs. `text` then only identifies it."""

    @property
    def chat(self) -> list[dict[str, Any]]:
        """The messages to send to a chat model."""
        return self.messages or [{"role": "user", "content": self.text}]
