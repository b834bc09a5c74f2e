"""Tells an `evals.json` from other JSON files, and imports the rest only for one that may be."""

from __future__ import annotations

from pathlib import Path

from agentv_core import Loader, LoadOptions, Suite
from agentv_plugins.toolkit.files.documents import read_document
from agentv_plugins.toolkit.files.references import read_text


class EvalsLoader(Loader):
    usual_names = ()  # usually the export of a suite beside it, which would then run twice

    def load(self, path: Path, options: LoadOptions) -> Suite | None:
        named = path.name.lower() == "evals.json" or path.name.lower().endswith(".evals.json")
        text = read_text(path)
        if not named and '"evals"' not in text and '"should_trigger"' not in text:
            return None
        from agentv_plugins.skills.documents import EvalsFile
        from agentv_plugins.skills.reading import load_evals

        data = read_document(path)
        is_suite = isinstance(data, dict) and "tests" in data and "evals" not in data
        if is_suite or not (named or EvalsFile.within(data, path)):
            return None
        return load_evals(EvalsFile.read(path), options)
