"""What a failed call means: try again, slow down, or stop."""

from __future__ import annotations

import re

from agentv_core import TargetError, clip, redact
from agentv_plugins.targets.models.replies import dig, unread
from agentv_plugins.targets.models.wire import Exchange
from agentv_plugins.toolkit.certificates import untrusted
from agentv_plugins.toolkit.retry_after import retry_after
from agentv_plugins.toolkit.unreachable import causes, turned_away, unreachable

_NOISE = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception|Timeout)(?: \w+Error)?(?::| -) ?)+")
_PERMANENT = re.compile(
    r"(?i)api[ _-]?key.{0,20}(?:not valid|invalid|missing|must be set|required)"
    r"|(?:invalid|incorrect|missing).{0,20}(?:api[ _-]?key|credentials)|unable to locate cred"
    r"|model_not_found|invalid model|unknown model|not a valid model|LLM Provider NOT provided"
    r"|model \S+ (?:not found|does not exist)|model identifier is invalid|credit balance"
    r"|key limit exceeded"
)
_ABOUT_THE_PROMPT = re.compile(
    r"(?i)context.{0,10}(?:window|length)|content.{0,12}(?:policy|filter)|moderation|flagged"
    r"|guardrail|prompt.{0,20}(?:blocked|injection)"
)
_ABOUT_THE_SCHEMA = re.compile(r"(?i)response[_ ]format|schema|structured output|grammar")


class RefusedError(TargetError):
    """The endpoint objects to the request's form, perhaps to the schema in it."""


def failure(error: Exception, exchange: Exchange) -> TargetError:
    """Our account of an exception from litellm."""
    if known := exchange.objection or untrusted(error):
        return known
    text = redact(str(error)).partition("Traceback (most recent call last)")[0]
    said = clip(_NOISE.sub("", text), 500) or type(error).__name__
    for cause in causes(error):
        if isinstance(cause, ImportError):
            return TargetError(
                f"litellm needs another package for this vendor: {cause}", fatal=True
            )
    proxy = exchange.proxy()
    if exchange.url and (known := unreachable(error, exchange.url, proxy)):
        known.fatal = True  # once any retries are spent, the other prompts would fare no better
        return known
    if proxy and exchange.status == 407:
        return turned_away(exchange.status, exchange.url, proxy)
    if exchange.status is None:
        # No reply was seen, so the status is litellm's guess: 500 for a connection that broke.
        guessed = _of_status(getattr(error, "status_code", 0) or 0, said, text, exchange)
        guessed.args = (said,)
        return guessed
    result = _of_status(exchange.status, said, text, exchange)
    result.partial = unread(exchange)
    return result


def _of_status(status: int, said: str, text: str, exchange: Exchange) -> TargetError:
    if status == 200 and isinstance(code := dig(exchange.body, "error.code"), int):
        status = code if 400 <= code < 600 else status  # a gateway had already sent its headers
    if 300 <= status < 400:
        said = f"it redirects to {redact(exchange.headers.get('location', ''))}"
    message, wait = f"HTTP {status}: {said}", _wait(exchange)
    if status in (429, 529) or (status == 402 and wait is not None):
        spent = "insufficient_quota" in f"{text} {exchange.body}"
        return TargetError(message, throttled=not spent, retry_after=wait, fatal=spent)
    if 400 <= status < 500 and _ABOUT_THE_PROMPT.search(text):
        return TargetError(message)
    if status not in (200, 401, 403) and _ABOUT_THE_SCHEMA.search(text):
        return RefusedError(message, transient=status >= 500)
    if _PERMANENT.search(text) or _is_lasting(status, text, exchange):
        return TargetError(message, fatal=True)
    if status in (400, 422):
        return RefusedError(message)
    return TargetError(
        message, transient=status in (200, 408, 409) or status >= 500, retry_after=wait
    )


def _is_lasting(status: int, text: str, exchange: Exchange) -> bool:
    """Whether every other prompt would be turned away too."""
    if status == 402:
        return "fewer max_tokens" not in text  # there is credit, though not for this request
    if status == 403:  # OpenRouter's, and a firewall's page, are about what was sent
        where = f"{exchange.vendor} {exchange.arguments.get('api_base')}"
        return bool(exchange.body) and "openrouter" not in where
    return status in (401, 404)


def _wait(exchange: Exchange) -> float | None:
    if (seconds := retry_after(exchange.headers)) is not None:
        return seconds
    details = dig(exchange.body, "error.details")
    for detail in details if isinstance(details, list) else ():
        if found := re.fullmatch(r"(\d+(?:\.\d+)?)s", str(dig(detail, "retryDelay"))):  # Google's
            return float(found[1])
    return None
