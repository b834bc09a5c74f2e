"""Unknown keys that cannot be ignored, because a check would be lost or changed with them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, get_args

from pydantic import BaseModel

from agentv_core import Grader, Keys, Scope, SuiteError, registry

_ASSERT = ("assert", "assertions")
_EXPECTED = frozenset({"__expected", "__expected1", "__expected2"})
_COMMON = frozenset({"type", "value", "metric", "weight", "threshold"})
_NEGATIONS = ("not", "invert", "inverted", "inverse", "reverse", "negative", "negation", "xfail")
_NEGATIONS_OF_A_RESULT = ("should_not", "must_not", "should_fail", "expect_fail", "expect_failure")
_AFFIRMATIONS = ("expect", "expected", "should_pass", "should_match", "match", "pass")
_VALUES = ("values", "expected", "rubric", "text", "pattern", "required_elements")


def _mappings(data: Any) -> Iterator[dict[Any, Any]]:
    if isinstance(data, dict):
        yield data
    if isinstance(data, (dict, list)):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _mappings(item)


def _is_check(item: Any) -> bool:
    kind = item.get("type") if isinstance(item, dict) else None
    return isinstance(kind, str) and registry.has(
        "graders", registry.canonical(kind).removeprefix("not-")
    )


def checks_in(value: Any) -> list[Any]:
    """The checks in each list inside a value, and the sentences under each `assert`."""
    return [
        item
        for holder in _mappings({"": value})
        for key, items in holder.items()
        if isinstance(items, list)
        for item in items
        if _is_check(item) or (key in _ASSERT and isinstance(item, str))
    ]


class SuiteKeys(Keys):
    """Refuses an unknown key that holds checks, unless they are used through a YAML alias."""

    def _check_value(self, key: object, data: dict[Any, Any]) -> None:
        super()._check_value(key, data)
        if key in _EXPECTED:
            raise SuiteError("is a check only as a table's column; write 'assert'", str(key))
        if checks := checks_in(data[key]):
            read = [value for name, value in data.items() if Keys.snake(name) in self.names]
            used = [*_mappings(read), *checks_in(read)]
            if not any(_is_alias(each, check) for check in checks for each in used):
                raise SuiteError(
                    f"'{key}' is not a key of {self.what}, so its checks would never run; "
                    "put them under the 'assert' of a test or of 'defaultTest'",
                    str(key),
                )


def _is_alias(used: Any, check: Any) -> bool:
    """A merge with `<<` makes a new mapping, in which other keys may be added or replaced."""
    if not (isinstance(used, dict) and isinstance(check, dict)):
        return bool(used == check)
    return all(used.get(key) == check.get(key) for key in ("type", "value", "command"))


class KeysOfTest(SuiteKeys):
    """Also looks for checks in the two mappings of a test whose keys are free."""

    def read(self, data: object, warn: Callable[[str], None]) -> dict[str, Any]:
        if isinstance(data, dict) and "prompt" in data and "input" in data:  # no slip for `prompts`
            warn("'prompt' is not a key of a test and is ignored; its 'input' is sent")
            data = {key: value for key, value in data.items() if key != "prompt"}
        given = Keys.read(self, data, warn)
        if isinstance(variables := given.get("vars"), dict):
            for key in _EXPECTED:
                if variables.get(key):
                    why = "is a check only as a table's column; write 'assert' beside 'vars'"
                    raise SuiteError(why, "vars", key)
        if isinstance(metadata := given.get("metadata"), dict):
            for key in _ASSERT:
                if key in metadata and checks_in({key: metadata[key]}):
                    why = "is indented under 'metadata'; it belongs beside it"
                    raise SuiteError(why, "metadata", key)
        return given


def refuse_misplaced(spec: dict[str, Any], kind: str) -> None:
    """Raise for a key of a check that its type does not have, but that was meant to matter."""
    if spec.keys() <= _COMMON:
        return
    if not registry.has("graders", name := registry.canonical(kind).removeprefix("not-")):
        return
    cls = Scope.grader_class(name)
    for key in spec:
        if Keys.snake(key) not in _own_keys(cls) and (
            why := _fault(Keys.snake(key), spec[key], spec, cls)
        ):
            raise SuiteError(f"'{key}' is not a key of this check; {why}", str(key))


def _fault(key: str, value: Any, spec: dict[str, Any], cls: type[Grader]) -> str | None:
    is_open = cls.model_config.get("extra") == "allow"
    if value and key in (("not",) if is_open else (*_NEGATIONS, *_NEGATIONS_OF_A_RESULT)):
        return "to negate it, write `not-` before its type"
    if is_open:
        return None
    if value is None:
        return "if it is the rest of a value with a comma, put that value in quotes"
    if value is False and key in _AFFIRMATIONS:
        return "to negate it, write `not-` before its type"
    ignores_case = (key, value) in (("case_sensitive", False), ("ignore_case", True))
    # Unless the check is negated, heeding letter case only makes it stricter.
    is_negated = spec.get("negate") or registry.canonical(spec["type"]).startswith("not-")
    if ignores_case and is_negated and not getattr(cls, "ignores_case", False):
        return "to ignore letter case, use `icontains`, or a `regex` that starts with (?i)"
    if field := cls.model_fields.get("value"):
        if key in _inner_keys(field.annotation):
            return "it belongs inside 'value'"
        if key in ("schema", "json_schema") or (key in _VALUES and "value" not in spec):
            return "write 'value'"
    return "its checks would never run; put them in an assert-set" if checks_in(value) else None


@cache
def _own_keys(cls: type[Grader]) -> set[str]:
    aliases = [field.validation_alias for field in cls.model_fields.values()]
    spellings = (name for alias in aliases for name in getattr(alias, "choices", [alias]) if name)
    return {*cls.model_fields, *map(Keys.snake, spellings)}


def _inner_keys(annotation: Any) -> set[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return set(annotation.model_fields)
    return {key for part in get_args(annotation) for key in _inner_keys(part)}
