"""`is-json` and `contains-json`."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from pydantic import Field, field_validator

from agentv_core import Context, NoVerdictError, Scope, SubScore, SuiteError, clip, to_json, to_text
from agentv_plugins.toolkit.checks import DataGrader, unless
from agentv_plugins.toolkit.data.values import TooDeepError, json_objects, strict_json


class _Json(DataGrader):
    value: dict[str, Any] | str | None = Field(
        default=None, description="A JSON Schema, as an object or as JSON or YAML text."
    )

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        filled = super().render_field(name, value, scope)
        if name == "value" and value and isinstance(filled, str) and not filled.strip():
            raise SuiteError(f"{value} is empty, so any JSON would pass; give the test a schema")
        return filled

    @field_validator("value", mode="before")
    @classmethod
    def _is_a_schema(cls, schema: object) -> object:
        if schema is None or schema is True or schema == "":
            return None
        if schema is False:
            raise ValueError(
                "must be a JSON Schema, not false; to ask for the opposite, "
                "leave it out and write `not-` before the type"
            )
        from agentv_plugins.toolkit.data.schemas import validator_of
        from agentv_plugins.toolkit.files.documents import parse_yaml

        if isinstance(schema, str):
            schema = parse_yaml(schema)
        if not isinstance(schema, dict):
            raise ValueError(f"must be a JSON Schema, not {clip(to_json(schema), 60)}")
        validator_of(to_json(schema))
        return schema

    @cached_property
    def _schema_text(self) -> str:
        return to_json(self.value)

    def _schema_error(self, data: object) -> str | None:
        if not self.value:
            return None
        from agentv_plugins.toolkit.data.schemas import schema_error

        return schema_error(self._schema_text, data)

    def _says(self, claim: str) -> str:
        return f"{claim} matching the schema {self._schema_text}" if self.value else claim


class IsJson(_Json):
    """The whole output is strict JSON, and fits the schema if there is one."""

    reads_whole_reply = True

    def compute_score(self, ctx: Context) -> bool | SubScore:
        # The text of a message that calls tools is not its JSON. That of other data is.
        has_calls = isinstance(ctx.data, dict) and "tool_calls" in ctx.data
        try:
            data = strict_json(to_text(ctx.data) if has_calls else ctx.output)
        except TooDeepError:
            raise NoVerdictError("the output is nested too deeply to check") from None
        except ValueError as error:
            return unless(f"not JSON: {error}")
        return unless(self._schema_error(data))

    def describe(self) -> str:
        return self._says("Output is valid JSON")

    def describe_parts(self) -> list[str]:
        return ["Output is valid JSON"]  # evals.json's sentence, with a schema or without

    def describe_negated(self) -> str:
        return "Output is not valid JSON"


class ContainsJson(_Json):
    """Some outermost `{...}` in the output is JSON, and fits the schema if there is one."""

    def compute_score(self, ctx: Context) -> bool | SubScore:
        from agentv_plugins.graders.formats.whole_objects import whole_objects

        fault: str | None = "no JSON object found"
        for data in whole_objects(ctx.output):
            if (fault := self._schema_error(data)) is None:
                return True
        if any(self._schema_error(data) is None for data in json_objects(ctx.output)):
            reason = "the only object that fits lies inside JSON that is cut off or malformed"
            return SubScore(value=0, passed=False, raised=True, reason=reason)
        return unless(fault)

    def describe(self) -> str:
        return self._says("Output contains a JSON object")
