"""A function that Python code hands over as a target or a judge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from inspect import isawaitable, iscoroutinefunction, signature
from pathlib import Path
from time import perf_counter
from typing import Any

from agentv_core import Request, Response, Target, TargetError, in_thread
from agentv_plugins.targets.code.bound_values import bound_values
from agentv_plugins.targets.code.failures import require_value
from agentv_plugins.targets.code.timing import timed
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.replies import from_result
from agentv_plugins.toolkit.scripting.inputs import variables_read
from agentv_plugins.toolkit.scripting.masking import masked_streams
from agentv_plugins.toolkit.scripting.python_modules import loaded, modules_of
from agentv_plugins.toolkit.scripting.python_worker import NotDataError, arranged, require_data
from agentv_plugins.toolkit.scripting.script_context import context_of, options_of


@dataclass(eq=False)
class FunctionTarget(Target):
    """A Python callable, plain or async. It takes the prompt, and perhaps vars or a context."""

    function: Callable[..., Any] = str

    def prepare(self) -> None:
        function = self.function
        self._parameters, self._takes_vars = _parameters(function)
        self._is_async = any(map(iscoroutinefunction, (function, type(function).__call__)))
        modules = loaded.used_by(modules_of(function))
        files = [Path(source.file) for source in modules.values()]
        self._bound = bound_values(function), variables_read(files, self.env)
        # The caller's modules are not ours to reload. A script that is running cannot be.
        for name, source in modules.items():
            if name != "__main__" and source.edited:
                self.unready = (
                    f"{self.label}: {shown(Path(source.file))} was edited after it was imported, "
                    f"so its old code would run; call importlib.reload({name}), or restart Python"
                )

    def limit(self, jobs: int | None) -> int:
        """A plain function may not be safe on several threads, unless the caller says so."""
        return super().limit(jobs if self._is_async else jobs or 1)

    async def call(self, request: Request) -> Response:
        keywords = {"vars": dict(request.test.vars)} if self._takes_vars else {}
        args: list[Any] = [request.prompt.text] if self._parameters or not keywords else []
        if len(self._parameters) > 1:
            args += [options_of(self, request), context_of(request)]
            if len(self._parameters) < len(args):
                args = [args[0], *arranged(self._parameters, args)[1:]]

        def ask() -> tuple[Any, float]:
            began = perf_counter()
            return self.function(*args, **keywords), perf_counter() - began

        try:
            with masked_streams():
                reply, took = ask() if self._is_async else await in_thread(ask)
                if isawaitable(reply):
                    began = perf_counter()
                    reply = await reply
                    took += perf_counter() - began
        finally:
            loaded.track()
        if isinstance(reply, Response):
            return timed(reply.model_copy(), took * 1000)
        try:
            require_data(reply)
        except NotDataError as error:
            raise TargetError(str(error)) from None
        return timed(require_value(from_result(reply), request), took * 1000)

    def identity(self) -> object:
        return super().identity(), self._bound


def _parameters(function: Callable[..., Any]) -> tuple[list[str], bool]:
    """Those that get an argument by position, and whether it takes `vars`, which goes by name.

    They are all of `call_api`'s, and otherwise those with no default.
    """
    try:
        every = dict(signature(function).parameters)
    except (TypeError, ValueError):  # as for some built-ins
        return [], False
    takes_vars = every.pop("vars", None) is not None
    given = [each for each in every.values() if each.kind < each.VAR_POSITIONAL]
    if [each.name for each in given[1:3]] == ["options", "context"]:
        return [each.name for each in given[:3]], takes_vars
    return [each.name for each in given if each.default is each.empty], takes_vars
