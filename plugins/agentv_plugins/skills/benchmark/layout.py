"""The folders that skill-creator's aggregation script and its viewer read."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agentv_core import AgentVError, redact
from agentv_plugins.skills.benchmark.planning import REPORT, WITH, WITHOUT, Plan
from agentv_plugins.skills.benchmark.report import SkillReport, Trial
from agentv_plugins.toolkit.data.values import present
from agentv_plugins.toolkit.display.expectations import timing
from agentv_plugins.toolkit.display.reporting import replacing
from agentv_plugins.toolkit.display.shortfalls import shortfalls
from agentv_plugins.toolkit.files.references import shown
from agentv_plugins.toolkit.workspaces.keeping import write_kept

_NOT_INSTALLED = (("evals",), (".agentv",))
_DELTAS = {"pass_rate": "+.2f", "time_seconds": "+.1f", "tokens": "+.0f"}


def require_outside(path: Path, skill: Path) -> None:
    """Results inside a skill would be installed with it, and they give its answers away."""
    place = path.resolve()
    if place.is_relative_to(skill) and place.relative_to(skill).parts[:1] not in _NOT_INSTALLED:
        raise AgentVError(
            f"{shown(path)} would become part of the skill; choose a folder outside it, "
            "or one in its evals/"
        )


def require_free(out: Path) -> None:
    """Runs from elsewhere would be added up with ours, and they are not ours to remove."""
    if out.exists() and not out.is_dir():
        raise AgentVError(f"{shown(out)} is not a folder")
    theirs = [*out.glob("eval-*"), *out.glob("benchmark.json")]
    if (out / "runs").exists() or (theirs and not (out / REPORT).is_file()):
        raise AgentVError(f"{shown(out)} holds results that agentv did not write; choose another")


def write_layout(out: Path, plan: Plan, trials: Sequence[Trial], report: SkillReport) -> None:
    _write(out / REPORT, report.model_dump(mode="json"))
    for earlier in filter(Path.is_dir, out.glob("eval-*")):
        shutil.rmtree(earlier)
    # The script sorts ids, so they must be of one type, and they become names of folders.
    numbered = all(re.fullmatch(r"0|[1-9][0-9]{0,17}", name) for _, name in plan.evals)
    about = {
        name: {
            "eval_id": int(name) if numbered else place,
            "eval_name": item.get("name") or item.get("eval_name") or name,
            "prompt": item["prompt"],
        }
        for place, ((_, name), item) in enumerate(plan.evals.items(), 1)
    }
    runs = []
    for trial in trials:
        row, own = trial.row, about[trial.row.test_id]
        folder = out / f"eval-{own['eval_id']}"
        # The script would take a `run-N` with no verdict for a configuration that scored 0%.
        place = folder / row.target / f"{'run' if trial.counts else 'left-out'}-{row.repeat + 1}"
        for each in (folder, place):  # the script looks in one, and the viewer in the other
            _write(each / "eval_metadata.json", own)
        grading = _write_trial(place, trial)
        if trial.counts:
            names = {"configuration": row.target, "run_number": row.repeat + 1}
            result = grading["summary"] | present(**trial.figures)
            listed = {"result": result, "expectations": grading["expectations"], "notes": []}
            runs.append({"eval_id": own["eval_id"], "eval_name": own["eval_name"]} | names | listed)
    _write(out / "benchmark.json", _benchmark(plan, report, runs))


def _write_trial(place: Path, trial: Trial) -> dict[str, Any]:
    row, figures = trial.row, trial.figures
    (outputs := place / "outputs").mkdir()
    if row.kept_files:
        write_kept(row.kept_files, outputs)
    if row.answered:
        taken = (outputs / "response.md").exists() or (outputs / "response.md").is_symlink()
        _write_text((place if taken else outputs) / "response.md", row.output)
    if not trial.expectations:
        _write_text(place / "error.txt", "\n".join(shortfalls(row)))
        return {}
    passed, total = sum(verdict for _, verdict, _ in trial.expectations), len(trial.expectations)
    # With a `timing` of its own, the script would not read the tokens from timing.json.
    grading = {
        "expectations": [
            {"text": text, "passed": verdict, "evidence": evidence}
            for text, verdict, evidence in trial.expectations
        ],
        "summary": {
            "passed": passed,
            "failed": total - passed,
            "total": total,
            "pass_rate": figures["pass_rate"],
        },
    }
    if row.tool_calls is not None:
        grading["execution_metrics"] = {"total_tool_calls": len(row.tool_calls)}
    _write(place / "grading.json", grading)
    _write(place / "timing.json", timing(row.usage.total if row.usage else None, row.duration_ms))
    return grading


def _benchmark(plan: Plan, report: SkillReport, runs: list[dict[str, Any]]) -> dict[str, Any]:
    sides = {WITH: report.with_skill, WITHOUT: report.without_skill}
    summary: dict[str, Any] = {
        side: {
            name: {key: round(value, 4) for key, value in spread if key != "runs"}
            for name, spread in spreads.items()
            if name in _DELTAS
        }
        for side, spreads in sides.items()
    }
    summary["delta"] = {
        name: format(summary[WITH][name]["mean"] - summary[WITHOUT][name]["mean"], form)
        for name, form in _DELTAS.items()
        if all(name in spreads for spreads in sides.values())
    }
    idle = (f"Eval {e.eval_id} passes either way: {e.text}" for e in report.pass_either_way)
    return {
        "metadata": {
            "skill_name": plan.name,
            "skill_path": str(plan.folder),
            "executor_model": plan.agent,
            "timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "evals_run": sorted({run["eval_id"] for run in runs}),
            "runs_per_configuration": max((run["run_number"] for run in runs), default=0),
        },
        "runs": runs,
        "run_summary": summary,
        "notes": [*(f"No verdict: {error}" for error in report.errors), *idle],
    }


def _write(path: Path, data: Any) -> None:
    _write_text(path, json.dumps(redact(data), indent=2))


def _write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(f"{text}\n")
