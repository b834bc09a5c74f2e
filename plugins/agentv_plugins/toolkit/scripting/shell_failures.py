"""Keeps a shell script from hiding the failure of a step. A shell would heed only the last."""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from operator import itemgetter
from tempfile import NamedTemporaryFile
from typing import Any, Literal, NamedTuple

from agentv_core import clip
from agentv_plugins.toolkit.scripting import shell_commands as known
from agentv_plugins.toolkit.scripting.process import Finished, run_command
from agentv_plugins.toolkit.scripting.shell_scripts import Command, Script
from agentv_plugins.toolkit.scripting.shell_steps import Pipeline, StepInContext, in_context
from agentv_plugins.toolkit.scripting.shell_syntax import Parser, Part

Role = Literal["check", "target", "setup"]
"""A check ends at a test that fails, and a setup at any step. Other failures are reported."""

_ERREXIT = re.compile(r"(?:^| )([-+])(?:[a-z]*e|o errexit)")
_FUNCTIONS = {
    # It lets the program before it in a pipeline finish, and so have a status of its own.
    "agentv_patiently": '"$@" && cat >/dev/null',
    # 141 is the status of a program that had more to write than was read.
    "agentv_unless_cut": "[ $1 = 141 ] || return $1",
    "agentv_heed": '[ $1 = 0 ] || printf "%s %s\\n" $1 "$2" >>"$AGENTV_UNHEEDED"; return $1',
}


class _Wrap(NamedTuple):
    """Text to put around some parts. An `||` in it would turn off `set -e` inside them."""

    before: str
    parts: Sequence[Part]
    after: str


async def run_script(
    command: Command, role: Role, *, env: Mapping[str, str], **how: Any
) -> tuple[Finished, str | None]:
    """`run_command`, and what to say if the script went on after a step had failed."""
    added = ""
    if script := Script.of(command):
        text, added = _rewritten(script.text, " ".join(script.flags), role)
        lacks_pipefail = "pipefail" in added and script.shell.rpartition("/")[2] in ("sh", "dash")
        command = script.command(text, _pipefail_shell() if lacks_pipefail else ())
    if "agentv_heed" not in added:
        return await run_command(command, env=env, **how), None
    with NamedTemporaryFile(prefix="agentv-") as log:
        done = await run_command(command, env={**env, "AGENTV_UNHEEDED": log.name}, **how)
        status, _, step = log.readline().decode(errors="replace").strip().partition(" ")
    advice = "write `|| exit` after it if it must succeed, or `|| true` if it need not"
    doubt = f"`{step}` exited with status {status}, and the script went on; {advice}"
    return done, doubt if status else None


@lru_cache(maxsize=256)
def _rewritten(text: str, flags: str, role: Role) -> tuple[str, str]:
    """The new script, and the words that were added to it."""
    steps = [*in_context(Parser(text).steps)]
    settings = (step.parts[0].words for step in steps if step.parts[0].words.startswith("set "))
    errexit = "".join(_ERREXIT.findall(" ".join([flags, *settings])))
    wraps: list[_Wrap] = []  # each comes before those inside it
    for step in steps:
        is_read = step.is_read or (step.parts[0].words.startswith("wait") and "kill " in text)
        wraps += () if is_read else _heeding(step, role, errexit)
        for pipeline in () if "PIPESTATUS" in text else step.pipelines:
            wraps += _pipefail(step, pipeline, role)
    edits = [(wrap.parts[-1].end, wrap.after) for wrap in reversed(wraps)]
    edits += [(wrap.parts[0].start, wrap.before) for wrap in wraps]
    for place, words in sorted(edits, key=itemgetter(0))[::-1]:
        text = text[:place] + words + text[place:]
    added = "".join(words for _, words in edits)
    defined = "".join(
        f"{name}() {{ {body}; }}; " for name, body in _FUNCTIONS.items() if name in added
    )
    return defined + "set -e; " * (role == "setup") + text, added


def _heeding(step: StepInContext, role: Role, errexit: str) -> Iterator[_Wrap]:
    """Makes the failure of a step count, from its last condition on.

    `errexit` has the sign of each `set -e` or `set +e` in the script.
    """
    pipelines, last = step.pipelines, step.parts[-1]
    if _is_an_alarm(pipelines):
        return
    if role == "check" and known.TEST.match(last.words):
        yield _Wrap("", [last], " || exit")
        return
    if any(part.before == "||" for part in step.parts):
        pipelines = pipelines[-1:]
    elif not known.SAYS_IT_PASSED.match(last.words):
        conditions = [i for i, each in enumerate(pipelines[:-1], 1) if _is_a_condition(each)]
        pipelines = pipelines[max(conditions, default=0) :]
    parts = [part for pipeline in pipelines for part in pipeline]
    stops_anyway = (errexit or role == "setup") and len(pipelines) == 1  # but not in `a && b`
    may_fail = role != "setup" and _may_fail(parts, role)
    if not (step.is_final or "+" in errexit or stops_anyway or may_fail):
        yield from _heeded(parts)


def _heeded(parts: Sequence[Part]) -> Iterator[_Wrap]:
    words = " ".join(f"{part.before} {part.words}" for part in parts).lstrip("&| ")
    heed = f"agentv_heed $? {shlex.quote(clip(words, 80))}"
    if parts[0].is_negated:  # a brace would come after its `!`
        yield _Wrap("", parts, f" || {heed}")
    else:
        yield _Wrap("{ ", parts, f"; {heed}; }}")


def _is_a_condition(pipeline: Pipeline) -> bool:
    return pipeline[0].is_negated or bool(known.PROBE.match(pipeline[-1].words))


def _is_an_alarm(pipelines: list[Pipeline]) -> bool:
    """As in `curl ... && break` or `validate bad.json && exit 1`, where a failure is expected."""
    action = pipelines[-1][0]
    inner = [step.parts[0] for body in action.bodies if body.keyword == "{" for step in body.steps]
    return any(
        known.REACTS.match(part.words) or known.SAYS_IT_FAILED.match(part.words)
        for part in (action, *inner)
        if action.before
    )


def _may_fail(parts: list[Part], role: Role) -> bool:
    last = parts[-1]
    if len(parts) == 1 and last.bodies:  # its own steps are heeded
        return last.bodies[0].keyword != "("
    if known.PROBE.match(last.words):
        return role == "target" or bool(known.SAVES_OUTPUT.search(last.words))
    return len(parts) == 1 and bool(known.MINOR.match(last.words))


def _may_find_nothing(part: Part) -> bool:
    """A search, or a loop that ends as in `[ -d "$f" ] && echo "$f"`."""
    if not (part.bodies and part.bodies[-1].keyword == "do" and part.bodies[-1].steps):
        return bool(known.PROBE.match(part.words))
    first, *_, last = part.bodies[-1].steps[-1].parts * 2
    return bool(known.PROBE.match(first.words) and not known.TEST.match(last.words))


def _pipefail(step: StepInContext, pipeline: Pipeline, role: Role) -> Iterator[_Wrap]:
    """Makes the pipeline fail if any program in it does, other than a search."""
    first, last = pipeline[0], pipeline[-1].words
    is_used = step.is_read or step.is_tested(pipeline)
    is_asked = is_used or _is_an_alarm(step.pipelines)
    reshapes = known.FILTER.match(last) or (known.SIFTS.match(last) and not is_asked)
    is_wanted = role != "check" or reshapes
    if len(pipeline) < 2 or not is_wanted or known.TEST.match(last) or not _pipefail_shell():
        return
    ends = [i for i, part in enumerate(pipeline, 1) if _may_find_nothing(part)]
    counts = any(known.COUNTS.match(part.words) for part in pipeline)
    must_find = step.is_final and not (role == "setup" or counts or first.bodies)
    start = 0 if must_find else max((end for end in ends if end < len(pipeline)), default=0)
    is_endless = known.ENDLESS.match(first.words)
    if len(parts := pipeline[start:]) > 1:
        joint = " ||" if is_endless else ";"
        yield _Wrap("( set -o pipefail; ", parts, f"{joint} agentv_unless_cut $? )")
    if is_endless:
        return
    if ends and ends[0] > 1 and not (must_find or is_used):
        yield from _heeded([first])  # its failure would be taken for that of the search
    for part in pipeline[1:]:
        if known.STOPS_READING.match(part.words):
            yield _Wrap("agentv_patiently ", [part], "")


@cache
def _pipefail_shell() -> list[str]:
    if not shutil.which("sh"):
        return []
    probe = subprocess.run(["sh", "-c", "set -o pipefail"], capture_output=True, check=False)
    if not probe.returncode:
        return ["sh"]
    # An older dash lacks it. These flags make bash read no start-up file, and echo as dash does.
    return ["bash", "-p", "-O", "xpg_echo", "+B"] if shutil.which("bash") else []
