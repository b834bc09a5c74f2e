"""Finds the judge for a comparison. It is never guessed."""

from __future__ import annotations

import os
from dataclasses import replace

from agentv_core import AgentVError, Run, Scope, SuiteError, Target, load_suites
from agentv_plugins.toolkit.commands.own_suites import suites_of
from agentv_plugins.toolkit.commands.saved_flags import recall
from agentv_plugins.toolkit.commands.suite_flags import saved_loading
from agentv_plugins.toolkit.data.values import present


def find_judge(run: Run, given: object) -> Target:
    """The one that is given, or else the run's own, or else that of `AGENTV_GRADER`."""
    saved = saved_loading(present(**recall(run.folder)))
    sources = suites_of(run)
    if named := given or saved.judge or (None if sources else os.environ.get("AGENTV_GRADER")):
        try:
            return Scope().target(named)
        except SuiteError:  # it may be a name that the suite defines
            if not sources:
                raise
    options = replace(saved, judge=named, warn=lambda _: None)
    suites = load_suites(sources, options) if sources else []
    judges = {suite.judge.fingerprint: suite.judge for suite in suites if suite.judge}
    if len(judges) != 1:
        trouble = "several judges" if judges else "no judge at hand"
        raise AgentVError(f"the later run has {trouble}; name one with --grader")
    return judges.popitem()[1]
