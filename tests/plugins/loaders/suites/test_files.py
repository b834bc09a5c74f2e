import csv
import io
import json
import os
from datetime import date
from pathlib import Path

import openpyxl
import pytest
import yaml
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from agentv_core import SuiteError
from agentv_plugins.toolkit.files.documents import dump_yaml, parse_yaml
from agentv_plugins.toolkit.files.references import split_reference
from agentv_plugins.toolkit.tables.rows import read_table

HEAD = "prompts: ['{{ q }}']\nproviders: [echo]\n"
IN_ONE_FOLDER = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def test_a_csv_as_excel_saves_it(write, load):
    write("t.csv", b'\xef\xbb\xbfq,__expected\r\n"a\r\nb",x\r\n,\r\n')
    assert [test.vars for test in load(HEAD + "tests: t.csv").tests] == [{"q": "a\nb"}]


def test_a_setting_of_the_first_check_reaches_no_other(write, load):
    header = "q,__expected,__expected2,__config:__expected:threshold\n"
    write("t.csv", header + "a,levenshtein: a,levenshtein: b,9\n")
    [test] = load(HEAD + "tests: t.csv").tests
    assert [check.threshold == 9 for check in test.checks] == [True, False]


def test_special_columns(write, load):
    write(
        "t.csv",
        "q,__description,__prefix,__threshold,__metric,__metadata:tags[],__providerOutput,"
        "__expected1,__expected2,__expected3,__config:__expected2:threshold\n"
        'a,First,> ,0.5,m,"x, y\\, z",out,"not-contains-any: b, c",levenshtein: a,Cost: 5,2\n'
        "b,,,,,,,is-json,fn: output > 1,latency(500),\n",
    )
    first, second = load(HEAD + "tests: t.csv").tests
    assert (first.description, first.prompts[0].text, first.output) == ("First", "> a", "out")
    assert (first.threshold, first.metadata) == (0.5, {"tags": ["x", "y, z"]})
    assert [(c.kind, c.negate, c.threshold, c.metric) for c in first.checks] == [
        ("contains-any", True, None, "m"),
        ("levenshtein", False, 2, "m"),
        ("equals", False, None, "m"),
    ]
    assert [check.kind for check in second.checks] == ["is-json", "javascript", "latency"]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("q,__expectd\na,b", "t.csv:2: unknown special column"),
        ("q,_expected\na,b", "t.csv:2: the column '_expected' needs two underscores"),
        ("q,__expected\na,contians: b", "t.csv:2: unknown check type 'contians'"),
        ("q,q\na,b", "t.csv:1: two columns are named 'q'"),
        ("q,r\na,b\na,b,c", "t.csv:3: 'c' lies beyond the last named column"),
        ('q,r\n"a,b\nc,d', "t.csv:2: not valid CSV: a quote is never closed"),
        ("q\n", "t.csv holds no tests"),
    ],
)
def test_a_doubtful_table_is_refused(write, mistake, table, said):
    write("t.csv", table)
    assert said in mistake(HEAD + "tests: t.csv")


def test_a_sheet_of_a_workbook(asked, mistake):
    book = openpyxl.Workbook()
    book.active.append(["q"])
    book.active.append(["first"])
    sheet = book.create_sheet("Other cases")
    for row in (["Cases for May"], [], ["Q", "note"], [7], [0.1 + 0.2], [date(2024, 1, 2)], [True]):
        sheet.append(row)
    book.save("t.xlsx")
    assert asked(HEAD + "tests: t.xlsx#1") == ["first"]
    assert asked(HEAD + "tests: t.xlsx#Other cases") == ["7", "0.3", "2024-01-02", "TRUE"]
    assert "did you mean 'Other cases'" in mistake(HEAD + "tests: t.xlsx#Other")


def test_a_workbook_with_a_cover_and_merged_cells(load):
    book = openpyxl.Workbook()
    book.active.append(["Exported in May"])
    sheet = book.create_sheet()
    cells = {"B3": "topic", "C3": "q", "B4": "tea", "C4": "a", "C5": "b", "C6": "c"}
    for place, text in cells.items():
        sheet[place] = text
    sheet.merge_cells("B4:B5")
    book.save("t.xlsx")
    assert [tuple(test.vars.values()) for test in load(HEAD + "tests: t.xlsx").tests] == [
        *(("tea", "a"), ("tea", "b"), ("", "c"))
    ]


@pytest.mark.parametrize("top", [("Frage", "Thema"), ("c", "tea")])
def test_a_sheet_of_tests_under_other_headings_is_not_lost(load, mistake, top):
    book = openpyxl.Workbook()
    for name, rows in {
        "Cover": [("Our tests",), ("Owner", "Support"), ("Version", "2"), ("Year", "2027")],
        "English": [("q", "topic"), ("a", "tea")],
        "German": [top, ("d", "Tee"), ("e", "Tee")],
    }.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    assert "'English' and 'German'" in mistake(HEAD + "tests: t.xlsx")
    del book["German"]
    book.save("t.xlsx")
    assert [test.vars["q"] for test in load(HEAD + "tests: t.xlsx").tests] == ["a"]


def test_a_table_pasted_with_its_code_fence(write, asked):
    write("t.csv", "```csv\nq,r\na,b\n```\n")
    assert asked(HEAD + "tests: t.csv") == ["a"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", "q\nbien sûr"),
        ("t.jsonl", '{"vars": {"q": "sûr"}}'),
        ("t.yaml", "- vars: {q: sûr}"),
    ],
)
def test_a_file_that_is_not_utf8_is_refused(write, mistake, name, text, encoding):
    write(name, text.encode(encoding))
    assert "save the file as UTF-8" in mistake(HEAD + f"tests: {name}")


def test_text_survives_a_locale_that_is_not_utf8(write, agentv):
    write("EVAL.yaml", "tests: [{id: → 雪, input: → 雪, assert: [{type: contains, value: x}]}]")
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = agentv("eval", "--target", "echo", "--run-dir", "run", env=locale)
    assert (done.returncode, "→ 雪" in done.stdout) == (1, True)
    assert json.loads(Path("run/results.jsonl").read_bytes())["output"] == "→ 雪"


def test_windows_paths(write, asked):
    assert split_reference(r"file://C:\evals\check.py:grade") == (r"C:\evals\check.py", "grade")
    assert split_reference(r"file://C:\evals\check.py") == (r"C:\evals\check.py", None)
    write("data/t.csv", "q\na")
    assert asked(HEAD + r"tests: file://data\t.csv") == ["a"]


def test_lines_are_read_as_they_are_needed(write, load):
    write("t.jsonl", json.dumps({"vars": {"q": "too long to keep " * 2000}}))
    suite = load(HEAD + "tests: t.jsonl")
    write("t.jsonl", '{"vars": {"q": "b"}}\nnot read yet')
    assert next(iter(suite.tests)).vars == {"q": "b"}


TEXT = st.text(st.characters(codec="utf-8"), max_size=12) | st.sampled_from(
    ["no", "010", "1e3", "0x1F", "~", "<<", "12:30", "2024-01-02", " a", "a\n", "1_000", "0o7"]
)
NUMBERS = st.integers() | st.floats(allow_nan=False)
DATA = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
)


@given(st.dictionaries(TEXT, DATA, max_size=3))
def test_dumped_data_reads_back_as_yaml_of_either_version(data):
    assert parse_yaml(dump_yaml(data)) == data == yaml.safe_load(dump_yaml(data))


def test_anchors_and_merges():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {z: 3, <<: [*a, *b]}\nd: 1e+300"
    assert parse_yaml(text)["c"] == {"x": 1, "y": 1, "z": 3}
    assert parse_yaml(text)["d"] == 1e300


CELLS = st.text('ab,;\t|"\n é=#', min_size=1, max_size=8).filter(str.strip)


@IN_ONE_FOLDER
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n"]),
    above=st.sampled_from([[], [[]], [["Cases"], []]]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_table_reads_the_same_however_it_was_saved(
    rows, delimiter, quoting, ending, above, encoding
):
    # Tabs and a line break in one row may just as well be several rows with stray quotes.
    assume(delimiter != "\t" or not any({"\t", "\n"} <= set("".join(row)) for row in rows))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=ending)
    writer.writerows([*above, ["question", "note"], *rows, ["", ""]])
    Path("t.csv").write_bytes(text.getvalue().encode(encoding))
    try:
        found = [row for _, row in read_table(Path("t.csv"), {"question"})]
    except SuiteError as error:
        assume(quoting == csv.QUOTE_ALL or "look like rows of their own" not in str(error))
        raise
    assert found == [{"question": question, "note": note} for question, note in rows]


def test_a_path_with_backslashes_is_reported_and_found_as_written(write, run, mistake):
    suite = r"""
        prompts: [hi]
        providers: [echo]
        tests: [{assert: [{type: python, value: 'file://C:\evals\check.py:grade'}]}]
    """
    assert r"C:\evals\check.py does not exist" in mistake(suite)
    write(r"C:\evals\check.py", "def grade(output, context): return output == 'hi'")
    assert [row.status for row in run(suite)] == ["pass"]


def test_a_var_s_file_is_read_again_though_its_time_is_the_same(asked, write):
    for text in ("old", "new"):
        os.utime(write("q.txt", text), ns=(0, 0))
        assert asked("prompts: ['{{ q }}']\ntests: [{vars: {q: file://q.txt}}]") == [text]
