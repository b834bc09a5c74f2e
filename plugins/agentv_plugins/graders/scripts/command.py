"""The `script` check: a command that is given the case as JSON on its standard input."""

from __future__ import annotations

import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from agentv_core import Context, NoVerdictError, Scope, SubScore, SuiteError, clip, to_json, to_text
from agentv_plugins.graders.scripts.blind_commands import searches_for_text
from agentv_plugins.graders.scripts.command_input import said_and_done, whole_case
from agentv_plugins.graders.scripts.command_replies import read_reply
from agentv_plugins.graders.scripts.place import RunsCode
from agentv_plugins.toolkit.data.values import listed
from agentv_plugins.toolkit.files.references import resolve, shown
from agentv_plugins.toolkit.scripting.command_files import script_digests, track_command
from agentv_plugins.toolkit.scripting.placeholders import fill
from agentv_plugins.toolkit.scripting.process import command_text, workspace_env
from agentv_plugins.toolkit.scripting.programs import anchored, require_program
from agentv_plugins.toolkit.scripting.shell_commands import GREP
from agentv_plugins.toolkit.scripting.shell_failures import run_script
from agentv_plugins.toolkit.scripting.shell_scripts import is_for_a_shell

TIME_LIMIT = 120

_SLOT = re.compile(r"\{\{\s*[A-Za-z_].*?\}\}")
_TAG = re.compile(r"(?s)\{%-? *(?:(if|for) .*\{%-? *end\1|set \w+ *=[^\n]*%\})")
_ARGUMENTS = r"""(?:"[^"]*"|'[^']*'|[^'"|;&\n])*+"""
_WORKSPACE = "{{workspace_path}}"
_SUITE = "{{suite_dir}}"
_SUITE_SLOT = re.compile(r"\{\{\s*suite_dir\s*\}\}")


def _render(value: Any, scope: Scope) -> Any:
    """Fills in the vars. Places are kept: a workspace comes with its case, and a suite may move."""
    names = {"workspace_path": _WORKSPACE, "suite_dir": _SUITE, **(scope.variables or {})}
    return value if scope.variables is None else replace(scope, variables=names).render(value)


def _command(value: object) -> str | list[str]:
    if isinstance(value, list) and value:
        return [to_text(word) for word in value]
    if isinstance(value, str) and value.strip():
        return value
    raise ValueError("must be a shell line, or a list of a program and its arguments")


class Script(RunsCode):
    """A command reads the case as JSON, and answers with JSON or with its exit status.

    Any field that is not listed here is passed to the command in `config`.
    """

    model_config = ConfigDict(extra="allow")

    command: Annotated[str | list[str], BeforeValidator(_command)] = Field(
        validation_alias=AliasChoices("command", "script"),
        description="A shell line, or a list of a program and its arguments.",
    )
    cwd: str | None = Field(
        default=None, description="The folder to run it in. By default, the suite's folder."
    )
    timeout_ms: float | None = Field(
        default=None, gt=0, description="Its time limit, in milliseconds."
    )

    reads_files = True

    _printed: dict[str, str] = PrivateAttr(default_factory=dict)
    """What each `{{ }}` of a shell line stands for. It is never pasted into the line."""

    @classmethod
    def render_field(cls, name: str, value: Any, scope: Scope) -> Any:
        return value if name == "command" and is_for_a_shell(value) else _render(value, scope)

    @model_validator(mode="after")
    def _prepare(self, info: ValidationInfo) -> Self:
        scope = Scope.of(info)
        if is_for_a_shell(self.command):
            if _TAG.search(command_text(self.command)):
                raise ValueError(
                    "a shell script cannot have `{% %}` tags; use the shell's own `if` or `for`"
                )
            slots = (slot for word in listed(self.command) for slot in _SLOT.findall(word))
            self._printed = {slot: _render(slot, scope) for slot in slots}
        self._track()
        return self

    def require_runnable(self, scope: Scope) -> None:
        if not (_WORKSPACE in (self.cwd or "") or self._cwd.is_dir()):
            raise SuiteError(f"{shown(self._cwd)} is not a folder", "cwd")
        if _WORKSPACE not in (self.cwd or ""):
            require_program(self._relative, self._place.env, self._place.base_dir, self._cwd)

    def _track(self) -> None:
        track_command(self._relative, self._place.env, self._cwd, self._place.base_dir)

    @property
    def _relative(self) -> str | list[str]:
        """The command as it names files from the suite's folder."""
        if isinstance(self.command, str):
            return _SUITE_SLOT.sub(".", self.command)
        return [_SUITE_SLOT.sub(".", word) for word in self.command]

    @property
    def _cwd(self) -> Path:
        return self._folder(_SUITE_SLOT.sub(".", self.cwd or ""))

    def _folder(self, name: str) -> Path:
        """As in AgentV, it may also be named from the root of the suite's repository."""
        if (own := resolve(name, base_dir := self._place.base_dir)).is_dir():
            return own
        roots = (above for above in (base_dir, *base_dir.parents) if (above / ".git").exists())
        from_root = resolve(name, next(roots, base_dir))
        return from_root if from_root.is_dir() else own

    @property
    def _searches(self) -> bool:
        """Whether it is one `grep`, which prints what it found and never a verdict."""
        if isinstance(self.command, str):
            return bool(re.fullmatch(rf"\s*{GREP} {_ARGUMENTS}\s*", self.command))
        return bool(re.fullmatch(GREP, self.command[0]))

    async def compute_score(self, ctx: Context) -> SubScore:
        def placed(text: str) -> str:
            text = _SUITE_SLOT.sub(lambda _: str(self._place.base_dir.absolute()), text)
            return text.replace(_WORKSPACE, str(ctx.workspace)) if ctx.workspace else text

        base_dir = self._place.base_dir
        cwd = self._folder(placed(self.cwd or ""))
        command = anchored(self.command, base_dir, cwd)
        label = f"`{clip(command_text(self.command), 80)}`"
        if command != self.command and ctx.workspace and cwd.is_relative_to(ctx.workspace):
            # The file beside the suite may be the author's solution to the task.
            raise NoVerdictError(
                f"{label}: the workspace has no such script; "
                f"to run the one beside the suite, write {_SUITE}/ before its name"
            )
        values: dict[str, str] = {}
        if is_for_a_shell(command):
            command, values = fill(command, _SLOT, lambda slot: placed(self._printed[slot[0]]))
        else:
            command = [placed(word) for word in command]
        limit = self.timeout_ms / 1000 if self.timeout_ms else ctx.time_limit(TIME_LIMIT)
        self._track()
        try:
            async with ctx.session.own_code:
                with ExitStack() as files:
                    done, doubt = await run_script(
                        command,
                        "check",
                        cwd=cwd,
                        timeout=limit,
                        env={**self._place.env, **values, **workspace_env(ctx.workspace)},
                        stdin=to_json(self._case(ctx, files)),
                    )
        except NoVerdictError as error:
            raise NoVerdictError(f"{label}: {error}") from None
        node = read_reply(done, self.threshold, label, searches=self._searches)
        if doubt and node.passed:
            node.error = f"{label}: {doubt}"
        return node

    def _case(self, ctx: Context, files: ExitStack) -> dict[str, Any]:
        if searches_for_text(self.command):
            return said_and_done(ctx)
        config = {**ctx.config, **(self.model_extra or {}), **(self.config or {})}
        return whole_case(ctx, config, files)

    def describe(self) -> str:
        sentence = f"Script check `{command_text(self.command)}` passes"
        return f"{sentence}: {self.description.strip()}" if self.description else sentence

    def identity(self) -> object:
        scripts = script_digests(self._relative, self._cwd, self._place.base_dir)
        return super().identity(), self._printed, scripts
