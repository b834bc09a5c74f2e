"""Keeps a shell script from hiding the failure of a step. A shell would heed only the last."""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from operator import itemgetter
from tempfile import NamedTemporaryFile
from typing import Any, Literal

from agentv_core import clip
from agentv_plugins.toolkit.scripting.process import Finished, command_text, run_command
from agentv_plugins.toolkit.scripting.shell_scripts import Command, Script
from agentv_plugins.toolkit.scripting.shell_steps import Pipeline, StepInContext, in_context
from agentv_plugins.toolkit.scripting.shell_syntax import Parser, Part

Role = Literal["check", "target", "setup"]
"""A check ends at a test that fails, and a setup at any step. Other failures are reported."""

GREP = r"(?:[ef]?grep|rg)"
"""A pattern for the names of programs that search."""
_QUIET_GREP = rf"{GREP}(?: +-\w+)* +(?:-\w*q|--quiet)"
_TEST = re.compile(rf"test |\[\[? |\(\(.*(?:[<>]|[=!]=)|cmp |diff -q|{_QUIET_GREP}")
"""These are only there for their status."""
_PROBE = re.compile(
    rf"{_TEST.pattern}|(?:{GREP}|(?:git )?diff|pgrep|command -v|which|type|ls|find|expr) "
)
"""These may well find nothing."""
_FILTER = re.compile(r"(?:tail|tee|cat|head|sort|uniq|cut|tr|sed|wc|nl|fold|column)(?!\S)")
"""These only reshape text, and succeed whatever the program before them did."""
_STOPS_READING = re.compile(r"head(?!\S)|sed\s")
_ENDLESS = re.compile(r"yes\b|tail .*-\w*[fF]|.*/dev/(?:u?random|zero)")
_MINOR = re.compile(
    r"(?:rm|rmdir|mkdir|p?kill|killall|wait|read|shift|let|echo|printf|export|local|set)\b|\(\("
    rf"""|\w+=(?!"?\$\((?!\(|(?:.*[(| ])?(?:{_PROBE.pattern})))(?:"[^"]*"|'[^']*'|\(.*\)|\S)*+\Z"""
)
"""Those that tidy up or print, and assignments that run no program which matters."""
_SAVES_OUTPUT = re.compile(r"(?<![2<>])>>? *+(?!/dev/null|&)")
_REACTS = re.compile(r"(?:break|continue|exit|return)\b|\w+=\w*\Z")
_SAYS_IT_FAILED = re.compile(r"(?i)(?:echo|printf)\b.*\b(?:fail\w*|false|error)\b")
_SAYS_IT_PASSED = re.compile(r"(?i)(?:echo|printf)\b.*(?:\b(?:ok|pass(?:ed)?)\b|✓|✅)")
_ERREXIT = re.compile(r"(?:^| )([-+])(?:[a-z]*e|o errexit)")

_FUNCTIONS = {
    # It lets the program before it in a pipeline finish, and so have a status of its own.
    "agentv_patiently": '"$@" && cat >/dev/null',
    # 141 is the status of a program that had more to write than was read.
    "agentv_unless_cut": "[ $1 = 141 ] || return $1",
    "agentv_unheeded": 'printf "%s %s\\n" $1 "$2" >>"$AGENTV_UNHEEDED"; return $1',
}

Edits = Iterator[tuple[int, str]]


async def run_script(
    command: Command, role: Role, *, env: Mapping[str, str], **how: Any
) -> tuple[Finished, str | None]:
    """`run_command`, and what to say if the script went on after a step had failed."""
    command = _rewritten(command if isinstance(command, str) else tuple(command), role)
    if "agentv_unheeded" not in command_text(command):
        return await run_command(command, env=env, **how), None
    with NamedTemporaryFile(prefix="agentv-") as log:
        done = await run_command(command, env={**env, "AGENTV_UNHEEDED": log.name}, **how)
        status, _, step = log.readline().decode(errors="replace").strip().partition(" ")
    advice = "write `|| exit` after it if it must succeed, or `|| true` if it need not"
    doubt = f"`{step}` exited with status {status}, and the script went on; {advice}"
    return done, doubt if status else None


@lru_cache(maxsize=256)
def _rewritten(written: str | tuple[str, ...], role: Role) -> Command:
    command = written if isinstance(written, str) else list(written)
    if not (script := Script.of(command)):
        return command
    steps = [*in_context(Parser(script.text).steps)]
    settings = (step.parts[0].words for step in steps if step.parts[0].words.startswith("set "))
    errexit = "".join(_ERREXIT.findall(" ".join([*script.flags, *settings])))
    edits: list[tuple[int, str]] = []
    for step in steps:
        edits += () if "PIPESTATUS" in script.text else _pipefail(step, role)
        edits += () if step.is_read else _heeding(step, role, errexit)
    text, added = script.text, "".join(words for _, words in edits)
    for place, words in sorted(edits, key=itemgetter(0))[::-1]:
        text = text[:place] + words + text[place:]
    defined = "".join(
        f"{name}() {{ {body}; }}; " for name, body in _FUNCTIONS.items() if name in added
    )
    lacks_pipefail = "pipefail" in added and script.shell.rpartition("/")[2] in ("sh", "dash")
    prologue = defined + "set -e; " * (role == "setup")
    return script.command(prologue + text, _pipefail_shell() if lacks_pipefail else ())


def _heeding(step: StepInContext, role: Role, errexit: str) -> Edits:
    """Makes the failure of a step count, from its last condition on.

    `errexit` has the sign of each `set -e` or `set +e` in the script.
    """
    pipelines = step.pipelines
    first, last = step.parts[0], step.parts[-1]
    if any(part.before == "||" for part in step.parts) or _is_an_alarm(pipelines):
        return
    if role == "check" and _TEST.match(last.words):
        yield last.end, " || exit"
        return
    if "+" in errexit:
        return
    if not _SAYS_IT_PASSED.match(last.words):
        conditions = [i for i, each in enumerate(pipelines[:-1], 1) if _is_a_condition(each)]
        pipelines = pipelines[max(conditions, default=0) :]
        first = pipelines[0][0]
    parts = [part for pipeline in pipelines for part in pipeline]
    if role == "setup":  # `set -e` passes over `a && b`, and would be turned off in a block
        if len(pipelines) > 1 and not any(part.bodies for part in parts):
            yield from _followed_by("exit", first, last)
    elif not (step.is_final or (errexit and len(pipelines) == 1) or _may_fail(parts, role)):
        said = clip(" ".join(f"{part.before} {part.words}" for part in parts).lstrip("& "), 80)
        yield from _followed_by(f"agentv_unheeded $? {shlex.quote(said)}", first, last)


def _followed_by(fallback: str, first: Part, last: Part) -> Edits:
    if first.before and not first.is_negated:
        yield from ((first.start, "{ "), (last.end, f" || {fallback}; }}"))
    else:
        yield last.end, f" || {fallback}"


def _is_a_condition(pipeline: Pipeline) -> bool:
    return pipeline[0].is_negated or bool(_PROBE.match(pipeline[-1].words))


def _is_an_alarm(pipelines: list[Pipeline]) -> bool:
    """As in `curl ... && break` or `validate bad.json && exit 1`, where a failure is expected."""
    action = pipelines[-1][0]
    inner = [step.parts[0] for body in action.bodies if body.keyword == "{" for step in body.steps]
    return any(
        _REACTS.match(part.words) or _SAYS_IT_FAILED.match(part.words)
        for part in (action, *inner)
        if action.before
    )


def _may_fail(parts: list[Part], role: Role) -> bool:
    last = parts[-1]
    if len(parts) == 1 and last.bodies:  # its own steps are heeded
        return last.bodies[0].keyword != "("
    if _PROBE.match(last.words):
        return role == "target" or bool(_SAVES_OUTPUT.search(last.words))
    return len(parts) == 1 and bool(_MINOR.match(last.words))


def _pipefail(step: StepInContext, role: Role) -> Edits:
    """Makes pipelines fail if any program in them does, other than a search."""
    for pipeline in step.pipelines:
        last, parts = pipeline[-1], pipeline
        if not step.is_final or last.words.startswith("wc"):
            probes = [i for i, part in enumerate(pipeline[:-1], 1) if _PROBE.match(part.words)]
            parts = pipeline[max(probes, default=0) :]
        is_wanted = not _TEST.match(last.words) if role == "target" else _FILTER.match(last.words)
        if len(parts) < 2 or not is_wanted or not _pipefail_shell():
            continue
        yield parts[0].start, "( set -o pipefail; "
        for part in () if _ENDLESS.match(pipeline[0].words) else parts[1:]:
            if _STOPS_READING.match(part.words):
                yield part.start, "agentv_patiently "
        has_a_block = any(part.bodies for part in parts)  # in which `||` would turn off `set -e`
        yield last.end, " )" if has_a_block else " || agentv_unless_cut $? )"


@cache
def _pipefail_shell() -> list[str]:
    if not shutil.which("sh"):
        return []
    probe = subprocess.run(["sh", "-c", "set -o pipefail"], capture_output=True, check=False)
    if not probe.returncode:
        return ["sh"]
    # An older dash lacks it. These flags make bash read no start-up file, and echo as dash does.
    return ["bash", "-p", "-O", "xpg_echo", "+B"] if shutil.which("bash") else []
