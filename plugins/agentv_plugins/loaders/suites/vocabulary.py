"""The keys of suite files, their older spellings, and the features that are refused by name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentv_core import SuiteError, clip, to_json
from agentv_plugins.loaders.suites.misplaced import KeysOfTest, SuiteKeys

_CHECKS = {"assertions": "assert", "evaluators": "assert"}
_TESTS = {"eval_cases": "tests", "evalcases": "tests"}
ALIASES = {**_CHECKS, **_TESTS, "expected_outcome": "criteria", "targets": "providers"}
DIALECTS = ("promptfoo", "agentv")


def _words(text: str) -> list[str]:
    return text.split()


def _misplaced(keys: str, where: str) -> dict[str, str]:
    return dict.fromkeys(_words(keys), f"is misplaced: it belongs {where}")


_OF_A_CHECK = _misplaced(
    "type value weight metric negate not invert when", "in a check, under 'assert'"
)
_OTHERS_CHECKS = dict.fromkeys(
    _words("checks graders scorers validators expectations"), "would never run; write 'assert'"
)
_MODEL_OPTIONS = """temperature max_tokens top_p seed stop response_format tools tool_choice top_k
max_completion_tokens max_output_tokens frequency_penalty presence_penalty reasoning_effort
reasoning thinking show_thinking response_schema passthrough"""
_FLAGS = """filter_pattern filter_metadata filter_providers filter_targets filter_prompts
filter_first_n filter_range filter_sample filter_failing filter_errors_only var"""

ROOT = SuiteKeys(
    "a suite",
    _words("""name description category version author license requires tags metadata governance
    dialect $schema prompts providers target tests scenarios default_test assert
    assertion_templates input input_files
    execution threshold evaluate_options command_line_options timeout_seconds defaults
    derived_metrics env output_path sharing write_latest_results workspace environment extensions
    nunjucks_filters tracing redteam preprocessors imports experiment dataset"""),
    aliases={**_CHECKS, **_TESTS, "targets": "providers", "provider": "target"},
    refused={
        **_OF_A_CHECK,
        **_OTHERS_CHECKS,
        **_misplaced("columns", "in an item of 'tests', beside the 'path' of its file"),
        **_misplaced("min_pass_rate min_test_pass_rate", "in 'evaluateOptions'"),
        **_misplaced("vars options criteria expected_output", "in a test or in 'defaultTest'"),
        **_misplaced("repeat max_concurrency timeout_ms budget_usd cache", "in 'evaluateOptions'"),
    },
)
TEST = KeysOfTest(
    "a test",
    _words("""id description vars assert threshold metadata options provider providers prompts
    provider_output input input_files expected_output criteria rubrics execution run workspace
    environment conversation_id governance tags mode turns aggregation on_turn_failure window_size
    stateful depends_on on_dependency_failure assert_scoring_function"""),
    aliases={**_CHECKS, "expected_outcome": "criteria", "input_messages": "input"}
    | {"expected_messages": "expected_output"},
    refused={
        **_OF_A_CHECK,
        **_OTHERS_CHECKS,
        **_misplaced(
            "transform rubric_prompt prefix suffix repeat min_pass_rate",
            "under the test's 'options'",
        ),
        **_misplaced("tests default_test evaluate_options", "at the top of the suite"),
    },
)
CHOICES = {
    "mode": ("conversation",),
    "aggregation": ("mean", "min", "max"),
    "on_turn_failure": ("continue", "stop"),
}
"""The keys of a test that take one of a few words."""
TURN = SuiteKeys(
    "a turn",
    _words("input expected_output assert description"),
    aliases=_CHECKS,
    refused={
        **_OF_A_CHECK,
        **_OTHERS_CHECKS,
        **_misplaced("criteria rubrics", "under the turn's 'assert', as plain sentences"),
        **_misplaced("vars threshold options aggregation on_turn_failure window_size", "in a test"),
    },
)
SIMULATED_USER = SuiteKeys(
    "a simulated user",
    _words("instructions provider max_turns stateful initial_messages"),
    aliases={"goal": "instructions", "model": "provider"},
)
OPTIONS = SuiteKeys(
    "a test's options",
    _words(f"""transform transform_vars provider rubric_prompt factuality prefix suffix repeat
    min_pass_rate store_output_as disable_var_expansion disable_default_asserts run_serially
    disable_conversation_var {_MODEL_OPTIONS}"""),
    aliases={"postprocess": "transform"},
    refused=_misplaced("assert assertions vars threshold", "in the test itself"),
)
MODEL_OPTIONS = frozenset(_words(_MODEL_OPTIONS))
"""Options of a test that are laid over its provider's config."""
EXECUTION = SuiteKeys(
    "the run's settings",
    _words("""target targets threshold assert skip_defaults repeat max_concurrency budget_usd cache
    cache_path delay timeout_ms timeout_seconds max_eval_time_ms fail_on_error show_progress_bar
    min_pass_rate min_test_pass_rate grader env_path output table share write progress_bar
    verbose"""),
    aliases={**_CHECKS, "trials": "repeat", "workers": "max_concurrency"}
    | {"total_budget_usd": "budget_usd", "provider": "target", "providers": "targets"},
    refused=_misplaced("tests prompts default_test", "at the top of the suite")
    | dict.fromkeys(_words(_FLAGS), "is not supported in a suite; give it on the command line"),
)
TEST_EXECUTION = SuiteKeys(
    "a test's settings",
    _words("""target targets threshold assert skip_defaults repeat timeout_ms timeout_seconds
    min_pass_rate"""),
    aliases={**_CHECKS, "trials": "repeat", "provider": "target", "providers": "targets"},
)
_OF_A_TEST = _misplaced("assert assertions vars threshold options", "in a test")
SCENARIO = SuiteKeys("a scenario", _words("description config tests"), refused=_OF_A_TEST)
DEFAULTS = SuiteKeys(
    "'defaults'",
    _words("provider target grader"),
    refused=_misplaced("assert assertions vars threshold options", "in 'defaultTest'"),
)
COLUMNS = SuiteKeys(
    "'columns'", _words("id description input output expected_output vars metadata")
)
SCORING = "assert_scoring_function"
NAME_THE_COLUMNS = (
    "to read a file's own fields, name them under 'columns', as in "
    "`tests: {path: FILE, columns: {input: question, output: answer}}`"
)
PROMPT = SuiteKeys(
    "a prompt",
    _words("id label raw messages file function command config description"),
    aliases={"prompt": "raw", "display": "label"},
    refused=_OF_A_TEST,
)

_UNSUPPORTED = {
    "redteam": "red teaming; to run the suite's own tests without it, give --skip-redteam "
    "or add `enabled: false` to this block",
    "preprocessors": "file preprocessors; convert the files in a `transform`",
    "imports": "importing other suites; list their files under `tests`, or run them together",
    "tracing": "tracing; have the target report its tool calls",
    "depends_on": "tests that depend on other tests; prepare each in its workspace's `setup`",
    "docker": "a Docker environment; start the container from a `setup` command",
    "command": "a prompt made by a command; use a prompt function",
    "max_eval_time_ms": "a time limit on the whole run; use `timeoutMs` or `budgetUsd`",
    "fail_on_error": "stopping at the first error; leave this out, since any error fails the run",
}
UNSUPPORTED_CHECKS = {
    name: instead
    for instead, names in {
        "llm-rubric": "classifier guardrails human moderation pi search-rubric",
        "a python check": "perplexity perplexity-score",
        "rouge-n, bleu or gleu": "meteor",
        "a script check": "ruby",
        "the trajectory checks": "trace-error-spans trace-span-count trace-span-duration",
    }.items()
    for name in _words(names)
}
"""Each with what to use in its place."""


def refuse_unsupported(given: Mapping[str, Any]) -> None:
    for key, value in given.items():
        is_off = isinstance(value, dict) and value.get("enabled") is False
        if key in _UNSUPPORTED and value and not is_off:
            raise SuiteError(f"agentv does not support {_UNSUPPORTED[key]}", key)


def mapping(given: Mapping[str, Any], key: str) -> dict[str, Any]:
    value = given.get(key)
    if not isinstance(value, dict) and value is not None:
        raise SuiteError("must be a mapping of keys to values", key)
    return value or {}


def number(given: Mapping[str, Any], key: str, low: float, high: float | None = None) -> Any:
    """The number under a key, if any. An integer `low` asks for a whole number."""
    if (value := given.get(key)) is None:
        return None
    try:
        found = float(value)
        whole = isinstance(low, float) or found.is_integer()
        if whole and not isinstance(value, bool) and low <= found <= (high or 1e15):
            return found if isinstance(low, float) else int(found)
    except (TypeError, ValueError, OverflowError):
        pass
    kind = "a number" if isinstance(low, float) else "a whole number"
    limits = f"from {low:g} to {high:,}" if high else f"of {low:g} or more"
    found_text = str(value) if isinstance(value, float) else to_json(value)  # JSON has no NaN
    raise SuiteError(f"must be {kind} {limits}, not {clip(found_text, 40)}", key)


def flag(given: Mapping[str, Any], key: str) -> bool | None:
    if (value := given.get(key)) in ("true", "false"):  # as an environment variable gives it
        return bool(value == "true")
    if not isinstance(value, bool) and value is not None:
        raise SuiteError(f"must be true or false, not {clip(to_json(value), 40)}", key)
    return value
