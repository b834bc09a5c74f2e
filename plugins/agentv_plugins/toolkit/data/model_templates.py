"""Templates in a model's system message, tools and format."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from agentv_core import Scope
from agentv_plugins.toolkit.data.filling import lone_value, named_in
from agentv_plugins.toolkit.data.values import strings_in

_TAG = re.compile(r"(?<![$=])\{\{-?\s*[A-Za-z_][\w.]*+\s*+[-}|\[(]|\{%-?\s*(?:if|for|set|raw)\b")
"""Other braces, as in code and examples, are plain text unless they name a var of the test."""
_OBJECT = re.compile(r"\{\{\s*\w+\s*[:,]")
"""As in JSX."""


def has_templates(setting: Any) -> bool:
    """Whether any text in a setting may be a template."""
    return any(_TAG.search(text) or named_in(text) for text in strings_in(setting))


def printed_by(setting: Any) -> set[str]:
    """The vars that a setting prints. Raises `SuiteError` if a template in it is malformed."""
    templates = map(Scope.template, filter(_TAG.search, strings_in(setting)))
    return {name for template in templates for name in template.printed} - {"vars"}


def rendered(setting: Any, variables: Mapping[str, Any]) -> Any:
    """A setting with a test's vars filled in. A lone list or object keeps its shape."""
    if isinstance(setting, dict):
        return {key: rendered(item, variables) for key, item in setting.items()}
    if isinstance(setting, list):
        return [rendered(item, variables) for item in setting]
    if not isinstance(setting, str):
        return setting
    if not (_TAG.search(setting) or named_in(_OBJECT.sub("", setting)) & variables.keys()):
        return setting
    whole = lone_value(setting, variables)
    names = {"vars": variables, **variables}
    return Scope.template(setting).render(names) if whole is None else whole
