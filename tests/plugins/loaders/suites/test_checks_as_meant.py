"""A check that could not do what its author meant is repaired or refused. It never passes."""

import json

import openpyxl
import pytest

HEAD = "prompts: ['{{ q }}']\nproviders: [echo]\n"
GOOD = "[{type: contains, value: good}]"
FILES = {
    "w.txt": "awful\nbad\nworse\n",
    "w.yaml": "[awful, bad]",
    "t.yaml": "- vars: {q: a}",
    "inc.yaml": f"assert: {GOOD}\nthreshold: 1",
    "c.py": "import re\nA = re.compile('a')\ndef get_assert(output, context):\n    return False",
    "c.js": "module.exports = (output) => false",
    "ok.py": "def get_assert(output, context):\n    return True\nprint(get_assert('', {}))",
    "semi.csv": "q,__expected\nbad,not-contains-any: x;bad",
    "two.csv": 'q,__expected\nbad,"not-contains: x\nnot-contains: bad"',
    "quoted.csv": 'q,__expected\nbad,not-contains: "bad"',
    "short.py": "def short(output, limit: int = 99):\n    return len(output) <= limit",
    "empty.yaml": "# to do",
    "tools.py": "def call_api(*_): return {'output': 'x', 'toolCalls': [{'name': 'rm'}]}",
}


@pytest.fixture(autouse=True)
def _files(write):
    for name, text in FILES.items():
        write(name, text)


def checking(check, output="bad"):
    variables = json.dumps(
        {"q": output, "o": {"w": ["bad", "worse"]}, "blank": "", "cell": "Acme "}
    )
    return f"{HEAD}tests: [{{vars: {variables}, assert: [{check}]}}]"


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        (f"tests: [{{path: t.yaml, assert: {GOOD}}}]", "beside 'path'"),
        (f"tests: t.yaml\ndefaults: {{assert: {GOOD}}}", "in 'defaultTest'"),
        (f"tests: t.yaml\ndefaultAssertions: {GOOD}", "never run"),
        ("tests: t.yaml\nshared: {assert: [Is polite]}", "never run"),
        (f"tests: [{{vars: {{q: a}}, metadata: {{assert: {GOOD}}}}}]", "under 'metadata'"),
        ("tests: [{vars: {q: a, __expected: b}}]", "table's column"),
        ("tests: [{input: Pay 1,000}]", "comma"),
        ("tests: semi.csv", "use commas"),
        ("tests: two.csv", "one check"),
        ("tests: quoted.csv", "quotation marks"),
        ("tests: t.yaml\ndefaultTest: file://empty.yaml", "empty.yaml is empty"),
        ("tests: t.yaml\nderivedMetrics: [{name: a, value: b, threshold: 1}]", "only reports"),
        ("# é\r\ntests:\n- assert:\n  - type: contains\n    value: Order #12 left", ":7: the text"),
        ("tests:\n- assertions:\n  - Cites issue #A-4. Or not", "ends at 'Cites issue'"),
    ],
)
def test_misplaced_checks_are_refused(mistake, suite, said):
    assert said in mistake(HEAD + suite)


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ("{include: inc.yaml}", "inc.yaml:2: "),
        ("{type: script, command: echo 1, treshold: 1}", "did you mean 'threshold'"),
        ("{type: is-json, schema: {required: [a]}}", "write 'value'"),
        ("{type: contains, value: 1,000}", "comma"),
        ("{type: contains, value: Hello, world}", "comma"),
        ("{type: word-count, value: {min: 1}, max: 2}", "inside 'value'"),
        ("{type: word-count, value: {min: 1, negate: true}}", "misplaced"),
        ("{type: contains, value: a, not: true}", "write `not-`"),
        ("{type: assert-set, assert: [{type: is-json, invert: true}]}", "write `not-`"),
        ("{type: not-contains, value: a, caseSensitive: false}", "icontains"),
        ("{type: not-contains, value: '{{ o.w }}'}", "not-contains-any"),
        (r"{type: not-regex, value: '\bcafé\b'}", "only a to z"),
        (r"{type: not-regex, value: '\b(tea|été|cake)\b'}", "only a to z"),
        ("{type: 'file://short.py', value: 2}", "it takes limit"),
        ("{type: 'file://short.py', config: {limit: 2}}", "beside 'type'"),
        ("{type: is-json, value: '{{ blank }}'}", "any JSON would pass"),
        ("{type: script, command: python3 c.py}", "never calls it"),
        ("{type: script, command: [node, c.js]}", "never calls it"),
        ("""{type: javascript, value: "output.includes('{{ blank }}')"}""", "every output"),
        ("""{type: python, value: "'{{ blank }}' in output"}""", "every output"),
    ],
)
def test_a_check_that_would_not_bite_is_refused(mistake, check, said):
    assert said in mistake(checking(check))


@pytest.mark.parametrize(
    ("check", "output", "status"),
    [
        ("{type: not-contains-any, value: 'file://w.txt'}", "bad", "fail"),
        ("{type: not-contains-any, value: 'file://w.txt'}", "fine", "pass"),
        ("{type: not-contains-any, value: [x, 'file://w.txt']}", "bad", "fail"),
        ("{type: not-icontains-any, value: ['file://w.yaml']}", "BAD", "fail"),
        ("{type: not-contains-any, value: ['{{ o.w }}']}", "bad", "fail"),
        ("""{type: not-contains-any, value: '"a;b"'}""", "a", "pass"),
        (r'{type: not-contains, value: "bad\n"}', "so bad", "fail"),
        (r'{type: not-contains, value: "bad\n"}', "fine", "pass"),
        (r'{type: not-contains, value: "\n"}', "fine", "pass"),
        (r'{type: not-regex, value: "b.d\n"}', "so bad", "fail"),
        (r'{type: not-equals, value: "bad\n"}', "bad", "fail"),
        (r'{type: not-contains, value: "caf\u00e9"}', "cafe\u0301", "fail"),
        (r'{type: not-contains, value: "caf\u00e9"}', "cafe", "pass"),
        ("{type: contains-json, value: {required: [a]}}", '{"items":[{"a":1},{"a":', "fail"),
        ("{type: not-contains-json}", '{"items":[{"a":1},{"a":', "fail"),
        (r"{type: not-regex, value: '\bnaïve\b'}", "so naïve", "fail"),
        (r"{type: not-regex, value: '(?u)(?<!\p{L})café(?!\p{L})'}", "un café noir", "fail"),
        ("{type: word-count, value: {min: 1, maximum: 2}}", "a b c", "fail"),
        ("{type: contains-json}", '[{"a":[1]},{"a":[2]},{"a', "fail"),
        ("{type: contains-json}", '[{"a":[1]}]', "pass"),
        ("{type: field-accuracy, value: {a: 1}}", '{"a":1} No, wait: {"a":2}', "error"),
        ("{type: field-accuracy, value: {a: 1}}", '{"a":1} From {"b":2}', "pass"),
        ("{type: is-html}", '<div><p>Hi</p><a href="htt', "fail"),
        ("{type: not-icontains, value: '{{ cell }}'}", "Try Acme.", "fail"),
        ("{type: not-icontains, value: 'Acme '}", "Try Acme.", "pass"),
        ("{type: contains-json}", '{"a": oops. Again: {"a": 1}', "pass"),
        ("{type: field-accuracy, value: {a: 1}}", '{"items":[{"a":1},{"a":', "fail"),
        ("{type: javascript, value: '({pass: output.match(/P/), score: 1})'}", "a", "fail"),
        ("{type: javascript, value: '({pass: undefined, score: 1})'}", "a", "fail"),
        ("""{type: python, value: '{"pass": None, "score": 1}'}""", "a", "fail"),
        ("""{type: python, value: '{"score": 0.5, "error": "down"}'}""", "a", "error"),
        ("""{type: not-python, value: '{"score": 0, "error": "down"}'}""", "a", "fail"),
        ("""{type: python, value: '{"score": 0.5, "error": 2}'}""", "a", "pass"),
        ("""{type: python, value: '{"score": 0.4, "success": False}'}""", "a", "fail"),
        ("""{type: script, command: [echo, '{"score": 1, "error": "down"}']}""", "a", "error"),
        ("{type: script, command: python3 ok.py, height: 1, weights: 2, max: 3}", "a", "pass"),
        ("{type: contains, value: a, ignoreCase: true}", "a", "pass"),
        ("{type: script, command: grep -q Oslo}", "Oslo", "pass"),
        ("{type: script, command: grep -q blank}", "a", "fail"),
        ("{type: script, command: grep -q bad w.txt}", "a", "pass"),
        ("""{type: python, value: "not '{{ blank }}' or '{{ blank }}' in output"}""", "a", "pass"),
    ],
)
def test_verdicts(run, check, output, status):
    assert run(checking(check, output))[0].status == status


@pytest.mark.parametrize("comment", ["# 1 of 2", "#note", "#1. the first", "#50% of them"])
def test_a_comment_after_a_value_is_only_that(run, comment):
    check = f"  - type: equals\n    value: a b {comment}"
    assert run(f"{HEAD}tests:\n- description: b #1\n  vars: {{q: a b}}\n  assert:\n{check}")[
        0
    ].passed


def test_a_scripts_folder_may_be_named_from_the_repository(run, write):
    write("evals/a/here", "")
    suite = checking("{type: script, command: test -f here, cwd: ./evals/a}")
    assert run(suite, name="evals/a/suite.yaml")[0].passed


def test_validate_finds_a_script_that_cannot_be_run(agentv, write):
    write("EVAL.yaml", checking("{type: script, command: ./ok.py}"))
    assert "ok.py is not executable" in agentv("validate").text


def test_tools_separated_by_commas(run):
    check = "{type: 'not-trajectory:tool-used', value: 'drop, rm'}"
    assert run(checking(check).replace("echo", "'file://tools.py'"))[0].status == "fail"


def test_a_key_that_holds_anchors_is_only_a_warning(run, warned):
    suite = f"common: &c {GOOD}\n{HEAD}tests: [{{vars: {{q: good}}, assert: *c}}]"
    assert run(suite)[0].status == "pass"
    assert len(warned) == 1


def test_judges_may_be_listed_under_graders_for_their_anchors(run):
    judges = "graders: {strict: &strict {id: echo}}\ndefaultTest: {options: {provider: *strict}}\n"
    assert run(judges + checking(GOOD[1:-1], "good"))[0].passed


def test_a_prompts_id_is_not_sent_in_place_of_its_text(mistake):
    assert "write 'raw'" in mistake("prompts: [{id: greeter, content: Say hello}]\ntests: t.yaml")


def test_a_prompt_beside_an_input_is_no_slip_for_prompts(asked):
    assert asked("target: echo\ntests: [{id: a, input: Hello, prompt: Hi}]") == ["Hello"]


def test_a_missing_file_that_lies_at_the_root_says_where_paths_start(mistake):
    assert "the path starts at evals" in mistake(f"{HEAD}tests: t.yaml", name="evals/s.yaml")


def test_cases_at_any_depth(write, load):
    for name in ("a/case.yaml", "a/workspace/case.yaml", "b/case.json", "g/b/case.yml"):
        write(f"cases/{name}", '{"vars": {"q": "a"}}')
    assert [test.id for test in load(HEAD + "tests: cases").tests] == ["a", "b", "g/b"]


def test_a_sheet_of_tests_under_other_names(mistake):
    book = openpyxl.Workbook()
    for sheet, header in (
        (book.active, ["q", "__expected"]),
        (book.create_sheet("More"), ["Question", "Expected"]),
    ):
        sheet.append(header)
        sheet.append(["a", "b"])
    book.save("t.xlsx")
    assert "'More'" in mistake(HEAD + "tests: t.xlsx")


@pytest.mark.parametrize("head", ["target: echo\n", HEAD + "defaultTest: {vars: {q: bad}}\n"])
@pytest.mark.parametrize("name", ["metadata.secret", "expected_output"])
def test_checks_print_the_parts_of_their_test(run, head, name):
    check = {"type": "not-contains", "value": f"{{{{ {name} }}}}"}
    checks = [{"type": "assert-set", "assert": [check]}]
    test = {"input": "bad", "metadata": {"secret": "bad"}, "expected_output": "bad"}
    assert run(f"{head}tests: {json.dumps([{**test, 'assert': checks}])}")[0].status == "fail"


def test_a_shared_check_needs_its_metadata_in_every_test(mistake):
    assert "has none" in mistake("""
        target: echo
        assert: [{type: not-contains, value: "{{ metadata.secret }}"}]
        tests: [{input: a, metadata: {secret: b}}, {input: b}]
    """)


@pytest.mark.parametrize(("value", "warnings"), [("a", 1), ("{{ expected_output }}", 0)])
def test_an_expected_output_that_nothing_reads(load, warned, value, warnings):
    test = {"input": "a", "expected_output": "a", "assert": [{"type": "equals", "value": value}]}
    load(json.dumps({"target": "echo", "tests": [test]}))
    assert len(warned) == warnings


@pytest.mark.parametrize(
    ("provider", "check", "said"),
    [
        ("echo", "is-json", "write `type: is-json`"),
        ("echo", "{Says this: hello}", "put in quotes"),
        ("app.py", "{type: is-json}", "file://app.py"),
        ("'localhost:8097/chat'", "{type: is-json}", "http://localhost"),
        (
            "{id: 'openai:m', config: {apiKeyEnvar: sk-Zq05aB3dE5}}",
            "{type: is-json}",
            "not the key",
        ),
    ],
)
def test_a_beginners_mistake_names_the_next_step(mistake, provider, check, said):
    message = mistake(f"prompts: [Hi]\nproviders: [{provider}]\ntests: [{{assert: [{check}]}}]")
    assert said in message
    assert "Zq05" not in message


def test_a_var_in_single_braces_is_warned_of(load, warned):
    load("prompts: ['Capital of {land}?']\nproviders: [echo]\ntests: [{vars: {land: Peru}}]")
    assert any("write {{ land }}" in each for each in warned)
