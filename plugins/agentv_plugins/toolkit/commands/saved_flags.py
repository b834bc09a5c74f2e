"""The command line that started a run, so that resuming or regrading it needs no repeating.

It names targets and files, which are code to run. So it is kept in the working folder's `.agentv`,
and not in the run folder, which may have come from anyone.
"""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from agentv_core import Runner, conceal, digest
from agentv_plugins.toolkit.data.values import listed


def _file(folder: Path) -> Path:
    return Runner.CACHE / "commands" / f"{digest(str(folder.resolve()))}.json"


def remember(folder: Path, flags: dict[str, Any]) -> None:
    """Note these flags, without secrets, as those of the run in `folder`."""
    with suppress(OSError):  # the working folder may be read-only
        _file(folder).unlink(missing_ok=True)
        if flags:
            _file(folder).parent.mkdir(parents=True, exist_ok=True)
            safe = {name: _unless_secret(value) for name, value in flags.items()}
            _file(folder).write_text(json.dumps(safe), "utf-8")


def _unless_secret(value: Any) -> Any:
    items = listed(value)
    pairs = [dict([item.partition("=")[::2]]) for item in items if isinstance(item, str)]
    return value if conceal([items, pairs]) == [items, pairs] else None


def recall(folder: Path) -> dict[str, Any]:
    """The flags of the run in `folder`, as they were typed. One that held a secret is `None`."""
    try:
        flags: dict[str, Any] = json.loads(_file(folder).read_bytes())
    except (OSError, ValueError):
        return {}
    return flags
