"""`agentv eval --watch`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from time import strftime
from typing import TYPE_CHECKING, Any

from agentv_core import Evaluation, Run, RunOptions, Suite, clip, explain, open_run
from agentv_plugins.commands.run.watching.changes import Change
from agentv_plugins.commands.run.watching.rounds import Watch
from agentv_plugins.toolkit.commands.foreground import run_in_foreground, show_ending
from agentv_plugins.toolkit.display.console import STATUS_COLOURS, say, say_wrapped, warn
from agentv_plugins.toolkit.display.wording import counted, some_of
from agentv_plugins.toolkit.files.references import shown

if TYPE_CHECKING:
    from agentv_plugins.toolkit.labels.matching import Labels


def watch_at_terminal(
    prepare: Callable[[dict[str, Any]], tuple[Sequence[Suite], RunOptions]],
    flags: dict[str, Any],
    also: Sequence[Path],
    started: Callable[[Path], None],
    labels: Labels | None,
) -> None:
    """Only Ctrl-C ends it."""
    for name in ("failing", "erring"):  # or `latest` would come to mean the watch's own run
        flags[name] = flags[name] and open_run(flags[name]).path

    def run(evaluation: Evaluation) -> Run:
        done = run_in_foreground(evaluation, started, labels)
        show_ending(evaluation, done)
        return done

    def announce(saved: Sequence[Path]) -> None:
        say()
        say_wrapped(f"{strftime('%H:%M:%S')} Saved: {some_of([*map(shown, saved)])}", bold=True)

    watch = Watch(lambda: prepare(dict(flags)), run, outputs=flags["outputs"], also=also, warn=warn)
    has_run = False
    for done in watch.rounds(announce):
        if done.error:
            say(f"error: {explain(done.error)}", "red")
        elif done.run is not None and has_run:
            _show_changes(done.changes, several_columns=len(done.run.summary.columns) > 1)
        has_run |= done.run is not None
        say(f"Watching {counted(len(watch.files), 'file')}; Ctrl-C stops.", "bright_black")


def _show_changes(changes: Sequence[Change], *, several_columns: bool) -> None:
    kinds: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for change in changes:
        if change.before == change.after:
            kind = f"another output, still {change.after}"
        else:
            kind = f"{change.before or 'new'} → {change.after or 'removed'}"
        colour = None if change.before == change.after else STATUS_COLOURS.get(change.after or "")
        name = f"{change.case} on {change.target}" if several_columns else change.case
        kinds[kind, colour].append(clip(name, 60))
    say("What changed" if changes else "No verdict or output changed.", bold=True)
    for (kind, colour), names in sorted(kinds.items()):
        say_wrapped(f"  {kind}: {some_of(names, 8)}", colour)
