"""What every check that asks a chat model shares: its judges, their votes and its templates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AliasChoices,
    BeforeValidator,
    Field,
    ModelWrapValidatorHandler,
    PlainValidator,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from agentv_core import (
    Context,
    CriterionResult,
    Grader,
    Judge,
    NoVerdictError,
    Scope,
    SubScore,
    SuiteError,
    Target,
    aggregate,
    clip,
    grade_all,
    reaches,
    to_text,
)
from agentv_plugins.toolkit.files.references import SCHEME, is_reference
from agentv_plugins.toolkit.judging import filling, prompts
from agentv_plugins.toolkit.judging.asking import Asker
from agentv_plugins.toolkit.judging.batches import Question
from agentv_plugins.toolkit.judging.items import PASS_MARK, Item
from agentv_plugins.toolkit.judging.verdicts import Verdict

T = TypeVar("T")

MOST_VOTES = 100
EMPTY = "is empty, so there is nothing to judge"
"""How the message about an empty rubric ends."""

_RUBRIC_FIELDS = ("value", "rubrics", "criteria")


def for_kind(spec: Any, kind: str) -> Any:
    """A provider may be given for each kind of call: `{text: ..., embedding: ...}`."""
    by_kind = isinstance(spec, dict) and "id" not in spec and spec.keys() & {"text", "embedding"}
    return spec.get(kind) if by_kind else spec


def _one_or_many(spec: Any, build: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(spec, list):
        return build(for_kind(spec, "text"))
    if not spec:
        raise SuiteError("names no judge; list at least one, or remove the key")
    return [build(for_kind(each, "text")) for each in spec]


def _custom_prompt(written: Any, info: ValidationInfo) -> Any:
    return prompts.custom_prompt(written, Scope.of(info))


def _text(written: object) -> str:
    if written is None or not (text := to_text(written).strip()):
        raise SuiteError(EMPTY)
    return text


def _texts(written: object) -> list[str]:
    return [_text(each) for each in (written or [None] if isinstance(written, list) else [written])]


Text = Annotated[str, BeforeValidator(_text, json_schema_input_type=str | float)]
"""The type of a field that holds words for a judge, and so cannot be empty."""
Texts = Annotated[list[str], BeforeValidator(_texts, json_schema_input_type=str | list[str])]
"""The same for one text or several."""
RubricPrompt = Annotated[
    Any,
    PlainValidator(_custom_prompt),
    WithJsonSchema({"type": ["string", "array"]}),
    Field(description=f"Replaces the judge's prompt: text, messages or a `{SCHEME}`."),
]
"""The type of a `rubric_prompt` field."""


@dataclass(frozen=True, slots=True)
class _Unfilled:
    """A rubric that prints a part of the case, which is not known until there is an output."""

    written: Any


class Filled(str):
    """A `prompt` with the test's vars in it already. Their text is not a template."""


class Judged(Grader):
    """A check that asks a judge. Define `verdict`, and it takes `provider` and `votes`."""

    provider: Annotated[
        Judge,
        WrapValidator(_one_or_many),
        WithJsonSchema({"type": ["string", "object", "array"], "x-agentv": "provider"}),
    ] = Field(
        default=None,
        validation_alias=AliasChoices("provider", "target"),
        description="The judge. If you list several, a majority must pass the output.",
    )
    votes: int = Field(
        default=1, ge=1, le=MOST_VOTES, description="How many times to ask each judge."
    )
    threshold: float | None = Field(
        default=None, ge=0, le=1, description="The judge's score must also reach this."
    )

    judged: ClassVar[bool] = True
    defers: ClassVar[bool] = True
    verbatim: ClassVar[frozenset[str]] = frozenset({"provider", "rubric_prompt"})
    own_names: ClassVar[tuple[str, ...]] = ("rubric",)
    """What this type's prompts can print, beside the names that all can."""

    # Few checks have their own. As pydantic's private attributes, they would slow every one down.
    _unfilled: ClassVar[Mapping[str, Any]] = {}
    _is_filled: ClassVar[bool] = False
    _env: ClassVar[Mapping[str, str]] = {}

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        if name in _RUBRIC_FIELDS and cls.prints_the_case(value, scope):
            return _Unfilled(value)
        return super().render_field(name, value, scope)

    @staticmethod
    def prints_the_case(written: Any, scope: Scope) -> bool:
        names = filling.mentioned(written) & filling.NAMES
        defined = scope.variables or {}
        if "expected_output" in names and "expected_output" not in defined.get("vars", defined):
            return True
        return any(name not in defined for name in names)

    @model_validator(mode="wrap")
    @classmethod
    def _with_templates(
        cls, given: Any, build: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        """Notes what is filled in later."""
        if not isinstance(given, dict):
            return build(given)
        scope = Scope.of(info)
        unfilled = {k: v.written for k, v in given.items() if isinstance(v, _Unfilled)}
        unfilled |= _templates_in_files(given, scope)
        check = build({**given, **unfilled})
        vars(check).update(_unfilled=unfilled, _is_filled=isinstance(given.get("prompt"), Filled))
        templates = [*unfilled.values(), *filter(None, check.own_prompts().values())]
        if templates and isinstance(env := (scope.variables or {}).get("env"), Mapping):
            vars(check)["_env"] = filling.env_used(templates, env)
        return check

    def require_runnable(self, scope: Scope) -> None:
        """Refuses a name that will not be defined when there is an output."""
        if scope.variables is None:
            return
        own = self.own_prompts()
        for name, written in {**self._unfilled, **own}.items():
            if not written:
                continue
            known = {*scope.variables, *filling.NAMES, "vars", *(self.own_names * (name in own))}
            try:
                filling.require_known(written, known)
            except SuiteError as error:
                raise error.under(name) from None

    def own_prompts(self) -> dict[str, Any]:
        """The suite's prompts for the judge that are still templates, by field."""
        return {"rubric_prompt": self.__dict__.get("rubric_prompt")}

    def identity(self) -> object:
        return [super().identity(), self._env] if self._env else super().identity()

    def for_case(self, names: Mapping[str, Any]) -> Self:
        """This check with its rubric filled in, which cannot rest on what the test lacks."""
        if not self._unfilled:
            return self
        given = {k: v for k, v in names.items() if v != "" or k not in filling.OPTIONAL_NAMES}
        return self.model_copy(
            update={name: _filled(getattr(self, name), given) for name in self._unfilled}
        )

    async def verdict(self, asker: Asker) -> SubScore:
        """One judge's grade."""
        raise NotImplementedError

    def judges(self) -> Sequence[Target | None]:
        panel = self.provider if isinstance(self.provider, list) else [self.provider]
        return [judge for judge in panel for _ in range(self.votes)]

    def combination(self, ctx: Context) -> tuple[str, None, None] | None:
        is_a_count = len(self.judges()) > 1 and self.min_score is None
        return ("majority", None, None) if is_a_count else None

    def asker(self, ctx: Context) -> Asker:
        """What puts this check's questions about an output."""
        return Asker.of(ctx, self._env)

    async def compute_score(self, ctx: Context) -> SubScore:
        asker = self.asker(ctx)
        check = self.for_case(asker.names) if self._unfilled else self
        if len(panel := self.judges()) == 1:
            asker.judge = panel[0] or ctx.judge
            return await _noted(check, asker)
        votes = [
            _Vote.model_construct(
                set(), type=self.kind, name=each.judge and each.judge.label, check=check, asker=each
            )
            for each in asker.ballots(panel)
        ]
        node = aggregate("majority", await grade_all(votes, ctx))
        if self.min_score is None or node.error is not None:
            return node.model_copy(update={"reason": _account(node)})
        from statistics import median_high, median_low

        # The middle score reaches a mark exactly when most of the scores do.
        scores = [_score_of(vote) for vote in node.graded_children]
        middle = (median_high if self.negate else median_low)(scores)
        said = f"the votes scored {', '.join(f'{score:g}' for score in scores)}"
        return node.model_copy(update={"value": middle, "reason": said})

    async def answer(self, question: Question[T]) -> T:
        """The judge's answer, which under `--economy` may come in one call with others."""
        asker = question.asker
        is_batched = asker.ctx.economy and asker.judge and self._can_share(asker.judge)
        return await (question.together() if is_batched else question.alone())

    def _can_share(self, judge: Target) -> bool:
        """The target's words must not reach other rubrics, and a service may take just one."""
        printed = filling.mentioned([dict(self._unfilled), self.own_prompts()])
        return printed.isdisjoint(filling.TARGET_NAMES) and "rubric" not in judge.printed(False)

    def read(self, found: Mapping[str, Any]) -> Verdict:
        return Verdict.read(found, self.threshold if self.min_score is None else self.min_score)

    def single(self, rubric: str, verdict: Verdict) -> SubScore:
        """The node for a verdict on one piece of text."""
        mark = self.threshold
        if mark is None and verdict.passed is None:
            mark = PASS_MARK
        passed = verdict.passed is not False and (mark is None or reaches(verdict.value, mark))
        return SubScore(
            value=verdict.value,
            passed=passed,
            threshold=mark,
            reason=verdict.reason or None,
            criteria=[CriterionResult(criterion=rubric, passed=passed, reason=verdict.reason)],
        )


def _templates_in_files(given: Mapping[str, Any], scope: Scope) -> dict[str, str]:
    """The text of each file that stands for a rubric and has names to fill in, by field."""
    found = {}
    for name in _RUBRIC_FIELDS if scope.variables is not None else ():
        if name in given and is_reference(written := given[name]):
            try:
                text = prompts.loaded(written, scope).strip()
            except SuiteError as error:
                raise error.under(name) from None
            if filling.mentioned(text):
                found[name] = text
    return found


def _filled(rubric: Any, names: Mapping[str, Any]) -> Any:
    if isinstance(rubric, list):
        return [_filled(each, names) for each in rubric]
    if isinstance(rubric, Item):
        outcome = rubric.outcome and _filled(rubric.outcome, names)
        bands = filling.filled(rubric.score_ranges, names)
        return rubric.model_copy(update={"outcome": outcome, "score_ranges": bands})
    if not (text := filling.filled(rubric, names).strip()):
        raise NoVerdictError(f"the rubric '{clip(rubric, 60)}' {EMPTY}")
    return text


async def _noted(check: Judged, asker: Asker) -> SubScore:
    node = await check.verdict(asker)
    return node.model_copy(update=asker.notes) if asker.notes else node


class _Vote(Grader):
    """One judge's part in a check, as a node with its own usage and cost."""

    check: Any
    asker: Any

    defers: ClassVar[bool] = True

    async def compute_score(self, ctx: Context) -> SubScore:
        return await _noted(self.check, replace(self.asker, ctx=ctx))

    def describe(self) -> str:
        return str(self.check.describe())


def _score_of(vote: SubScore) -> float:
    """A required item that it did not find met leaves it nothing."""
    return vote.value * all(line.satisfied for line in vote.criteria or () if line.required)


def _account(node: SubScore) -> str | None:
    """The count of votes, and what the first of each side said."""
    if node.error is not None:
        return None
    sides: dict[bool, list[SubScore]] = {}
    for vote in node.graded_children:
        sides.setdefault(vote.passed, []).append(vote)
    if len(sides) == 1:
        return f"{node.reason}: {next(iter(sides.values()))[0].reason or ''}".removesuffix(": ")
    views = [
        f"{', '.join(vote.name for vote in votes)} said {'pass' if passed else 'fail'}"
        + (f" ({clip(votes[0].reason)})" if votes[0].reason else "")
        for passed, votes in sorted(sides.items())
    ]
    return f"{node.reason}; the judges disagree: {'; '.join(views)}"
