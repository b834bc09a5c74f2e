"""Works out what a script does with the exit status of each of its steps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentv_plugins.toolkit.scripting.shell_syntax import Part, Step

Pipeline = list[Part]


class StepInContext(NamedTuple):
    parts: list[Part]
    is_read: bool
    """The script does something with its status, or runs it in the background."""
    is_final: bool
    """Its status becomes that of the script."""

    @property
    def pipelines(self) -> list[Pipeline]:
        found: list[Pipeline] = []
        for part in self.parts:
            if part.before in ("|", "|&"):
                found[-1].append(part)
            else:
                found.append([part])
        return found


def in_context(
    steps: list[Step], *, is_read: bool = False, is_final: bool = True
) -> Iterator[StepInContext]:
    """Each step, and then those inside it."""
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        next_line = following.parts[0].words.partition("\n")[0] if following else ""
        read = is_read or step.in_background or "$?" in next_line or "PIPESTATUS" in next_line
        yield (own := StepInContext(step.parts, read, is_final and not following))
        pipelines = own.pipelines
        for pipeline, after in zip(pipelines, [*pipelines[1:], None], strict=True):
            is_tested = bool(after and not _gives_up(after)) or pipeline[0].is_negated
            for keyword, inner in (body for part in pipeline for body in part.bodies):
                is_asked = keyword in ("if", "elif", "while", "until", "function")
                yield from in_context(
                    inner,
                    is_read=read or is_tested or is_asked,
                    is_final=own.is_final and keyword != "do",
                )


def _gives_up(pipeline: Pipeline) -> bool:
    return pipeline[0].before == "||" and bool(re.fullmatch(r"exit(?! 0).*", pipeline[0].words))
