"""The `python` and `javascript` checks."""

from __future__ import annotations

import ast
import json
import textwrap
import warnings
from contextlib import suppress
from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from agentv_core import Context, NoVerdictError, Scope, SubScore, SuiteError, to_text
from agentv_plugins.graders.scripts.place import RunsCode
from agentv_plugins.graders.scripts.quoting import render_code
from agentv_plugins.graders.scripts.transforms import arguments, run_file, run_javascript
from agentv_plugins.graders.scripts.verdicts import BadResultError, read_verdict
from agentv_plugins.toolkit.files.references import PYTHON, SCHEME, Reference, is_reference
from agentv_plugins.toolkit.scripting.javascript import Snippet, snippet
from agentv_plugins.toolkit.scripting.python_host import call_python
from agentv_plugins.toolkit.scripting.python_worker import INLINE, compile_snippet
from agentv_plugins.toolkit.scripting.trial import is_trial, try_once
from agentv_plugins.toolkit.scripting.user_code import (
    PYTHON_TIME_LIMIT,
    ScriptError,
    check_file,
    code_digest,
)

_PARAMETERS = "output, context"


def _code(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"must be code or a {SCHEME} reference, not {to_text(value) or 'empty'}")
    return value


class _CodeCheck(RunsCode):
    value: Annotated[str, BeforeValidator(_code)] = Field(
        description=f"An expression, the body of a function, or `{SCHEME}path[:function]`."
    )

    reads_files = True
    language: ClassVar[str]

    _file: Reference | None = PrivateAttr(default=None)

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        if name == "value" and isinstance(value, str):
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

    async def compute_score(self, ctx: Context) -> SubScore:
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


@lru_cache(maxsize=4096)
def _python_body(source: str) -> tuple[str, str | None]:
    """Inline code as a function's body, and why it does not compile, if so."""
    line = source.strip()
    readings = [f"return {line}"] * ("\n" not in line) + [textwrap.dedent(source)] * (
        "\n" in source
    )
    for body in readings:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile_snippet(body)
        except (SyntaxError, ValueError) as error:
            problem = str(error).replace("<inline>, ", "")
        else:
            return body, None
    hint = "; one line is an expression, without `return`" if "\n" not in source else ""
    return source, problem + hint


def _imports_in(body: str) -> str:
    """The imports that are sure to run, with the plain lines that say where modules are."""
    kept: list[str] = []
    pending: list[str] = []
    for statement in ast.parse(body).body:
        line, nodes = ast.unparse(statement), list(ast.walk(statement))
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            kept += [*pending, line]
            pending = []
        elif any(isinstance(node, (ast.Return, ast.Import, ast.ImportFrom)) for node in nodes):
            break
        elif "sys.path" in line or "chdir" in line:
            if not isinstance(statement, ast.Expr) or names - {"sys", "os", "str", "__file__"}:
                break
            pending.append(line)
    return "\n".join(kept)


class Python(_CodeCheck):
    """Runs Python on `output` and `context`, for a bool, a score or `{pass, score, reason}`."""

    language = "Python"

    def _problem(self) -> str | None:
        return _python_body(self.value)[1]

    def _require_imports(self) -> None:
        if is_trial() and (imports := _imports_in(_python_body(self.value)[0])):
            file, env = self._place.base_dir / INLINE, self._place.env
            run = partial(call_python, file, imports, ["", {}], PYTHON_TIME_LIMIT, env)
            try_once((file, imports), "the Python cannot run", run)

    async def _run_inline(self, ctx: Context) -> Any:
        body, limit = _python_body(self.value)[0], ctx.time_limit(PYTHON_TIME_LIMIT)
        file, env = self._place.base_dir / INLINE, self._place.env
        async with ctx.session.own_code:
            return (await call_python(file, body, arguments(ctx, body), limit, env)).value


class JavaScript(_CodeCheck):
    """Runs JavaScript on `output` and `context`, for a bool, a score or `{pass, score, reason}`."""

    language = "JavaScript"

    def _require_imports(self) -> None:
        self._snippet().require()

    def _snippet(self) -> Snippet:
        code = snippet(self.value, _PARAMETERS)
        return code.placed(self._place.base_dir, self._place.env) if code.need else code

    def _problem(self) -> str | None:
        return snippet(self.value, _PARAMETERS).problem

    async def _run_inline(self, ctx: Context) -> Any:
        return await run_javascript(ctx, self._snippet())
