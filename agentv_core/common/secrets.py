"""Keeps keys out of everything that is printed or stored."""

from __future__ import annotations

import json
import os
import re
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import sha256
from typing import Any
from urllib.parse import quote, unquote

from agentv_core.common.keys import snake
from agentv_core.common.search import Needles

MASK = "[redacted]"

_SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:api|access|account|secret|private|auth|subscription)_?(?:key|token)(?:_id)?"
    r"|api_?keys|secret|(?<!stop_)(?<!eos_)(?<!bos_)(?<!pad_)token|password|passwd|passphrase|credentials?"
    r"|authorization|bearer|cookie)(?:_\d+)?$"
)
_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:KEYS?|PAT|AUTH|PASS|TOKEN|DSN|SALT|JWT)(?:_|$)|_PWD$|WEBHOOK|_HEADERS$"
    r"|API_?KEY|PASSW(?:OR)?D|PASSPHRASE|SECRET|CREDENTIAL|TOKEN$"
)
"""In a setting, `key` is usually a field's name. In the environment it is a secret."""
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|NAME|ENVAR|USER|USERNAME|HOST|DOMAIN|REGION|TYPE|METHOD|MODE|HEADER"
    r"|LIMIT|BUDGET|RATE|ENABLED|ENDPOINT|PROVIDER|(?<!HOOK_)UR[LI])$|^GIT_CONFIG_KEY"
)
_HARMLESS_HEADER = r"content_|accept|user_agent|.*version$|.*beta$|.*referer$|x_title"
_PLAIN_WORD = r"[A-Za-z][a-z]{0,13}"
_LOGIN = r"://([^/:@\s]*):(?:([^/\s]+)@|([^@\s]+)@(?=[\w.-]+[:/]))"
_QUERY_VALUE = r"[?&]([\w.-]+)=([^&#\s]+)"
_SECRET_PARAMETER = r"(?i)key$|token$|secret$|sig$|signature$|passw(?:or)?d$|^pwd$"
_IN_CONNECTION_STRING = (
    r"(?i)(?:^|[;\s])(\w*(?:accountkey|accesskey|signature|password|pwd|secret))=([^;\s]+)"
)
_TOKEN = r"(?=[\w.+/=~-]*\d)(?=[\w.+/=~-]*[A-Za-z])[\w.+/=~-]{16,}"
_IN_COMMAND = (
    r"""(?i)(?:(?:--|\b)[\w-]*(?:api[-_]?key|token|secret|password)["']?(?:=| +|: *)|\bBearer +"""
    rf"""|[?&]code=)["']?({_TOKEN})|://({_TOKEN})@"""
    r"|(?<![\w-])((?:sk-|gh[pousr]_|github_pat_|xox[abp]-|hf_|gsk_|AIza)[\w-]{20,})"
)
"""A key after a flag, a variable or a header that names one, or one with a vendor's prefix."""
_LOGIN_FLAG = r"""\s(?:-[A-Za-z]*u|--user)[ =]["']?[^\s:"']+:(?![a-z]+(?!\S)|/)([^\s"']+)"""
_RANDOM = r"(?=[A-Za-z]{0,11}\d)[A-Za-z0-9]{12}"
"""Whoever knows the path of a webhook can call it, so a part that looks like this is its key."""
_STOCK_PASSWORDS = {"password", "postgres", "changeme", "localhost"}

_VENDORS = {"openai", "anthropic", "azure", "gemini", "google", "mistral", "openrouter", "groq"}

_known = Needles(shortest=6)
_environment: dict[Any, Any] = {}
"""The environment as it was when it was last searched."""


@lru_cache(maxsize=4096)
def _is_secret(name: object) -> bool:
    if _SECRET_NAME.search(snake(name := str(name))):
        return True
    if name.endswith("_key") and name.removesuffix("_key") in _VENDORS:
        return True
    return bool(_SECRET_VARIABLE.search(name)) and not _ABOUT_A_SECRET.search(name)


def _is_placeholder(value: str) -> bool:
    """Masking a value such as `none`, `dummy` or `postgres` would garble outputs."""
    if len(value) < 8:
        return len(value) < 6 or value.isalpha() or value.isdigit()
    return value in _STOCK_PASSWORDS


def _in_json(text: str, *, ascii_only: bool = False) -> str:
    return json.dumps(text, ensure_ascii=ascii_only)[1:-1]


def _remember(secret: str) -> None:
    """Mask this value from now on, in each of the forms in which a server may repeat it."""
    if (secret := secret.strip()) in _known or "{{" in secret or MASK in secret:
        return
    scheme, _, token = secret.partition(" ")
    if token and " " not in token:  # such as `Bearer KEY`
        _remember(token)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            _remember_login(*b64decode(token, validate=True).decode().partition(":")[::2])
    if _is_placeholder(secret):
        return
    if "\n" in secret or "," in secret or secret.startswith("{"):  # a list, a key file or JSON
        for part in set(re.findall(_TOKEN, secret.replace("\\n", " "))) - {secret}:
            _remember(part)
    forms = {secret, secret.lower()}  # a gateway may fold the letter case of headers
    forms |= {quote(form, safe=safe, errors="replace") for form in forms for safe in ("", "/")}
    forms |= {_in_json(form, ascii_only=True) for form in forms}
    for _ in range(2):  # in a server's raw error body, and that again in a row
        forms |= {_in_json(form) for form in forms}
    _known.update(forms)


def _remember_login(user: str, password: str) -> None:
    """The password, the pair in case the password alone is too short, and its `Basic` form."""
    for login in {f"{user}:{password}", unquote(f"{user}:{password}")}:
        _remember(login)
        _remember(login.partition(":")[2])
        _remember(b64encode(login.encode(errors="replace")).decode())


def _remember_within(text: str, variables: Iterable[str] = ()) -> None:
    """Mask the secrets inside URLs and connection strings. `variables` are the suite's values."""
    if "://" in text:
        for user, *password in re.findall(_LOGIN, text):
            _remember_login(user, "".join(password))
        for host, path in re.findall(r"://([^/\s]*+)(/[^\s?#]*+)", text):
            if "hook" in (host + path).lower():
                for part in re.findall(r"[\w-]+", path):
                    if re.search(_RANDOM, part):
                        _remember(part)
        if parameters := re.findall(_QUERY_VALUE, text):
            from_environment = {*os.environ.values(), *variables}
            for name, value in parameters:
                if re.search(_SECRET_PARAMETER, name) or unquote(value) in from_environment:
                    _remember(value)
                    _remember(unquote(value))
    if 16 <= len(text) < 10_000:
        for found in re.findall(_IN_COMMAND, text):
            _remember("".join(found))
        for password in re.findall(_LOGIN_FLAG, text):
            _remember(password)
    if "=" in text:
        for name, value in re.findall(_IN_CONNECTION_STRING, text):
            _remember(f"{name}={value}" if _is_placeholder(value) else value)


def remember_environment() -> None:
    """Mask the environment's secrets, which are told by their names or by their shape."""
    # Comparing the undecoded variables takes a hundredth of the time, which `grade` needs.
    if (raw := vars(os.environ).get("_data", os.environ)) != _environment:
        conceal({name.upper(): value for name, value in os.environ.items()})
        _environment.clear()
        _environment.update(raw)


def remember_keys_in(data: Mapping[str, Any], depth: int = 8) -> None:
    """Mask what is plainly a key among a test's vars. A mere `password` may be what it is about."""
    for name, value in data.items():
        if isinstance(value, str):
            for token in re.findall(_TOKEN, value[:10_000]) if _is_secret(name) else ():
                _remember(token)
        elif depth and isinstance(value, (dict, list)):
            for item in [value] if isinstance(value, dict) else value:
                if isinstance(item, dict):
                    remember_keys_in(item, depth - 1)
                elif isinstance(item, str) and _is_secret(name):
                    remember_keys_in({name: item})


def conceal(settings: Any) -> Any:
    """A copy of some settings without their secrets, which are masked everywhere from now on."""
    variables = settings.get("env") if isinstance(settings, Mapping) else None
    values = list(map(str, variables.values())) if isinstance(variables, Mapping) else []
    for text, is_secret in _texts(settings, is_secret=False):
        if is_secret:
            _remember(text)
        _remember_within(text, values)
    return _masked(settings, is_secret=False)


def _items(settings: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, bool]]:
    """Each key with its value, and whether the key says that the value is a secret."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and str(key).lower().endswith("headers"):
            yield key, _Headers(value), False
        elif isinstance(settings, _Headers):
            yield key, value, _may_hold_key(str(key), value)
        else:
            yield key, value, _is_secret(str(key))


class _Headers(dict[Any, Any]):
    """A mapping in which any value may be a key."""


def _may_hold_key(header: str, value: object) -> bool:
    """Any header may, but masking the value of `X-Env: production` would garble outputs."""
    name = snake(header)
    if _is_secret(name) or _is_secret(name.upper()):
        return True
    return not re.match(_HARMLESS_HEADER, name) and not re.fullmatch(_PLAIN_WORD, str(value))


def _is_long_number(value: object) -> bool:
    return isinstance(value, int) and abs(value) >= 10**7


def _texts(settings: Any, *, is_secret: bool) -> Iterator[tuple[str, bool]]:
    if isinstance(settings, str) or (is_secret and _is_long_number(settings)):
        yield str(settings), is_secret
    elif isinstance(settings, Mapping):
        for _, value, holds_one in _items(settings):
            yield from _texts(value, is_secret=holds_one)
    elif isinstance(settings, (list, tuple)):
        if any(isinstance(item, str) and item.startswith("-") for item in settings):
            yield " ".join(map(str, settings)), False  # a command, whose flag may name a key
        for item in settings:
            yield from _texts(item, is_secret=is_secret)


def _masked(settings: Any, *, is_secret: bool) -> Any:
    if is_secret and (isinstance(settings, str) or _is_long_number(settings)):
        return MASK
    if isinstance(settings, Mapping):
        return {key: _masked(value, is_secret=holds) for key, value, holds in _items(settings)}
    if isinstance(settings, (list, tuple)):
        return [_masked(item, is_secret=is_secret) for item in settings]
    return redact(settings)


def redact(value: Any) -> Any:
    """Text, or JSON-like data, with every known secret masked."""
    return _replaced(value, lambda _: MASK) if _known else value


def disguise(value: Any) -> Any:
    """The same with a made-up key for each secret, so that a judge can still see one was leaked."""
    return _replaced(value, _look_alike) if _known else value


@cache
def _look_alike(secret: str) -> str:
    made_up = sha256(str(_look_alike.cache_info().currsize).encode()).hexdigest() * 4
    return ("sk-" * secret.startswith("sk-") + made_up)[: len(secret)]


def _replaced(value: Any, stand_in: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return _known.replace(value, stand_in)
    if isinstance(value, dict):
        return {_replaced(k, stand_in): _replaced(item, stand_in) for k, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, stand_in) for item in value]
    return value


def knows_secrets() -> bool:
    return bool(_known)


def holds_secret(serialised: bytes) -> bool:
    """Whether some UTF-8 JSON has a known secret in it."""
    return bool(_known) and _known.occur_in(serialised.decode())
