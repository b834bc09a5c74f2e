"""Reads a row of any format as one of today's."""

import marshal
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from pydantic import Field, ValidationError
from pydantic_core import from_json

from agentv_core.common.errors import AgentVError
from agentv_core.common.secrets import MASK, holds_secret
from agentv_core.model.identity import check_id
from agentv_core.model.messages import ToolCall
from agentv_core.model.results import FORMAT_VERSION, EvaluationResult
from agentv_core.model.scores import SubScore

_CURRENT = b'{"format_version":%d,' % FORMAT_VERSION
_FIRST = b'{"format_version":1,'
_LONGEST_REMEMBERED = 2000
_NEGATION = "It is not the case that: "


@cache
def _skimmed() -> type[EvaluationResult]:
    class Skimmed(EvaluationResult):
        format_version: int = Field(FORMAT_VERSION, validation_alias="not read")
        subscores: list[SubScore] = Field(default_factory=list, validation_alias="not read")

    return Skimmed


def _is_plain(line: bytes) -> bool:
    """Whether it is as today's format has it, but perhaps for the ids and parameters of checks."""
    return line.startswith(_CURRENT) or (
        line.startswith(_FIRST) and b'"transcript":' not in line and MASK.encode() not in line
    )


def skim_row(line: bytes) -> EvaluationResult:
    """Like `read_row`, but it may leave out the score tree, which is most of the work."""
    return _skimmed().model_validate_json(line) if _is_plain(line) else read_row(line)


def row_to_tally(line: bytes) -> EvaluationResult:
    """Like `read_row`, but its checks may lack their ids and parameters."""
    return EvaluationResult.model_validate_json(line) if _is_plain(line) else read_row(line)


def row_and_line(
    line: bytes, needs_tree: Callable[[EvaluationResult, bytes], bool]
) -> tuple[EvaluationResult, bytes]:
    """The row and its JSON, both without secrets."""
    if _is_plain(line) and not holds_secret(line):
        row = skim_row(line)
        return read_row(line) if needs_tree(row, line) else row, line
    row, written = read_row(line).without_secrets()
    return row, written.rstrip()


def read_row(source: bytes | dict[str, Any]) -> EvaluationResult:
    """The row in a line of JSON, or in its data. Raises `ValueError` if it is none."""
    if isinstance(source, bytes) and source.startswith(_CURRENT):
        return EvaluationResult.model_validate_json(source)
    if isinstance(source, bytes) and _is_plain(source):
        return _with_node_fields(EvaluationResult.model_validate_json(source))
    data = from_json(source) if isinstance(source, bytes) else source
    version = data.get("format_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise AgentVError("these results were written by a newer agentv; upgrade to read them")
    if version != 1:
        return EvaluationResult.model_validate(data)
    transcript = data.get("transcript")
    for message in transcript if isinstance(transcript, list) else ():
        _type_message(message)
    row = EvaluationResult.model_validate(data)
    row.masked = MASK in row.response().model_dump_json() or None
    return _with_node_fields(row)


def _with_node_fields(row: EvaluationResult) -> EvaluationResult:
    """Format 1 kept a check's parameters in its metadata, and had no id or claim."""
    vars(row)["format_version"] = FORMAT_VERSION
    for node in row.subscores:
        _fill_node(node)
    return row


def _fill_node(stored: SubScore) -> None:
    node, members = stored.__dict__, []
    for child in node["children"] or ():
        _fill_node(child)
        if child.parameters is not None:
            members.append(child.id)
    node["parameters"] = parameters = node["metadata"].pop("_parameters", None)
    node["templates"] = templates = node["metadata"].pop("_templates", None)
    if node["negated"] and (node["description"] or "").startswith(_NEGATION):
        node["claim"] = node["description"].removeprefix(_NEGATION)
    if parameters is not None:
        written = {**parameters, **(templates or {})}
        what = marshal.dumps((node["type"], bool(node["negated"]), written, members), 2)
        node["id"] = _id_of(what) if len(what) < _LONGEST_REMEMBERED else _id_of.__wrapped__(what)


@lru_cache(maxsize=4096)
def _id_of(check: bytes) -> str:
    """Most checks recur from row to row."""
    return check_id(*marshal.loads(check))


def _type_message(message: Any) -> None:
    """Format 1 kept a message as the target gave it. Tool calls that are not ours move aside."""
    if not isinstance(message, dict):
        return
    message["role"] = str(message.get("role", ""))
    calls = message.get("tool_calls")
    try:
        ours = all(ToolCall(**call).model_fields_set == call.keys() for call in calls or ())
    except (TypeError, ValidationError):
        ours = False
    if not ours:
        message["reported_tool_calls"] = message.pop("tool_calls")
