"""agentv's public names. Users and plugins import these, and nothing from the modules below."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agentv_core.common.collector import collector_paused

with collector_paused():
    from agentv_core.api import Check, GradeOptions, aevaluate, agrade, evaluate, grade
    from agentv_core.calling.session import Session
    from agentv_core.common.errors import (
        AgentVError,
        NoVerdictError,
        SuiteError,
        TargetError,
        explain,
    )
    from agentv_core.common.keys import Keys
    from agentv_core.common.secrets import conceal, redact
    from agentv_core.common.text import clip, digest, json_safe, to_json, to_text
    from agentv_core.common.threads import in_thread, run_sync
    from agentv_core.common.tracking import track_file
    from agentv_core.grading.combining import (
        aggregate,
        combine,
        combine_all,
        combine_any,
        combine_weighted,
        grade_all,
    )
    from agentv_core.grading.context import Context
    from agentv_core.grading.grader import Grader
    from agentv_core.grading.scope import Checks, Judge, Scope, Template
    from agentv_core.hookspecs import Table, hookimpl
    from agentv_core.model.messages import Attachment, Message, Prompt, ToolCall
    from agentv_core.model.results import EvaluationResult
    from agentv_core.model.scores import CriterionResult, Record, SubScore, Usage, reaches
    from agentv_core.model.summary import Mean, Spend, Summary, Totals
    from agentv_core.model.target import Request, Response, Target
    from agentv_core.model.test import BaseTest
    from agentv_core.plugins.registry import registry
    from agentv_core.running.evaluation import Evaluation
    from agentv_core.running.executors import Executor, Work
    from agentv_core.running.options import Observer, RunOptions
    from agentv_core.running.runner import Runner
    from agentv_core.storage.result_loader import ResultLoader
    from agentv_core.storage.run import Exporter, Run, open_run
    from agentv_core.storage.stats import mean_interval
    from agentv_core.suites.loader import Loader, LoadOptions
    from agentv_core.suites.loading import load_suites
    from agentv_core.suites.suite import Suite
    from agentv_core.suites.test import Case, Test

if TYPE_CHECKING:
    from agentv_core.analysis import Analysis, Finding, Judgement, Pool, Rule, aanalyze, analyze

__all__ = [
    "AgentVError",
    "Analysis",
    "Attachment",
    "BaseTest",
    "Case",
    "Check",
    "Checks",
    "Context",
    "CriterionResult",
    "Evaluation",
    "EvaluationResult",
    "Executor",
    "Exporter",
    "Finding",
    "GradeOptions",
    "Grader",
    "Judge",
    "Judgement",
    "Keys",
    "LoadOptions",
    "Loader",
    "Mean",
    "Message",
    "NoVerdictError",
    "Observer",
    "Pool",
    "Prompt",
    "Record",
    "Request",
    "Response",
    "ResultLoader",
    "Rule",
    "Run",
    "RunOptions",
    "Runner",
    "Scope",
    "Session",
    "Spend",
    "SubScore",
    "Suite",
    "SuiteError",
    "Summary",
    "Table",
    "Target",
    "TargetError",
    "Template",
    "Test",
    "ToolCall",
    "Totals",
    "Usage",
    "Work",
    "aanalyze",
    "aevaluate",
    "aggregate",
    "agrade",
    "analyze",
    "clip",
    "combine",
    "combine_all",
    "combine_any",
    "combine_weighted",
    "conceal",
    "digest",
    "evaluate",
    "explain",
    "grade",
    "grade_all",
    "hookimpl",
    "in_thread",
    "json_safe",
    "load_suites",
    "mean_interval",
    "open_run",
    "reaches",
    "redact",
    "registry",
    "run_sync",
    "to_json",
    "to_text",
    "track_file",
]


def __getattr__(name: str) -> Any:
    """The analyzer's names, which a run has no need to import."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("agentv_core.analysis"), name)
