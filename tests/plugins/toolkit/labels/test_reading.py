import json

import pandas
import pytest
from openpyxl import Workbook

from agentv_core import AgentVError
from agentv_plugins.toolkit.labels.reading import read_labels

EXPECTED = [("007", True, "Café, yes"), ("b", False, "")]


def read(source):
    return [(label.test_id, label.passed, label.note) for label in read_labels(source)]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("l.csv", 'test_id,label,note\n007,pass,"Café, yes"\nb,fail,\nc,,\n', "utf-8"),
        ("l.csv", "Test ID;Label;Notes\r\n007;WAHR;Café, yes\r\n;;\r\nb;FALSCH;\r\n", "utf-8-sig"),
        ("l.csv", 'My labels,,\n\nid,label,comment\n007 , Yes ,"Café, yes"\nb,NO,\n', "utf-8"),
        ("L.TSV", "testId\tlabel\tnote\twho\n007\t1\tCafé, yes\tme\nb\t0\t\tme\n", "utf-8"),
        ("l.csv", 'test_id,label,note\n007,✔️,"Café, yes"\nb,❌,\nc,unsure,\n', "utf-8"),
        (
            "l.jsonl",
            '{"test_id": "007", "label": true, "note": "Café, yes"}\n\n'
            '{"test_id": "b", "label": 0}\n{"test_id": "c", "label": null}',
            "utf-8-sig",
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(write, name, text, encoding):
    assert read(write(name, text.encode(encoding))) == EXPECTED


def test_a_workbook_and_a_data_frame():
    rows = [
        ["test_id", "label", "note", "repeat"],
        ["007", True, "Café, yes", 0],
        ["b", False, None, None],
    ]
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save("labels.xlsx")
    frame = pandas.DataFrame(rows[1:], columns=rows[0]).to_dict("records")
    for source in ("labels.xlsx", frame):
        assert read(source) == EXPECTED
        assert [label.repeat for label in read_labels(source)] == [0, None]


def test_the_guard_against_formulas_is_taken_off(write):
    path = write("l.csv", "test_id,label,note\n'=1+1,pass,'tis fine\n")
    assert read(path) == [("=1+1", True, "'tis fine")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test_id,label\na,pass\nb,4\n", "l.csv:3: the label of 'b' is '4'; write pass or fail"),
        ("test_id,label\na,not ok\n", "l.csv:2: the label of 'a' is 'not ok'"),
        ("test_id,label\n,pass\n", "l.csv:2: this label has no test_id"),
        ("test_id,verdict\na,pass\n", "labels need a column named 'label'; this has test_id, ver"),
        ("test_id,label,checks\na,pass,x\n", "unknown column 'checks'; did you mean 'check'"),
        ("test_id,label,repeat\na,pass,-1\n", "'repeat' must be a whole number from 0, not '-1'"),
    ],
)
def test_a_mistake_is_named_with_its_place(write, text, message):
    with pytest.raises(AgentVError, match=message):
        read_labels(write("l.csv", text))


def test_other_things_are_refused(write):
    with pytest.raises(AgentVError, match=r"l\.jsonl:1: a label must be an object"):
        read_labels(write("l.jsonl", json.dumps(["a", "pass"])))
    with pytest.raises(AgentVError, match="use CSV, TSV, XLSX or JSONL"):
        read_labels(write("l.docx", "a"))
