"""The target for every coding agent."""

from __future__ import annotations

import os
import re
import shutil
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agentv_core import (
    Request,
    Response,
    Scope,
    SuiteError,
    Target,
    TargetError,
    conceal,
    digest,
    in_thread,
    track_file,
)
from agentv_plugins.targets.models import adapter
from agentv_plugins.targets.models.agents import parse_id, sandbox
from agentv_plugins.targets.models.agents.programs import PROGRAMS
from agentv_plugins.targets.models.agents.settings import read_settings, settings_schema
from agentv_plugins.targets.models.agents.skills import find_skills
from agentv_plugins.targets.models.agents.turn import Agent, Turn
from agentv_plugins.targets.models.model import Model
from agentv_plugins.toolkit.files.references import resolve, shown
from agentv_plugins.toolkit.files.skills import skill_files
from agentv_plugins.toolkit.scripting.trial import is_trial
from agentv_plugins.toolkit.workspaces.folders import FolderWorkspace

_CLAUDE_ALIAS = re.compile(r"(?:sonnet|opus|haiku|opusplan|default)(?:\[1m\])?")
_THE_AGENTS_OWN = {"tools", "tool_choice", "functions", "function_call", "response_format"}
_THE_AGENTS_OWN |= {"system", "response_schema", "response_json_schema"}
_OF_A_SUITE = ("promptfooconfig*", "*.eval.*", "EVAL.*", "evals.json", ".env", ".env.*")


def _answers_in(template: Path | None, base_dir: Path) -> list[str]:
    """A `working_dir` is often the project, with the suite, its keys, evals and results."""
    if template is None:
        return []
    found = [skill.with_name("evals") for skill in template.rglob("SKILL.md")]
    found += [report.parent for report in template.glob("*/**/agentv-skill.json")]
    if template in (base_dir := base_dir.resolve()).parents:
        found.append(base_dir)
    if base_dir.is_relative_to(template):
        found += [path for pattern in _OF_A_SUITE for path in template.glob(pattern)]
    return [".agentv", *sorted(str(path.relative_to(template)) for path in found)]


class CodingAgent(Target):
    """Claude Code, Codex, opencode or pi, in a workspace of the case's own."""

    concurrency = 2
    timeout = 900
    keeps_time = True

    @classmethod
    def config_schema(cls) -> dict[str, Any]:
        return settings_schema()

    def prepare(self) -> None:
        self.name, named_model = parse_id(self.id)
        self.program = PROGRAMS[self.name]
        try:
            self.options = own = read_settings(self.name, self.config, self.warnings.append)
            if named_model and own.model not in ("", named_model):
                raise SuiteError(
                    f"the id names another model, '{named_model}'; "
                    "name the model in one place only",
                    "model",
                )
            own.model = own.model or named_model
            template = self._folder(own.working_dir, "working_dir") if own.working_dir else None
            self.readable = [self._folder(each, "readable") for each in own.readable]
            self.skills = find_skills(own.skills, self.base_dir, template)
            self.model = self._model()
        except SuiteError as error:
            raise error.under("config") from None
        self.workspace = FolderWorkspace(template, left_out=_answers_in(template, self.base_dir))
        for _, path in skill_files(self.skills):
            track_file(path)
        conceal({name: self._variables.get(name) for name in self.program.login_variables})
        if is_trial():
            self.unready = self._lacking()
        else:
            self.unset = self._lacking()

    @property
    def _variables(self) -> dict[str, str]:
        return {**os.environ, **self.env}

    def _folder(self, name: str, key: str) -> Path:
        if not (path := resolve(os.path.expanduser(name), self.base_dir).resolve()).exists():
            raise SuiteError(f"{shown(path)} does not exist", key)
        return path

    def _model(self) -> Model | None:
        """The model that we call for it, or `None` if it runs on its own login."""
        own = self.options
        access = own.model_dump(include={"api_key", "api_key_envar", "api_base_url"})
        access = {name: value for name, value in access.items() if value}
        is_alias = self.name == "claude-code" and _CLAUDE_ALIAS.fullmatch(str(own.model))
        if own.login or is_alias or not own.model:
            if not self.program.login_file:
                raise SuiteError(f"{self.name} needs a `model`, such as openai:gpt-5")
            if access or isinstance(own.model, dict):
                raise SuiteError(
                    "a key or an endpoint needs a `model`'s id, and no `login`; "
                    "name a model such as openai:gpt-5, or remove them to use the agent's login"
                )
            if self.name == "codex" and (own.max_turns or own.max_budget_usd):
                raise SuiteError("Codex takes `max_turns` and `max_budget_usd` only with a `model`")
            return None
        given: dict[str, Any] = (
            dict(own.model) if isinstance(own.model, dict) else {"id": own.model}
        )
        if own.vendor:
            given["id"] = f"{own.vendor}:{given.get('id')}"
        if isinstance(config := given.get("config") or {}, dict):
            pace = {key: value for key, value in self.settings.items() if "retr" in key}
            given["config"] = access | pace | config
        try:
            model = Scope(base_dir=self.base_dir, env=self.env).target(given)
            if not isinstance(model, Model) or model.route.kind in ("embedding", "completion"):
                raise SuiteError(
                    f"'{model.label}' is not a chat model; name one such as openai:gpt-5"
                )
            if clash := _THE_AGENTS_OWN & model.options.keys():
                raise SuiteError(f"`{min(clash)}` is the agent's to set; remove it")
        except SuiteError as error:
            raise error.under("model") from None
        return model

    def _executable(self) -> Path | None:
        name = self.options.executable or self.program.binary
        name = str(resolve(os.path.expanduser(name), self.base_dir)) if os.sep in name else name
        found = shutil.which(name, path=self._variables.get("PATH"))
        return Path(found).absolute() if found else None

    def _lacking(self) -> str | None:
        """What this machine lacks. Runs can be read and regraded without it."""
        if self._executable() is None:
            program, package = self.options.executable or self.program.binary, self.program.package
            return f"{self.label} needs the program `{program}`: npm install -g {package}"
        if self.model and not (find_spec("starlette") and find_spec("uvicorn")):
            return f"{self.label} needs the `agents` extra: pip install 'agentv[agents]'"
        if self.options.sandbox == "none" or not (why := sandbox.lacking()):
            return None
        way_out = "install bubblewrap, or set `sandbox: none` to let it run commands unconfined"
        if self.options.sandbox == "bubblewrap" or not self.program.keeps_to_workspace:
            return f"{self.label} needs a sandbox, and {why}; {way_out}"
        message = f"{self.label} may only read and edit its workspace, since {why}; {way_out}"
        warnings.warn(message, stacklevel=1)
        return None

    def identity(self) -> object:
        settings = self.options.model_dump(exclude={"model", "api_key", "api_key_envar"})
        files = [(name, digest(path)) for name, path in skill_files(self.skills)]
        model = self.model.identity() if self.model else self.options.model
        return [self.name, model, settings, files, str(self.workspace)]

    def variables(self) -> Sequence[str]:
        return self.model.variables() if self.model else ()

    async def start(self) -> None:
        await adapter.load()

    async def call(self, request: Request) -> Response:
        if (lacking := await in_thread(self._lacking)) or not (executable := self._executable()):
            raise TargetError(str(lacking), fatal=True)
        if request.embed is not None or request.prompt.config:
            raise TargetError("an agent gives no embeddings, and takes no `config` from a prompt")
        agent = Agent(
            key=digest(self.label, self.fingerprint)[:6],
            program=self.program,
            executable=executable,
            settings=self.options,
            model=self.model,
            skills=self.skills,
            readable=self.readable,
            base_dir=self.base_dir,
            variables=self._variables,
        )
        if request.workspace is not None and request.judging is None:
            return await Turn(agent, request, request.workspace).run()
        assert self.workspace is not None
        async with self.workspace.open(request.test.id) as folder:  # as a judge
            return await Turn(agent, request, folder).run()
