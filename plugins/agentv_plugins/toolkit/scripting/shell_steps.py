"""Works out what a script does with the exit status of each of its steps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentv_plugins.toolkit.scripting.shell_syntax import Part, Step

Pipeline = list[Part]

_GIVES_UP = re.compile(r"exit(?! 0)")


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

    def is_tested(self, pipeline: Pipeline) -> bool:
        """Whether the step expects that this pipeline may fail."""
        later = self.parts[self.parts.index(pipeline[-1]) + 1 :]
        fallbacks = (part.words for part in later if part.before == "||")
        return pipeline[0].is_negated or not all(map(_GIVES_UP.match, fallbacks))


def in_context(
    steps: list[Step], *, is_read: bool = False, is_final: bool = True, is_last_read: bool = False
) -> Iterator[StepInContext]:
    """Each step, and then those inside it."""
    for step, following in zip(steps, [*steps[1:], None], strict=False):
        next_line = following.parts[0].words.partition("\n")[0] if following else ""
        read = is_read or step.in_background or "$?" in next_line or "PIPESTATUS" in next_line
        read |= is_last_read and not following
        yield (own := StepInContext(step.parts, read, is_final and not following))
        for pipeline in own.pipelines:
            for keyword, inner in (body for part in pipeline for body in part.bodies):
                is_asked = keyword in ("if", "elif", "while", "until", "function")
                yield from in_context(
                    inner,
                    is_read=read or own.is_tested(pipeline) or is_asked,
                    is_final=own.is_final and keyword != "do",
                    is_last_read=keyword != "do" and pipeline[-1] is not step.parts[-1],
                )
