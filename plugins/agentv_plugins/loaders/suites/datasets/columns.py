"""A row of a table as a test: ordinary columns are vars, and those starting `__` are special."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from agentv_core import Keys, SuiteError, registry
from agentv_plugins.loaders.suites.datasets.logged_replies import logged_failure
from agentv_plugins.loaders.suites.datasets.mentions import Mentions
from agentv_plugins.loaders.suites.reading.fields import opened
from agentv_plugins.loaders.suites.reading.origin import Origin
from agentv_plugins.loaders.suites.vocabulary import UNSUPPORTED_CHECKS
from agentv_plugins.toolkit.files.references import (
    JAVASCRIPT,
    PYTHON,
    is_reference,
    split_reference,
)
from agentv_plugins.toolkit.tables.rows import SHORT_NAMES

_SPECIAL = (
    *("__expected", "__description", "__prefix", "__suffix", "__metric", "__threshold"),
    *("__provideroutput", "__metadata", "__config", "__id"),
)
_ONE_UNDERSCORE = frozenset(name[1:] for name in _SPECIAL if name not in ("__id", "__metadata"))
_ANSWER = re.compile(r"expected(?:output|answer|result|response|value|text)s?")
_CELL = re.compile(r"(?s)((?i:not)[-_])?([A-Za-z][\w-]*)(?:\(([\d.,]+)\))?(?:\s*:(.*))?")
_TEMPLATE = re.compile(r"""\{%|\{\{(?:[-\s(\[]*+(?:[^\W\d]|['"])|[^{}a-z]*+[a-z][^{}]*+\}\})""")
_NEXT_CHECK = re.compile(r"[\n;,|][ \t]*(?P<kind>[a-z][a-z-]*(?::tool-[a-z-]+)?)(?:\([\d.]+\))?:")
_ON_ONE_TEXT = ("contains", "icontains", "equals", "starts-with", "ends-with")
_QUOTED = re.compile(r""""[^"]+"|'[^']+'|“[^”]+”""")
_EVERYDAY_WORDS = ("cost", "latency", "similar", "human", "pi", "script", "composite", "rubric")


def _decimal(text: str) -> float | str:
    """Thresholds are typed as `0.5`, `0,5` or `50%`. Other text is left for validation to name."""
    plain = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", plain):
        raise SuiteError(
            f"'{plain}' could be a decimal or a number in the thousands; write it without the comma"
        )
    try:
        return float(plain.replace(",", ".").removesuffix("%")) / (100 if "%" in plain else 1)
    except ValueError:
        return text


def _check(cell: str) -> dict[str, Any]:
    """`[not-]TYPE[(THRESHOLD)][:VALUE]`. Any other text is what the output must equal."""
    if is_reference(cell):
        suffix = "." + split_reference(cell)[0].rpartition(".")[2].lower()
        kind = "python" if suffix in PYTHON else "javascript" if suffix in JAVASCRIPT else "equals"
        return {"type": kind, "value": cell}
    if not (found := _CELL.fullmatch(cell)):
        return {"type": "equals", "value": cell}
    negation, word, threshold, value = found.groups()
    kind = SHORT_NAMES.get(word.lower(), registry.canonical(word))
    if value and registry.has("graders", longer := f"{kind}:{value.partition(':')[0].strip()}"):
        kind, value = longer, value.partition(":")[2]
    is_type = registry.has("graders", kind) or kind in UNSUPPORTED_CHECKS
    # An expected answer may be a bare word, or start like `Cost: 5`, without naming a check.
    bare_word = value is None and threshold is None and "-" not in kind and not negation
    if not is_type or bare_word or (word != kind and kind in _EVERYDAY_WORDS):
        types = [entry.name for entry in registry.entries("graders")] if value else []
        if not is_type and word.islower() and len(word) > 5 and Keys.nearest(kind, types, 0.85):
            hint = f"if it is the expected text, write 'equals: {cell[:30]}'"
            raise SuiteError(f"{Keys.unknown('check type', word, types)} ({hint})")
        return {"type": "equals", "value": cell}
    check: dict[str, Any] = {"type": f"not-{kind}" if negation else kind}
    if value is not None:
        check["value"] = value.strip()
        if kind not in ("python", "javascript"):
            _refuse_several(value, bool(negation))
        if negation and kind in _ON_ONE_TEXT and _QUOTED.fullmatch(check["value"]):
            raise SuiteError(
                f"the quotation marks in {check['value']} would be looked for too; "
                "remove them, or use `not-regex` if they are meant"
            )
    if threshold is not None:
        check["threshold"] = _decimal(threshold)
    elif kind == "similar":
        check["threshold"] = 0.8
    return check


def _refuse_several(value: str, is_negated: bool) -> None:
    """A second check would be read as part of the first one's value."""
    for found in _NEXT_CHECK.finditer(value):
        kind = found["kind"].removeprefix("not-")
        is_check = kind not in _EVERYDAY_WORDS and registry.has("graders", kind)
        if is_check and (is_negated or found[0][0] == "\n"):
            raise SuiteError(
                f"a cell holds one check; move '{found['kind']}' to a column of its own, "
                "such as __expected2"
            )


def _as_data(check: dict[str, Any]) -> dict[str, Any]:
    """A cell with braces but no name or tag in them, such as `x^{{2}}`, is no template."""
    value = check.get("value", "")
    if ("{{" in value or "{#" in value) and not _TEMPLATE.search(value):
        check["value"] = f"{{% raw %}}{value}{{% endraw %}}"
    return check


def table_as_tests(
    path: Path, rows: Iterable[tuple[int, Mapping[str, str]]], mentions: Mentions
) -> Iterator[tuple[dict[str, Any], Origin]]:
    """Each row as a test. A column that looks like checks, and that nothing reads, is a mistake."""
    unread: dict[str, Origin | None] | None = None
    for line, row in rows:
        origin = Origin(path, (), line, True)
        try:
            if unread is None:
                _check_settings(row)
                unread = dict.fromkeys(name for name in _near_misses(row) if not mentions(name))
            test = _row_as_test(row)
        except SuiteError as error:
            raise origin.blame(error) from None
        if unread:  # the row's own checks may read it
            mentions.add(" ".join(cell for name, cell in row.items() if name.startswith("__")))
            unread = {
                name: first or (origin if row[name].strip() else None)
                for name, first in unread.items()
                if not mentions(name)
            }
        yield test, origin
    for name, first in (unread or {}).items():
        if first:
            number = re.sub(r"\D", "", name)
            raise first.blame(
                SuiteError(
                    f"no check reads the column '{name}'; rename it to '__expected{number}' to "
                    f"check outputs against it, or to '__metadata:{name}' if it is only a note, "
                    "or say what it holds under the file's 'columns' in the suite"
                )
            )


def _near_misses(columns: Iterable[str]) -> Iterator[str]:
    """The ordinary columns that may have been meant as `__expected`."""
    words = {name: re.sub(r"[\W\d_]", "", name.lower()) for name in columns}
    has_checks = any(name.startswith("__") and word == "expected" for name, word in words.items())
    for name, word in words.items():
        is_slip = word[:1] in ("e", "x") and Keys.nearest(word, ["expected"], 0.85) is not None
        is_answer = not has_checks and _ANSWER.fullmatch(word)
        if name[:2] != "__" and (is_slip or is_answer or word in ("assert", "assertion")):
            yield name


@lru_cache(maxsize=1024)
def _owner(column: str) -> str:
    """A column of checks as `__config` names it. The first may be with its number or without."""
    return re.sub(r"(?<=d)1$", "", re.sub(r"[\s_]", "", column.partition(":")[0].lower()))


def _check_settings(columns: Iterable[str]) -> None:
    owners = {"expected", *(_owner(name) for name in columns if name.startswith("__"))}
    for column in columns:
        head, owner, key = (*column.split(":", 2), "", "")[:3]
        if head.strip().lower() == "__config" and not (key and _owner(owner) in owners):
            raise SuiteError(
                f"the column '{column}' must name a column of checks and one of their keys, "
                "as in __config:__expected2:threshold"
            )


def _row_as_test(row: Mapping[str, str]) -> dict[str, Any]:
    test: dict[str, Any] = {"vars": {}}
    checks: list[dict[str, Any]] = []
    owned: dict[str, list[dict[str, Any]]] = {}
    settings: list[tuple[str, str, Any]] = []
    for column, written in row.items():
        if not column.startswith("__"):
            if column.strip().lower() in _ONE_UNDERSCORE:
                raise SuiteError(f"the column '{column}' needs two underscores in front")
            test["vars"][column] = written
            continue
        head, _, rest = column.strip().partition(":")
        name = "__" + re.sub(r"[\s_]|\d+$", "", head.lower())
        if name not in _SPECIAL:
            raise SuiteError(Keys.unknown("special column", column, _SPECIAL))
        if not (cell := written.strip()):
            continue
        if name == "__expected":
            checks.append(_as_data(_check(cell)))
            owned.setdefault(_owner(column), []).append(checks[-1])
        elif name in ("__description", "__id"):
            test[name[2:]] = cell
        elif name in ("__prefix", "__suffix"):
            test.setdefault("options", {})[name[2:]] = written
        elif name == "__threshold":
            test["threshold"] = _decimal(cell)
        elif name == "__provideroutput":
            test["provider_output"] = logged_failure(opened(cell), column) or written
        elif name == "__metric":
            settings.append(("", "metric", cell))
        elif name == "__config":
            owner, _, key = rest.partition(":")
            settings.append((owner.strip().lower(), key.strip(), _decimal(cell)))
        else:
            items = [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", cell)]
            value = list(filter(None, items)) if rest.endswith("[]") else cell
            test.setdefault("metadata", {})[rest.removesuffix("[]").strip()] = value
    for owner, key, setting in settings:
        for check in owned.get(_owner(owner), ()) if owner else checks:
            check[key] = setting
    return {**test, "assert": checks}
