"""Fills vars into inline code so that they stay data."""

from __future__ import annotations

import ast
import json
import os
import re
import warnings
from contextlib import suppress

from agentv_core import Scope, SuiteError, clip
from agentv_plugins.toolkit.files.references import is_reference

_SLOT = r"\{\{.*?\}\}"
_MARK = os.urandom(8).hex()
"""Brackets what a slot printed. No var can hold it, so none can end the bracket early."""
_MARKED = re.compile(rf"(?s){_MARK}([^:]*):(.*?){_MARK}")
_BLANK = rf"{_MARK}(?:pattern|[rfb]*[\"'`]+):{_MARK}"
_BLANK_SEARCH = re.compile(
    rf"""(?:(?<!\])\.(?:includes|(?i:startswith|endswith)|indexOf|find|search|match)|RegExp)
        \(\s*r?["'`/]{_BLANK}["'`/]
    |["']{_BLANK}["'](?:\.\w+\(\))*\s+(?:not\s+)?in\s+(?:str\()?output\b
    |/{_BLANK}/\w*\.test\(""",
    re.VERBOSE,
)
_INERT = re.compile(r"[-+]?[\d.]+(?:e[-+]?\d+)?|[<>]=?|[=!]==?")


def _tokens(comment: str, quotes: str, pattern: str = "(?!)") -> re.Pattern[str]:
    """Tags, slots, comments, string literals and JavaScript's patterns."""
    text = rf"(?:{_SLOT}|\\.|(?!(?P=quote))[^\\])*+"
    literal = rf"(?P<prefix>\b[rRfFbB]{{1,2}})?(?P<quote>{quotes}){text}(?P=quote)"
    tag = r"\{%-?\s*raw\s*-?%\}.*?\{%-?\s*endraw\s*-?%\}|\{%.*?%\}|\{#.*?#\}"
    return re.compile(
        rf"(?s)(?P<tag>{tag})|\.?{_SLOT}|(?P<comment>{comment})|(?P<pattern>{pattern})|{literal}"
    )


_PYTHON = _tokens(r"#[^\n]*", "'''|\"\"\"|'|\"")
_JAVASCRIPT = _tokens(
    r"//[^\n]*|/\*.*?\*/",
    "'|\"|`",
    r"(?:^|(?<![\w)\]}\s])|(?<=\breturn))\s*/(?![/*])(?:\\.|[^/\\\n])+/",
)


def render_code(source: str, scope: Scope, *, python: bool) -> str:
    """Only a slot that is all of the source, as in `{{ check }}`, asks for a var's code."""

    def mark(token: re.Match[str]) -> str:
        def marked(slot: re.Match[str]) -> str:
            place = _place(token, token[0][: slot.start()], python)
            return f"{_MARK}{place}:{slot[0]}{_MARK}"

        return token[0] if token["tag"] else re.sub(_SLOT, marked, token[0], flags=re.DOTALL)

    is_one_slot = re.fullmatch(r"\{\{[^{}]*\}\}", source.strip())
    if is_reference(source) or is_one_slot:
        return str(scope.render(source))
    if scope.variables is None:
        return source
    rendered = scope.render((_PYTHON if python else _JAVASCRIPT).sub(mark, source))
    try:
        _refuse_blank_search(rendered)
        return _MARKED.sub(lambda found: _as_data(found[2], found[1], python), rendered)
    except SuiteError as error:
        scope.refuse(error)
        return str(scope.render(source))


def _refuse_blank_search(marked: str) -> None:
    """Code that also uses the blank var elsewhere may well allow for it."""
    if f":{_MARK}" in marked and "vars" not in marked:
        searches = len(_BLANK_SEARCH.findall(marked))
        if searches and searches == len(re.findall(_BLANK, marked)):
            raise SuiteError(
                "looks for a var that is empty, so it would match every output; "
                "give the var a value in this test"
            )


def _place(token: re.Match[str], before: str, python: bool) -> str:
    """What a slot stands in. For a string literal, that is how the literal opens."""
    if token["comment"] or token["pattern"]:
        return "comment" if token["comment"] else "pattern"
    if not token["quote"]:
        return "member" if before else "code"
    before = re.sub(_SLOT, "", before)
    if token["quote"] == "`" and before.rfind("${") > before.rfind("}"):
        return "code"
    return f"{(token['prefix'] or '').lower() * python}{token['quote']}"


def _as_data(text: str, place: str, python: bool) -> str:
    if place == "comment":
        return ""
    if place == "pattern":
        escapes = {"/": r"\/", "\n": r"\n", "\r": r"\r", "\\": r"\\"}
        return re.sub(r"\\.|[/\n\r\\]", lambda found: escapes.get(found[0], found[0]), text)
    if place == "member" and re.fullmatch(r"(?!.*__)\w+(?:\.\w+|\[\d+\])*", text):
        return text
    if place in ("code", "member"):
        return _literal(text, python)
    quote = place.lstrip("rfb")
    if "r" in place:  # a raw literal has no escapes: end it, and start another
        return f"{quote} {'b' * ('b' in place)}{text!r} {place}"
    escaped = json.dumps(text, ensure_ascii=False)[1:-1].replace("'", r"\'")
    if "f" in place:
        return re.sub(r"[{}]", r"\g<0>\g<0>", escaped)
    return escaped if python else re.sub(r"[`$]", r"\\\g<0>", escaped)


def _literal(text: str, python: bool) -> str:
    """A number, a comparison sign, or values with commas between them, in the code's language."""
    if _INERT.fullmatch(text.strip()):
        return text
    for read in (json.loads, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError),
            warnings.catch_warnings(action="ignore"),
        ):
            values = read(f"[{text}\n]")
            if isinstance(values, list):
                return ", ".join(map(repr if python else json.dumps, values))
    raise SuiteError(
        f"a var's text, '{clip(text, 60)}', would run as code; "
        "put quotes around its {{ }}, or read it from `context`"
    )
