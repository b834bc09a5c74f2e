"""The JavaScript, or the function in a file, that a key of the config holds."""

from __future__ import annotations

import re
from typing import Any

from agentv_core import NoVerdictError, Target, TargetError
from agentv_plugins.toolkit.files.references import Reference, is_reference
from agentv_plugins.toolkit.scripting.javascript import Snippet, snippet
from agentv_plugins.toolkit.scripting.user_code import (
    call_file,
    check_file,
    code_digest,
    time_limit,
)


class Code:
    def __init__(self, source: str, name: str, parameters: str, target: Target) -> None:
        """`name` is that of the function to call in a file whose reference names none."""
        self.source, self.name, self._env = source, name, target.env
        self._code: Snippet | Reference
        if is_reference(source):
            self._code = check_file(Reference.parse(source, target.base_dir), target.env, name)
        else:
            code = snippet(source, parameters, lenient=True)
            self._code = code.placed(target.base_dir, target.env).require()
            used = re.findall(r"\w+", code.body)
            self._needs = [
                not {"arguments", "eval", name}.isdisjoint(used) for name in parameters.split(", ")
            ]

    async def __call__(self, *args: Any) -> Any:
        code = self._code
        try:
            if isinstance(code, Snippet):
                # Handing over a reply costs more than most code that reads one.
                given = [
                    arg if needed else None for arg, needed in zip(args, self._needs, strict=True)
                ]
                return await code.call(given, code.time_limit)
            return await call_file(code, self.name, args, timeout=time_limit(code), env=self._env)
        except NoVerdictError as error:
            raise TargetError(f"{self.name} failed: {error}") from None

    def digests(self) -> list[str]:
        """A hash of its file, if it has one."""
        return [code_digest(self._code)] if isinstance(self._code, Reference) else []
