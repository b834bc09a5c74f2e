"""What a calibration found, and whether that opens a gate."""

from __future__ import annotations

import json

from agentv_core import Record, Run, clip, reaches, redact
from agentv_plugins.calibration.agreement import Agreement, CheckAgreement, JudgeAgreement
from agentv_plugins.calibration.change import Change
from agentv_plugins.calibration.observations import Observation
from agentv_plugins.toolkit.display.wording import counted
from agentv_plugins.toolkit.labels.estimates import Correction

BAR = 0.6
"""The kappa above which agreement is commonly called substantial."""
FEWEST_LABELS = 10
"""A kappa from fewer labels than this neither opens a gate nor shuts it."""


class Disagreement(Record):
    """A label that differs from the verdict on its case or check."""

    test_id: str
    target: str
    prompt_label: str
    repeat: int
    check: str | None
    label: str
    verdict: str
    reason: str
    note: str
    output: str
    """The start of it."""
    place: str
    """Where the label is written."""

    @classmethod
    def of(cls, found: Observation, run: Run) -> Disagreement:
        row, label = run.row_at(found.source.case.place, whole=False), found.source.label
        return cls(
            test_id=row.test_id,
            target=row.target,
            prompt_label=row.prompt_label,
            repeat=row.repeat,
            check=found.check.name if found.check else None,
            label="pass" if found.label else "fail",
            verdict="pass" if found.verdict else "fail",
            reason=found.reason,
            note=label.note,
            output=clip(row.output),
            place=label.place,
        )


class Calibration(Record):
    """How well a run's verdicts agree with people's labels."""

    overall: Agreement
    """Every label against the verdict on what it is for: a case, or a check."""
    judged: Agreement | None
    """The same without the verdicts that plain checks gave. `None` if no case has a judge."""
    checks: list[CheckAgreement]
    judges: list[JudgeAgreement]
    corrected: list[Correction]
    disagreements: list[Disagreement]
    changes: list[Change]
    """Since the baseline: first overall, and then for each check."""
    problems: list[str]
    """Each label that is not used, and each judge that gave no verdict, with the cause."""
    notes: list[str]
    min_kappa: float | None
    """The gate, if there is one."""
    bar: float
    """The kappa that counts as good enough: the gate's, or else 0.6."""
    cheapest: str | None
    """Of several judges, the cheapest that gave every verdict and whose kappa reaches the bar."""
    obstacles: list[str]
    """Why the question could not be answered."""

    @property
    def shortfalls(self) -> list[str]:
        """A sentence for the run, and for each of its checks, if its kappa is below the gate."""
        parts = [("The overall kappa", self.overall)]
        if self.judged and self.judged.confusion not in [
            each.confusion for each in (self.overall, *self.checks)
        ]:
            parts.append(("The kappa of the judges' own verdicts", self.judged))
        parts += [(f"The kappa of {clip(each.title, 60)}", each) for each in self.checks]
        return [
            f"{name} is {part.kappa:.3f} on {counted(part.labelled, 'label')}, "
            f"below the gate of {self.min_kappa:g}."
            for name, part in parts
            if self.min_kappa is not None and part.kappa is not None
            if part.labelled >= FEWEST_LABELS and not reaches(part.kappa, self.min_kappa)
        ]

    @property
    def exit_code(self) -> int:
        """3 if there are `obstacles`, 1 if there are `shortfalls`, and otherwise 0."""
        return 3 if self.obstacles else int(bool(self.shortfalls))

    @property
    def passed(self) -> bool:
        """Whether the command line would exit with 0."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed

    def to_json(self, indent: int | None = None) -> bytes:
        """UTF-8 JSON with secrets masked. A figure that is not known is null."""
        fields = {**self.model_dump(), "shortfalls": self.shortfalls, "passed": self.passed}
        return json.dumps(redact(fields), ensure_ascii=False, indent=indent).encode(
            errors="replace"
        )
