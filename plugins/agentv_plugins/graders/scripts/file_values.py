"""Checks whose `value` is in a file, or is computed by one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pydantic import PrivateAttr

from agentv_core import Context, Grader, Keys, Scope, SubScore, SuiteError, Target
from agentv_plugins.graders.scripts.calling import run_file
from agentv_plugins.graders.scripts.place import RunsCode
from agentv_plugins.toolkit.checks import EmbeddingGrader
from agentv_plugins.toolkit.files.documents import read_value
from agentv_plugins.toolkit.files.references import Reference, is_reference
from agentv_plugins.toolkit.scripting.user_code import check_file, code_digest


def with_file_value(cls: type[Grader], spec: dict[str, Any], scope: Scope) -> Grader:
    """A file's content is data, unless it is what a judge is asked."""
    try:
        file = Reference.parse(scope.render(spec["value"]), scope.base_dir)
        content = {} if file.is_code else {"value": read_value(file.path)}
    except SuiteError as error:
        raise error.under("value") from None
    if content and cls.judged and not issubclass(cls, EmbeddingGrader):
        return scope.instantiate(cls, spec | content)
    spec = _rendered(cls, spec, scope)
    if file.is_code:
        return Computed.around(cls, spec, file, scope)
    return scope.instantiate(cls, spec | content, templated=False)


def _rendered(cls: type[Grader], spec: dict[str, Any], scope: Scope) -> dict[str, Any]:
    return {
        key: value
        if key in Scope.NOT_TEMPLATES
        else cls.render_field(Keys.snake(key), value, scope)
        for key, value in spec.items()
    }


def with_file_items(cls: type[Grader], spec: dict[str, Any], scope: Scope) -> Grader:
    """A file among the things to look for is its list or its text. Of banned things, its lines."""
    items: list[Any] = []
    for index, item in enumerate(spec["value"]):
        try:
            if not is_reference(item):
                items += cls.render_field("value", [item], scope)
                continue
            file = Reference.parse(scope.render(item), scope.base_dir)
            if file.is_code:
                raise SuiteError(
                    "a script cannot be one item of a list; "
                    "have it return the whole list, and make it the `value`"
                )
            content = read_value(file.path)
        except SuiteError as error:
            raise error.under("value", index) from None
        if isinstance(content, str) and content and spec.get("negate"):
            content = [line.strip() for line in content.splitlines() if line.strip()]
        items += content if isinstance(content, list) else [content]
    return scope.instantiate(cls, _rendered(cls, spec, scope) | {"value": items}, templated=False)


class Computed(RunsCode):
    """Another check, built anew for each output with the `value` that a script returns."""

    value: str

    _file: Reference = PrivateAttr()
    _inner: type[Grader] = PrivateAttr()
    _spec: dict[str, Any] = PrivateAttr()

    @classmethod
    def around(
        cls, inner: type[Grader], spec: dict[str, Any], file: Reference, scope: Scope
    ) -> Grader:
        try:
            scope.instantiate(inner, spec, templated=False)
        except SuiteError as error:
            if error.path and error.path[0] != "value":  # only the value is not known yet
                raise
        common = {key: item for key, item in spec.items() if Keys.snake(key) in cls.model_fields}
        own = {key: item for key, item in spec.items() if key not in common}
        if own.get("provider"):
            own["provider"] = scope.judge(own["provider"])
        check = scope.instantiate(cls, common, templated=False)
        assert isinstance(check, cls)
        own |= {key: spec[key] for key in ("type", "threshold") if key in spec}
        check._file, check._inner, check._spec = file, inner, own
        return check

    def require_runnable(self, scope: Scope) -> None:
        try:
            file = Reference.parse(self.value, self._place.base_dir)
            check_file(file, self._place.env, "get_assert")
        except SuiteError as error:
            raise error.under("value") from None

    async def compute_score(self, ctx: Context) -> SubScore:
        place = self._place
        value = await run_file(ctx, self._file, "get_assert", place.env)
        scope = Scope(place.base_dir, env=place.env, warn=lambda _said_at_load: None)
        try:
            check = scope.instantiate(self._inner, {**self._spec, "value": value}, templated=False)
        except SuiteError as error:
            raise SuiteError(f"from {self._file}, {error}") from None
        node = await check.grade(ctx)
        node.metadata["computed_value"] = check.parameters.get("value")
        return node

    def judges(self) -> Sequence[Target | None]:
        return [self._spec.get("provider")] if self._inner.judged else []

    def identity(self) -> object:
        return super().identity(), self._spec | {"provider": None}, code_digest(self._file)
