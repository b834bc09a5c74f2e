"""Targets that are commands: Promptfoo's `exec:` and AgentV's `cli`."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from agentv_core import (
    Keys,
    Prompt,
    Request,
    Response,
    SuiteError,
    Target,
    TargetError,
    clip,
    to_json,
    to_text,
)
from agentv_plugins.targets.code.failures import require_success
from agentv_plugins.targets.code.timing import timed
from agentv_plugins.toolkit.files.copies import input_paths
from agentv_plugins.toolkit.files.references import resolve, shown
from agentv_plugins.toolkit.replies import from_cli, from_output
from agentv_plugins.toolkit.scripting.command_files import (
    named_scripts,
    script_digests,
    track_command,
)
from agentv_plugins.toolkit.scripting.crashes import died_in, ends_in_crash
from agentv_plugins.toolkit.scripting.inputs import config_digests, variables_read
from agentv_plugins.toolkit.scripting.placeholders import fill
from agentv_plugins.toolkit.scripting.process import (
    MAX_STDOUT,
    Finished,
    command_text,
    without_colour,
    workspace_env,
)
from agentv_plugins.toolkit.scripting.programs import anchored, require_program
from agentv_plugins.toolkit.scripting.script_context import context_of, options_of
from agentv_plugins.toolkit.scripting.shell_failures import run_script

_NAMES = ("PROMPT", "PROMPT_FILE", "OUTPUT_FILE", "FILES", "EVAL_ID", "ATTEMPT", "WORKSPACE_PATH")
_PLACEHOLDER = re.compile(rf"(?<!\$)\{{({'|'.join(_NAMES)}|(?:path|basename) \d+)\}}")
_HIDES_STATUS = re.compile(r"(?<!\|)\|(?!\|)|[;\n]\s*\S|\$\(|\.(?:ba)?sh\b")


class _CommandTarget(Target):
    keeps_time = True
    command: str | list[str]

    def _read_command(self) -> str | list[str]:
        raise NotImplementedError

    def prepare(self) -> None:
        self.command = self._read_command()
        self.cwd = resolve(str(self.settings.get("cwd") or ""), self.base_dir)
        if not self.cwd.is_dir():
            self.unready = f"{self.label}: its cwd, {shown(self.cwd)}, is not a folder"
        track_command(self.command, self.env, self.cwd, self.base_dir)
        require_program(self.command, self.env, self.base_dir, self.cwd)

    def _place(self, request: Request) -> tuple[str | list[str], Path]:
        cwd = self.cwd if self.settings.get("cwd") else request.workspace or self.cwd
        return anchored(self.command, self.base_dir, cwd), cwd

    async def _run(
        self, command: str | list[str], cwd: Path, request: Request, values: Mapping[str, str]
    ) -> Finished:
        env = {**self.env, **values, **workspace_env(request.workspace)}
        track_command(self.command, self.env, self.cwd, self.base_dir)
        done, doubt = await run_script(command, "target", cwd=cwd, timeout=request.timeout, env=env)
        if done.exit_code:
            raise TargetError(done.failure)
        if _HIDES_STATUS.search(command_text(self.command)) and died_in(done.stderr):
            raise TargetError(f"a part of it crashed, though it {done.failure}")
        if doubt:
            raise TargetError(doubt)
        return done

    def identity(self) -> object:
        where = self.command, self.cwd, self.base_dir
        return (
            super().identity(),
            script_digests(*where),
            *config_digests(self.config, self.base_dir),
            *variables_read(named_scripts(*where), self.env, command_text(self.command)),
        )


class Exec(_CommandTarget):
    """Runs a program, with no shell, on the prompt, options and context. It prints the output."""

    def _read_command(self) -> list[str]:
        try:
            words = shlex.split(self.id.partition(":")[2])
        except ValueError:
            raise SuiteError("a quote in the command is not closed") from None
        if not words:
            raise SuiteError("'exec:' needs a command after it")
        return words

    async def call(self, request: Request) -> Response:
        command, cwd = self._place(request)
        extra = to_json(options_of(self, request)), to_json(context_of(request))
        done = await self._run([*command, request.prompt.text, *extra], cwd, request, {})
        reply = from_output(_printed(done).strip())
        return timed(require_success(reply, request), done.duration_ms)


class Cli(_CommandTarget):
    """Runs a shell line with placeholders. It writes its answer to `{OUTPUT_FILE}`."""

    def _read_command(self) -> str:
        line = self.settings.get("command") or self.settings.get("command_template")
        if not isinstance(line, str) or not line.strip():
            raise SuiteError("a cli provider needs a 'command': one shell line", "config")
        for name in re.findall(r"(?<!\$)\{([A-Z_]+)\}", line):
            if name not in _NAMES and Keys.nearest(name, _NAMES):
                raise SuiteError(Keys.unknown("placeholder", name, _NAMES), "config", "command")
        return line

    async def call(self, request: Request) -> Response:
        command, cwd = self._place(request)
        prompt = request.prompt
        with TemporaryDirectory(prefix="agentv-") as folder:
            question, answer = Path(folder, "prompt.txt"), Path(folder, "output.json")
            facts = {
                "PROMPT": _as_text(prompt),
                "PROMPT_FILE": str(question),
                "OUTPUT_FILE": str(answer),
                "EVAL_ID": request.test.id or request.test.description,
                "ATTEMPT": str(request.repeat),
                "WORKSPACE_PATH": str(request.workspace or ""),
            }
            question.write_text(facts["PROMPT"], encoding="utf-8", errors="replace", newline="")
            each_file, files = str(self.settings.get("files_format") or "{path}"), []
            for index, path in enumerate(dict.fromkeys(map(Path.absolute, input_paths(request)))):
                facts |= {f"path {index}": str(path), f"basename {index}": path.name}
                files.append(re.sub(r"\{(path|basename)\}", rf"{{\1 {index}}}", each_file))
            # Only the author's own text is spliced in; every value waits for the one pass below.
            line = re.sub(r"(?<!\$)\{FILES\}", lambda _: " ".join(files), str(command))
            filled, values = fill(line, _PLACEHOLDER, lambda found: facts[found[1]])
            done = await self._run(filled, cwd, request, values)
            text = _read(answer) if "{OUTPUT_FILE}" in self.command else _printed(done)
            if re.search(r"2>&1\s*\|", line) and ends_in_crash(text.strip()):
                raise TargetError(f"a part of it crashed: {clip(text[-200:])}")
            return timed(require_success(from_cli(text), request), done.duration_ms)


def _printed(done: Finished) -> str:
    if not (text := without_colour(done.stdout)).strip():
        raise TargetError(f"the command printed nothing, and {done.failure}")
    return text


def _read(answer: Path) -> str:
    if not answer.is_file():
        raise TargetError(
            "the command did not write {OUTPUT_FILE}; "
            "write the answer there, or remove the placeholder to use what it prints"
        )
    if answer.stat().st_size > MAX_STDOUT:
        raise TargetError(f"{{OUTPUT_FILE}} is larger than the limit of {MAX_STDOUT:,} bytes")
    if not (text := answer.read_text(encoding="utf-8-sig", errors="replace")).strip():
        raise TargetError("the command left {OUTPUT_FILE} empty; it must write its answer there")
    return text


def _as_text(prompt: Prompt) -> str:
    if not prompt.messages:
        return prompt.text
    if len(prompt.messages) == 1:
        return to_text(prompt.messages[0].get("content", ""))
    return "\n\n".join(
        f"@[{str(each.get('role')).capitalize()}]:\n{to_text(each.get('content', ''))}"
        for each in prompt.messages
    )
