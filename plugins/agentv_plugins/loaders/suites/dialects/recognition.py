"""Which dialect a test is in. Promptfoo's and AgentV's look alike, and read a few things apart."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from agentv_core import Keys, SuiteError
from agentv_plugins.loaders.suites.vocabulary import DIALECTS
from agentv_plugins.toolkit.data.values import listed

_PROMPTFOO_KEYS = frozenset(
    {"defaultTest", "evaluateOptions", "commandLineOptions", "assertionTemplates"}
    | {"derivedMetrics", "outputPath", "sharing", "writeLatestResults"}
)
_AGENTV_KEYS = frozenset({"target", "execution", "assert", "assertions", "governance"})
_SCHEMA_COMMENT = r"(?m)^#.*\$schema[=:] *(\S+)"
_OWN_PROVIDER = r"(?!(?:echo|https?)$)[\w-]+"
"""A name from `.agentv/`, or one of AgentV's backends. Promptfoo knows neither."""


class Dialect(NamedTuple):
    is_agentv: bool
    is_certain: bool

    def require_certain(self, subject: str, promptfoo: str, agentv: str, *path: str) -> None:
        """Refuse to guess about something that each dialect reads in its own way."""
        if not self.is_certain:
            raise SuiteError(
                f"the suite does not show its dialect, and {subject} {promptfoo} in Promptfoo's "
                f"but {agentv} in AgentV's; add the line `dialect: promptfoo` or "
                "`dialect: agentv` at the top of the suite",
                *path,
            )


class Dialects(NamedTuple):
    """AgentV needs an `id` on every test and Promptfoo has none, so an `id` can raise a doubt.

    It never changes which dialect a test with prompts is read in.
    """

    with_id: Dialect
    without_id: Dialect
    direct: Dialect
    """For a test with its own `input`, in a suite with no `prompts`."""


def recognise(
    written: Mapping[str, Any], root: Mapping[str, Any], name: str, text: str
) -> Dialects:
    """`written` has the keys as they were spelt, and `root` under their proper names."""
    if declared := _declared(root, name, text):
        return Dialects(*[Dialect(declared == "agentv", True)] * 3)
    is_named = "name" in root or re.search(r"(?i)(^|\.)eval\.\w+$", name)
    agentv = bool(
        name.startswith("EVAL.")
        or not _AGENTV_KEYS.isdisjoint(written)
        or (is_named and all(map(_is_agentvs, listed(root.get("providers")))))
    )
    promptfoo = not _PROMPTFOO_KEYS.isdisjoint(written)
    return Dialects(
        Dialect(agentv, agentv != promptfoo), Dialect(agentv, not agentv), Dialect(True, True)
    )


def _declared(root: Mapping[str, Any], name: str, text: str) -> str | None:
    if (declared := root.get("dialect")) is not None:
        if (declared := str(declared).lower()) not in DIALECTS:
            raise SuiteError(Keys.unknown("dialect", declared, DIALECTS), "dialect")
        return str(declared)
    comments = re.findall(_SCHEMA_COMMENT, top) if "$schema" in (top := text[:2000]) else []
    schema = " ".join([str(root.get("$schema")), *comments])
    if name.lower().startswith("promptfoo") or "promptfoo" in schema:
        return "promptfoo"
    return "agentv" if "agentv-eval" in schema else None


def _is_agentvs(provider: Any) -> bool:
    if isinstance(provider, dict):
        provider = provider.get("provider") or provider.get("id") or provider.get("name")
    return isinstance(provider, str) and bool(re.fullmatch(_OWN_PROVIDER, provider))
