"""Checks on which Agent Skills were used."""

from __future__ import annotations

from typing import Any, Self

from pydantic import Field, model_validator

from agentv_core import Context, NoVerdictError, SubScore, registry
from agentv_plugins.graders.agents.calls import Counted, OnCalls, Used, fits, seen
from agentv_plugins.toolkit.checks import SkillGrader, bounds, verdict
from agentv_plugins.toolkit.data.skills import skills_in
from agentv_plugins.toolkit.data.tool_calls import calls_of, reports_calls


def _listed_skills(ctx: Context) -> Any:
    notes = ctx.response.metadata or {}
    return notes.get("skillCalls", notes.get("skill_calls"))


def _reports_skills(ctx: Context) -> bool:
    return _listed_skills(ctx) is not None or reports_calls(ctx)


def skills_used(ctx: Context, *, any_file: bool = False) -> list[str]:
    """One name for each use: a `Skill` call, or a look at a `SKILL.md`. Failures do not count."""
    if ctx.turns:
        return [name for turn in ctx.turns for name in skills_used(turn, any_file=any_file)]
    if (listed := _listed_skills(ctx)) is not None:
        items = listed if isinstance(listed, list) else [listed]
        uses = [use if isinstance(use, dict) else {"name": use} for use in items]
        if not all(isinstance(use.get("name"), str) for use in uses):
            raise NoVerdictError("each of the target's `skillCalls` needs a `name`")
        return [use["name"] for use in uses if not use.get("is_error")]
    calls = [call for call in calls_of(ctx) if call.status not in ("error", "timeout", "cancelled")]
    return [name for call in calls for name in skills_in(call, any_file=any_file)]


def _is_skill(used: str, wanted: str) -> bool:
    """A skill that comes in a plugin is called as `plugin:skill`. `pdf_tools` is `pdf-tools`."""
    name = registry.canonical(used)
    return registry.canonical(wanted) in (name, name.rpartition(":")[2])


def _sentence(skill: str, used: bool) -> str:
    return f"Agent {'used' if used else 'did not use'} the skill '{skill}'"


class SkillUsed(Used, SkillGrader):
    """The agent used every skill that you name. With `not-`, it used none of them."""

    @model_validator(mode="after")
    def _negates_plainly(self) -> Self:
        if self.negate and isinstance(self.value, Counted) and (self.value.min or self.value.max):
            raise ValueError("a negated `skill-used` takes no counts; use `min` and `max` alone")
        return self

    def _matches(self, used: str, wanted: str) -> bool:
        if isinstance(rule := self.value, Counted) and rule.pattern:
            return fits(used, rule.pattern) and (not rule.name or _is_skill(used, rule.name))
        return _is_skill(used, wanted)

    def _range(self, counted: Counted) -> tuple[int, int | None]:
        if self.negate:  # `max: 0` then only repeats that it must not be used
            return 1, None
        return (int(counted.max is None) if counted.min is None else counted.min), counted.max

    def _is_reported(self, ctx: Context) -> bool:
        return _reports_skills(ctx)

    def _score(self, ctx: Context) -> SubScore:
        return self._verdict(skills_used(ctx), "used")

    def skill_labels(self) -> list[tuple[str, bool]]:
        """Each skill, and whether it should trigger. Empty for a pattern or counts."""
        rule = self.value
        if isinstance(rule, Counted) and (rule.pattern or self._range(rule) != (1, None)):
            return []
        return [(name, not self.negate) for name in self.names]

    def describe(self) -> str:
        return "; ".join(self.describe_parts())

    def describe_parts(self) -> list[str]:
        counts = self._range(self.value) if isinstance(self.value, Counted) else (1, None)
        often = "" if counts == (1, None) else f" {bounds(counts[0] or None, counts[1])} time(s)"
        return [_sentence(name, True) + often for name in self.names]

    def describe_negated(self) -> str:
        return "; ".join(_sentence(name, False) for name in self.names)

    def sentences(self) -> list[str]:
        negated = [_sentence(name, False) for name in self.names]
        return negated if self.negate else self.describe_parts()


class SkillTrigger(OnCalls, SkillGrader):
    """The agent used a skill, or read one of its files, exactly when it should have."""

    skill: str = Field(min_length=1, description="The skill's exact name.")
    should_trigger: bool = Field(default=True, description="Whether the agent should use it.")

    def _is_reported(self, ctx: Context) -> bool:
        return _reports_skills(ctx)

    def _score(self, ctx: Context) -> SubScore:
        used = skills_used(ctx, any_file=True)
        triggered = any(_is_skill(name, self.skill) for name in used)
        return verdict(triggered == self.should_trigger, seen("used", used))

    def skill_labels(self) -> list[tuple[str, bool]]:
        """The skill, and whether it should trigger."""
        return [(self.skill, self.should_trigger != self.negate)]

    def describe(self) -> str:
        return _sentence(self.skill, self.should_trigger)

    def describe_negated(self) -> str:
        return _sentence(self.skill, not self.should_trigger)
