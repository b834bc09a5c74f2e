"""The `select-best` check."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Annotated, Any, ClassVar

from pydantic import Field, PlainValidator, ValidationInfo, WithJsonSchema

from agentv_core import Context, Scope, SubScore, SuiteError, reaches
from agentv_plugins.graders.comparing.contest import Contest, name_of
from agentv_plugins.toolkit.judging.base import Judged, Text
from agentv_plugins.toolkit.judging.filling import shows_output
from agentv_plugins.toolkit.judging.pairs import Preference, gathered, prefer
from agentv_plugins.toolkit.judging.prompts import custom_prompt

_SCORES = {"won": 1.0, "equal": 1.0, "tie": 0.5, "lost": 0.0}


def _prompt(written: Any, info: ValidationInfo) -> Any:
    return custom_prompt(written, Scope.of(info), shows="outputs")


class SelectBest(Judged, Contest):
    """A judge finds no other output of the test better. Each pair is put to it in both orders."""

    value: Text = Field(description="What makes an output better.")
    threshold: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="With 0.5, an output also passes if the judge cannot choose between it and "
        "another.",
    )
    required: bool = Contest.model_fields["required"]  # type: ignore[assignment]
    rubric_prompt: Annotated[
        Any, PlainValidator(_prompt), WithJsonSchema({"type": ["string", "array"]})
    ] = Field(
        default=None,
        description="Replaces the judge's prompt. "
        "It must print `outputs`, and ask for the index of the better one.",
    )

    own_names: ClassVar[tuple[str, ...]] = ("rubric", "outputs")

    def require_runnable(self, scope: Scope) -> None:
        super().require_runnable(scope)
        if shows_output(self.templates.get("value", self._unfilled), scope.variables or ()):
            raise SuiteError(
                "cannot use {{ output }}, since this check compares several outputs; "
                "say only what makes one better",
                "value",
            )

    async def compute_scores(self, contexts: Sequence[Context]) -> list[SubScore]:
        self.require_rivals(contexts)
        entrants: dict[str, Context] = {}
        for ctx in contexts:
            entrants.setdefault(ctx.output.strip(), ctx)
        askers = {text: self.asker(ctx) for text, ctx in entrants.items()}
        criterion = self.for_case(next(iter(askers.values())).names).value
        pairs = list(combinations(sorted(askers), 2))
        found = await gathered(
            [
                prefer(askers[one], askers[other], criterion, self.judges(), self.rubric_prompt)
                for one, other in pairs
            ]
        )
        met: dict[str, dict[str, Preference]] = {text: {} for text in askers}
        for (one, other), preference in zip(pairs, found, strict=True):
            met[one][other], met[other][one] = preference, preference.swapped()
        names = {text: name_of(ctx) for text, ctx in entrants.items()}
        mark = 1 if self.threshold is None else self.threshold
        nodes = []
        for ctx in contexts:
            standing, reason = _standing(ctx.output.strip(), met, names)
            value = _SCORES[standing]
            nodes.append(self.placed(ctx, value, reaches(value, mark), reason, standing=standing))
        return nodes

    def describe(self) -> str:
        return f"Output is the best of the test's outputs by: {self.value}"


def _standing(
    output: str, met: Mapping[str, Mapping[str, Preference]], names: Mapping[str, str]
) -> tuple[str, str]:
    """How an output fared, and why. A tie with one that was beaten does not count against it."""
    if not output:
        return "lost", "the output is empty"
    beaten = {text for text in met if any(p.outcome == "second" for p in met[text].values())}
    for outcome, standing, words in (
        ("second", "lost", "lost to"),
        ("split", "tie", "tied with"),
        ("equal", "equal", "as good as"),
        ("first", "won", "better than"),
    ):
        for rival, preference in met[output].items():
            is_void = outcome in ("split", "equal") and rival in beaten
            if preference.outcome == outcome and not is_void:
                return standing, f"{words} {names[rival]}: {preference.reason}".removesuffix(": ")
    if met[output]:
        return "won", "every other output lost to some output, and this one to none"
    return "equal", "the outputs are all the same"
