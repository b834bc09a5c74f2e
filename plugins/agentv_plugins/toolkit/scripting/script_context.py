"""What users' code is told about a case, under the names that Promptfoo gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentv_core import (
    BaseTest,
    Context,
    Prompt,
    Request,
    Response,
    SubScore,
    Target,
    ToolCall,
    Usage,
)
from agentv_plugins.toolkit.data.values import first_of, present
from agentv_plugins.toolkit.display.deciding import score_of
from agentv_plugins.toolkit.files.copies import input_paths

_UNKEPT = [
    ("providerResponse", "raw"),
    ("providerResponse", "metadata", "http"),
    ("providerResponse", "tokenUsage", "completionDetails"),
    ("metadata", "http"),
]
"""Promptfoo's models, agents and services report these. A script that reads one here is stopped."""


def describe_test(test: BaseTest) -> dict[str, Any]:
    return present(
        id=test.id or None,
        description=test.description or None,
        vars=dict(test.vars),
        metadata=dict(test.metadata or {}),
        threshold=test.threshold,
    )


def _describe_prompt(prompt: Prompt) -> dict[str, Any]:
    return {"raw": prompt.text, "label": prompt.label or prompt.text, "config": prompt.config or {}}


def describe_target(target: Target) -> dict[str, Any]:
    return {"id": target.public["id"], "label": target.label, "config": target.public["config"]}


def describe_usage(usage: Usage) -> dict[str, int]:
    """Promptfoo's `tokenUsage`."""
    return {
        "prompt": usage.input,
        "completion": usage.output,
        "cached": usage.cached,
        "total": usage.total,
    }


def describe_verdict(node: SubScore) -> dict[str, Any]:
    """One of Promptfoo's `componentResults`, with any other key that a script returned."""
    kind = f"not-{node.type}" if node.negated else node.type
    parts = [describe_verdict(child) for child in node.graded_children]
    return {
        **node.metadata,
        **present(componentResults=parts or None),
        "pass": node.passed,
        "score": score_of(node),
        "reason": node.error or node.reason or node.description or "",
        "namedScores": SubScore.by_metric(node.children or ()) | (node.named_scores or {}),
        "assertion": {**(node.parameters or {}), "type": kind},
    }


def _describe_call(call: ToolCall) -> dict[str, Any]:
    """Under our names, and under those that providers use."""
    usual = {"name": call.tool, "arguments": call.input, "is_error": call.status == "error"}
    return call.model_dump() | usual


def describe_response(response: Response) -> dict[str, Any]:
    """Promptfoo's `ProviderResponse`. A provider's keys of its own are kept in its metadata."""
    usage, own = response.usage, response.metadata or {}
    calls = None if response.tool_calls is None else [*map(_describe_call, response.tool_calls)]
    details = own["tokenUsage"] if isinstance(own.get("tokenUsage"), dict) else {}
    # A reply with an `error` is never graded, so this one was in its metadata.
    return {key: value for key, value in own.items() if key != "error"} | present(
        output=response.output,
        tokenUsage=usage and details | describe_usage(usage),
        cost=response.cost_usd,
        cached=response.cached,
        latencyMs=response.duration_ms,
        finishReason=response.finish_reason,
        metadata=response.metadata if calls is None else {"toolCalls": calls} | own,
        toolCalls=calls,
        context=response.context,
    )


def script_context(ctx: Context) -> dict[str, Any]:
    """The `context` of a check. What is not known is left out."""
    response, target = describe_response(ctx.response), ctx.target
    is_built_in = target.workspace or not target.sees_workspace
    if is_built_in:
        response.setdefault("metadata", {})
    return present(
        vars=dict(ctx.vars),
        prompt=ctx.prompt.text,
        test=describe_test(ctx.test),
        provider=describe_target(target),
        providerResponse=response,
        metadata=response.get("metadata", {}),
        logProbs=first_of(response, "logProbs", "logprobs"),
        config=dict(ctx.config) or None,
        expected_output=ctx.expected_output,
        workspace_path=ctx.workspace and str(ctx.workspace),
        file_changes=ctx.file_changes,
        __unkept=_UNKEPT if is_built_in else None,
    )


def transform_context(ctx: Context) -> dict[str, Any]:
    """The `context` of a transform, whose `prompt` is an object where a check's is text."""
    return {**script_context(ctx), "prompt": _describe_prompt(ctx.prompt)}


def options_of(
    target: Target, request: Request | None, config: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The `options` that a provider's code is given: its id, label and config."""
    own = target.config if config is None else config
    of_prompt = request.prompt.config if request else None
    config = {**own, **(of_prompt or {}), "basePath": str(target.base_dir)}
    return {"id": target.id, "label": target.label, "config": config}


def context_of(request: Request) -> dict[str, Any]:
    """The `context` that a provider's code is given."""
    prompt = request.prompt
    return present(
        vars=dict(request.test.vars),
        prompt=_describe_prompt(prompt),
        messages=prompt.chat,
        files=[str(path) for path in input_paths(request)],
        test=describe_test(request.test),
        testIdx=request.test_index,
        repeatIndex=request.repeat,
        workspace_path=request.workspace and str(request.workspace),
    )
