"""Templates that are filled in when there is an output: the names they have, and their mistakes."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from agentv_core import Context, Keys, Scope, SuiteError, digest, to_json
from agentv_plugins.toolkit.data.values import strings_in

OUTPUT_NAMES = ("output", "output_text", "completion", "candidate_answer")
_SECTIONS = {
    "question": ("input", "input_text", "question"),
    "reference_answer": ("expected_output", "expected_output_text", "reference_answer"),
    "goal": ("criteria", "expected_outcome"),
    "tool_calls": ("tool_calls", "trajectory"),
    "transcript": ("transcript",),
    "file_changes": ("file_changes",),
}
NAMES = frozenset({*OUTPUT_NAMES, "answer", "metadata", "metadata_json"}.union(*_SECTIONS.values()))
"""What every judged check can print, beside the test's vars."""
TARGET_NAMES = (*OUTPUT_NAMES, "answer", "tool_calls", "trajectory", "transcript", "file_changes")
OPTIONAL_NAMES = (*_SECTIONS["reference_answer"], *_SECTIONS["goal"])

_TAG = re.compile(r"\{[{%]([^{}]*)")
_WORD = re.compile(r"""(?<![.\w])[A-Za-z_]\w*|"[^"]*"|'[^']*'""")
_ENV = re.compile(r"""\benv(?:\.|\[["'])(\w+)""")
_ENCLOSED = re.compile(r"<([\w-]+)>(\s*\{\{[^{}]*\}\}\s*)</\1>")


def mentioned(written: Any) -> set[str]:
    """The words inside the tags of some templates."""
    tags = (tag for text in strings_in(written) for tag in _TAG.findall(text))
    return {word for tag in tags for word in _WORD.findall(tag)}


def shows_output(written: Any, variables: Collection[str]) -> bool:
    """`answer` is an early name for the output, unless the test has a var of that name."""
    names = mentioned(written)
    return not names.isdisjoint(OUTPUT_NAMES) or ("answer" in names and "answer" not in variables)


def env_used(written: Any, env: Mapping[str, str]) -> dict[str, str]:
    names = (name for text in strings_in(written) for name in _ENV.findall(text))
    return {name: env[name] for name in names if name in env}


def require_known(written: Any, names: Collection[str]) -> None:
    for text in strings_in(written):
        for name in Scope.template(text).printed:
            if name not in names:
                raise SuiteError(
                    f"the template prints an {Keys.unknown('name', name, sorted(names))}"
                )


def variables(ctx: Context, seen: Mapping[str, str]) -> dict[str, Any]:
    metadata = ctx.test.metadata or {}
    return {
        **{name: seen[section] for section, names in _SECTIONS.items() for name in names},
        **({"transcript": seen["output"]} if ctx.turns else {}),
        "metadata": metadata,
        "metadata_json": to_json(metadata),
        "vars": ctx.vars,
        "answer": seen["output"],
        **ctx.vars,
        **dict.fromkeys(OUTPUT_NAMES, seen["output"]),
    }


def filled(written: Any, names: Mapping[str, Any]) -> Any:
    """Filled in once, so that no value is read as a template. Every name must be defined."""
    if isinstance(written, list):
        return [filled(item, names) for item in written]
    if isinstance(written, dict):
        return {key: filled(item, names) for key, item in written.items()}
    if not isinstance(written, str):
        return written
    require_known(written, names)
    return Scope.template(_ENCLOSED.sub(lambda tags: _sealed(tags, names), written)).render(names)


def _sealed(tags: re.Match[str], names: Mapping[str, Any]) -> str:
    """Tags around a value that would close them get a code, which that value cannot hold."""
    inside = to_json([names.get(name) for name in sorted(mentioned(tags[2]))])
    if f"</{tags[1].lower()}" not in inside.lower():
        return tags[0]
    tag = f"{tags[1]}-{digest(inside)[:12]}"
    return f"<{tag}>{tags[2]}</{tag}>"
