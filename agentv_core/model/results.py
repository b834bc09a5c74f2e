"""One case's row, and its form in `results.jsonl`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, computed_field

from agentv_core.common.secrets import knows_secrets, redact
from agentv_core.common.text import json_safe, storable
from agentv_core.model.identity import is_derived, output_hash
from agentv_core.model.messages import Message, ToolCall
from agentv_core.model.scores import JsonObject, Record, SubScore, Usage, named_totals, trusting
from agentv_core.model.target import Call, Response

FORMAT_VERSION = 2

Status = Literal["pass", "fail", "error", "unchecked"]


def _storable_turn(turn: Response) -> Response:
    return turn.model_copy(update={"output": storable(turn.output, None)})


class EvaluationResult(Record):
    """The verdict on one case, with all that is needed to report, analyze or regrade it."""

    format_version: int = FORMAT_VERSION
    test_id: str
    target: str
    status: Status
    score: float | None = None
    """`None` when the case is an error or unchecked, so that it never enters a mean."""
    output: str = ""
    named_scores: dict[str, float] = Field(default={})
    subscores: list[SubScore] = Field(default=[])
    error: str | None = None
    answered: bool = True
    """False when there is no output to speak of: the target failed, or it was not stored."""
    masked: bool | None = None
    """A secret in the answer was masked after it was graded, so it cannot be graded again."""
    threshold: float | None = None
    skipped: int | None = None
    """How many checks and votes `economy` skipped. The score is then the mean of the others."""

    suite: str = ""
    test_index: int | None = None
    """The test's place in its suite, from 0. Rows are stored in the order in which they ended."""
    description: str | None = None
    prompt_label: str = ""
    repeat: int = 0
    repeats: int | None = None
    min_pass_rate: float | None = None
    prompt: str | None = None
    messages: list[JsonObject] | None = None
    history: list[Message] | None = None
    """What was said in the earlier tests of its conversation."""
    files: list[str] | None = None
    vars: JsonObject = Field(default={})
    expected_output: Annotated[Any, AfterValidator(storable)] | None = None
    criteria: str | None = None
    metadata: JsonObject | None = None

    raw_output: Annotated[Any, AfterValidator(lambda value: storable(value, None))] | None = None
    """What the target returned, when that was structured or a transform changed it."""
    tool_calls: list[ToolCall] | None = None
    transcript: list[Message] | None = None
    """What was said and done after the prompt, when that is more than one answer."""
    turns: list[Annotated[Response, AfterValidator(_storable_turn)]] | None = None
    """In a conversation, the reply to each turn as it came. `transcript` then has all of it."""
    context: list[str | JsonObject] | None = None
    """The passages that the target retrieved."""
    file_changes: str | None = None
    kept_files: JsonObject | None = None
    """The files that the target made or changed in its workspace, for grading it again."""
    finish_reason: str | None = None
    refused: bool | None = None
    response_metadata: JsonObject | None = None
    usage: Usage | None = None
    cost_usd: float | None = None
    duration_ms: float | None = None
    first_token_ms: float | None = None
    """The time to first token of a streamed reply. Of several replies, that of the last."""
    calls: list[Call] | None = None
    """Each call, if the answer took several. Usage, cost and time add up the target's own."""
    cached: bool = False
    """The output was replayed. Usage, cost and duration are those of the original call."""

    test_key: str = ""
    input_key: str = ""
    key: str = ""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def output_hash(self) -> str | None:
        """The same wherever a target said and did the same. `None` if it gave no answer."""
        return output_hash(self.output, self.tool_calls, self.transcript) if self.answered else None

    @property
    def is_named(self) -> bool:
        """Whether `test_id` is one that an author wrote, and not a derived one."""
        return not is_derived(self.test_id)

    @property
    def passed(self) -> bool:
        """Whether the status is `pass`."""
        return self.status == "pass"

    def __bool__(self) -> bool:
        """True for a pass alone, so that `assert grade(...)` means what it says."""
        return self.passed

    def walk(self) -> Iterator[SubScore]:
        """Every node of the tree, parents first."""
        for top in self.subscores:
            yield from top.walk()

    def metric_sums(self) -> dict[str, tuple[float, float]]:
        """For each named score, the weighted sum over its checks, and the sum of their weights."""
        weights = {name: weight for name, (_, weight) in named_totals(self.subscores).items()}
        return {
            name: (mean * weights.get(name, 1), weights.get(name, 1))
            for name, mean in self.named_scores.items()
        }

    def billed(self) -> "list[tuple[str, str, EvaluationResult | Call | SubScore]]":
        """Each call with its role (`target`, `judge` or `other`) and its provider's label."""
        found: list[tuple[str, str, EvaluationResult | Call | SubScore]] = []
        if self.calls:
            for call in self.calls:
                role = "target" if call.provider == self.target else "other"
                found.append((role, call.provider, call))
        elif self.answered or self.usage or self.cost_usd:
            found.append(("target", self.target, self))
        pending = self.subscores[::-1]
        while pending:
            fields = (node := pending.pop()).__dict__
            if fields["usage"] is not None or not (fields["judge"] is None or fields["batched"]):
                found.append(("judge", node.judge or "", node))
            if children := fields["children"]:
                pending += children[::-1]
        return found

    def response(self) -> Response:
        """What the target answered."""
        return Response(
            output=self.output if self.raw_output is None else self.raw_output,
            tool_calls=self.tool_calls,
            messages=self.transcript,
            turns=self.turns,
            context=self.context,
            calls=self.calls,
            usage=self.usage,
            cost_usd=self.cost_usd,
            duration_ms=self.duration_ms,
            first_token_ms=self.first_token_ms,
            finish_reason=self.finish_reason,
            refused=bool(self.refused),
            cached=self.cached,
            metadata=self.response_metadata,
        )

    def to_line(self) -> bytes:
        """The row as one line of JSON, without secrets or empty fields."""
        return self.without_secrets()[1]

    def redacted(self) -> "EvaluationResult":
        """The row with its secrets masked."""
        return self.without_secrets()[0] if knows_secrets() else self

    def without_secrets(self) -> tuple["EvaluationResult", bytes]:
        """The row with its secrets masked, which is itself if it has none, and its line."""
        row = self
        if (line := row._json_if_safe()) is None:
            answer = json_safe(self.response().model_dump())
            row = self.model_copy(
                update={"masked": self.masked or redact(answer) != answer or None}
            )
            row = EvaluationResult.model_validate_json(row.to_json())
            line = row.to_json()  # whose `output_hash` is now of the masked text
        return row, line[:-1] + b',"score":null}\n' if self.score is None else line + b"\n"


BLANK_ROW = {name: field.default for name, field in EvaluationResult.model_fields.items()}
_trusted_row = trusting(EvaluationResult)


def assembled(valid: dict[str, Any], **free_form: Any) -> EvaluationResult:
    """A row from a copy of `BLANK_ROW` with valid values, and others that may be anything."""
    row = _trusted_row(valid)
    for name, value in free_form.items():
        if value is not None:
            EvaluationResult.__pydantic_validator__.validate_assignment(row, name, value)
    return row
