"""Respells the parts of Nunjucks' syntax that Jinja cannot read."""

from __future__ import annotations

import re

EXACTLY = "_exactly"
"""`a === b` becomes `a == _exactly == b`, which has the same precedence."""
WORDS = "_words_"
"""Starts the name of each var that holds a piece of the template's plain text."""
RETURN = "\x1d"
"""Stands in for a carriage return, which Jinja would drop. It is white space too."""

_OPENING = re.compile(r"\{%-?\s*(raw|verbatim)\s*-?%\}|\{[{%#]")
_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
    | (?<![\w.])r/(?P<pattern>(?:[^/\\]|\\.)++)/(?P<flags>[gimy]*)
    | [=!]== | (?<![\w.])elseif\b | %\} | [{}]""",
    re.VERBOSE | re.DOTALL,
)
_RESPELT = {"===": f" == {EXACTLY} == ", "!==": f" != {EXACTLY} != ", "elseif": "elif"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def _literal(text: str) -> str:
    return ascii(text.replace(RETURN, "\r"))


def _respelt(token: re.Match[str]) -> str:
    if token["text"]:
        return _literal(re.sub(r"(?s)\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), token[0][1:-1]))
    if token["pattern"]:
        return f"({_literal(token['pattern'])}|_pattern('{token['flags']}'))"
    return _RESPELT.get(token[0], token[0])


def _end_of_tag(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] == "%}":
            return token.end()
        if token[0] == "}" and not depth:
            return token.end() + 1
        depth += (token[0] == "{") - (token[0] == "}")
    return len(text)


def _lifted(text: str, words: dict[str, str]) -> str:
    """A tag that prints the text, which goes into `words`. White space stays, to be trimmed."""
    if not (own := text.strip()):
        return text
    words[name := f"{WORDS}{len(words)}"] = own.replace(RETURN, "\r")
    lines = "\n" * own.count("\n")
    return text.replace(own, f"{{{{{name}{lines}}}}}", 1)


def as_jinja(text: str) -> tuple[str, dict[str, str]]:
    """The same template on the same lines, and its plain text as vars.

    So templates that differ only in their words are compiled once. What is malformed is left for
    Jinja to report.
    """
    text = text.replace("\r", RETURN)
    parts, position = [], 0
    words: dict[str, str] = {}
    while opening := _OPENING.search(text, position):
        start = opening.end()
        if opening[1]:
            closing = re.compile(rf"\{{%-?\s*end{opening[1]}\s*-?%\}}").search(text, start)
            if closing is None:
                break
            end = closing.end()
            tag = f"{{% raw %}}{text[start : closing.start()]}{{% endraw %}}"
        elif opening[0] == "{#":
            end = text.find("#}", start) + 2
            if end < start:
                break
            tag = re.sub(r"\w+", "_", text[opening.start() : end])
        else:
            end = _end_of_tag(text, start)
            tag = _TOKEN.sub(_respelt, text[opening.start() : end])
        parts += [_lifted(text[position : opening.start()], words), tag]
        position = end
    rest = text[position:]
    return "".join(parts) + (rest if opening else _lifted(rest, words)), words
