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
    r"(?i)(?:use|set|passe|include|add|mention)s? (?:the )?`?(?:"
    r"(?P<flag>--?[a-z][\w-]*)[ =]|(?P<key>[a-z]\w*(?:[_.]\w+|(?-i:[A-Z])\w+))`?(?: ?= ?|: | to ))"
    r"""[`"']?(?P<value>\w+(?:(?:[.:/-]|://)\w+)*)[`"']*(?: flag| option)?\.?"""
)
_SPELT_SETTING = re.compile(
    r"(?<![\w.<-])`?(?P<key>[a-z]\w*(?:[_.]\w+|[A-Z]\w+)|[a-z]+(?==)|(?<=with )[a-z]+(?=: \w+$))"
    r"""(?:=|: )[{"']?(?P<value>\w+(?:[.-]\w+)*)["'}]?`?(?![^\s.,)])"""
)
"""As in `frozen=True`, wherever it stands."""
_RELATES = re.compile(
    r"(?i)(?<!-)\b(?:not?|never|only|each|every|all|or|but|instead|than|without|when|if|unless"
    r"|because|before|after|that|why|e\.g|like|such|remov\w+|avoid\w*|flags|identif\w+"
    r"|and|explain\w*|states|says|reads?|finds|detects)\b|n't|[<;—=]"
)


def _figure(found: re.Match[str]) -> Spec:
    """A series may be shortened, as in "Art. 17", and a phone number laid out in any way."""
    before = rf"(?i)\b{found['series'][:3]}[a-z]*\W*" if found["series"] else r"(?<!\d)(?<!\d\.)"
    after = r"(?!\.?\d)" if "number" in found[0].lower() else r"(?!\d)"  # 42.7 is not 42
    return regex(f"{before}@{after}", escape(found["figure"]).replace("-", r"\W*"))


def _setting(found: re.Match[str]) -> list[Spec]:
    value, flag = found["value"], found.groupdict().get("flag")
    if value.islower() and (value in SORTS or not is_remark(value)):  # "uses --force flag"
        return []
    name = rf"(?<![\w-]){flag}[ =]" if flag else rf"\b{escape(found['key'])}"
    between = "" if flag else r"""["'*]*\s*[=:][\s*{]*"""
    folded = "(?i)" * (not flag and (value.lower() in ("true", "false") or found["key"].isalpha()))
    return [regex("@", rf"""{folded}{name}{between}["']?{escape(value)}(?![\w-]|\.\w)""")]


def _imported(name: str, module: str) -> Spec:
    name, module = rf"\b{escape(name)}\b", escape(module)
    in_javascript = rf"""\bimport\b[\w\s,{{}}]*{name}[\w\s,{{}}]*from\s*["']{module}["']"""
    in_python = rf"\bfrom {module} import (?:\([^)]*|[\w ,]*){name}"
    return regex("@", in_javascript, in_python)


def read_setting(criterion: str) -> list[Reading]:
    """For the one setting that a criterion spells out, if the rest only says what that is for."""
    found, rest = [*_SPELT_SETTING.finditer(criterion)], _SPELT_SETTING.sub("", criterion)
    has_more_code = any(each.kind not in ("name", "capitals") for each in mask(rest).literals)
    checks = [] if len(found) != 1 or has_more_code or _RELATES.search(rest) else _setting(found[0])
    return [Reading(tuple(checks), "pattern")] if checks else []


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
