"""The base class of every check."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import fields as dataclass_fields
from functools import cached_property, lru_cache, partial
from inspect import getattr_static, isawaitable, iscoroutinefunction, isfunction
from operator import attrgetter
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, WithJsonSchema, field_validator

from agentv_core.common.caching import memoized
from agentv_core.common.errors import NoVerdictError, SuiteError
from agentv_core.common.keys import snake
from agentv_core.common.secrets import conceal, redact
from agentv_core.common.text import digest, json_safe, to_text
from agentv_core.common.threads import in_thread, pass_on_stop
from agentv_core.grading.context import Context, compile_transform
from agentv_core.grading.stamping import Stamp, billed_node
from agentv_core.model.identity import check_id
from agentv_core.model.scores import Share, SubScore, trusted_node
from agentv_core.model.target import Target

Score = bool | float | SubScore

BLOCKING_TIME_LIMIT = 30

_WRITTEN_AS_TEXT = WithJsonSchema({"type": "string"})
_parts = attrgetter(*(each.name for each in dataclass_fields(Context)))
_is_async = lru_cache(maxsize=1024)(iscoroutinefunction)


class Grader(BaseModel):
    """A check. Its fields are its parameters, `compute_score` its behaviour, `describe` its words.

    One instance may grade many outputs at once, so it is frozen.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        validate_by_name=True,
        ignored_types=(memoized,),
    )

    type: str = ""
    name: str | None = Field(default=None, description="What results and reports call this check.")
    description: str | None = Field(
        default=None, description="A note for people who read the suite."
    )
    metric: str | None = Field(default=None, description="Also report the score under this name.")
    weight: FiniteFloat = Field(
        default=1,
        description="How much it counts in the test's score. "
        "With 0, it is reported but cannot fail the test.",
    )
    threshold: FiniteFloat | None = Field(
        default=None, description="The score that it must reach, if it gives a score."
    )
    min_score: Share | None = Field(
        default=None,
        description="Pass if the score reaches this, in place of the check's own rule.",
    )
    negate: bool = Field(default=False, description="The same as writing `not-` before the type.")
    required: bool = Field(
        default=False,
        description="The test or set that holds it fails without it, whatever its threshold. "
        "For a check in a set to fail the test too, make the set required as well.",
    )
    config: dict[str, Any] | None = Field(
        default=None, description="Data that scripts find in `context.config`."
    )
    transform: Annotated[Any, _WRITTEN_AS_TEXT] = Field(
        default=None, description="Code that rewrites the output for this check alone."
    )

    blocking: ClassVar[bool] = False
    """`compute_score` is a slow plain function: run it on a thread, with a time limit."""
    judged: ClassVar[bool] = False
    """It asks the judge, so a suite without one is refused before it runs."""
    lacking_judge: ClassVar[str] = ""
    """What that refusal says, if the check needs another kind of model than a chat judge."""
    defers: ClassVar[bool] = False
    """Under `--economy` it awaits `ctx.economy.turn()` itself, once its question is ready."""
    runs_code: ClassVar[bool] = False
    """It runs code that the suite supplies. Such a check is never rebuilt from a result file."""
    volatile: ClassVar[bool] = False
    """Its `identity` cannot hold all that it rests on, so a resumed run grades its cases again."""
    grades_criteria: ClassVar[bool] = False
    """What it asks the judge is a criterion in the author's words, which the analyzer may read."""
    compares: ClassVar[bool] = False
    """It sees all the outputs of a test at once, and so defines `compute_scores`."""
    needs_fresh_call: ClassVar[bool] = False
    """It measures the call itself, so the target's reply is never taken from the cache."""
    reads_refusals: ClassVar[bool] = False
    """It asks whether the target refused, so a request that the vendor blocked is an answer."""
    reads_whole_reply: ClassVar[bool] = False
    """Its plain `compute_score` may hold for one reply of a conversation and not for them joined.

    Negated, it must then pass on each reply as well.
    """
    verbatim: ClassVar[frozenset[str]] = frozenset()
    """Fields that are not templates over the test's vars."""
    reads_files: ClassVar[bool] = False
    """A `value` that refers to a file is handed over as it is, rather than loaded."""

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        for name in cls.model_fields.keys() & RESERVED:
            raise SuiteError(
                f"{cls.__name__} cannot have a field named '{name}', which every grader uses; "
                f"write {name}_ = Field(alias='{name}')"
            )

    @field_validator("transform")
    @classmethod
    def _compiled(cls, source: object) -> object:
        return None if source is None else compile_transform(source, None)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy that has forgotten all that was worked out from the old fields."""
        twin = super().model_copy(update=update, deep=deep)
        own = twin.__dict__
        for name in list(own):
            if isinstance(getattr_static(type(self), name, None), cached_property):
                del own[name]
        if update and "_written" in own:
            own["_written"] = tuple(dict.fromkeys((*own["_written"], *update)))
            own["_templates"] = {k: v for k, v in self.templates.items() if k not in update}
        return twin

    def compute_score(self, ctx: Context) -> Score | Awaitable[Score]:
        """Grade one output. May be `async`. Raise `NoVerdictError` when that cannot be done."""
        raise NotImplementedError(f"{type(self).__name__} does not define compute_score")

    def compute_scores(
        self, contexts: Sequence[Context]
    ) -> Sequence[Score] | Awaitable[Sequence[Score]]:
        """If it `compares`: a score for each of a test's outputs, in order. May be `async`."""
        raise NotImplementedError(f"{type(self).__name__} does not define compute_scores")

    def require_runnable(self, scope: Any) -> None:
        """Raise `SuiteError` if a run would lack something, such as a file, in this `Scope`.

        It is called once the check is built, unless its suite is only being described.
        """

    def require_case(self, case: Any) -> None:
        """Raise `SuiteError` if it could never grade this `Case`. It is asked before a run."""

    @memoized
    def _demanding(self) -> tuple["Grader", ...]:
        """Those of this check and all inside it that define `require_case`."""
        return tuple(c for c in self.walk() if type(c).require_case is not Grader.require_case)

    def describe(self) -> str:
        """The check as a sentence, for exports and reports."""
        own = self.__dict__
        text = own.get("description") or own.get("criteria") or own.get("prompt")
        if isinstance(text, str):
            return text.strip()
        value = "" if own.get("value") is None else f": {to_text(own['value'])}"
        return f"{self.kind} assertion{value}"

    def describe_parts(self) -> list[str]:
        """One sentence for each thing that must hold, for a check that is a list."""
        return [self.describe()]

    def describe_negated(self) -> str:
        """The sentence for `not-` before this check."""
        parts = self.describe_parts()
        claim = parts[0] if len(parts) == 1 else " and ".join(f"({part})" for part in parts)
        return f"It is not the case that: {claim}"

    def sentences(self) -> list[str]:
        """What a passing output is like, negation included."""
        return [self.describe_negated()] if self.negate else self.describe_parts()

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Any) -> Any:
        """A parameter as written, with the vars of the `Scope` filled in."""
        return value if name in cls.verbatim else scope.render(value)

    @property
    def kind(self) -> str:
        """The type's name, without `not-`."""
        return self.type or snake(type(self).__name__).replace("_", "-")

    @property
    def members(self) -> Sequence["Grader"]:
        """The checks inside this one, for a check that is a group."""
        return ()

    def combination(self, ctx: Context) -> tuple[str, float | None, Sequence[float] | None] | None:
        """The aggregator and threshold that give a group's verdict, and any weights of its own.

        `--economy` skips members only of a group that gives these. A better score for a member must
        never make the group's worse.
        """
        return None

    def walk(self) -> Iterator["Grader"]:
        """This check and all inside it, parents first."""
        yield self
        for member in self.members:
            yield from member.walk()

    def judges(self) -> Sequence[Target | None]:
        """One item for each call to a judge that this check itself makes. `None` is the test's."""
        return [None] if self.judged else []

    @memoized
    def all_judges(self) -> tuple[Target | None, ...]:
        """`judges`, for this check and all inside it."""
        found = tuple(self.judges())
        for member in self.members:
            found += member.all_judges
        return found

    @memoized
    def waits(self) -> bool:
        """Whether grading may really wait. If not, it runs inline, with no task or loop.

        A group is taken to wait only for its members. One that awaits more must override this.
        """
        if self.transform is not None or self.blocking or self.compares or self.judges():
            return True
        if self.members and not self.runs_code:
            return any(member.waits for member in self.members)
        return _is_async(type(self).compute_score)

    @memoized
    def _given(self) -> dict[str, Any]:
        given = self.__dict__ | extra if (extra := self.__pydantic_extra__) else self.__dict__
        names = given.get("_written") or [n for n in given if n in self.model_fields_set]
        members = self.members
        return {
            name: _plain(given[name])
            for name in names
            if name != "type" and name in given and not (members and given[name] is members)
        }

    @memoized
    def parameters(self) -> dict[str, Any]:
        """The fields that were given, in their order, JSON-safe and without secrets or members."""
        # What is expected of the output is no secret, even under a key such as `token`.
        return {
            name: redact(value) if name in ("value", "expected") else conceal({name: value})[name]
            for name, value in self._given.items()
        }

    @property
    def templates(self) -> dict[str, Any]:
        """The fields that used the test's vars, as they were written."""
        written: dict[str, Any] = self.__dict__.get("_templates", {})
        return written

    def identity(self) -> object:
        """Everything that decides the verdict. A check that reads a file adds its content."""
        return self._given

    @memoized
    def fingerprint(self) -> str:
        """A hash of its `identity`, and of its members' and judges'."""
        inner = [part.fingerprint for part in (*self.members, *self.judges()) if part]
        return digest(self.kind, repr(self.identity()), *inner)

    @memoized
    def check_id(self) -> str:
        """The `id` of its nodes."""
        written = self.parameters | redact(self.templates)
        return check_id(self.kind, self.negate, written, [each.check_id for each in self.members])

    @memoized
    def _stamp(self) -> Stamp:
        kind = self.kind

        def words(sentences: list[str]) -> str | None:
            return None if self.members else redact("; ".join(sentences))[:1000]

        labels = {
            "name": self.name or self.metric or (f"not-{kind}" if self.negate else kind),
            "type": kind,
            "id": self.check_id,
            "weight": float(self.weight),
            "description": words(self.sentences()),
            "claim": words(self.describe_parts()) if self.negate else None,
            "metric": self.metric,
            "required": self.required or None,
            "negated": self.negate or None,
            "parameters": self.parameters,
            "templates": self.templates or None,
        }
        return Stamp(labels, self.threshold, self.min_score, self.negate)

    def _own(self, ctx: Context) -> Context:
        own = Context(*_parts(ctx))  # several times quicker than `replace`
        own.config, own.calls = {**ctx.config, **(self.config or {})}, []
        return own

    async def grade(self, ctx: Context) -> SubScore:
        """Run `compute_score`, and make a complete node of whatever it returns or raises."""
        if (waits := self.waits) or self.config:
            ctx = self._own(ctx)
        try:
            if waits and self.transform is not None:
                ctx = await ctx.transformed(self.transform)
            score: Any = (
                self._on_thread(ctx) if waits and self.blocking else self.compute_score(ctx)
            )
            if score is not True and score is not False and isawaitable(score):
                if not waits and not self.members:
                    await asyncio.sleep(0)  # from a plain method, so there may be no loop yet
                score = await score
            fields = self._stamp.on_score(score)
            if ctx.turns and self.negate and self.reads_whole_reply:
                each = (self._stamp.on_score(self.compute_score(turn)) for turn in ctx.turns)
                fields = next((own for own in each if not own["passed"]), fields)
        except BaseException as error:
            pass_on_stop(error)
            fields = self._stamp.on_error(error)
        return billed_node(fields, ctx.calls) if waits else trusted_node(fields)

    async def grade_together(self, contexts: Sequence[Context]) -> list[SubScore]:
        """`grade` for a check that compares: a node for each context, from `compute_scores`."""
        own = [self._own(ctx) for ctx in contexts]
        try:
            if self.transform is not None:
                own = [await ctx.transformed(self.transform) for ctx in own]
            scores = self.compute_scores(own)
            scores = await scores if isawaitable(scores) else scores
            if len(scores) != len(own):
                raise NoVerdictError(
                    f"compute_scores gave {len(scores)} scores, not {len(own)}; "
                    "return one for each output"
                )
            stamped = [self._stamp.on_score(score) for score in scores]
        except BaseException as error:
            pass_on_stop(error)
            stamped = [self._stamp.on_error(error) for _ in own]
        return [billed_node(fields, ctx.calls) for fields, ctx in zip(stamped, own, strict=True)]

    def no_verdict(self, error: Exception) -> SubScore:
        """This check's node, for when something kept it from being run."""
        return trusted_node(self._stamp.on_error(error))

    async def _on_thread(self, ctx: Context) -> Any:
        limit = ctx.time_limit(BLOCKING_TIME_LIMIT)
        async with ctx.session.own_code:
            try:
                return await asyncio.wait_for(in_thread(partial(self.compute_score, ctx)), limit)
            except TimeoutError:
                raise NoVerdictError(
                    f"timed out after {limit:g} s; allow more time with --timeout"
                ) from None


def _plain(value: Any) -> Any:
    """A parameter as JSON data that is the same in every run."""
    if isinstance(value, str):
        return value
    if isinstance(value, Target):
        return {"id": value.public["id"], "label": value.label, "config": value.public["config"]}
    if isinstance(value, BaseModel):
        return json_safe(value.model_dump(exclude_unset=True, by_alias=True))
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isfunction(value):
        return f"{value.__qualname__} ({digest(value)})"
    return str(value) if callable(value) else json_safe(value)


RESERVED = frozenset(vars(Grader))
"""Names that a subclass's field would hide."""
