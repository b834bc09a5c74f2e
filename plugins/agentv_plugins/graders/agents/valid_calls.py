"""Checks tool calls against the tools that the provider was given."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentv_core import Context, Grader, NoVerdictError, SubScore, to_json
from agentv_plugins.toolkit.checks import unless
from agentv_plugins.toolkit.data.model_templates import rendered
from agentv_plugins.toolkit.data.schemas import schema_error
from agentv_plugins.toolkit.data.tool_calls import calls_of, calls_picked, tool_calls_in
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import Reference

_SCHEMAS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema")
_GOOGLE_TYPE = re.compile(r'"type":"[A-Z]+"')


def _declared(tools: Any, folder: Path) -> Iterator[tuple[str, Any]]:
    """Each tool's name and schema, in any vendor's layout."""
    if isinstance(tools, str):
        yield from _declared(read_document(Reference.parse(tools, folder).path), folder)
    elif isinstance(tools, list):
        for tool in tools:
            yield from _declared(tool, folder)
    elif isinstance(tools, dict):
        if "name" in tools:
            yield tools["name"], next(filter(None, map(tools.get, _SCHEMAS)), {})
        for key in ("function", "functionDeclarations", "function_declarations"):
            yield from _declared(tools.get(key), folder)


class ValidToolCalls(Grader):
    """The model called tools that the provider's config defines, with valid arguments."""

    def compute_score(self, ctx: Context) -> bool | SubScore:
        target = ctx.target
        config = {**target.config, **(ctx.prompt.config or {})}
        declared = _declared([config.get("tools"), config.get("functions")], target.base_dir)
        if target.cacheable:  # a model, which was sent its tools with the vars filled in
            declared = iter(rendered([*map(list, declared)], ctx.vars))
        if not (schemas := dict(declared)):
            raise NoVerdictError(
                "the provider's config has no `tools` or `functions`; "
                "list them there, so that the calls can be checked against them"
            )
        if not (calls := calls_picked(ctx) or calls_of(ctx) or tool_calls_in([ctx.value])):
            return unless("it called no tool")
        for call in calls:
            if call.tool not in schemas:
                is_the_vendors_own = target.cacheable and call.status
                if not is_the_vendors_own:
                    return unless(f"there is no tool '{call.tool}'")
                if call.status != "completed":
                    return unless(f"{call.tool}: its status is '{call.status}'")
                continue
            if not isinstance(arguments := {} if call.input is None else call.input, dict):
                return unless(f"{call.tool}: the arguments are not a JSON object")
            schema = _GOOGLE_TYPE.sub(lambda found: found[0].lower(), to_json(schemas[call.tool]))
            if fault := schema_error(schema, arguments):
                return unless(f"{call.tool}: {fault}")
        return True

    def describe(self) -> str:
        return "Agent's tool calls fit the tools' schemas"
