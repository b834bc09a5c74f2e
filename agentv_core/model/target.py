"""A target is whatever answers a prompt: the system under test, or a judge."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from agentv_core.common.errors import TargetError
from agentv_core.common.keys import snake
from agentv_core.common.secrets import conceal
from agentv_core.common.text import digest, to_json
from agentv_core.model.endings import Ending, ending_of, why_no_answer
from agentv_core.model.messages import Message, Prompt, ToolCall, output_text
from agentv_core.model.scores import JsonObject, Record, Usage, trusting
from agentv_core.model.test import BaseTest, Workspace
from agentv_core.model.thinking import without_thinking
from agentv_core.plugins.registry import registry


class Call(Record):
    """One of the several billed calls that an answer took."""

    provider: str
    """The label of the target that was called."""
    usage: Usage | None = None
    cost_usd: float | None = None
    duration_ms: float | None = None
    cached: bool = False


class Response(Record):
    """What a target answered. Whatever it did not report stays `None`, never 0."""

    MAX_LENGTH: ClassVar[int] = 10_000_000
    """Characters in one output."""

    output: Any = ""
    """Text, or structured data, which text checks see as compact JSON."""
    tool_calls: list[ToolCall] | None = None
    messages: list[Message] | None = None
    """What was said and done after the prompt, when that is more than one answer."""
    turns: list["Response"] | None = None
    """In a conversation, the reply to each turn as it came. `messages` then has all of it."""
    asked: list[Message] | None = None
    """In one of those, what was newly said to the target."""
    context: list[str | JsonObject] | None = None
    """The passages that it retrieved, in order: text, or objects such as `{"id", "text"}`."""
    usage: Usage | None = None
    cost_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    duration_ms: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    first_token_ms: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """For a streamed reply, the time until the first piece of the answer."""
    calls: list[Call] | None = None
    """Each call, if the answer took several. Usage, cost and time add up the target's own."""
    finish_reason: str | None = None
    refused: bool = False
    """The model or its vendor declined, and said so in a field of its own rather than in words."""
    cached: bool = False
    metadata: JsonObject | None = None

    @classmethod
    def of(cls, output: Any) -> "Response":
        """A response with this output, unless it is one already."""
        if type(output) is str:
            return _trusted_response({**_BLANK, "output": output})
        return output if isinstance(output, Response) else cls(output=output)

    @property
    def ending(self) -> Ending:
        """What its finish reason means: whole, calls, limit, filter, broken or unknown."""
        return ending_of(self.finish_reason)

    @property
    def is_cut_off(self) -> bool:
        """Whether it stopped at the token limit."""
        return self.ending == "limit"

    @property
    def why_no_answer(self) -> str:
        """For a reply that holds no whole answer, the cause that its finish reason points to."""
        return why_no_answer(self.finish_reason)

    @property
    def text(self) -> str:
        """The output as text."""
        return output_text(self.output)

    @property
    def answer(self) -> str:
        """The text without the thinking before it. Raises `NoVerdictError` if that never ends."""
        return without_thinking(self.text)


_BLANK = {name: field.default for name, field in Response.model_fields.items()}
_trusted_response = trusting(Response)


def total(replies: Sequence[Response]) -> dict[str, Any]:
    """What some calls took together. Replies from the cache count only if all are."""
    replies = [reply for reply in replies if not reply.cached] or replies
    usages = [reply.usage for reply in replies if reply.usage]
    costs = [reply.cost_usd for reply in replies if reply.cost_usd is not None]
    times = [reply.duration_ms for reply in replies if reply.duration_ms is not None]
    unpriced = any(reply.usage and reply.cost_usd is None for reply in replies)
    return {
        "usage": sum(usages[1:], usages[0]) if usages else None,
        "cost_usd": sum(costs) if costs and not unpriced else None,
        "duration_ms": sum(times) if times else None,
    }


@dataclass(slots=True, eq=False)
class Request:
    """One question for a target."""

    prompt: Prompt
    test: BaseTest
    repeat: int = 0
    workspace: Path | None = None
    schema: Mapping[str, Any] | None = None
    """The JSON Schema that the reply should fit, for a target that can enforce one."""
    vote: int = 0
    """Tells apart the calls that put one question to one judge several times."""
    embed: Sequence[str] | None = None
    """Texts to embed instead of a prompt to answer. The output is a list of vectors."""
    timeout: float = 0
    """Seconds allowed for one attempt. The session fills it in."""
    test_index: int = 0
    """The test's place in its suite."""
    judging: Mapping[str, Any] | None = None
    """For a judge: the `output` and the `rubric`, which its own templates may print."""
    fresh: bool = False
    """The call must really be made, whatever the cache holds."""
    prefix: str = ""
    """The start of the prompt's last message, if other requests may start with the same."""
    shares_prefix: bool = False
    """Others do, so a vendor should be asked to cache the `prefix`. The session fills it in."""
    reply: Response | None = None
    """What came back, for `agentv_around_call` to read on the way out."""
    aresource: Callable[..., Awaitable[Any]] | None = field(default=None, repr=False, compare=False)
    """`Context.aresource` for a target, as to keep connections open. The session fills it in."""


@dataclass(eq=False)
class Target(ABC):
    """Subclasses implement `call`, and may check their `config` in `prepare`.

    The session around `call` gives concurrency limits, pacing, retries, time limits and the cache.
    """

    @dataclass(frozen=True, kw_only=True)
    class CallOptions:
        """How agentv calls a target. Times are in seconds."""

        concurrency: int | None = None
        requests_per_minute: float | None = None
        delay: float | None = None
        """The least time between the starts of two calls."""
        timeout: float | None = None
        retries: int = 3
        first_retry_delay: float = 0.5
        longest_retry_delay: float = 60
        backoff_factor: float = 2
        cache: bool | None = None
        """Whether to cache its replies, whatever kind of target it is."""
        show_thinking: bool = False
        """Checks see its thinking as well as its answer."""
        incidental: frozenset[str] = frozenset()
        """The keys of its `settings` that have no bearing on its answers."""

    id: str
    label: str = ""
    config: Mapping[str, Any] = field(default_factory=dict, repr=False)
    base_dir: Path = field(default_factory=Path.cwd)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables that the suite lays over the process's environment."""
    transform: Callable[[Any], Any] | None = None
    """Rewrites each output. It is given the `Context`."""
    unready: str | None = None
    """A mistake in its definition. Only a run that would call it is refused."""
    unset: str | None = None
    """The same for environment variables that it lacks, which `validate` does not mind."""
    warnings: list[str] = field(default_factory=list, init=False, repr=False)
    """What `prepare` has to say of its `config`. Each is shown with the place of its definition."""
    call_options: CallOptions = field(default=CallOptions(), init=False, repr=False)
    """Its limits, retries and caching, as `agentv_call_options` reads them from `config`."""
    workspace: Workspace | None = field(default=None, init=False, repr=False)
    """The workspace of a test that has none, for a target that always works in a folder."""

    concurrency: ClassVar[int] = 4
    timeout: ClassVar[float] = 300
    cacheable: ClassVar[bool] = False
    """A call has no side effects, so its reply may be cached and a slow one made again."""
    instant: ClassVar[bool] = False
    """`call` never waits, so it needs no slot and no timer."""
    reports_context: ClassVar[bool] = True
    """Its response may say what it retrieved. A bare model's never does."""
    sees_workspace: ClassVar[bool] = True
    """It can read the files in its case's working folder."""
    keeps_time: ClassVar[bool] = False
    """`call` enforces `request.timeout` itself."""

    def __post_init__(self) -> None:
        self.settings = {snake(key): value for key, value in self.config.items()}
        """`config` with its top-level keys in snake_case."""
        self.public = conceal({"id": self.id, "config": self.config, "env": self.env})
        """The definition without its secrets."""
        self.label = self.label or self.public["id"]
        if self.config:
            self.call_options = registry.require("call_options", config=self.config)
        self.prepare()

    @classmethod
    def config_schema(cls) -> dict[str, Any] | None:
        """The JSON Schema of its `config` for `agentv schema`, with keys in snake_case."""
        return None

    def prepare(self) -> None:  # noqa: B027
        """Raise `SuiteError` for a definition that cannot work. Must not need keys or a network."""

    async def start(self) -> None:  # noqa: B027
        """Slow preparation, awaited before each uncached call and outside its pace and timer."""

    @abstractmethod
    async def call(self, request: Request) -> Response:
        """Make one attempt. Raise `TargetError` to say why it failed and whether to try again."""

    def identity(self) -> object:
        """All that decides what this target answers, for the cache and resuming. Hashed."""
        apart = self.call_options.incidental
        return [self.id, {key: value for key, value in self.settings.items() if key not in apart}]

    def inputs(self, request: Request) -> object:
        """What it reads of a request beside the prompt, for the cache. Code may read anything."""
        test = request.test
        return None if self.cacheable else [test.vars, test.metadata, request.judging]

    def why_no_embeddings(self) -> str | None:
        """Why it cannot embed text, if that is known without a call."""
        return None

    def is_stable(self) -> bool:
        """Whether its name stands for one fixed model, and not for a service that may change."""
        return self.cacheable

    @cached_property
    def caches(self) -> tuple[bool, bool]:
        """Whether its replies are cached when it is under test, and when it judges."""
        if (wanted := self.call_options.cache) is not None:
            return wanted, wanted
        return self.cacheable and self.is_stable(), self.cacheable

    def reuses(self, prefix: str) -> bool:
        """Whether it bills less for a prompt that starts with this text, once it has seen one."""
        return False

    def limit(self, jobs: int | None) -> int:
        """How many calls it takes at once: its own setting, else the run's, else its kind's."""
        return self.call_options.concurrency or jobs or self.concurrency

    def printed(self, judging: bool) -> Collection[str]:
        """The vars that its own templates print. A test that lacks one is refused."""
        return ()

    def variables(self) -> Sequence[str]:
        """The environment variables that it would read a key from, wherever it is called."""
        return ()

    def estimate(self, request: Request) -> float | None:
        """The likely cost of a call in dollars, without making it. `None` is unknown."""
        return None

    @cached_property
    def fingerprint(self) -> str:
        return digest(to_json(self.identity()))


class _Provided(Target):
    async def call(self, request: Request) -> Response:
        raise TargetError(
            "the test has no output of its own, and there is no target to ask; "
            "name one under `providers`, or with --target"
        )


PROVIDED = _Provided("provided")
"""Stands in for the target of a test that brings its own output."""
