"""Criteria about a setting, an import or a figure, which can each be written in several ways."""

from __future__ import annotations

import re

from agentv_plugins.analyzer.checks import Reading, Spec, escape, regex
from agentv_plugins.analyzer.language.literals import LITERAL, mask
from agentv_plugins.analyzer.language.phrases import SORTS, is_remark

_IMPORTS = re.compile(
    rf"imports? (?:the )?{LITERAL}(?:(?:,|,? and) {LITERAL})*(?: types?)? from {LITERAL}"
)
_FIGURE = re.compile(
    r"(?i)(?:mention|reference|cite|include|contain)s? (?:the )?(?:(?-i:[A-Z]+) )??"
    r"(?:(?P<series>RFC|PEP|ISO|CWE|Article|Section|Rule)|port|version|year|(?:phone )?number)"
    r" (?P<figure>\d{2,}|\d+(?:[.-]\d+)+)(?: standard)?\.?"
)
_SETTING = re.compile(
    r"(?i)(?:use|set|passe|include|add)s? (?:the )?`?(?:"
    r"(?P<flag>--?[a-z][\w-]*)[ =]|(?P<key>[a-z]\w*(?:[_.]\w+|(?-i:[A-Z])\w+))`?(?: ?= ?|: | to ))"
    r"""[`"']?(?P<value>\w+(?:[.-]\w+)*)[`"']*(?: flag| option)?\.?"""
)


def _figure(found: re.Match[str]) -> Spec:
    """A series may be shortened, as in "Art. 17", and a phone number laid out in any way."""
    before = rf"(?i)\b{found['series'][:3]}[a-z]*\W*" if found["series"] else r"(?<!\d)(?<!\d\.)"
    after = r"(?!\.?\d)" if "number" in found[0].lower() else r"(?!\d)"  # 42.7 is not 42
    return regex(f"{before}@{after}", escape(found["figure"]).replace("-", r"\W*"))


def _setting(found: re.Match[str]) -> list[Spec]:
    value = found["value"]
    if value.islower() and (value in SORTS or not is_remark(value)):  # "uses --force flag"
        return []
    name = rf"(?<![\w-]){found['flag']}[ =]" if found["flag"] else rf"\b{escape(found['key'])}"
    between = "" if found["flag"] else r"""["']?\s*[=:]\s*"""
    folded = "(?i)" * (value.lower() in ("true", "false"))
    return [regex("@", rf"""{folded}{name}{between}["']?{escape(value)}(?![\w-]|\.\w)""")]


def _imported(name: str, module: str) -> Spec:
    name, module = rf"\b{escape(name)}\b", escape(module)
    in_javascript = rf"""\bimport\b[\w\s,{{}}]*{name}[\w\s,{{}}]*from\s*["']{module}["']"""
    in_python = rf"\bfrom {module} import (?:\([^)]*|[\w ,]*){name}"
    return regex("@", in_javascript, in_python)


def read_code(demand: str) -> list[Reading]:
    """The `demand` starts with its verb."""
    checks: list[Spec] = []
    if found := _FIGURE.fullmatch(demand):
        checks = [_figure(found)]
    elif found := _SETTING.fullmatch(demand):
        checks = _setting(found)
    elif _IMPORTS.fullmatch((masked := mask(demand)).text):
        *names, module = (each.text for each in masked.literals)
        checks = [_imported(name, module) for name in names] * all(map(str.isidentifier, names))
    return [Reading(tuple(checks), "pattern")] if checks else []
