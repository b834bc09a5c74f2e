"""When each of the four hooks is called, and with what."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agentv_core import (
    Case,
    EvaluationResult,
    NoVerdictError,
    Run,
    Suite,
    explain,
    hookimpl,
    redact,
    registry,
)
from agentv_plugins.extensions.calling import Hooks
from agentv_plugins.extensions.results import annotate, describe_columns, describe_result
from agentv_plugins.toolkit.data.values import present
from agentv_plugins.toolkit.drafts import CaseDraft, SuiteDraft
from agentv_plugins.toolkit.workspaces.folders import FolderWorkspace, OpenWorkspace

_RESULTS = "results.jsonl"


class Lifecycle:
    """One suite in one run. A context has the keys of both Promptfoo's and AgentV's."""

    def __init__(self, suite: Suite, draft: SuiteDraft, folder: Path | None) -> None:
        self._suite, self._draft, self._folder = suite, draft, folder
        self._hooks = Hooks(draft)
        self._run_id = folder.resolve().name if folder else os.urandom(8).hex()
        self._shared: dict[str, Any] = {
            "eval_run_id": self._run_id,
            "eval_dir": str(draft.base_dir),
            "provider_context": {},
        }
        """What every hook is told, with what `beforeAll` has added."""

    async def around_run(self) -> AsyncIterator[None]:
        suite, draft, hooks = self._suite, self._draft, self._hooks
        async with AsyncExitStack() as stack:
            context = dict(self._shared)
            if "beforeAll" in hooks or "afterAll" in hooks:
                context["suite"] = draft.written(suite)
                if workspace := await stack.enter_async_context(draft.workspace()):
                    context["workspace_path"] = str(workspace)
            if "afterAll" in hooks:
                folder = self._folder or stack.enter_context(_recording())
                stack.push_async_callback(self._after_all, context, folder / _RESULTS)
            context["test_id"] = "__before_all__"
            try:
                await hooks.call("beforeAll", context)
            except NoVerdictError:
                try:
                    await stack.aclose()
                except NoVerdictError as error:  # most likely because the setup never ended
                    draft.warn(redact(str(error)))
                raise
            self._shared |= {
                k: context[k] for k in context.keys() & {"provider_context", "metadata"}
            }
            per_case = "beforeEach" in hooks or "afterEach" in hooks or _notes(self._shared)
            suite.local = suite.local or bool(per_case)
            edited = context["suite"] if "beforeAll" in hooks else None
            draft.apply(suite, edited, self._around_case if per_case else None)
            yield

    async def _after_all(self, context: dict[str, Any], file: Path) -> None:
        ids = {target.label: target.public["id"] for target in self._suite.targets}
        name = redact(self._suite.name)
        rows = [row for row in Run(file) if row.suite == name] if file.is_file() else []
        results = [describe_result(row, ids.get(row.target, row.target)) for row in rows]
        ending = {"results": results, "prompts": describe_columns(rows), "config": context["suite"]}
        ending |= {"evalId": self._run_id, "test_id": "__after_all__"}
        await self._hooks.call("afterAll", context | ending)

    @asynccontextmanager
    async def _around_case(self, draft: CaseDraft, case: Case) -> AsyncIterator[None]:
        if isinstance(case.stored, Exception):  # it is not going to be run
            yield
            return
        context = self._shared | present(
            test=draft.written(),
            test_id=case.test_id,
            case_input=case.prompt.text,
            case_metadata=dict(case.test.metadata or {}),
        )
        async with AsyncExitStack() as stack:
            opened = None
            # Opened here, so that the hooks find the folder and their files are not the target's.
            if isinstance(workspace := case.test.workspace, FolderWorkspace):
                folder = await stack.enter_async_context(workspace.open(case.test_id))
                opened, context["workspace_path"] = OpenWorkspace(workspace, folder), str(folder)
            try:
                if "beforeEach" in self._hooks:
                    await self._hooks.call("beforeEach", context)
                    draft.apply(case, context["test"])
                    if opened:
                        await opened.forget_changes()
                test = case.test
                metadata = {**(test.metadata or {}), **_notes(context)} or test.metadata
                case.test = replace(test, metadata=metadata, workspace=opened or test.workspace)
                yield
            except BaseException as error:
                await self._after_each(case, context, _unfinished(case, error))
                raise
            assert case.result is not None
            case.result = await self._after_each(case, context, case.result)

    async def _after_each(
        self, case: Case, context: dict[str, Any], row: EvaluationResult
    ) -> EvaluationResult:
        if "afterEach" not in self._hooks:
            return row
        context["result"] = describe_result(row, case.target.public["id"])
        context["result"]["testIdx"] = case.test_index
        context.pop("metadata", None)  # the row has it already
        try:
            await self._hooks.call("afterEach", context)
        except NoVerdictError as error:  # the verdict was reached before it ran
            self._draft.warn(redact(str(error)))
        return annotate(row, context["result"], _notes(context))


def _notes(context: dict[str, Any]) -> dict[str, Any]:
    """What hooks in AgentV's convention have returned, as a test's metadata."""
    for_target = context["provider_context"] or None
    return {**context.get("metadata", {}), **present(provider_context=for_target)}


def _unfinished(case: Case, error: BaseException) -> EvaluationResult:
    return EvaluationResult(
        test_id=case.test_id,
        target=case.target.label,
        status="error",
        error=explain(error) if isinstance(error, Exception) else "the run was interrupted",
        answered=False,
        vars=dict(case.test.vars),
    )


@contextmanager
def _recording() -> Iterator[Path]:
    """A folder that gets the rows of a run which saves none, as under pytest."""
    with TemporaryDirectory(prefix="agentv-") as folder:

        class Recorder:
            @hookimpl
            def agentv_result(self, result: EvaluationResult) -> None:
                with Path(folder, _RESULTS).open("ab") as file:
                    file.write(result.to_line())

        registry.register(recorder := Recorder())
        try:
            yield Path(folder)
        finally:
            registry.unregister(recorder)
