"""`agentv skill`."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, cast

import click

from agentv_core import RunOptions, clip, redact, run_sync
from agentv_plugins.skills.benchmark.api import REPEATS, Benchmark
from agentv_plugins.skills.benchmark.planning import agent_definition
from agentv_plugins.skills.benchmark.report import SkillReport
from agentv_plugins.toolkit.commands.flags import Amount, budget, option, resuming
from agentv_plugins.toolkit.commands.progress import Progress
from agentv_plugins.toolkit.commands.suite_flags import provider_from_here
from agentv_plugins.toolkit.display.console import say_wrapped, table, warn
from agentv_plugins.toolkit.display.wording import counted, dollars, percent

_FOLDER = click.Path(file_okay=False, path_type=Path)
_MOST_LISTED = 15
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "pass_rate": ("pass rate", percent),
    "tokens": ("tokens", "{:,.0f}".format),
    "time_seconds": ("time", "{:.1f}s".format),
    "cost_usd": ("cost", dollars),
}


@click.command("skill", short_help="Measure what an Agent Skill gains, and when it triggers.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@option(
    "--agent",
    required=True,
    metavar="ID",
    help="The agent to run, such as claude-code, codex or a command.",
)
@option("--model", metavar="ID", help="The agent's model. By default, it uses its own login.")
@option("--grader", "judge", metavar="ID", help="The judge of the expectations.")
@option("--out", type=_FOLDER, help="Write skill-creator's layout of results here.")
@option(
    "--repeat",
    type=click.IntRange(1),
    metavar="N",
    help=f"How many times to run each eval and query. The default is {REPEATS}.",
)
@option(
    "--sandbox",
    type=click.Choice(["auto", "bubblewrap", "none"]),
    help="How to confine a coding agent. With none, bubblewrap is not used.",
)
@option(
    "-j",
    "--max-concurrency",
    "jobs",
    type=click.IntRange(1),
    metavar="N",
    help="How many cases run at once.",
)
@option(
    "--timeout",
    type=Amount(0, min_open=True),
    metavar="SECONDS",
    help="The time limit for each call.",
)
@budget
@option("--cache/--no-cache", default=None, help="Reuse the judge's replies. On by default.")
@option("--run-dir", type=_FOLDER, help="Where to save the run.")
@resuming
@option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
def command(folder: Path, agent: str, out: Path | None, as_json: bool, **flags: Any) -> None:
    """Run the evals of the skill in FOLDER with and without it, and its trigger queries.

    Exits with 0 if every run reached a verdict, 2 for a mistake in the command or a file, and 3 if
    some run did not.
    """
    settings = {name: flags.pop(name) for name in ("model", "sandbox")}
    definition = agent_definition(provider_from_here(agent), settings)
    judge = provider_from_here(flags.pop("judge"))
    with closing(Progress(plain=False)) as progress:
        options = cast("RunOptions", {**flags, "observer": progress})
        report = run_sync(Benchmark(folder, definition, judge, out, options, warn).run())
    if as_json:
        click.echo(json.dumps(redact(report.model_dump(mode="json")), indent=2))
    else:
        _show(report)
        wrote = f"Wrote {out}. " if out else ""
        say_wrapped(f"{wrote}Saved in {report.run_dir}; `agentv view` shows every case.")
    raise click.exceptions.Exit(report.exit_code)


def _show(report: SkillReport) -> None:
    say_wrapped(f"{report.skill} on {report.agent}", bold=True)
    say_wrapped()
    if report.gain:
        _show_gain(report)
    for firing, when in ((report.should_trigger, ""), (report.should_not_trigger, " not")):
        if firing:
            low, high = map(percent, firing.interval)
            say_wrapped(
                f"Fired when it should{when}: {percent(firing.rate)}, in {firing.fired} of "
                f"{counted(firing.runs, 'run')} (95% interval {low} to {high})"
            )
    if report.queries:
        say_wrapped()
    for label, heading in ((True, "Missed"), (False, "Fired wrongly on")):
        wrong = [q for q in report.queries if q.should_trigger == label]
        wrong = [q for q in wrong if q.fired != (q.runs if label else 0)]
        _list(heading, [f"{q.query} (fired in {q.fired} of {q.runs})" for q in wrong], 160)
    never = [e for e in report.expectations if not (e.with_skill or e.without_skill)]
    worse = [e for e in report.expectations if e.with_skill < e.without_skill]
    for heading, listed in (
        ("Pass either way, so they say nothing about the skill", report.pass_either_way),
        ("Fail either way", never),
        ("Pass less often with the skill", worse),
    ):
        _list(heading, [f"eval {each.eval_id}: {each.text}" for each in listed], 160)
    _list("No verdict, so left out of the figures", report.errors, 400, "yellow")
    if report.errors:
        say_wrapped("Add --retry-errors to this command to run only those again.")


def _show_gain(report: SkillReport) -> None:
    assert report.gain
    runs = report.with_skill["pass_rate"].runs
    rows = [[f"mean of {counted(runs, 'run')}", "with skill", "without", "difference"]]
    for name, (title, written) in _FIGURES.items():
        ours, plain = report.with_skill.get(name), report.without_skill.get(name)
        cells = [
            written(each.mean) + ("" if each.runs == runs else f" (of {each.runs})")
            if each
            else "not reported"
            for each in (ours, plain)
        ]
        change = ours.mean - plain.mean if ours and plain else None
        signed = "" if change is None else ("-" if change < 0 else "+") + written(abs(change))
        if ours or plain or name != "cost_usd":
            rows.append([title, *cells, signed])
    table(rows)
    low, high = report.gain.interval
    doubt = "" if low > 0 or high < 0 else " That could be chance; more evals would narrow it."
    say_wrapped()
    say_wrapped(
        f"Gain: {100 * report.gain.value:+.1f} points (95% interval {100 * low:+.1f} to "
        f"{100 * high:+.1f}, over {counted(report.gain.evals, 'eval')}).{doubt}"
    )
    say_wrapped()


def _list(heading: str, lines: Sequence[str], width: int, colour: str | None = None) -> None:
    if not lines:
        return
    say_wrapped(f"{heading}:", colour)
    for line in lines[:_MOST_LISTED]:
        say_wrapped(f"  {clip(line, width)}")
    if len(lines) > _MOST_LISTED:
        say_wrapped(f"  and {len(lines) - _MOST_LISTED} more, which --json lists")
    say_wrapped()
