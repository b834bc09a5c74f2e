"""Checks on what was retrieved, and on how an answer used it."""

from __future__ import annotations

import re
from typing import Any

from agentv_core import Grader, Scope, SuiteError, hookimpl

_RANKED = {"recall": "RecallAtK", "mrr": "ReciprocalRank", "ndcg": "Ndcg"}
_WITH_NUMBER = re.compile(rf"(?i)({'|'.join(_RANKED)})(?:@|[-_]at[-_])(\d{{1,9}})")


@hookimpl
def agentv_graders() -> dict[str, object]:
    return {
        "context-faithfulness": f"{__name__}.faithfulness:Faithfulness",
        "context-recall": f"{__name__}.context_checks:ContextRecall",
        "context-relevance": f"{__name__}.context_checks:ContextRelevance",
        "context-precision": f"{__name__}.context_checks:ContextPrecision",
        "answer-relevance": f"{__name__}.relevance:AnswerRelevance",
        "conversation-relevance": f"{__name__}.relevance:ConversationRelevance",
        **{
            f"{measure}{ending}": f"{__name__}.ranking:{cls}"
            for measure, cls in _RANKED.items()
            for ending in ("", "@k", "-at-k")
            if ending or measure != "recall"
        },
    }


@hookimpl
def agentv_build_grader(spec: dict[str, Any], scope: Scope) -> Grader | None:
    """Reads `recall@5` as `recall@k` with `k: 5`."""
    if not (written := _WITH_NUMBER.fullmatch(spec["type"])):
        return None
    measure, k = written[1].lower(), int(written[2])
    if spec.get("k", k) != k:
        raise SuiteError(
            f"differs from the {k} in '{written[0]}'; remove `k`, or make them the same", "k"
        )
    name = f"{'not-' if spec.get('negate') else ''}{measure}@{k}"
    label = {} if spec.get("metric") else {"name": name}
    return scope.grader({**label, **spec, "type": f"{measure}@k", "k": k})
