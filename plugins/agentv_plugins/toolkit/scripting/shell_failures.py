"""Keeps a shell script from hiding the failure of a step. A shell would heed only the last."""

from __future__ import annotations

import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from agentv_core import clip
from agentv_plugins.toolkit.scripting.process import Finished
from agentv_plugins.toolkit.scripting.shell_syntax import Command, Part, Script, Step

GREP = r"(?:[ef]?grep|rg)"
"""A pattern for the names of programs that search."""
_QUIET_GREP = rf"{GREP}(?: +-\w+)* +(?:-\w*q|--quiet)"
_FILTER = re.compile(r"(?:tail|tee|cat|head|sort|uniq|cut|tr|sed|wc|nl|fold|column)(?!\S)")
"""These only reshape text, and succeed whatever the program before them did."""
_STOPS_READING = re.compile(r"head(?!\S)|sed\s")
_LOOKS_FOR_ONE = re.compile(rf"{_QUIET_GREP}|{GREP} -m")
_ENDLESS = re.compile(r"yes\b|tail .*-\w*[fF]|.*/dev/(?:u?random|zero)")
_TEST = re.compile(rf"test |\[\[? |cmp |diff -q|{_QUIET_GREP}")
"""These are only there for their status."""
_PROBE = re.compile(rf"{_TEST.pattern}|{GREP} |command -v |which |type |ls |find ")
"""These may well find nothing."""
_LEAVES = re.compile(r"(?:break|continue|exit|return)\b")
_TIDIES = re.compile(r"(?:rm|rmdir|mkdir|p?kill|killall|wait|read|shift|let|echo|printf)\b")
_SAVES_A_SEARCH = re.compile(rf"(?:{GREP}|diff) .*(?<![2<>])>>? *+(?!/dev/null|&)")
_CAPTURES = re.compile(rf"""\w+="?\$\((?!\(|(?:.*[(| ])?(?:{_PROBE.pattern}|diff |expr ))""")
_SETS_ERREXIT = re.compile(r"\bset(?: +-\w+)* +(?:[-+]\w*e|[-+]o errexit)")

_PATIENTLY = 'patiently() { "$@" && cat >/dev/null; }; '
"""It lets the program before it in a pipeline finish, and so have a status of its own."""
_MARK = "agentv-unheeded "
_UNHEEDED = f'exec 7>&2; unheeded() {{ printf "{_MARK}%s %s\\n" $1 "$2" >&7; return $1; }}; '
"""It reports a step on standard error, wherever the step itself sends that."""

Edits = Iterator[tuple[int, str]]


def for_check(command: Command) -> Command:
    """A script that ends at a test which fails, and reports other failures for `unheeded`."""
    return _rewritten(_hashable(command), _check_edits)


def for_target(command: Command) -> Command:
    """A script in which each program of a pipeline counts, and that reports for `unheeded`."""
    return _rewritten(_hashable(command), _target_edits)


def for_setup(command: Command) -> Command:
    """A script that ends at the first step which fails."""
    return _rewritten(_hashable(command), _setup_edits, "set -e; ")


def unheeded(done: Finished) -> tuple[Finished, str | None]:
    """How a script ended, and what to say if it went on after a step had failed."""
    report = rf"{_MARK}(\d+) (.*)\n"
    if not (found := re.search(report, done.stderr)):
        return done, None
    return done._replace(stderr=re.sub(report, "", done.stderr)), (
        f"`{found[2]}` exited with status {found[1]}, and the script went on; "
        "write `|| exit` after it if it must succeed, or `|| true` if it need not"
    )


def _hashable(command: Command) -> str | tuple[str, ...]:
    return command if isinstance(command, str) else tuple(command)


@lru_cache(maxsize=256)
def _rewritten(
    written: str | tuple[str, ...], edits_of: Callable[[Script, Step], Edits], prologue: str = ""
) -> Command:
    command = written if isinstance(written, str) else list(written)
    if not (script := Script.of(command)):
        return command
    edits = [edit for step in script.steps() for edit in edits_of(script, step)]
    added = "".join(text for _, text in edits)
    prologue += _PATIENTLY * ("patiently" in added) + _UNHEEDED * ("unheeded" in added)
    lacks_pipefail = "pipefail" in added and script.shell.rpartition("/")[2] == "sh"
    return script.inserting(prologue, edits).command(_pipefail_shell() if lacks_pipefail else ())


def _check_edits(script: Script, step: Step) -> Edits:
    yield from _pipefail(step, _ends_in_a_filter)
    last = step.parts[-1]
    if _TEST.match(last.words) and not step.is_read:
        yield last.end, " || exit"
    elif not _SAVES_A_SEARCH.match(last.words):
        yield from _reported(script, step)


def _target_edits(script: Script, step: Step) -> Edits:
    yield from _pipefail(step, lambda parts: not any(_LOOKS_FOR_ONE.match(p.words) for p in parts))
    if not _PROBE.match(step.parts[-1].words):
        yield from _reported(script, step)


def _setup_edits(_script: Script, step: Step) -> Edits:
    yield from _pipefail(step, _ends_in_a_filter)
    if len(step.pipelines) > 1 and not _may_fail(step):  # `set -e` passes over `a && b`
        yield step.parts[-1].end, " || exit"


def _reported(script: Script, step: Step) -> Edits:
    first, last = step.parts[0], step.parts[-1]
    runs_a_program = first.node.type in ("command", "subshell") or _CAPTURES.match(first.words)
    is_minor = len(step.parts) == 1 and (_TIDIES.match(first.words) or not runs_a_program)
    has_own_rule = _SETS_ERREXIT.search(" ".join(["set", *script.flags, script.text]))
    if not (step.is_final or is_minor or has_own_rule or _may_fail(step)):
        words = " ".join(f"{part.before} {part.words}" for part in step.parts)
        yield last.end, f" || unheeded $? {shlex.quote(clip(words, 80))}"


def _may_fail(step: Step) -> bool:
    """Whether the script has a use for its status, or the step is a condition with an action."""
    *earlier, last = step.pipelines
    is_a_condition = any(each[-1].is_negated or _PROBE.match(each[-1].words) for each in earlier)
    has_a_fallback = any(part.before == "||" for part in step.parts)
    return step.is_read or is_a_condition or has_a_fallback or bool(_LEAVES.match(last[0].words))


def _ends_in_a_filter(parts: list[Part]) -> bool:
    counts = parts[-1].words.startswith("wc") and _PROBE.match(parts[0].words)
    return bool(_FILTER.match(parts[-1].words)) and not counts


def _pipefail(step: Step, is_wanted: Callable[[list[Part]], bool]) -> Edits:
    """Makes some pipelines fail if any program in them does, other than one that never ends."""
    for pipeline in step.pipelines:
        is_endless = bool(_ENDLESS.match(pipeline[0].words))
        parts = pipeline[is_endless:]
        if is_endless and any(_STOPS_READING.match(part.words) for part in parts[1:]):
            continue  # the programs between them are cut short too
        if len(parts) > 1 and is_wanted(parts) and _pipefail_shell():
            yield parts[0].node.start_byte, "( set -o pipefail; "
            for part in parts[1:]:
                if _STOPS_READING.match(part.words):
                    yield part.node.start_byte, "patiently "
            yield parts[-1].end, " )"


@cache
def _pipefail_shell() -> list[str]:
    if not shutil.which("sh"):
        return []
    probe = subprocess.run(["sh", "-c", "set -o pipefail"], capture_output=True, check=False)
    if not probe.returncode:
        return ["sh"]
    # An older dash lacks it. These flags make bash read no start-up file, and echo as dash does.
    return ["bash", "-p", "-O", "xpg_echo", "+B"] if shutil.which("bash") else []
