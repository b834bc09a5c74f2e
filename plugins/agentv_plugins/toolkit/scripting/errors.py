"""What the Python and JavaScript runners share: their calls, replies and errors."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from agentv_core import NoVerdictError, redact, to_json

_strictly = json.JSONEncoder(allow_nan=False).encode


class ScriptError(NoVerdictError):
    """The code threw on what it was given, or returned neither text nor data.

    A timeout, a crash or a fault in the code itself is a plain `NoVerdictError`.
    """


class Returned(NamedTuple):
    """What a user's function returned, and how long it took."""

    value: Any
    duration_ms: float
    """The time of the user's function alone."""


def unwrap(reply: Mapping[str, Any]) -> Returned:
    """The value in a reply from a host process or from QuickJS."""
    if "threw" in reply:
        raise ScriptError(redact(reply["threw"])[:2000])
    if "broken" in reply:
        raise NoVerdictError(redact(reply["broken"])[:2000])
    return Returned(reply.get("value"), reply["duration_ms"])


def encode(call: dict[str, Any]) -> str:
    """JSON in ASCII, since QuickJS's binding garbles NULs and lone surrogates."""
    try:
        return _strictly(call)
    except (TypeError, ValueError):
        return json.dumps(json.loads(to_json(call)))
    except RecursionError:
        raise NoVerdictError("the data is nested too deeply for JavaScript") from None


def timed_out(seconds: float) -> NoVerdictError:
    """The error for code that ran past its time limit."""
    return NoVerdictError(
        f"timed out after {seconds:g} s; raise its own time limit, or use --timeout if it has none"
    )
