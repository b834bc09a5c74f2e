"""What a target's code reads besides the prompt, so that a change to it counts when resuming."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentv_core import SuiteError, conceal, digest
from agentv_plugins.toolkit.data.values import present
from agentv_plugins.toolkit.files.references import expand, is_reference, split_reference, version

_HASHED_UP_TO = 8 * 2**20
_IN_CODE = re.compile(
    r"""(?:\benviron(?:\.get\(|\[)|\bgetenv\(|\benv\[)\s*["'](\w+)|\bprocess\.env\.(\w+)"""
)
_IN_SHELL = re.compile(r"\$\{?([A-Z_][A-Z0-9_]*)")
_INCIDENTAL = {"PATH", "PWD", "OLDPWD", "HOME", "TMPDIR", "PYTEST_CURRENT_TEST"}


def config_digests(config: Any, base_dir: Path) -> list[str]:
    """Hashes of the files that a provider's config refers to, at any depth."""
    return [
        digest(path) if path.stat().st_size < _HASHED_UP_TO else str(version(path))
        for path in _referred(config, base_dir)
    ]


def _referred(value: Any, base_dir: Path) -> Iterator[Path]:
    if isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _referred(item, base_dir)
    elif is_reference(value):
        with suppress(SuiteError):  # the target may be the one to make it
            for path in expand(split_reference(value)[0], base_dir):
                yield from sorted(filter(Path.is_file, [path, *path.rglob("*")]))


def variables_read(files: Iterable[Path], env: Mapping[str, str], line: str = "") -> list[str]:
    """The environment variables that some code or a shell line names, as `NAME=value`.

    A secret's value is left out: a new key does not make another target.
    """
    names = set(_IN_SHELL.findall(line))
    for file in files:
        with suppress(OSError), file.open(encoding="utf-8", errors="replace") as code:
            names.update(map("".join, _IN_CODE.findall(code.read(2**20))))
    values = {name: env.get(name, os.environ.get(name)) for name in sorted(names - _INCIDENTAL)}
    shown = conceal(present(**values))
    return [f"{name}={value}" for name, value in shown.items()]
