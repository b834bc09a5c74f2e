"""`assertScoringFunction`: the test's checks become one group, which the function decides."""

from __future__ import annotations

from agentv_core import SuiteError, Test
from agentv_plugins.loaders.suites.dialects.layers import Layers
from agentv_plugins.loaders.suites.document import Document
from agentv_plugins.loaders.suites.vocabulary import SCORING
from agentv_plugins.toolkit.files.references import SCHEME, is_reference


def score_by_function(test: Test, layers: Layers, document: Document) -> None:
    """A test with no checks stays unchecked."""
    origin, written = layers.holder(SCORING).origin, layers.get(SCORING)
    threshold = test.threshold
    if threshold is None:
        threshold = document.default.given.get("threshold")
    spec = {"type": "scoring-function", "function": written, "threshold": threshold}
    try:
        if not is_reference(written):
            raise SuiteError(f"must name a function, as in {SCHEME}scoring.py:decide")
        if test.checks:
            group = document.scope.grader({**spec, "required": True, "assert": list(test.checks)})
            test.checks, test.threshold = [group], 0.0  # no pass mark overrules the function
    except SuiteError as error:
        raise origin.blame(SuiteError(error.message, SCORING)) from None
