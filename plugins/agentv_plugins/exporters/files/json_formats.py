"""Formats that hold every field of every row."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentv_core import AgentVError, EvaluationResult, ResultLoader, Run, Summary
from agentv_plugins.exporters.files.guarded import GuardedExporter
from agentv_plugins.toolkit.display.reporting import marked_rows, replacing
from agentv_plugins.toolkit.labels.correction import corrected_rates


class JsonLines(GuardedExporter):
    """One row a line, as in a run folder. An unfinished run ends with an error that says so."""

    def export(self, run: Run, path: Path) -> None:
        with replacing(path) as file:
            file.writelines(row.to_line().decode() for row in marked_rows(run))


class Json(GuardedExporter):
    """`{"format_version", "summary", "results"}`, with one row on each line.

    A run with labels has its `corrected` pass rates too.
    """

    def export(self, run: Run, path: Path) -> None:
        with replacing(path) as file:
            version, summary = run.summary.format_version, run.summary.to_json().decode()
            file.write(f'{{"format_version":{version},"summary":{summary},')
            if rates := corrected_rates(run):
                file.write(f'"corrected":[{",".join(c.to_json().decode() for c in rates)}],')
            file.write('"results":[')
            for index, row in enumerate(run.rows()):
                file.write((",\n" if index else "\n") + row.to_line()[:-1].decode())
            # On the last row's line, so that no line is JSON by itself and passes for JSONL.
            file.write("]}\n")


class ExportedJson(ResultLoader):
    """Reads what `Json` wrote."""

    def claims(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(200)
        return bool(re.search(rb'\{\s*"format_version":\s*\d+,\s*"summary":', start))

    def summary(self, path: Path) -> Summary:
        try:
            return Summary.model_validate(_document(path)["summary"])
        except ValidationError:
            return Summary(run_id=path.stem, state="interrupted")

    def rows(self, path: Path, complain: Callable[[str], None]) -> Iterator[EvaluationResult]:
        for number, row in enumerate(_document(path)["results"], 1):
            try:
                yield self.own_row(row)
            except ValidationError as error:
                complain(f"{path}: result {number}: {error.errors()[0]['msg']}")


def _document(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
        return {"summary": document["summary"], "results": list(document["results"])}
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise AgentVError(f"{path} is not a whole JSON export: {error}") from None


class Yaml(GuardedExporter):
    """The same document as `Json`."""

    def export(self, run: Run, path: Path) -> None:
        import yaml

        class Dumper(yaml.CSafeDumper):
            """Several times faster than `dump_yaml`, which matters for a whole run."""

        # So that text such as `1e3`, which YAML 1.2 would read as a number, is quoted.
        Dumper.add_implicit_resolver("!number", re.compile(r"[-+.\d][\w.+-]*$"), "-+.0123456789")

        def dumped(value: object) -> str:
            return yaml.dump(value, Dumper=Dumper, sort_keys=False, allow_unicode=True)

        with replacing(path) as file:
            summary = json.loads(run.summary.to_json())
            file.write(dumped({"format_version": summary["format_version"], "summary": summary}))
            if rates := corrected_rates(run):
                file.write(dumped({"corrected": [json.loads(c.to_json()) for c in rates]}))
            file.write("results:\n" if run.summary.totals.cases else "results: []\n")
            file.writelines(dumped([json.loads(row.to_line())]) for row in run.rows())
