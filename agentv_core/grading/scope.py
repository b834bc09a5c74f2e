"""Builds checks and targets from the plain data that suites and callers write."""

from __future__ import annotations

import marshal
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol

from pydantic import (
    AliasChoices,
    Field,
    PlainValidator,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    WithJsonSchema,
)

from agentv_core.common.caching import from_cwd
from agentv_core.common.errors import NoVerdictError, SuiteError
from agentv_core.common.keys import Keys, nearest, snake
from agentv_core.common.text import clip, to_json
from agentv_core.common.validation import mistake
from agentv_core.grading.context import Context, compile_transform
from agentv_core.grading.function_grader import grader_class
from agentv_core.grading.grader import Grader
from agentv_core.model.target import Target
from agentv_core.plugins.entries import BUILT_IN, canonical
from agentv_core.plugins.registry import registry

MAX_SET_DEPTH = 50
_REMEMBERED = 8192
Filters = tuple[tuple[str, Callable[..., Any]], ...]


class Template(Protocol):
    """Compiled text with places for vars."""

    @property
    def printed(self) -> Collection[str]:
        """The names that it prints without a default or a guard."""

    def render(self, variables: Mapping[str, Any]) -> str:
        """The text. Raises `SuiteError` if it prints a name that is not defined."""


@lru_cache(maxsize=_REMEMBERED)
def template(text: str, filters: Filters = ()) -> Template:
    compiled: Template = registry.require("template", text=text, filters=filters)
    return compiled


registry.on_change(template.cache_clear)


def _has_other_syntax() -> bool:
    """Whether a plugin compiles templates, whose tags may look like anything."""
    return registry.implementers("template") != [BUILT_IN]


def _has_tags(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text or _has_other_syntax()


@dataclass(frozen=True)
class _Uncompiled:
    """The transform of a check that is only described."""

    source: str

    def __call__(self, ctx: Context) -> Any:
        raise NoVerdictError("this transform was loaded to be described, and cannot be run")

    def __str__(self) -> str:
        return self.source


@dataclass(slots=True, eq=False, repr=False)
class Scope:
    """Where a check was written. A grader's validators reach it through `Scope.of(info)`."""

    NOT_TEMPLATES: ClassVar = ("type", "config", "transform", "description")
    """The fields of any check that are never filled in with vars."""

    base_dir: Path = field(default_factory=from_cwd)
    variables: Mapping[str, Any] | None = None
    """What templates can print. With `None`, text is left as it is."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Variables that the suite lays over the process's environment."""
    describe_only: bool = False
    """The checks will only be described: they get no judge or transform, and are not verified."""
    warn: Callable[[str], None] = warnings.warn
    rewrite_checks: Callable[[list[Any]], list[Any]] | None = None
    """A loader's translation of each list of checks from its dialect."""
    find_target: Callable[[Any], Target] | None = None
    """A loader's way to turn a provider's name or definition into a target."""
    depth: int = 0
    built: dict[bytes, Grader] = field(default_factory=dict)
    """Checks without templates, by their content: tests that repeat one share it."""
    filters: Filters = ()
    """The suite's own template filters, each with its name."""

    @staticmethod
    def of(info: ValidationInfo) -> Scope:
        return info.context if isinstance(info.context, Scope) else Scope()

    @staticmethod
    def template(text: str, filters: Filters = ()) -> Template:
        """Compile a template. Raises `SuiteError` if it is malformed."""
        return template(text, filters)

    @staticmethod
    def grader_class(source: str | Callable[..., Any]) -> type[Grader]:
        """The class for the name of a check's type, or for a function."""
        return grader_class(registry.load("graders", source) if isinstance(source, str) else source)

    @staticmethod
    def mistake(error: ValidationError, what: str) -> SuiteError:
        """Pydantic's complaint about `what`, in plain words and with the path to it."""
        return mistake(error, what)

    def refuse(self, error: Exception) -> None:
        """Raise for something that cannot be run. If it is only to be described, return."""
        if not self.describe_only:
            raise error

    def _verified(self, check: Grader) -> Grader:
        if not self.describe_only:
            if check.required and not check.weight:
                raise SuiteError(
                    "a check of weight 0 never decides, so it cannot be required; "
                    "give it a weight, or remove `required`",
                    "weight",
                )
            check.require_runnable(self)
        return check

    def render(self, value: Any) -> Any:
        """Text, or the text inside lists and mappings, with the vars filled in."""
        if isinstance(value, str):
            if self.variables is None or not _has_tags(value):
                return value
            return template(value, self.filters).render(self.variables)
        if isinstance(value, list):
            return [self.render(item) for item in value]
        if isinstance(value, dict):
            return {key: self.render(item) for key, item in value.items()}
        return value

    def graders(self, specs: object) -> list[Grader]:
        """The checks of one `assert` list. Its plain strings form one check, at the first."""
        if not isinstance(specs, (list, tuple)):
            raise SuiteError("must be a list of checks, each on a line that starts with '-'")
        written = self.rewrite_checks(list(specs)) if self.rewrite_checks else specs
        checks, grouped = [], False
        for index, spec in enumerate(written):
            try:
                if not isinstance(spec, str):
                    checks.append(self.grader(spec))
                elif self.describe_only or not grouped:
                    group = [spec] if self.describe_only else written
                    sentences = [item for item in group if isinstance(item, str)]
                    checks.append(
                        self.grader(registry.require("plain_checks", sentences=sentences))
                    )
                    grouped = True
            except SuiteError as error:
                raise error.under(index) from None
        return checks

    def grader(self, spec: object) -> Grader:
        """One check, from a mapping with a `type` or from a function."""
        if not isinstance(spec, dict):
            if isinstance(spec, Grader):
                return self._verified(spec)
            if callable(spec):
                return self._build({"type": "python", "value": spec}, templated=False)
            raise SuiteError(f"a check must be a mapping with a 'type', not {clip(to_json(spec))}")
        try:
            # Version 2 writes equal data alike, and several times faster than `repr`.
            key = marshal.dumps((self.depth, self.variables is None, spec), 2)
        except ValueError:  # it holds an object, such as a grader or a function
            return self._build(spec, templated=True)
        if (check := self.built.get(key)) is None:
            templated = b"{{" in key or b"{%" in key or b"{#" in key
            check = self._build(spec, templated or _has_other_syntax())
            if not templated and not any(part.templates for part in check.walk()):
                if len(self.built) >= _REMEMBERED:
                    self.built.clear()
                self.built[key] = check
                check.__dict__["_shared"] = True
        return check

    @staticmethod
    def is_shared(check: Grader) -> bool:
        """Whether a check was built without any test's vars, so that other tests may use it."""
        return "_shared" in check.__dict__

    def _build(self, spec: dict[str, Any], templated: bool) -> Grader:
        written = spec.get("type")
        if not isinstance(written, str):
            slip = nearest("type", [str(key) for key in spec])
            if slip and slip != "type":
                raise SuiteError(f"unknown key '{slip}' in a check; did you mean 'type'?", slip)
            if any(" " in str(key) for key in spec):
                raise SuiteError("a sentence that has a colon must be put in quotes")
            raise SuiteError("a check needs a 'type', such as `type: contains`")
        negated = written[:4].lower() in ("not-", "not_") and (
            registry.has("graders", written[4:]) or not registry.has("graders", written)
        )
        if negated:
            spec = {**spec, "type": written[4:], "negate": spec.get("negate") is not True}
        check: Grader | None = registry.call("build_grader", spec=spec, scope=self)
        if check is not None:
            return check
        try:
            cls = grader_class(registry.load("graders", spec["type"]))
        except SuiteError as error:
            raise error.under("type") from None
        return self.instantiate(cls, {**spec, "type": canonical(spec["type"])}, templated)

    def instantiate(
        self, cls: type[Grader], spec: dict[str, Any], templated: bool = True
    ) -> Grader:
        """An instance of a grader class: keys read, templates filled in, values validated."""
        fields = _keys_of(cls).read(spec, self.warn)
        templates, groups = {}, _built_fields(cls)
        for name, value in fields.items() if templated else ():
            if name not in self.NOT_TEMPLATES and name not in groups:
                try:
                    fields[name] = cls.render_field(name, value, self)
                except SuiteError as error:
                    raise error.under(name) from None
                if fields[name] != value:
                    templates[name] = value
        if isinstance(config := fields.get("config"), dict):
            for key in config:  # or the field's default would decide
                if snake(key) in _outside_fields(cls) - fields.keys():
                    raise SuiteError(f"'{key}' is misplaced; write it beside 'type'", "config", key)
        if fields.get("transform") is not None:
            fields["transform"] = self.transform(fields["transform"])
        try:
            check = self._verified(cls.model_validate(fields, context=self))
        except (ValidationError, SuiteError) as error:
            found = error if isinstance(error, SuiteError) else mistake(error, f"'{spec['type']}'")
            if found.path and (source := templates.get(str(found.path[0]))) is not None:
                found.message += f" (rendered from {clip(to_json(source), 80)})"
            written = {_keys_of(cls).names.get(snake(key)): key for key in spec}
            found.path = (*(written.get(str(key), key) for key in found.path[:1]), *found.path[1:])
            raise found from None
        for name in groups and groups & fields.keys():
            if not getattr(check, name):
                key = next(key for key in spec if _keys_of(cls).names.get(snake(key)) == name)
                raise SuiteError("an empty set checks nothing; add checks to it, or remove it", key)
        check.__dict__.update(_written=tuple(fields), _templates=templates)
        return check

    def transform(self, source: object) -> Callable[[Context], Any]:
        """A function that rewrites an output, from the code or the file that a suite gives."""
        if self.describe_only and isinstance(source, str):
            return _Uncompiled(source)
        try:
            return compile_transform(source, self)
        except SuiteError as error:
            raise error.under("transform") from None

    def target(self, spec: object) -> Target:
        """A target, from a provider's name or definition, or from a function."""
        if isinstance(spec, Target):
            return spec
        if self.find_target:
            return self.find_target(spec)
        made: Target = registry.require("build_target", spec=spec, scope=self)
        return made

    def judge(self, spec: object) -> Target | None:
        """The target that a check names as its judge, if it names one and is to be run."""
        if spec is None or self.describe_only:
            return None
        if isinstance(spec, str) and not self.find_target:
            spec = registry.call("find_judge", name=spec, scope=self) or spec
        return self.target(spec)


def _build_members(specs: object, info: ValidationInfo) -> list[Grader]:
    scope = Scope.of(info)
    if scope.depth >= MAX_SET_DEPTH:
        raise SuiteError(f"sets are nested deeper than the limit of {MAX_SET_DEPTH}")
    members = [] if specs is None else replace(scope, depth=scope.depth + 1).graders(specs)
    for index, check in enumerate(members):
        if check.compares:
            raise SuiteError(
                f"'{check.kind}' compares a test's outputs, so no set can hold it; "
                "put it directly under the test's `assert`",
                index,
            )
    return members


def _build_judge(spec: object, info: ValidationInfo) -> Target | None:
    return Scope.of(info).judge(spec)


_MEMBERS = PlainValidator(_build_members)

Checks = Annotated[
    list[SerializeAsAny[Grader]],
    _MEMBERS,
    Field(validate_default=True),
    WithJsonSchema({"type": "array", "minItems": 1, "x-agentv": "checks"}),
]
"""The type of a field that holds other checks. Return it from `Grader.members`."""

Judge = Annotated[
    Any,
    PlainValidator(_build_judge),
    Field(validate_default=True),
    WithJsonSchema({"type": ["string", "object"], "x-agentv": "provider"}),
]
"""The type of a field that names a provider; its value is a `Target`. List it in `verbatim`."""


@cache
def _built_fields(cls: type[Grader]) -> set[str]:
    return {name for name, info in cls.model_fields.items() if _MEMBERS in info.metadata}


@cache
def _outside_fields(cls: type[Grader]) -> set[str]:
    """The fields that a grader from another package adds."""
    outside = next(
        base for base in cls.__mro__ if not base.__module__.startswith("agentv_plugins.")
    )
    return set(getattr(outside, "model_fields", ())) - Grader.model_fields.keys()


@cache
def _keys_of(cls: type[Grader]) -> Keys:
    aliases = {}
    for name, info in cls.model_fields.items():
        alias = info.validation_alias
        for choice in alias.choices if isinstance(alias, AliasChoices) else [alias]:
            if isinstance(choice, str):
                aliases[choice] = name
    open_ended = cls.model_config.get("extra") == "allow"
    refused = {key: why for table in registry.call("misplaced_keys") for key, why in table.items()}
    if (own := _outside_fields(cls)) and not open_ended:
        # The built-in checks take a `value`, so people write one, and a default would decide.
        refused["value"] = f"is not a key of this check; it takes {', '.join(sorted(own))}"
    return Keys(
        "this check", cls.model_fields, aliases=aliases, refused=refused, keep_others=open_ended
    )


registry.on_change(_keys_of.cache_clear)
