"""Finds the folders of the skills that an agent's settings name."""

from __future__ import annotations

from pathlib import Path

from agentv_core import SuiteError
from agentv_plugins.toolkit.files.references import resolve, shown, without_scheme
from agentv_plugins.toolkit.files.skills import skill_name


def find_skills(written: list[str], base_dir: Path, template: Path | None) -> dict[str, Path]:
    """Each skill's folder by the skill's name."""
    found: dict[str, Path] = {}
    for index, each in enumerate(written):
        folder = resolve(without_scheme(each), base_dir).resolve()
        if not (folder / "SKILL.md").is_file():
            if template and (template / ".claude" / "skills" / each / "SKILL.md").is_file():
                continue  # Promptfoo's name for a skill that the workspace has already
            raise SuiteError(
                f"{shown(folder)} has no SKILL.md; name the folder of one skill", "skills", index
            )
        if found.setdefault(name := skill_name(folder), folder) != folder:
            raise SuiteError(
                f"two skills are named '{name}'; remove or rename one", "skills", index
            )
    return found
