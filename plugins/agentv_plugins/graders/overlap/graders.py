"""The checks that compare an output with reference text."""

from __future__ import annotations

from array import array
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from agentv_core import Context, Grader, SubScore, to_text
from agentv_plugins.graders.overlap import ngrams, rouge
from agentv_plugins.graders.overlap.tokens import spaced
from agentv_plugins.toolkit.checks import Texts, as_written, verdict

_WORTH_COUNTING = 1000
"""Edits beyond the limit and beyond this are not counted, which keeps the search linear."""


def _has_words(references: str | list[str]) -> str | list[str]:
    if not "".join(references).strip():
        raise ValueError("is empty, so there is nothing to compare the output with")
    return references


Text = Annotated[str, BeforeValidator(as_written, json_schema_input_type=str | float)]


class Levenshtein(Grader):
    """The output is within a number of single-character edits of the value."""

    value: Text = Field(description="The text to compare the output with.")
    threshold: float = Field(
        default=5, ge=0, allow_inf_nan=False, description="The most edits allowed."
    )

    reads_whole_reply = True

    def compute_score(self, ctx: Context) -> SubScore:
        from rapidfuzz.distance.Levenshtein import distance

        # JavaScript's characters: an emoji is two.
        output, value = (
            array("H", text.encode("utf-16", "surrogatepass")) for text in (ctx.output, self.value)
        )
        most = max(int(self.threshold), _WORTH_COUNTING)
        edits = distance(output, value, score_cutoff=most)
        count = f"more than {most}" if edits > most else edits
        return verdict(edits <= self.threshold, f"the distance is {count}")

    def describe(self) -> str:
        return f"Output is within {to_text(self.threshold)} edit(s) of '{self.value}'"


class _Rouge(Grader):
    value: Annotated[Text, AfterValidator(_has_words)] = Field(description="The reference text.")
    threshold: float = Field(default=0.75, ge=0, le=1, description="The lowest score that passes.")

    reads_whole_reply = True

    def describe(self) -> str:
        return _scores(self.kind, self.threshold, [self.value])


def _scores(metric: str, threshold: float, references: list[str]) -> str:
    against = " or ".join(f"'{text}'" for text in references)
    return f"Output has a {metric.upper()} score of at least {to_text(threshold)} against {against}"


class RougeN(_Rouge):
    """The output shares words and punctuation with the value. The score is the ROUGE-1 F1."""

    def compute_score(self, ctx: Context) -> float:
        return rouge.unigrams(spaced(ctx.output), spaced(self.value))


class RougeL(_Rouge):
    """The output shares long sequences of words with the value. The score is the ROUGE-L F1."""

    def compute_score(self, ctx: Context) -> float:
        return rouge.subsequences(spaced(ctx.output), spaced(self.value))


class RougeS(_Rouge):
    """The output shares ordered pairs of words, at any distance, with the value (ROUGE-S F1)."""

    def compute_score(self, ctx: Context) -> float:
        return rouge.skip_bigrams(spaced(ctx.output), spaced(self.value))


class _Ngrams(Grader):
    value: Annotated[Texts, AfterValidator(_has_words)] = Field(
        min_length=1, description="A reference text, or a list of them."
    )
    threshold: float = Field(default=0.5, ge=0, le=1, description="The lowest score that passes.")

    reads_whole_reply = True

    def describe(self) -> str:
        return _scores(self.kind, self.threshold, self.value)


class Bleu(_Ngrams):
    """The output's runs of one to four words are in the value. A short output scores less."""

    def compute_score(self, ctx: Context) -> float:
        return ngrams.bleu(spaced(ctx.output), [*map(spaced, self.value)])


class Gleu(_Ngrams):
    """Like `bleu`, but the score is the lesser of precision and recall over those runs."""

    def compute_score(self, ctx: Context) -> float:
        return ngrams.gleu(spaced(ctx.output), [*map(spaced, self.value)])
