"""Which checks decided a verdict, and by what rule."""

from __future__ import annotations

from agentv_core import CriterionResult, EvaluationResult, SubScore, reaches

Whole = EvaluationResult | SubScore
"""A case, or any check in its tree."""
Part = SubScore | CriterionResult

_RULES = {
    "any": "at least one check must pass",
    "majority": "more than half of the checks, by weight, must pass",
}
_SCORES = {
    "weighted": "the weighted score",
    "any": "the best score",
    "all": "the worst score",
    "majority": "the share of checks that pass",
}


def deciders(whole: Whole) -> list[Part]:
    """The checks or criteria directly below that made a case or a check fail or err.

    A required one comes first, and the others follow by how much of the score they lost. An
    optional one is left out if the score was high enough in spite of it. The list is empty for
    a check that failed by itself, and for anything that passed.
    """
    if whole.error is not None:
        return [child for child in _children(whole) if child.error is not None]
    if (
        whole.passed
        or (isinstance(whole, SubScore) and whole.skipped)
        or _answers_for_itself(whole)
    ):
        return []
    parts = counted_parts(whole)
    unmet = [part for part in parts if not part.satisfied]
    required = [part for part in unmet if part.required]
    if misses_mark(whole):
        unmet = unmet or [part for part in parts if _loss(part)]
        unmet.sort(key=_loss, reverse=True)
    elif required and not needs_all(whole):
        return required
    return sorted(unmet, key=lambda part: not part.required)


def rule(whole: Whole) -> str:
    """A sentence on what a case or a check needed to pass, or "" if only its own verdict counts."""
    parts, how = counted_parts(whole), _aggregation(whole)
    node = whole if isinstance(whole, SubScore) else None
    negated = bool(node and node.negated)
    terms = []
    if whole.threshold is not None:
        score = _SCORES.get(how or "", "the score")
        terms.append(f"{score} must reach the {mark_name(whole)} of {whole.threshold:g}")
    elif needs_all(whole):
        terms.append("every check must pass")
    elif how:
        terms.append(_RULES.get(how, f"the checks are combined by '{how}'"))
    if negated and mark_name(whole) == "min_score":
        return f"The score is reversed, and must then reach the min_score of {whole.threshold:g}."
    if not needs_all(whole) and any(part.required for part in parts):
        noun = "check must pass" if _children(whole) else "criterion must be met"
        terms.append(f"every required {noun}")
    text = ", and ".join(terms)
    sentences = [text and f"{text[0].upper()}{text[1:]}."]
    if text and negated:
        sentences.append("The verdict is then reversed.")
    if node and node.weight < 0:
        sentences.append("It is a penalty, which counts against the test if it passes.")
    return " ".join(filter(None, sentences))


def counted_parts(whole: Whole) -> list[Part]:
    """The checks or criteria directly below that have a say in the verdict."""
    criteria = whole.criteria if isinstance(whole, SubScore) else None
    return [
        *(line for line in criteria or () if line.weight or line.required),
        *(child for child in _children(whole) if child.weight and not child.skipped),
    ]


def needs_all(whole: Whole) -> bool:
    """A conversation that is scored by its best turn still needs every turn to pass."""
    is_conversation = isinstance(whole, SubScore) and whole.type == "conversation"
    is_strict = is_conversation or _aggregation(whole) in ("weighted", "all")
    return whole.threshold is None and is_strict


def score_of(whole: Whole) -> float:
    if isinstance(whole, EvaluationResult):
        return whole.score or 0
    return whole.value if whole.raw_value is None else whole.raw_value


def misses_mark(whole: Whole) -> bool:
    return whole.threshold is not None and not reaches(score_of(whole), whole.threshold)


def mark_name(whole: Whole) -> str:
    """The key by which the suite set the pass mark."""
    given = whole.parameters if isinstance(whole, SubScore) else None
    return "threshold" if (given or {}).get("min_score") is None else "min_score"


def _children(whole: Whole) -> list[SubScore]:
    return whole.children or [] if isinstance(whole, SubScore) else whole.subscores


def _aggregation(whole: Whole) -> str | None:
    return whole.aggregation if isinstance(whole, SubScore) else "weighted"


def _answers_for_itself(whole: Whole) -> bool:
    """A negation or a penalty fails because its parts held, and a vote is on one question."""
    if isinstance(whole, EvaluationResult):
        return False
    is_vote = whole.aggregation == "majority" and whole.description and whole.reason
    return bool(whole.negated or whole.weight < 0 or is_vote)


def _loss(part: Part) -> float:
    if isinstance(part, SubScore):
        value = part.value if part.weight > 0 else part.incurred
    else:
        value = part.passed if part.score is None else part.score
    return part.weight * (1 - value) if part.weight > 0 else -part.weight * value
