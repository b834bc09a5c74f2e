"""A function in a Python file, or a provider in a JavaScript file."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress
from typing import Any

from agentv_core import (
    NoVerdictError,
    Request,
    Response,
    SuiteError,
    Target,
    TargetError,
    redact,
    run_sync,
    to_json,
)
from agentv_plugins.targets.code.failures import require_value
from agentv_plugins.targets.code.timing import timed
from agentv_plugins.toolkit.files.references import PYTHON, Reference, read_text, resolve
from agentv_plugins.toolkit.replies import from_result
from agentv_plugins.toolkit.scripting.at_load import may_run_code, provider_config
from agentv_plugins.toolkit.scripting.errors import Returned
from agentv_plugins.toolkit.scripting.inputs import config_digests, variables_read
from agentv_plugins.toolkit.scripting.javascript_files import call_javascript
from agentv_plugins.toolkit.scripting.python_host import call_python
from agentv_plugins.toolkit.scripting.script_context import context_of, options_of
from agentv_plugins.toolkit.scripting.trial import try_once
from agentv_plugins.toolkit.scripting.user_code import check_file, code_digest

_METHODS = {"call_api": "callApi", "call_embedding_api": "callEmbeddingApi"}
_NAMES_ITSELF = re.compile(r"\bid\s*[(:=]|\bextends\b")


class FileTarget(Target):
    """Calls `call_api(prompt, options, context)`, or a class's `callApi(prompt, context)`."""

    keeps_time = True

    def prepare(self) -> None:
        self.file = Reference.parse(self.id.removeprefix("python:"), self.base_dir)
        if python := self.settings.get("python_executable"):
            self.env = {**self.env, "AGENTV_PYTHON": self._interpreter(str(python))}
        check_file(self.file, self.env)
        self._loaded = self.config
        if self.file.suffix in PYTHON:
            try:
                self._loaded = provider_config(self.config, self.base_dir, self.env)
            except SuiteError as error:
                raise error.under("config") from None
        self._label_given = self.label
        if not self.unready:
            try_once((self.file.path, self.id, to_json(self.config)), str(self.file), self._probe)
            self._take_its_name()

    def _take_its_name(self) -> None:
        """A JavaScript provider with no label goes by what its `id()` returns."""
        is_unnamed = self.file.suffix not in PYTHON and self.label == self.public["id"]
        if is_unnamed and may_run_code() and _NAMES_ITSELF.search(read_text(self.file.path)):
            with suppress(NoVerdictError):  # its first call will say what is wrong
                if isinstance(name := run_sync(self._probe()), str) and name.strip():
                    self.label = redact(name)

    async def _probe(self) -> Any:
        """Load the provider without calling it. It may be one that only embeds."""
        try:
            return (await self._ask("", None, "call_api")).value
        except NoVerdictError as error:
            with suppress(NoVerdictError):
                if "function" in str(error) or "method" in str(error):
                    return (await self._ask("", None, "call_embedding_api")).value
            raise

    def _interpreter(self, written: str) -> str:
        """A bare name is on the PATH. A path is from the suite's folder, or else from ours."""
        places = [name := os.path.expanduser(written)]
        if "/" in name or "\\" in name:
            places = [os.path.abspath(path) for path in (resolve(name, self.base_dir), name)]
        search = self.env.get("PATH")
        if not (found := [place for place in places if shutil.which(place, path=search)]):
            self.unready = f"{self.label}: its pythonExecutable, {places[0]}, is not a program"
        return (found or places)[0]

    async def call(self, request: Request) -> Response:
        if request.embed is None:
            result, took = await self._ask(request.prompt.text, request, "call_api")
            javascript = self.file.suffix not in PYTHON
            return timed(require_value(from_result(result), request, javascript=javascript), took)
        replies = [await self._ask(text, request, "call_embedding_api") for text in request.embed]
        vectors = [each.get("embedding") if isinstance(each, dict) else each for each, _ in replies]
        if not all(isinstance(vector, list) for vector in vectors):
            name = "call_embedding_api" if self.file.suffix in PYTHON else "callEmbeddingApi"
            raise TargetError(f"{name} must return an object with an `embedding`")
        return timed(Response(output=vectors), sum(took for _, took in replies))

    async def _ask(self, prompt: str, request: Request | None, default: str) -> Returned:
        """With no request, the function is only looked for."""
        file, call = self.file, request is not None
        context, timeout = (context_of(request), request.timeout) if request else ({}, self.timeout)
        # The same options each time, so that a class is constructed once.
        options = options_of(self, request, self._loaded) | {"label": self._label_given}
        if file.suffix in PYTHON:
            name, args = file.function or default, [prompt, options, context]
            return await call_python(file.path, name, args, timeout, self.env, call=call)
        options["env"] = dict(self.env)
        wanted = {"name": file.function, "fallback": _METHODS[default], "options": options}
        given = {"args": [prompt, context, {}], "probe": not call}
        return await call_javascript(file.path, wanted | given, timeout, self.env)

    def identity(self) -> object:
        return (
            super().identity(),
            code_digest(self.file),
            *config_digests(self.config, self.base_dir),
            *variables_read([self.file.path], self.env),
        )
