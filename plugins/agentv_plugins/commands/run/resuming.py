"""Lets `agentv eval --resume` go on with the flags that started the run."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import click

from agentv_core import AgentVError, Evaluation, open_run
from agentv_plugins.commands.run.selection import SELECTING
from agentv_plugins.toolkit.commands.saved_flags import recall

_RESUMING = {"resume", "retry_errors", "retry_failures"}
_OF_ONE_COMMAND = _RESUMING | {"run_dir", "dry_run", "no_progress_bar", "budget_usd", "executor"}
_OF_ONE_COMMAND |= {"watch", "watch_also"}
_SUITES = {"suites", "config"}
FLAGS = "agentv.flags"
"""The key in click's `meta` for the flags to remember."""


class ResumableCommand(click.Command):
    """When it resumes a run, the flags that started that run are its defaults."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        parsed = self.make_parser(ctx).parse_args(list(args))[0]
        given: dict[str, Any] = {
            name: value
            for name, value in parsed.items()
            if isinstance(value, (str, bool)) or (isinstance(value, (list, tuple)) and value)
        }
        before: dict[str, Any] = {}
        replaced = given.keys() | (_SUITES if _SUITES & given.keys() else set())
        if _RESUMING & given.keys():
            with suppress(AgentVError):  # that there is no run is reported later
                run = open_run(Evaluation.to_resume(given.get("run_dir")).absolute())
                before = recall(run.folder)
                # To resume a run that has all its selected cases is to ask for the others.
                if _RESUMING & given.keys() == {"resume"} and run.summary.state == "complete":
                    replaced |= SELECTING
        kept = {name: value for name, value in before.items() if name not in replaced}
        for param in self.params:
            if kept.get(param.name or "", "") is None:
                flag = max(param.opts, key=len)
                raise AgentVError(f"the run's {flag} held a secret and was not kept; give it again")
        ctx.default_map = {**(ctx.default_map or {}), **kept}
        # A filter narrows one retry. The run's own selection is the one that it started with.
        flags = {**kept, **{k: v for k, v in given.items() if not (before and k in SELECTING)}}
        flags |= {k: v for k, v in before.items() if k in SELECTING and k in given}
        ctx.meta[FLAGS] = {name: flags[name] for name in flags.keys() - _OF_ONE_COMMAND}
        return super().parse_args(ctx, args)
