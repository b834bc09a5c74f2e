"""What the `python` and `javascript` checks have in common."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from agentv_core import Context, NoVerdictError, Scope, SubScore, SuiteError, to_text
from agentv_plugins.graders.scripts.calling import run_file
from agentv_plugins.graders.scripts.place import RunsCode
from agentv_plugins.graders.scripts.verdicts import BadResultError, read_verdict
from agentv_plugins.toolkit.files.references import PYTHON, SCHEME, Reference, is_reference
from agentv_plugins.toolkit.scripting.user_code import ScriptError, check_file, code_digest


def _code(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"must be code or a {SCHEME} reference, not {to_text(value) or 'empty'}")
    return value


class CodeCheck(RunsCode):
    value: Annotated[str, BeforeValidator(_code)] = Field(
        description=f"An expression, the body of a function, or `{SCHEME}path[:function]`."
    )

    reads_files = True
    language: ClassVar[str]

    _file: Reference | None = PrivateAttr(default=None)

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        if name == "value" and isinstance(value, str) and "{{" in value:
            from agentv_plugins.graders.scripts.quoting import render_code

            return render_code(value, scope, python=cls.language == "Python")
        return super().render_field(name, value, scope)

    @model_validator(mode="after")
    def _find_file(self) -> Self:
        if is_reference(self.value):
            self._file = Reference.parse(self.value, self._place.base_dir)
        return self

    def require_runnable(self, scope: Scope) -> None:
        try:
            if self._file:
                check_file(self._file, self._place.env, "get_assert")
            # A suite is refused. Given straight to `grade`, such code is an error.
            elif scope.find_target and (problem := self._problem()):
                raise SuiteError(f"the {self.language} does not compile: {problem}")
            elif scope.find_target and "\n" in self.value.strip() and "return" not in self.value:
                raise SuiteError("code of several lines needs a `return` before its result")
            elif scope.find_target:
                self._require_imports()
        except SuiteError as error:
            raise error.under("value") from None

    def _problem(self) -> str | None:
        """Why the inline code does not compile."""
        raise NotImplementedError

    def _require_imports(self) -> None:
        """Raise `SuiteError` if the inline code needs something that is missing."""
        raise NotImplementedError

    async def _run_inline(self, ctx: Context) -> Any:
        raise NotImplementedError

    async def compute_score(self, ctx: Context) -> bool | SubScore:
        file = self._file
        is_python = file.suffix in PYTHON if file else self.language == "Python"
        try:
            if file:
                result = await run_file(ctx, file, "get_assert", self._place.env)
            elif problem := self._problem():
                raise NoVerdictError(f"it does not compile: {problem}")
            elif (result := await self._run_inline(ctx)) is None and "return" not in self.value:
                hint = "; code of several lines needs a `return`" * ("\n" in self.value.strip())
                raise BadResultError(f"it gave no result{hint}")
            result = _from_text(result) if is_python else result
            if isinstance(result, bool):
                return result
            return read_verdict(result, self.threshold, gates_objects=is_python)
        except (ScriptError, BadResultError) as error:
            return SubScore(value=0, passed=False, raised=True, reason=str(error))

    def identity(self) -> object:
        return super().identity(), self._file and code_digest(self._file)


def _from_text(result: Any) -> Any:
    if isinstance(result, str):
        with suppress(ValueError, RecursionError):
            word = result.strip().lower()
            return json.loads(word if word in ("true", "false") else result)
        with suppress(ValueError):
            return float(result)
    return result
