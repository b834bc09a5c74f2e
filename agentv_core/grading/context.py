"""What a grader is given."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import isawaitable
from pathlib import Path
from typing import Any, Protocol, TypeVar, overload

from agentv_core.calling.session import Session
from agentv_core.common.errors import NoVerdictError, SuiteError, explain
from agentv_core.common.keys import snake
from agentv_core.common.secrets import disguise
from agentv_core.common.text import to_text
from agentv_core.model.answers import require_answer, require_whole
from agentv_core.model.messages import Message, Prompt, ToolCall, output_text
from agentv_core.model.scores import SubScore
from agentv_core.model.target import PROVIDED, Request, Response, Target
from agentv_core.model.test import BaseTest
from agentv_core.model.thinking import may_hold_thinking, without_thinking
from agentv_core.plugins.registry import registry

T = TypeVar("T")
Question = str | list[dict[str, Any]]


def no_judge(*ways: str) -> str:
    """The message for a check that has no judge, with the caller's own ways to name one."""
    named = ", ".join(filter(None, ("as the check's `provider`", *ways)))
    return f"no judge is set; name one {named} or in AGENTV_GRADER"


class Economy(Protocol):
    """Decides whether and when the checks of a case ask their judges."""

    async def grade_all(self, checks: Sequence[Any], ctx: Context) -> list[SubScore]:
        """The nodes of a group's members, of which some may be skipped."""

    async def turn(self, question: object = None) -> list[object]:
        """Wait until the judge is to be asked. Gives the questions of all who are to ask now.

        Raises `NoVerdictError` if the check is skipped.
        """


@dataclass(slots=True, eq=False)
class Context:
    """One output, and everything known about how it came to be."""

    output: str
    """The output as text. Structured output is compact JSON here."""
    vars: Mapping[str, Any] = field(default_factory=dict)
    data: Any = None
    """The output as the target or a transform gave it, when that was not text."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """The check's `config`, laid over that of the sets around it."""
    prompt: Prompt = field(default_factory=Prompt)
    response: Response = field(default_factory=Response)
    """Tool calls, tokens, cost and time, and the output before any transform."""
    test: BaseTest = field(default_factory=BaseTest)
    target: Target = PROVIDED
    """Who answered."""
    repeat: int = 0
    workspace: Path | None = None
    """The case's working folder, if it has one."""
    judge: Target | None = None
    session: Session = field(default_factory=Session)
    calls: list[tuple[Target, Response]] = field(default_factory=list)
    """The replies that the check or the dialogue at hand has had so far, which are billed to it."""
    request: Request | None = None
    """The case's first request, which `call` makes others like."""
    scores: Sequence[SubScore] = ()
    """For a check that compares outputs: the nodes of the test's other checks."""
    with_thinking: str | None = None
    """The output with the thinking that was taken off it, if any was. Transforms are given this."""
    turns: Sequence[Context] = ()
    """In a conversation, the context of each turn. `output` is then all the replies together."""
    economy: Economy | None = None
    """Under `--economy`, what a check that `defers` waits for before it asks its judge."""

    @property
    def value(self) -> Any:
        """The output in its own shape, as scripts see it."""
        return self.output if self.data is None else self.data

    @property
    def expected_output(self) -> Any:
        """The test's reference answer, if it has one."""
        return self.test.expected_output

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The tools that the target used, in order."""
        return self.response.tool_calls or []

    @property
    def transcript(self) -> list[Message]:
        """The whole conversation, whatever the kind of target: the prompt, then what followed."""
        if self.response.turns:
            return list(self.response.messages or ())
        asked = [
            Message(role=str(m.get("role")), content=m.get("content")) for m in self.prompt.chat
        ]
        answer = Message(role="assistant", content=self.value, tool_calls=self.response.tool_calls)
        said = self.response.messages or [answer]
        opens_alike = [(m.role, m.text) for m in said[: len(asked)]] == [
            (m.role, m.text) for m in asked
        ]
        said = said[len(asked) :] if opens_alike else said
        if history := self.test.history:  # which the prompt may or may not repeat
            asked = [*(m for m in asked[:-1] if m.role == "system"), *history, asked[-1]]
        return [*asked, *said]

    def resource(self, factory: Callable[..., Any], *arguments: Any) -> Any:
        """What `with factory(*arguments)` gives. It is entered once, and left when the run ends.

        `factory` may also be a generator function. Each process of a run enters its own.
        """
        return self.session.resources.get(factory, arguments)

    async def aresource(self, factory: Callable[..., Any], *arguments: Any) -> Any:
        """`resource` for an async context manager or generator."""
        return await self.session.resources.aget(factory, *arguments)

    @property
    def file_changes(self) -> str | None:
        """A diff of the case's working folder, if it has one."""
        owner = self.test.workspace
        return owner.changes(self.workspace) if owner and self.workspace else None

    def time_limit(self, default: float) -> float:
        """Seconds allowed for a script: the run's or the suite's setting, else `default`."""
        return self.session.timeout or self.test.timeout or default

    def hold(self, value: Any) -> None:
        """Make this the output that checks see."""
        self.output, self.with_thinking = output_text(value), None
        self.data = None if isinstance(value, str) else value
        if self.data is None and may_hold_thinking(value) and not self._shows_thinking:
            self.output = without_thinking(value)
            self.with_thinking = None if self.output == value else value

    def hold_turns(self) -> None:
        """Make all the replies of `turns` the output, without anything that the user said."""
        self.response = self.response.model_copy(update={"messages": self.messages_of_turns()})
        self.hold("\n\n".join(turn.output for turn in self.turns))
        self.output = self.with_thinking or self.output  # each reply has lost its own already
        if len(self.turns) == 1:
            self.data = self.turns[0].data

    def messages_of_turns(self) -> list[Message]:
        """All that `turns` holds. Each reply is as the checks see it, and has its turn's number."""
        messages: list[Message] = []
        for number, turn in enumerate(self.turns, 1):
            reply = turn.response
            steps = list(reply.messages or ())
            last = steps.pop() if steps and steps[-1].role == "assistant" else None
            calls = last.tool_calls if last else None if steps else reply.tool_calls
            said = {"role": "assistant", "content": turn.output, "tool_calls": calls}
            messages += [
                *(reply.asked or ()),
                *steps,
                Message.model_validate({**said, "turn": number}),
            ]
        return messages

    @property
    def _shows_thinking(self) -> bool:
        overlay = {snake(key): value for key, value in (self.prompt.config or {}).items()}
        return overlay.get("show_thinking", self.target.call_options.show_thinking) is True

    async def transformed(self, transform: Callable[[Context], Any]) -> Context:
        """This context with its output rewritten. In a conversation, each reply is."""
        if self.turns:
            each = (replace(turn, config=self.config, scores=()) for turn in self.turns)
            ctx = replace(self, turns=[await turn.transformed(transform) for turn in each])
            if len(ctx.turns) > 1 and any(turn.data is not None for turn in ctx.turns):
                raise NoVerdictError(
                    "the transform gives data for each reply, which cannot be joined; "
                    "put this check on a turn"
                )
            ctx.hold_turns()
            return ctx
        ctx = replace(self, output=self.with_thinking or self.output)
        try:
            value = transform(ctx)
            if isawaitable(value):
                value = await value
        except Exception as error:
            raise NoVerdictError(f"the transform failed: {explain(error)}") from error
        if value is None:
            raise NoVerdictError("the transform returned nothing; it must return the new output")
        require_whole(Response(output=value))
        ctx.hold(value)
        return ctx

    async def as_answered(self) -> Context:
        """This context with the output after the target's transform, and before any other."""
        ctx = replace(self, turns=())
        ctx.hold(self.response.output)
        return await ctx.transformed(self.target.transform) if self.target.transform else ctx

    async def call(
        self, prompt: Prompt, target: Target | None = None, vars: Mapping[str, Any] | None = None
    ) -> Response:
        """In a dialogue, one billed call to the case's target, or to another party.

        `vars` are laid over the test's, for this call alone.
        """
        request = replace(self.request or Request(prompt, self.test), prompt=prompt, reply=None)
        if vars:
            request.test = replace(request.test, vars={**request.test.vars, **vars})
        return await self.billed(target or self.target, request, require_answer)

    @overload
    async def ask(
        self,
        question: Question,
        *,
        schema: Mapping[str, Any] | None = None,
        judge: Target | None = None,
        vote: int = 0,
        about: Mapping[str, Any] | None = None,
    ) -> str: ...

    @overload
    async def ask(
        self,
        question: Question,
        *,
        parse: Callable[[Response], T],
        schema: Mapping[str, Any] | None = None,
        judge: Target | None = None,
        vote: int = 0,
        about: Mapping[str, Any] | None = None,
    ) -> T: ...

    async def ask(
        self,
        question: Question,
        *,
        parse: Callable[[Response], Any] = lambda reply: reply.text,
        schema: Mapping[str, Any] | None = None,
        judge: Target | None = None,
        vote: int = 0,
        about: Mapping[str, Any] | None = None,
    ) -> Any:
        """Ask the judge, with the cache, retries and cost accounting of the run.

        `parse` reads the reply. If it raises `ValueError`, the reply is not cached and the judge
        is asked again; in the end the check is an error. `about` holds values, such as the
        `rubric`, for a judge whose request is a template of its own.
        """
        prompt = Prompt(to_text(question), None if isinstance(question, str) else question)
        request = Request(prompt, self.test, schema=schema, vote=vote, judging=about)
        return await self.consult(judge or self.judge, request, parse)

    async def consult(
        self, judge: Target | None, request: Request, parse: Callable[[Response], T]
    ) -> T:
        """`ask` for any kind of request, such as one for embeddings."""
        if judge is None:
            raise NoVerdictError(no_judge("with --grader"))
        request.repeat = self.repeat
        request.judging = disguise({"output": self.value, **(request.judging or {})})
        prompt, request.embed = request.prompt, disguise(request.embed and list(request.embed))
        text, messages = disguise(prompt.text), disguise(prompt.messages)
        if text != prompt.text or messages != prompt.messages:
            request.prompt = replace(prompt, text=text, messages=messages)
            request.prefix = disguise(request.prefix)
        before = len(self.calls)
        try:
            return await self.billed(judge, request, parse)
        finally:
            if len(self.calls) == before:  # the node names its judge though no reply came
                self.calls.append((judge, Response()))

    async def billed(self, target: Target, request: Request, parse: Callable[[Response], T]) -> T:
        """Any request to any target, with each reply added to `calls`."""
        bill: list[Response] = []
        try:
            return await self.session.call(target, request, parse, bill)
        finally:
            for reply in bill:
                self.calls.append((target, reply))


def compile_transform(source: object, scope: object) -> Callable[[Context], Any]:
    """A function for `Context.transformed`, from what a suite gives as a `transform`."""
    if callable(source):
        return source
    if not isinstance(source, str) or not source.strip():
        raise SuiteError("must be an expression, such as output.answer, or a file:// reference")
    compiled: Callable[[Context], Any] = registry.require("transform", source=source, scope=scope)
    return compiled
