"""Lists the tests that changed. Rows are read back only for what is to be shown."""

from __future__ import annotations

from collections.abc import Sequence

from agentv_plugins.compare.model import Change, Comparison
from agentv_plugins.toolkit.comparing.changes import Pair
from agentv_plugins.toolkit.comparing.run_index import Cell
from agentv_plugins.toolkit.display.wording import title_of

LISTED = 20


def _title(cell: Cell) -> str:
    return title_of(next(cell.rows()))


def list_changes(found: Comparison, pairs: Sequence[Pair], limit: int | None) -> None:
    """The first `limit` of each kind come with their titles and outputs."""
    for each in pairs:
        if each.kind == "unchanged":
            found.unchanged += 1
            if each.output_changed:
                found.reworded_count += 1
                if _has_room(found.reworded, limit):
                    found.reworded.append(_change(each, in_full=True))
            continue
        if each.kind == "regraded":
            changes = found.regraded_down if each.fell else found.regraded_up
        else:
            changes = getattr(found, each.kind)
        changes.append(_change(each, in_full=_has_room(changes, limit)))


def unpaired(cells: Sequence[Cell], side: str, limit: int | None) -> list[Change]:
    """The cells that only the run `before` or `after` has."""
    changes: list[Change] = []
    for cell in cells:
        named = _title(cell) if _has_room(changes, limit) else None
        changes.append(
            change := Change(test_id=cell.test_id, title=named, target=cell.column.label)
        )
        setattr(change, side, cell.outcome)
    return changes


def _has_room(changes: Sequence[Change], limit: int | None) -> bool:
    return limit is None or len(changes) < limit


def _change(pair: Pair, *, in_full: bool) -> Change:
    if pair.kind == "no_verdict":
        reason = pair.after.why() or pair.before.why()
    else:
        reason = pair.after.why() if pair.fell else ""
    change = entry(pair, reason, in_full=in_full)
    change.before, change.after = pair.before.outcome, pair.after.outcome
    if pair.kind != "no_verdict" and pair.after.outputs:
        change.same_output = pair.before.outputs == pair.after.outputs or None
    return change


def entry(pair: Pair, reason: str, *, in_full: bool = False) -> Change:
    """A pair as it is listed, without its verdicts."""
    return Change(
        test_id=pair.after.test_id,
        title=_title(pair.after) if in_full else None,
        target=pair.label,
        reason=reason or None,
        outputs=pair.telling_outputs() if in_full else None,
    )
