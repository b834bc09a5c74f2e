"""Environment variables: `.env` files, a suite's `env`, and the placeholders that read them."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any

from agentv_core import Keys, Scope, SuiteError, conceal
from agentv_plugins.toolkit.data.values import printed
from agentv_plugins.toolkit.files.references import read_text

PLACEHOLDER = r"""\{\{-?\s*env(?:\.(\w+)|\[['"]([^'"]+)['"]\])([^{}]*?)-?\}\}"""
_EITHER = PLACEHOLDER + r"|\$\{\{\s*([A-Za-z_]\w*)\s*\}\}"
_TYPED = r"true|false|-?(?:0|[1-9]\d{0,6})(?:\.\d+)?"
_TEXT_KEYS = (
    "id",
    "label",
    "name",
    "model",
    "api_key",
    "value",
    "input",
    "command",
    "url",
    "assert",
    "assertions",
    "version",
)


def folders_above(start: Path) -> Iterator[Path]:
    """A folder and its parents as far as the repository's root, then the working folder."""
    seen = []
    for folder in (start, *start.parents):
        seen.append(folder)
        yield folder
        if (folder / ".git").exists():
            break
    if Path.cwd() not in seen:
        yield Path.cwd()


class Environment:
    def __init__(self, base_dir: Path, files: Sequence[Path], own: Mapping[str, Any]) -> None:
        """`own` wins, then the named `files`, the process's variables, and the nearest `.env`.

        The process's environment is never changed: `overlay` goes with each target and script.
        """
        found = [path for folder in folders_above(base_dir) if (path := folder / ".env").is_file()]
        process = dict(os.environ)
        self.overlay = {k: v for k, v in _read(found[::-1]).items() if k not in process}
        self.overlay |= _read(files)
        self.variables = process | self.overlay
        for name, written in own.items():
            unset: list[str] = []
            value = self.expand(written, unset.append)
            if not unset and value is not None:
                self.overlay[name] = self.variables[name] = printed(value)
        conceal(self.overlay)

    def with_own(self, own: Mapping[str, Any]) -> Environment:
        """This environment under a provider's own `env`."""
        inner = copy(self)
        filled = self.expand(dict(own), lambda _: None)
        settled = {name: printed(value) for name, value in filled.items() if "{{" not in str(value)}
        inner.variables = self.variables | settled
        return inner

    def expand(
        self,
        value: Any,
        unset: Callable[[str], object] | None = None,
        *,
        older: bool = False,
        skip: Collection[str] = (),
        types: bool = False,
        _key: str = "value",
    ) -> Any:
        """Data with its `{{ env.X }}`, and if `older` its `${{ X }}`, replaced.

        A missing variable is a mistake, unless there is an `unset` to give its name to; then its
        placeholder stays. Whatever is under a key in `skip` stays as it is. With `types`, a lone
        placeholder becomes the number or boolean that it holds, unless its key asks for text.
        """
        again = partial(self.expand, unset=unset, older=older, skip=skip, types=types)
        if isinstance(value, (list, dict)):
            expanded = value.copy()
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if (name := Keys.snake(key) if isinstance(value, dict) else _key) not in skip:
                    try:
                        expanded[key] = again(item, _key=name)
                    except SuiteError as error:
                        raise error.under(key) from None
            return expanded
        if not isinstance(value, str) or "{{" not in value:
            return value
        pattern = re.compile(_EITHER if older else PLACEHOLDER)

        def replace(found: re.Match[str]) -> str:
            name, filters = found[1] or found[2] or found[4], (found[3] or "").strip()
            if name in self.variables:
                conceal({name: self.variables[name]})
            if filters and (name in self.variables or re.search(r"\b(default|d|or)\b", filters)):
                compiled = Scope.template(found[0])
                uses_vars = set(compiled.printed) - {"env"}
                return found[0] if uses_vars else compiled.render({"env": self.variables})
            if name in self.variables:
                return self.variables[name]
            if found.lastindex == 4 and not name.isupper():  # `${{ price }}` is an amount
                return found[0]
            if unset:
                unset(name)
            # A tag may guard it, which the template will show; `${{ env.X }}` is a CI workflow's.
            elif "{%" not in value and not value.endswith("$", 0, found.start()):
                raise SuiteError(
                    f"{name} is not set; set it, or write {{{{ env.{name} | default('') }}}}"
                )
            return found[0]

        text = pattern.sub(replace, value)
        is_typed = types and _key not in _TEXT_KEYS and pattern.fullmatch(value)
        return json.loads(text) if is_typed and re.fullmatch(_TYPED, text) else text


def _read(files: Sequence[Path]) -> dict[str, str]:
    values: dict[str, str] = {}
    for path in files:
        from dotenv import dotenv_values

        pairs = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
        values |= {name: value for name, value in pairs.items() if value is not None}
    return values
