"""How a suite is read when it will be described and not run.

Nothing else in the loader knows of this. The environment stays out of the text, no provider is
made, and what could not be run is let through.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentv_core import LoadOptions, Prompt, Test
from agentv_plugins.loaders.suites.dialects.inputs import expected_messages, last_answer
from agentv_plugins.loaders.suites.dialects.layers import Layer, Layers
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.prompts import WrittenPrompt
from agentv_plugins.loaders.suites.providers.assignment import Assignment
from agentv_plugins.loaders.suites.reading.environment import PLACEHOLDER
from agentv_plugins.loaders.suites.scope import SuiteScope
from agentv_plugins.loaders.suites.tests.builder import Builder
from agentv_plugins.loaders.suites.tests.history import Stored
from agentv_plugins.loaders.suites.tests.locations import WrittenTest
from agentv_plugins.loaders.suites.tests.rendering import Questions
from agentv_plugins.loaders.suites.tests.walk import Walk

_OLDER_KEY = "'assert' is read as 'assertions'"


def describe(
    data: dict[str, Any], path: Path | None, text: str, options: LoadOptions
) -> tuple[Document, Walk]:
    """The top of the file, and its tests."""
    document = _Document(data, path, text, options)
    if not document.prompts and re.search("(?m)^assert:", document.text):
        document.warn(_OLDER_KEY, document.origin.at("assert"))
    return document, _Walk(document, _Builder(document, Assignment(document)))


@dataclass(slots=True)
class _Scope(SuiteScope):
    describe_only: bool = True

    def _as_template(self, text: str) -> str:
        """Each `{{ env.X }}` prints itself."""
        if re.search(r"\{%-?\s*raw", text):
            return text
        return re.sub(PLACEHOLDER, r"{% raw %}\g<0>{% endraw %}", text)


class _Layers(Layers):
    always_own_first = True
    """Exports follow AgentV's ways in every dialect."""


class _Document(Document):
    scope_class = _Scope

    @property
    def template_env(self) -> Mapping[str, str]:
        return {}

    def _with_environment(self, data: Any, text: str) -> Any:
        return data

    def _in_vars(self, variables: dict[str, Any]) -> dict[str, Any]:
        return variables

    def _require_supported(self, given: dict[str, Any]) -> None:
        pass

    def _require_runnable(self, layer: Layer) -> None:
        pass

    def layers(self, own: list[Layer]) -> Layers:
        return _Layers(self.shared, own, self.dialects, has_prompts=bool(self.prompts))


class _Questions(Questions):
    def _note_lacking(self, names: Collection[str], prompt: WrittenPrompt, layers: Layers) -> None:
        super()._note_lacking([n for n in names if not n.startswith("env.")], prompt, layers)

    def _require_alike(self, made: Prompt, prompt: WrittenPrompt, layers: Layers) -> None:
        pass


class _Builder(Builder):
    questions_class = _Questions

    def build(self, layers: Layers, stored: Stored | None) -> Iterator[Test]:
        if not (layers.has_turns or layers.simulates_user):
            return super().build(layers, stored)
        blanks = [Prompt() for _ in self.document.prompts] or [Prompt()]
        test = Test(id=layers.name, prompts=blanks, unsupported="it has several turns")
        test.locate = WrittenTest(layers.origin, ())
        return iter([test])

    def _expected_answer(self, written: Any) -> Any:
        """Only its words: no tool calls, and no file's text."""
        messages = expected_messages(written)
        return last_answer(messages, lambda _: "") if messages else written

    def _check_defaults(self, layers: Layers) -> dict[str, Any]:
        """Judges are providers, and none is made."""
        return {k: v for k, v in super()._check_defaults(layers).items() if k != "judges"}

    def _apply_settings(self, test: Test, layers: Layers) -> None:
        if isinstance(source := layers.options.get("transform"), str) and source:
            test.transform = self.document.scope.transform(source)

    def _warn_if_ungraded(self, test: Test) -> None:
        pass


class _Walk(Walk):
    def _remark(self, written: Any, own: Layer, ids: set[str] | None) -> None:
        if not self._document.prompts and "assert" in written:
            self._document.warn(_OLDER_KEY)
