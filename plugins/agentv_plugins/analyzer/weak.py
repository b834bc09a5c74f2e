"""Criteria that two careful judges could not apply alike."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from agentv_core import Finding, Pool, Rule, clip, redact, to_text
from agentv_plugins.analyzer.checks import is_inert, opposite
from agentv_plugins.analyzer.criteria import in_place_of, rubrics, slots_of
from agentv_plugins.analyzer.language.vocabulary import words
from agentv_plugins.analyzer.language.weakness import Weakness, weakness

_LONG = 600
_OF_A_RIGHT_ANSWER = words(
    "a an the it its to with and is are be should must output~ answer~ response~ result~ reply "
    "question user s give~ provide~ return~ contain~ state~ match matches expected reference "
    "correct correctly accurate accurately right factually complete final"
)
"""With any other word, a criterion may forbid the expected answer or be about something else."""

_PROBLEMS = {
    "vague": "{} is a matter of taste, so judges will draw the line in different places.",
    "tautological": "{} asks for the right answer without saying what it is.",
    "unspecified": "{} points to cases or rules that the judge is never told.",
    "compound": "it bundles {}, so a failure does not say which was missing.",
}
_REMEDIES = {
    "vague": "Name something that can be seen in the output.",
    "tautological": "State the answer.",
    "unspecified": "List the cases or rules.",
    "compound": "Write one observable criterion for each quality.",
}


def reference(pool: Pool) -> str:
    """The expected output of its first test, as text. Of a conversation, the last message."""
    expected = pool.expected_output
    if isinstance(expected, list) and expected and isinstance(expected[-1], dict):
        expected = expected[-1].get("content", expected)
    return "" if expected is None else clip(redact(to_text(expected)).strip(), _LONG)


def _with_the_answer(pool: Pool, found: Weakness) -> list[str]:
    answer = reference(pool)
    if not (answer and pool.wanted and found.kind != "vague" and len(pool.test_ids) == 1):
        return []
    if not _OF_A_RIGHT_ANSWER.issuperset(re.findall(r"\w+", pool.criterion.lower())):
        return []
    return [f"{pool.criterion.rstrip('.')}. It agrees, in any wording, with this answer: {answer}"]


def weak_finding(
    pool: Pool, found: Weakness, rewritten: Sequence[str] = (), *, by_model: bool = False
) -> Finding:
    """`rewritten` are a model's criteria to put in its place."""
    quoted = " and ".join(f"“{w}”" for w in found.words[: 6 if found.kind == "compound" else 1])
    problem = _PROBLEMS[found.kind].format(quoted) if quoted else "it names nothing to look for."
    if by_model:
        problem = "a model found that two careful judges could not apply it alike."
    advice, suggestion = _REMEDIES[found.kind], None
    texts = rewritten or _with_the_answer(pool, found)
    if texts and all(is_inert(text, slots_of(pool)) for text in texts):
        advice += " Start from the suggestion" + ", which a model wrote" * bool(rewritten) + "."
        checks = [{"type": "llm-rubric", "value": text} for text in texts]
        suggestion = in_place_of(pool, checks if pool.wanted else [opposite(checks)])
    elif texts:
        advice += f" For example: “{texts[0]}”."
    return Finding(
        kind="weak",
        pattern=found.kind,
        test_ids=list(pool.test_ids),
        evaluator=pool.evaluator,
        criterion=pool.criterion,
        evidence=f"{found.kind.capitalize()}: {problem}",
        advice=advice,
        suggestion=suggestion,
        impact=(len(pool.runs) or len(pool.test_ids)) * 0.9,
    )


class WeakCriteria(Rule):
    """Vague, tautological, unspecified and compound criteria."""

    kinds = ("weak",)

    def findings(self, pools: Sequence[Pool]) -> Iterator[Finding]:
        if self.options.get("model"):  # `Proposals` reports them
            return
        for pool in rubrics(pools):
            if found := weakness(pool.criterion):
                yield weak_finding(pool, found)
