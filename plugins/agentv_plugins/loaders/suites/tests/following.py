"""Tests that follow on from earlier ones: Promptfoo's `_conversation` and `storeOutputAs`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from agentv_core import Case, Context, Message, Prompt, SuiteError, Target, Test, to_text
from agentv_plugins.loaders.suites.dialects.layers import Layers
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.prompts import WrittenPrompt
from agentv_plugins.loaders.suites.providers.assignment import Assignment
from agentv_plugins.loaders.suites.tests.history import HISTORY, Stored, source_of
from agentv_plugins.loaders.suites.tests.undefined_names import Usage
from agentv_plugins.toolkit.data.filling import fill

_SESSION = "sessionId"
_RUNS_CODE = re.compile(r"\.(?:py|[cm]?[jt]s)\b|\bvars\b")
_WRITTEN = ("input", "input_files", "turns", "provider", "criteria", "expected_output")

Build = Callable[[dict[str, Any]], Test]


def _quotes_values(body: Any) -> bool:
    is_json = isinstance(body, str) and body.lstrip().startswith("[") and '"role"' in body
    return is_json and not re.search(r"\|\s*(?:dump|tojson|replace)\b", body)


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return json.dumps(value, ensure_ascii=False)[1:-1] if isinstance(value, str) else value


def _names(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


@dataclass
class Ties:
    """What one test takes from earlier ones, and leaves for later ones."""

    conversation: str | None = None
    """The name under which its history is passed on, if it has one."""
    shows_history: bool = False
    values: dict[str, str] = field(default_factory=dict)
    """For each var that comes from an earlier output, the name under which it is passed on."""
    stores: str | None = None
    quoting: Collection[str] = ()
    """The labels of its prompts that are JSON text, and print values between their own quotes."""

    def __bool__(self) -> bool:
        return bool(self.conversation or self.values or self.stores)

    def stand_ins(self) -> dict[str, Any]:
        """The vars with which the test is built before there is any output."""
        unfilled = {name: f"{{{{ {name} }}}}" for name in self.values}
        return {**unfilled, HISTORY: []} if self.shows_history else unfilled


def _shaped(name: str, text: str) -> Any:
    """Data with every part of the var that the text prints, each of which is the number 1."""
    steps = set(re.findall(rf"(?<![\w]){re.escape(name)}\.(\w+)", text))
    return {step: _shaped(f"{name}.{step}", text) for step in sorted(steps)} or 1


def _ties(layers: Layers, prompts: str, targets: Sequence[Target], stored: Stored) -> Ties:
    """`prompts` is the source of those that the test uses. Adds what it stores to `stored`."""
    metadata, ties = layers.metadata or {}, Ties()
    named = metadata.get("conversationId", metadata.get("conversation_id"))
    own = layers.scenario if named is None else to_text(named)
    configs = " ".join(f"{target.config} {target.printed(False)}" for target in targets)
    if not (layers.has_turns or layers.simulates_user or layers.owns_var(HISTORY)):
        ties.shows_history = _names(prompts, HISTORY)
        has_session = named is not None and _SESSION in configs and _SESSION not in layers.vars
        if ties.shows_history or has_session:
            ties.conversation = f"the conversation {own!r}"
    checks = [specs for specs, _ in layers.checks]
    parts = [layers.vars, checks, *map(layers.get, _WRITTEN)]
    options = {key: value for key, value in layers.options.items() if key != "store_output_as"}
    text = f"{prompts} {configs} {parts} {options}"
    # Code may read any var, so it gets those of its own conversation and those of none.
    has_code = _RUNS_CODE.search(text) or any(not (t.cacheable or t.instant) for t in targets)
    reads_any = has_code and (layers.vars or not layers.is_direct)
    for name, holders in stored.items():
        is_named = _names(text.replace(f"'{name}':", ""), name)
        usable = [each for each in (own, None) if each in holders]
        if not layers.owns_var(name) and (is_named or (reads_any and usable)):
            if _names(str(options.get("transform_vars")), name):
                problem = f"runs before any test does, so it cannot read the stored '{name}'"
                raise SuiteError(problem, "options", "transform_vars")
            ties.values[name] = _channel(name, (usable or [*holders][-1:])[0])
    if "store_output_as" in layers.options:
        if not isinstance(name := layers.options["store_output_as"], str) or not name.strip():
            raise SuiteError("must be the name of a var", "options", "store_output_as")
        stored.setdefault(name, {}).pop(own, None)
        stored[name][own] = None
        ties.stores = _channel(name, own)
    return ties


def _channel(name: str, conversation: str | None) -> str:
    return f"the output {name!r} of {conversation!r}"


class Following:
    """Finds what ties the tests of one suite together."""

    def __init__(self, document: Document, assignment: Assignment, usage: Usage) -> None:
        self._document, self._assignment, self._usage = document, assignment, usage

    def ties(self, layers: Layers, written: Sequence[WrittenPrompt], stored: Stored) -> Ties:
        targets = self._assignment.targets
        if not self._document.scope.describe_only:
            targets = self._assignment.targets_of(layers) or targets
        ties = _ties(layers, " ".join(map(source_of, written)), targets, stored)
        ties.quoting = [each.label for each in written if _quotes_values(each.body)]
        return ties

    def test(self, build: Build, layers: Layers, variables: dict[str, Any], ties: Ties) -> Test:
        """The test, as far as it can be known before the outputs that it needs."""
        self._usage.awaited |= {*ties.values, HISTORY}
        early = {**variables, **ties.stand_ins()}
        try:
            test = build(early)
        except SuiteError as error:
            if not any(_names(str(error), name) for name in ties.values):
                raise
            # A check may want a stored output to be a number, or to have parts.
            checks = str([specs for specs, _ in layers.checks])
            test = build({**early, **{name: _shaped(name, checks) for name in ties.values}})
        test.needs = [*filter(None, [ties.conversation]), *ties.values.values()]
        test.provides = [*filter(None, (ties.conversation, ties.stores))]
        test.follow = _Follower(ties, variables, build) if test.needs else None
        return test


@dataclass
class _Follower:
    """Builds a test anew, once the outputs that it needs are there."""

    ties: Ties
    variables: dict[str, Any]
    build: Build

    def __call__(self, case: Case, heard: Mapping[str, Context]) -> tuple[Test, Prompt]:
        ties = self.ties
        for name, channel in ties.values.items():
            if channel not in heard:
                raise SuiteError(
                    f"no earlier test has stored '{name}'; "
                    f"put a test with `storeOutputAs: {name}` before this one"
                )
        values = {name: heard[channel].value for name, channel in ties.values.items()}
        before, history = heard.get(ties.conversation or ""), []
        if ties.shows_history:
            turns = [*before.vars.get(HISTORY, ()), _turn(before)] if before else []
            values[HISTORY] = turns
        if before:
            history = [*before.test.history, *_said(before)]
            session = (before.response.metadata or {}).get(_SESSION) or before.vars.get(_SESSION)
            values |= {_SESSION: session} if session and _SESSION not in self.variables else {}
        made = asking = self._with(values)
        if case.prompt.label in ties.quoting:  # a reply with a quote in it must not break the chat
            asking = self._with(_escaped(values))
        prompt = next(each for each in asking.prompts if each.label == case.prompt.label)
        if case.prompt.messages and prompt.messages is None:
            raise SuiteError(
                "with the earlier answers in it, the prompt is no longer a list of messages; "
                "print each with `| dump`"
            )
        test = replace(
            case.test,
            vars=made.vars,
            checks=made.checks,
            expected_output=made.expected_output,
            criteria=made.criteria,
            output=made.output,
            dialogue=made.dialogue,
            history=history,
        )
        return test, prompt

    def _with(self, values: dict[str, Any]) -> Test:
        return self.build({**fill(self.variables, values), **values})


def _reply(ctx: Context) -> Any:
    """As it came, but without its thinking."""
    own = replace(ctx)
    own.hold(ctx.response.output)
    return own.value


def _turn(ctx: Context) -> dict[str, Any]:
    prompt: Any = ctx.prompt.messages or ctx.prompt.text
    if isinstance(prompt, str) and prompt.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            prompt = json.loads(prompt)
    last = prompt[-1] if isinstance(prompt, list) and prompt else prompt
    said = (isinstance(prompt, list) and isinstance(last, dict) and last.get("content")) or last
    notes = ctx.response.metadata or {}
    return {"prompt": prompt, "input": said, "output": _reply(ctx), "metadata": notes}


def _said(ctx: Context) -> list[Message]:
    asked = ctx.prompt.chat[-1].get("content")
    return [Message(role="user", content=asked), Message(role="assistant", content=_reply(ctx))]
