import pytest

from agentv_core import load_suites
from agentv_core.common.tracking import tracking

HEAD = "prompts: ['{{ q }}']\nproviders: [echo]\n"


@pytest.mark.parametrize(
    ("rows", "questions"),
    [
        ('"open\tx\nb\tx\nshut"\tx\n', ['"open', "b", 'shut"']),
        ('"open\tx\nb\tx\n', ['"open', "b"]),
        ('"Hi" she said\tx\n"b"\tx\n', ['"Hi" she said', '"b"']),
        ('"two\nlines"\tx\n"say ""hi"""\tx\n', ["two\nlines", 'say "hi"']),
    ],
)
def test_quotes_in_a_tsv(write, asked, rows, questions):
    write("t.tsv", "q\tr\n" + rows)
    assert asked(HEAD + "tests: t.tsv") == questions


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("t.csv", 'q,r\n"a,x\nb,x\n5",x\n', "t.csv:2: a quote joins lines 2 to 4"),
        ("t.csv", 'q,r\na,"x\nb,x"\n', "t.csv:2: a quote joins lines 2 to 3"),
        ("t.csv", 'q,r\n"a, b,x\nc, d,x\ne",x\n', "t.csv:2: a quote joins lines 2 to 4"),
        ("t.tsv", 'q\tr\n"two\nlines"\tx\n"open\tx\n', "t.tsv:4: not valid CSV"),
        ("t.csv", "ask,r\na,b\nq,c\nd,e\n", "t.csv:1: is this the header, or is line 3?"),
        ("t.csv", "q,r,__expected\na,contains: a\n", "t.csv:2: the row is short"),
        ("t.csv", "q,r,__expected\na,latency(5)\n", "t.csv:2: the row is short"),
    ],
)
def test_no_row_vanishes(write, mistake, name, text, said):
    write(name, text)
    assert said in mistake(HEAD + f"tests: {name}")


def test_rows_that_only_look_odd(write, asked):
    write("t.csv", 'q,r\n"Hi Bob,\nthanks,\nAnn",x\n__init__,x\n')
    write("one.csv", "q\nq\n")
    assert asked(HEAD + "tests: [t.csv, one.csv]") == ["Hi Bob,\nthanks,\nAnn", "__init__", "q"]


@pytest.mark.parametrize(
    "column", ["Expected", "expected", "expected 1", "Expcted", "--expected", "Expected answer"]
)
def test_a_near_miss_of_a_column_of_checks(write, mistake, column):
    write("t.csv", f"q,{column}\na,b\n")
    said = mistake(HEAD + "description: works as expected\ntests: t.csv")
    assert f"t.csv:2: no check reads the column '{column}'; rename it to '__expected" in said


@pytest.mark.parametrize(
    "check",
    [
        "{type: equals, value: '{{ other | default(expected) }}'}",
        "{type: javascript, value: 'output === context.vars.expected'}",
        "{type: javascript, value: 'const { expected } = context.vars; return output == expected'}",
        "{type: python, value: 'file://check.py'}",
    ],
)
def test_expected_may_be_an_ordinary_var(write, run, check):
    write("check.py", "def get_assert(out, context): return out == context['vars']['expected']")
    write("t.csv", "q,expected\na,a\na,b\n")
    rows = run(HEAD + f"defaultTest: {{assert: [{check}]}}\ntests: t.csv")
    assert [row.status for row in rows] == ["pass", "fail"]


def test_a_rows_own_check_may_read_it(write, run):
    write("t.csv", "q,expected,__expected\na,a,a\na,b,equals: {{expected}}\n")
    assert [row.status for row in run(HEAD + "tests: t.csv")] == ["pass", "fail"]


def test_columns_of_checks_with_one_name_all_count(write, load):
    write("t.csv", "q,__expected,__Expected ,__expected\na,b,c,d\n")
    (test,) = load(HEAD + "tests: t.csv").tests
    assert [check.value for check in test.checks] == ["b", "c", "d"]


def test_a_setting_needs_its_check(write, mistake):
    write("t.csv", "q,__expected,__config:__expected3:threshold\na,levenshtein: a,0\n")
    assert "must name a column of checks" in mistake(HEAD + "tests: t.csv")


def test_every_file_is_tracked_and_read_anew_on_each_load(write, tmp_path):
    files = {
        "a/1.csv": "q\nfile://v.txt\n",
        "b/2.jsonl": '{"vars": {"q": "file://v.png"}}',
        "cases/x/case.yaml": "vars: {q: a}",
        "make.py": "def generate_tests(): return [{'vars': {'q': 'a'}}]",
        "part.yaml": "test: {vars: {q: a}}",
        "v.png": "x",
    }
    for name, text in files.items():
        write(name, text)
    write("s.yaml", HEAD + "tests: ['{a,b}/*.{csv,jsonl}', cases, make.py, $ref: part.yaml#/test]")
    for text in ("old", "newer"):
        write("v.txt", text)
        seen = set()
        with tracking(seen.add):
            tests = list((suite := load_suites("s.yaml")[0]).tests)
        assert tests[0].vars == {"q": text}
        assert seen | suite.files >= {str(tmp_path / name) for name in (*files, "v.txt")}
