"""A suite that has `extensions`, as data that their hooks may edit."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

from agentv_core import Suite, SuiteError, digest, to_json
from agentv_plugins.loaders.suites.datasets.sources import Sources
from agentv_plugins.loaders.suites.dialects.derived import deriver
from agentv_plugins.loaders.suites.dialects.workspaces import read_workspace, shared_folders
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.prompts import WrittenPrompt, read_prompts
from agentv_plugins.loaders.suites.providers.assignment import Assignment
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.tests.builder import Builder
from agentv_plugins.loaders.suites.tests.editing import EditableWalk, restored, spelt
from agentv_plugins.loaders.suites.vocabulary import mapping, refuse_unsupported
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.drafts import Around, takes
from agentv_plugins.toolkit.files.references import SCHEME, Reference, is_reference
from agentv_plugins.toolkit.scripting.functions import require_function
from agentv_plugins.toolkit.scripting.script_context import describe_target
from agentv_plugins.toolkit.scripting.user_code import code_digest

_PLACE = "__index"
"""Follows a test through a hook, so that a dataset's row is still read as data afterwards."""


def _read(written: Any, document: Document) -> Reference:
    if "agentv:agent-rules" in str(written):
        raise SuiteError(
            "agentv does not support agentv:agent-rules; put the files in the workspace's template"
        )
    if not is_reference(written):
        raise SuiteError(f"must name a function, as in {SCHEME}hooks.py:beforeAll")
    extension = Reference.parse(written, document.base_dir)
    require_function(extension, "get_transform", document.scope.env)
    return extension


class Draft:
    def __init__(self, document: Document, assignment: Assignment) -> None:
        self._document, self._assignment = document, assignment
        self.base_dir, self.env = document.base_dir, document.scope.env
        extensions = []
        here = document.origin.at("extensions")
        for index, written in enumerate(listed(document.root["extensions"])):
            with here.blamed(index):
                extensions.append(_read(written, document))
        self.extensions: Sequence[Reference] = extensions
        self.warn: Callable[[str], None] = lambda message: document.warn(message, here)
        self._mark = digest(*(f"{each.function} {code_digest(each)}" for each in self.extensions))
        self._by_hook = Origin(self.extensions[0].path, line=0)

    def _has(self, hook: str) -> bool:
        return any(takes(extension, hook) for extension in self.extensions)

    def provisional_tests(self) -> EditableWalk:
        """The tests as written. What a hook could still supply is not yet missed."""
        walk = self._walk(self._document, self._assignment)
        walk.may_gain_tests = self._has("beforeAll")
        walk.may_gain_vars |= walk.may_gain_tests
        if self._has("beforeEach"):
            walk.around = lambda draft, case: nullcontext()
        return walk

    def _walk(self, document: Document, assignment: Assignment) -> EditableWalk:
        walk = EditableWalk(document, Builder(document, assignment), self._by_hook, self._mark)
        walk.may_gain_vars = self._has("beforeEach")
        return walk

    @cached_property
    def _tests(self) -> list[tuple[Any, Origin]]:
        document = self._document
        sources = Sources(self.base_dir, self.env, lambda: document.names_used, document.pointers)
        return list(sources.walk(document.root.get("tests"), document.origin.at("tests")))

    def _parts(self) -> dict[str, Any]:
        """What a hook may change, apart from the tests."""
        document = self._document
        return {
            "prompts": [_described(prompt) for prompt in document.prompts],
            "defaultTest": spelt(document.default.given),
            "scenarios": listed(document.root.get("scenarios")),
            "derivedMetrics": listed(document.root.get("derived_metrics")),
        }

    def written(self, suite: Suite) -> dict[str, Any]:
        return {
            "description": suite.description,
            "tags": dict(suite.tags),
            "providers": [describe_target(target) for target in suite.targets],
            "extensions": listed(self._document.root["extensions"]),
            "tests": [
                {**test, _PLACE: index} if isinstance(test, dict) else test
                for index, (test, _) in enumerate(self._tests)
            ],
            **self._parts(),
        }

    @asynccontextmanager
    async def workspace(self) -> AsyncIterator[Path | None]:
        document = self._document
        key = "environment" if document.root.get("environment") else "workspace"
        if not (written := document.root.get(key)):
            yield None
            return
        workspace = read_workspace([(written, document.origin.at(key))], document.scope)
        workspace.shared = shared = shared_folders(document.stash)
        shared.in_use = True
        async with shared.kept(), AsyncExitStack() as stack:
            yield await workspace.original(stack)

    def apply(
        self,
        suite: Suite,
        edited: Mapping[str, Any] | None,
        around: Around | None,
    ) -> None:
        document, assignment = self._document, self._assignment
        if edited is not None:
            with self._by_hook.blamed():
                document = self._edited(suite, edited)
            assignment = assignment.with_document(document)
            if assignment.judge is not self._assignment.judge and not document.options.judge:
                suite.judge = assignment.judge
        suite.tests = walk = self._walk(document, assignment)
        walk.around = around
        if edited is not None and (tests := list(self._placed(listed(edited.get("tests"))))):
            walk.tests = tests

    def _edited(self, suite: Suite, edited: Mapping[str, Any]) -> Document:
        document, before = copy(self._document), self._parts()
        after = restored(before, {key: edited.get(key) for key in before})
        changed = {key for key in before if repr(after[key]) != repr(before[key])}
        refuse_unsupported({"redteam": edited.get("redteam")})
        for key in ("providerPromptMap", "nunjucksFilters"):
            if edited.get(key):
                raise SuiteError(
                    "agentv does not support setting this in beforeAll; write it in the suite", key
                )
        document.root = root = {**document.root, "scenarios": after["scenarios"], "tests": []}
        if not (edited.get("tests") or "tests" in self._document.root):
            del root["tests"]
        document.text += f" {[after[key] for key in changed]}"
        if "prompts" in changed:
            here = self._by_hook.at("prompts")
            document.prompts = read_prompts(listed(after["prompts"]), here, document.scope)
        if "defaultTest" in changed:
            document.use_default(mapping(after, "defaultTest"), self._by_hook)
            if (threshold := document.default.given.get("threshold")) is not None:
                suite.settings = {**suite.settings, "threshold": threshold}
        if "derivedMetrics" in changed:
            suite.derive = deriver(listed(after["derivedMetrics"]), self.warn)
        return document

    def _placed(self, tests: list[Any]) -> Iterable[tuple[Any, Origin]]:
        for position, test in enumerate(tests):
            index = test.get(_PLACE) if isinstance(test, dict) else None
            if isinstance(index, int) and 0 <= index < len(self._tests):
                original, origin = self._tests[index]
                yield restored(original, {k: v for k, v in test.items() if k != _PLACE}), origin
            else:
                yield test, Origin(self._by_hook.path, ("tests", position), 0, True)


def _described(prompt: WrittenPrompt) -> dict[str, Any]:
    if isinstance(body := prompt.body, Reference):
        body = SCHEME + ":".join(filter(None, [str(body.path), body.function]))
    elif not isinstance(body, str):
        body = to_json(body)
    return {"raw": body, "label": prompt.label, "id": prompt.id, "config": dict(prompt.config)}
