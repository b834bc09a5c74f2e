"""Rows as Promptfoo's hooks expect them, and what `afterEach` may add to one."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from agentv_core import EvaluationResult, conceal, json_safe
from agentv_plugins.toolkit.data.values import present
from agentv_plugins.toolkit.scripting.script_context import describe_response, describe_verdict

_FAILURE_REASONS = {"fail": 1, "error": 2}


def describe_result(row: EvaluationResult, provider_id: str) -> dict[str, Any]:
    response = describe_response(row.response()) if row.answered else {"error": row.error}
    if row.answered and row.output != row.response().text:  # a transform has rewritten it
        response["output"] = row.output
    unmet = [node for node in row.subscores if not (node.satisfied or node.skipped)]
    reasons = [node.reason or node.description for node in unmet]
    reason = row.error or ("" if row.passed else "; ".join(filter(None, reasons)))
    verdict = {"score": row.score or 0, "namedScores": row.named_scores}
    graded = [node for node in row.walk() if not node.skipped]
    parts = [describe_verdict(node) for node in graded if node.type != "scoring-function"]
    metadata = row.metadata or {}
    description = row.description or (row.test_id if row.is_named else None)
    return present(
        success=row.passed,
        status=row.status,
        description=description,
        **verdict,
        error=reason or None,
        failureReason=_FAILURE_REASONS.get(row.status, 0),
        gradingResult={"pass": row.passed, **verdict, "reason": reason, "componentResults": parts},
        response={**response, "metadata": row.response_metadata or {}},
        metadata=metadata,
        vars=row.vars,
        testCase=present(id=row.test_id, description=description, vars=row.vars, metadata=metadata),
        provider={"id": provider_id, "label": row.target},
        prompt={"raw": row.prompt or "", "label": row.prompt_label},
        repeatIndex=row.repeat,
        latencyMs=row.duration_ms or 0,
        cost=row.cost_usd or 0,
        tokenUsage=response.get("tokenUsage"),
    )


def describe_columns(rows: Iterable[EvaluationResult]) -> list[dict[str, Any]]:
    """Promptfoo's `prompts`: one for each target and prompt, with the sums over its rows."""
    columns: defaultdict[tuple[str, str], list[EvaluationResult]] = defaultdict(list)
    for row in rows:
        columns[row.target, row.prompt_label].append(row)
    return [
        {"provider": target, "label": prompt, "raw": own[0].prompt, "metrics": _metrics(own)}
        for (target, prompt), own in columns.items()
    ]


def _metrics(rows: list[EvaluationResult]) -> dict[str, Any]:
    statuses = Counter(row.status for row in rows)
    met = Counter(node.satisfied for row in rows for node in row.subscores if not node.skipped)
    sums: defaultdict[str, float] = defaultdict(float)
    weights: defaultdict[str, float] = defaultdict(float)
    for row in rows:
        for name, (total, weight) in row.metric_sums().items():
            sums[name] += total
            weights[name] += weight
    return {
        "testPassCount": statuses["pass"],
        "testFailCount": statuses["fail"],
        "testErrorCount": statuses["error"],
        "assertPassCount": met[True],
        "assertFailCount": met[False],
        "score": sum(row.score or 0 for row in rows),
        "cost": sum(row.cost_usd or 0 for row in rows),
        "totalLatencyMs": sum(row.duration_ms or 0 for row in rows),
        "namedScores": sums,
        "namedScoreWeights": weights,
        "namedScoresCount": weights,  # so that a sum over its count is still the mean
    }


def annotate(
    row: EvaluationResult, result: Mapping[str, Any], metadata: Mapping[str, Any]
) -> EvaluationResult:
    """The row with the named scores and the metadata of `result`. Its verdict stays."""
    scores = {
        name: float(score)
        for name, score in result["namedScores"].items()
        if type(score) in (int, float) and abs(score) < 1e300
    }
    metadata = {**result["metadata"], **metadata}
    conceal([metadata, result["response"]["metadata"]])  # so that a key in them is masked
    return row.model_copy(
        update={
            "named_scores": row.named_scores | scores,
            "metadata": json_safe(metadata) or None,
            "response_metadata": json_safe(result["response"]["metadata"]) or None,
        }
    )
