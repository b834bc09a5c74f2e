"""Checks on the distance between embeddings."""

from __future__ import annotations

import math
from collections.abc import Sequence
from operator import mul
from typing import Annotated, Any, ClassVar

from pydantic import AliasChoices, BeforeValidator, Field, FiniteFloat, model_validator

from agentv_core import (
    Context,
    Judge,
    Prompt,
    Request,
    Response,
    SubScore,
    SuiteError,
    Target,
    reaches,
    to_json,
)
from agentv_plugins.toolkit.checks import EmbeddingGrader
from agentv_plugins.toolkit.data.values import strict_json
from agentv_plugins.toolkit.judging.base import Texts, for_kind

Vector = Sequence[float]

_ENDPOINT = "embedding_provider"


class Similar(EmbeddingGrader):
    """The output is close to the value in meaning, by the cosine of their embeddings."""

    value: Texts = Field(description="The text to resemble, or a list, of which any will do.")
    threshold: FiniteFloat = Field(
        default=0.75, description="The lowest similarity that passes, or the greatest distance."
    )
    provider: Annotated[Judge, BeforeValidator(lambda spec: for_kind(spec, "embedding"))] = Field(
        default=None,
        validation_alias=AliasChoices("provider", "target"),
        description="The embedding model.",
    )

    verbatim: ClassVar[frozenset[str]] = frozenset({"provider"})

    @model_validator(mode="before")
    @classmethod
    def _from_endpoint(cls, fields: Any) -> Any:
        """AgentV names an OpenAI-compatible endpoint where Promptfoo names a provider."""
        if not isinstance(fields, dict) or not isinstance(own := fields.get("config") or {}, dict):
            return fields
        places = (fields.get("provider"), own)
        bare = (p for p in places if isinstance(p, dict) and "model" in p and "id" not in p)
        if (endpoint := own.get(_ENDPOINT) or next(bare, None)) is None:
            return fields
        given = endpoint if isinstance(endpoint, dict) else {}
        if not (url := given.get("base_url") or given.get("endpoint")) or not given.get("model"):
            raise SuiteError(f"`config.{_ENDPOINT}` needs a `base_url` and a `model`")
        # With no key of its own, it must not be sent the one in OPENAI_API_KEY.
        config = {"apiBaseUrl": url, "apiKey": given.get("api_key") or "none"}
        provider = {"id": f"openai:embedding:{given['model']}", "config": config}
        return {**fields, "provider": provider, "config": {**own, _ENDPOINT: endpoint}}

    def judges(self) -> Sequence[Target | None]:
        return [self.provider]

    async def compute_score(self, ctx: Context) -> SubScore:
        if not ctx.output.strip():  # vendors refuse to embed it
            return SubScore(value=0, passed=False, reason="the output is empty")
        texts = [ctx.output, *self.value]
        request = Request(Prompt(to_json(texts)), ctx.test, embed=texts)
        own, *others = await ctx.consult(
            self.provider or ctx.judge, request, lambda reply: _vectors(reply, len(texts))
        )
        return self.compare(own, others)

    def closeness(self, one: Vector, other: Vector) -> float:
        cosine = _dot(one, other) / math.hypot(*one) / math.hypot(*other)
        # AgentV's thresholds are on a scale where opposites are 0.
        return (cosine + 1) / 2 if _ENDPOINT in (self.config or ()) else cosine

    def compare(self, own: Vector, others: Sequence[Vector]) -> SubScore:
        best = round(max(self.closeness(own, other) for other in others), 12)
        passed = reaches(best, self.threshold)
        reason = f"similarity {best:.3f} {'reaches' if passed else 'is below'} {self.threshold:g}"
        return SubScore.from_number(best, passed=passed, threshold=self.threshold, reason=reason)

    def describe(self) -> str:
        return "Output is similar in meaning to " + " or ".join(f"'{text}'" for text in self.value)


class Dot(Similar):
    """The dot product of the embeddings of the output and of a value reaches a threshold."""

    def closeness(self, one: Vector, other: Vector) -> float:
        return _dot(one, other)


class Euclidean(Similar):
    """The embeddings of the output and of a value lie no further apart than a threshold."""

    def compare(self, own: Vector, others: Sequence[Vector]) -> SubScore:
        distance = min(math.dist(own, other) for other in others)
        passed = reaches(self.threshold, distance)
        reason = f"distance {distance:.3f} is {'within' if passed else 'above'} {self.threshold:g}"
        return SubScore(value=1 / (1 + distance), passed=passed, reason=reason)


def _dot(one: Vector, other: Vector) -> float:
    return math.fsum(map(mul, one, other))


def _vectors(reply: Response, count: int) -> list[Vector]:
    try:
        found: Any = strict_json(reply.output) if isinstance(reply.output, str) else reply.output
        vectors: list[Vector] = [[number + 0.0 for number in vector] for vector in found]
    except (TypeError, ValueError, OverflowError):
        vectors = []
    if len(vectors) != count or len({len(vector) for vector in vectors}) > 1:
        raise ValueError(
            f"{count} vectors of one length are needed; "
            "name an embedding model as the `provider`, or with --embedder"
        )
    if not all(0 < math.hypot(*vector) < math.inf for vector in vectors):
        raise ValueError("a vector is zero, or not finite")
    return vectors
