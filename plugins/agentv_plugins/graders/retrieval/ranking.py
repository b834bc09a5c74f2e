"""Measures of a search, from the ids of the documents that it should find. They ask no model."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, PositiveInt

from agentv_core import Context, CriterionResult, NoVerdictError, SubScore, clip, reaches, to_json
from agentv_plugins.graders.retrieval.retrieved import ReadsContext, ids_of
from agentv_plugins.toolkit.data.spelling import Spelled
from agentv_plugins.toolkit.data.values import printed

_PROSE = re.compile(r"""[\n。]|^\{|^\[[\[{"']|^(?:\S+ ){3}.*[.!]\Z|^(?:\S+ ){12}""")
"""Text that is a passage, or several, and not the name or title of a document."""


def _id(written: object) -> str:
    if isinstance(written, bool) or not isinstance(written, (str, int, float)):
        raise ValueError(f"an id must be text or a number, not {clip(to_json(written), 60)}")
    if not (
        name := (written.spelling if isinstance(written, Spelled) else printed(written)).strip()
    ):
        raise ValueError("an id is empty")
    return name


def _grades(written: Any) -> dict[str, Any]:
    """A var or a table's cell gives its list as JSON, or with commas or lines between the ids."""
    if isinstance(written, str) and written.lstrip().startswith(("[", "{")):
        with suppress(ValueError):
            written = json.loads(written)
        if isinstance(written, str):
            raise ValueError("is not a list in JSON; put each id in double quotes")
    if isinstance(written, str):
        written = re.split(r"\s*[,;\n]\s*", written.strip())
    if not isinstance(written, dict):
        written = dict.fromkeys(map(_id, written if isinstance(written, list) else [written]), 1)
    if not (grades := {_id(name): grade for name, grade in written.items() if grade != 0}):
        raise ValueError("names no relevant document; list the ids that the search should find")
    return grades


class Ranked(ReadsContext):
    value: Annotated[
        dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]],
        BeforeValidator(_grades, json_schema_input_type=list[str | int] | dict[str, float] | str),
    ] = Field(description="The ids of the relevant documents, or a mapping from each to its gain.")
    k: PositiveInt | None = Field(default=None, description="Only the first k results count.")
    threshold: float = Field(default=1, ge=0, le=1, description="The lowest score that passes.")

    verbatim: ClassVar[frozenset[str]] = frozenset({"context_transform"})
    item_types: ClassVar[tuple[type, ...]] = (str, dict, int)
    measure: ClassVar[str]

    def score(self, ranks: dict[str, int]) -> float:
        """From the rank, counted from 1, of each relevant document that was found."""
        raise NotImplementedError

    async def compute_score(self, ctx: Context) -> SubScore:
        last = (ctx.response.turns or [ctx.response])[-1:]  # ranks are those of one search
        passages = await self.retrieved(ctx, last)
        found = [*map(self._banned_or_own_id if self._bans else _found_id, passages)][: self.k]
        ranks = {name: found.index(name) + 1 for name in self.value if name in found}
        criteria = [
            CriterionResult(
                criterion=f"{name} is retrieved",
                passed=name in ranks,
                reason=f"at rank {ranks[name]}" if name in ranks else "not found",
            )
            for name in self.value
        ]
        value = min(self.score(ranks), 1)
        reason = f"{self._label} is {value:.3g}; retrieved: {_shown(found) or 'nothing'}"
        if missed := _shown([name for name in self.value if name not in ranks]):
            reason += f"; missed: {missed}"
        passed = bool(ranks) if self._bans else reaches(value, self.threshold)
        return SubScore(
            value=passed if self._bans else value,
            passed=passed,
            threshold=self.threshold,
            reason=reason,
            criteria=criteria,
        )

    @property
    def _bans(self) -> bool:
        """Negated, and without a threshold, it means that none of the documents is found."""
        return self.negate and "threshold" not in self.model_fields_set

    def _banned_or_own_id(self, passage: Any) -> str:
        """A chunk may have an id of its own, and name its document in another field."""
        own = _found_id(passage)
        banned = (name for name in map(printed, ids_of(passage)) if name in self.value)
        is_prose = _PROSE.search(own) or any(f"[{name}]" in own for name in self.value)
        if isinstance(passage, str) and own not in self.value and is_prose:
            raise NoVerdictError(
                "a retrieved passage is only text, so its document is not known; have the target "
                f"return an `id` with each passage. It gave {clip(own, 80)!r}"
            )
        return next(banned, own)

    def describe_negated(self) -> str:
        if not self._bans:
            return super().describe_negated()
        among = f" among its first {self.k} results" if self.k else ""
        return f"The search finds none of these{among}: {', '.join(self.value)}"

    @property
    def _label(self) -> str:
        return f"{self.measure}@{self.k}" if self.k else self.measure

    def describe(self) -> str:
        return f"The search's {self._label} reaches {self.threshold:g} for: {', '.join(self.value)}"


def _found_id(passage: Any) -> str:
    if not (names := ids_of(passage)):
        raise NoVerdictError(
            "a retrieved passage has no `id`; have the target return one with each passage. "
            f"It gave {clip(to_json(passage), 80)}"
        )
    try:
        return _id(names[0])
    except ValueError as error:
        raise NoVerdictError(f"in the context, {error}") from None


def _shown(ids: Sequence[str]) -> str:
    return clip(", ".join(clip(name, 60) for name in ids), 300)


class RecallAtK(Ranked):
    """The share of the relevant documents that are among the first k results."""

    k: PositiveInt = Field(description="Only the first k results count.")

    measure = "recall"

    def score(self, ranks: dict[str, int]) -> float:
        return len(ranks) / len(self.value)


class ReciprocalRank(Ranked):
    """One over the rank of the first relevant document. Its mean over a suite is the MRR."""

    measure = "reciprocal rank"

    def score(self, ranks: dict[str, int]) -> float:
        return 1 / min(ranks.values()) if ranks else 0


class Ndcg(Ranked):
    """The discounted gain of the results, as a share of that of the best order."""

    measure = "nDCG"

    def score(self, ranks: dict[str, int]) -> float:
        best = sorted(self.value.values(), reverse=True)[: self.k]
        return _gain((rank, self.value[name]) for name, rank in ranks.items()) / _gain(
            enumerate(best, 1)
        )


def _gain(ranked: Iterable[tuple[int, float]]) -> float:
    return math.fsum(gain / math.log2(rank + 1) for rank, gain in ranked)
