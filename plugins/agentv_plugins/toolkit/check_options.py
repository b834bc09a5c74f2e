"""Mappings of settings inside a check, such as a `min` and a `max`."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationInfo, model_validator

from agentv_core import Keys, Scope


class Options(BaseModel):
    """A mapping inside a check, whose keys are read like the check's own."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    _written: tuple[str, ...] = ()

    @model_validator(mode="wrap")
    @classmethod
    def _read_keys(cls, data: object, build: Callable[[Any], Self], info: ValidationInfo) -> Self:
        if isinstance(data, cls):
            return data
        options = build(given := _keys_of(cls).read(data, Scope.of(info).warn))
        options._written = tuple(given)
        return options

    @property
    def written(self) -> Sequence[str]:
        """The keys that were given, in their order."""
        return self._written


@cache
def _keys_of(options: type[Options]) -> Keys:
    outer = ("negate", "threshold", "weight", "min_score", "transform")
    refused = dict.fromkeys(outer, "is misplaced: it belongs to the check, beside its 'type'")
    aliases = {f"{end}imum": end for end in ("min", "max") if end in options.model_fields}
    return Keys("this setting", options.model_fields, aliases=aliases, refused=refused)


class CountRange(Options):
    """Inclusive limits on a count."""

    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`, so the check could never pass")
        return self

    def admits(self, count: int) -> bool:
        return (self.min or 0) <= count and (self.max is None or count <= self.max)


class Bounds(CountRange):
    """Inclusive limits, of which at least one is given."""

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs a `min` or a `max`")
        return self
