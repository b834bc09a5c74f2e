"""Reads a test's `turns`, or the simulated user that it names as its `provider`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agentv_core import Grader, Keys, SuiteError, Test, registry, to_text
from agentv_plugins.loaders.suites.dialects.inputs import as_messages, build_prompt, expected_answer
from agentv_plugins.loaders.suites.dialects.layers import Layers, whole_list
from agentv_plugins.loaders.suites.providers.building import Providers
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.tests.rendering import Questions
from agentv_plugins.loaders.suites.vocabulary import (
    CHOICES,
    SCORING,
    SIMULATED_USER,
    TURN,
    flag,
    mapping,
    number,
)
from agentv_plugins.toolkit.data.values import is_chat, present
from agentv_plugins.toolkit.files.documents import parse_json, read_document
from agentv_plugins.toolkit.files.references import is_reference, read_text, resolve, without_scheme

_OF_TURNS = ("aggregation", "on_turn_failure", "window_size", "stateful")
_USER = Keys("a simulated user", ("id", "label", "config"))


@dataclass
class Conversations:
    questions: Questions
    providers: Providers
    layers: Layers
    variables: dict[str, Any]
    checks_of: Callable[[Any, Origin, Any], list[Grader]]
    """Builds a turn's checks, from its list, the place of that, and its expected output."""

    def read(self, test: Test) -> Test:
        layers = self.layers
        for key, choices in CHOICES.items():
            if (value := layers.get(key)) is not None and value not in choices:
                mistake = SuiteError(Keys.unknown(key, to_text(value), choices), key)
                raise layers.holder(key).origin.blame(mistake)
        if layers.has_turns and layers.simulates_user:
            raise SuiteError(
                "cannot stand beside a simulated user, who writes the turns; remove one of them",
                "turns",
            )
        for key in () if layers.has_turns else ("mode", *_OF_TURNS):
            is_own = layers.get(key) is not None and layers.holder(key).is_own
            if is_own and not (key == "mode" and layers.simulates_user):
                raise SuiteError(
                    "has no meaning in a test without 'turns'; add them, or remove this key", key
                )
        if not (layers.has_turns or layers.simulates_user):
            return test
        if test.output is not None:
            raise SuiteError(
                "a conversation needs a target to answer it; remove this fixed output",
                "provider_output",
            )
        if layers.get(SCORING) and layers.get("on_turn_failure") == "stop":
            problem = "cannot be `stop` beside a scoring function, which decides only at the end"
            raise SuiteError(problem, "on_turn_failure")
        spec = self._turns() if layers.has_turns else self._user()
        made: Test = registry.require("converse", test=test, spec=spec)
        return made

    def _filled(self, value: Any, origin: Origin) -> Any:
        return self.questions.filled(value, origin, self.layers, self.variables)

    def _turns(self) -> dict[str, Any]:
        layers = self.layers
        origin = layers.holder("turns").origin.at("turns")
        if not isinstance(written := layers.get("turns"), list) or not written:
            raise origin.blame(SuiteError("must be a list of turns, each with an 'input'"))
        given = {key: layers.get(key) for key in _OF_TURNS if layers.get(key) is not None}
        with layers.holder("window_size").origin.blamed():
            given["window_size"] = number(given, "window_size", 1)
        with layers.holder("stateful").origin.blamed():
            given["stateful"] = flag(given, "stateful")
        turns = [self._turn(turn, origin.at(index)) for index, turn in enumerate(written)]
        return {"type": "turns", "turns": turns, "as_json": not layers.own_first, **given}

    def _turn(self, written: Any, origin: Origin) -> dict[str, Any]:
        document = self.questions.document
        document.notices.at = origin
        with origin.blamed():
            turn = TURN.read(written, document.warn)
            if turn.get("input") is None:
                raise SuiteError("a turn needs an 'input'")
            said = self.questions.own_input([self._filled(turn["input"], origin.at("input"))], ())
            if said.chat[-1]["role"] != "user":
                raise SuiteError("must end with a message from the user", "input")
            expected = self._filled(turn.get("expected_output"), origin.at("expected_output"))
            expected = expected_answer(expected, document.base_dir)
        checks = self.checks_of(
            whole_list(turn.get("assert")) or None, origin.at("assert"), expected
        )
        return {"input": said, "checks": checks, "expected_output": expected}

    def _user(self) -> dict[str, Any]:
        layers, document = self.layers, self.questions.document
        origin = layers.holder("provider").origin.at("provider")
        written = layers.get("provider")
        with origin.blamed():
            user = _USER.read(written, document.warn) if isinstance(written, dict) else {}
            config = mapping(user, "config")
        with (origin := origin.at("config")).blamed():
            given = SIMULATED_USER.read(config, document.warn)
            spec = {
                "max_turns": number(given, "max_turns", 1),
                "stateful": flag(given, "stateful"),
                "instructions": self._instructions(given.get("instructions"), origin),
                "initial_messages": self._initial(given.get("initial_messages"), origin),
                "role": None if layers.get("input") is None else "user",
            }
        if player := given.get("provider"):
            spec["provider"] = self.providers.deferring(player, origin.at("provider"))
        return {"type": "simulated-user", **present(**spec)}

    def _instructions(self, written: Any, origin: Origin) -> str:
        if is_reference(written):
            written = read_text(resolve(without_scheme(written), self.questions.document.base_dir))
        filled = self._filled(written, origin.at("instructions"))
        goal = self.variables.get("instructions") if written is None else filled
        if goal is None or not to_text(goal).strip():
            raise SuiteError("a simulated user needs 'instructions', here or as a var of the test")
        return to_text(goal)

    def _initial(self, written: Any, origin: Origin) -> list[dict[str, Any]] | None:
        """The var of that name is data. The config's messages are templates."""
        base_dir = self.questions.document.base_dir
        own = self.variables.get("initialMessages")
        if not (messages := own or written):
            return None
        if is_reference(messages):
            messages = read_document(resolve(without_scheme(messages), base_dir))
        elif isinstance(messages, str) and messages.lstrip().startswith("["):
            messages = parse_json(messages, "initialMessages")
        if not own:
            messages = self._filled(messages, origin.at("initial_messages"))
        if messages and not is_chat(messages):
            raise SuiteError("initialMessages must be a list of messages with a 'role'")
        return build_prompt(as_messages(messages), (), base_dir).chat if messages else None
