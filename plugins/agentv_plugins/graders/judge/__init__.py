"""Checks that ask a model."""

from typing import Any

from agentv_core import SuiteError, hookimpl, registry

_RUBRICS = "llm-rubric llm-grader llm-judge agent-judge agent-rubric rubrics rubric"


@hookimpl
def agentv_graders() -> dict[str, object]:
    return {
        **dict.fromkeys(_RUBRICS.split(), f"{__name__}.rubric:Rubric"),
        "factuality": f"{__name__}.variants:Factuality",
        "model-graded-factuality": f"{__name__}.variants:Factuality",
        "model-graded-closedqa": f"{__name__}.variants:ClosedQa",
        "g-eval": f"{__name__}.variants:GEval",
        "trajectory:goal-success": f"{__name__}.variants:GoalSuccess",
        "similar": f"{__name__}.similar:Similar",
        "similar:cosine": f"{__name__}.similar:Similar",
        "similar:dot": f"{__name__}.similar:Dot",
        "similar:euclidean": f"{__name__}.similar:Euclidean",
    }


@hookimpl
def agentv_plain_checks(sentences: list[str]) -> dict[str, Any]:
    for text in sentences:
        if "-" in text and " " not in text and registry.has("graders", text.removeprefix("not-")):
            raise SuiteError(f"'{text}' would be a sentence for the judge; write `type: {text}`")
    return {"type": "llm-rubric", "value": sentences, "weight": len(sentences)}
