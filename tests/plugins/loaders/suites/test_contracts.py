"""What users' code is handed. The expected values were seen in Promptfoo 0.126 and AgentV 4.42."""

import json
import sys

import pytest
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

FILES = {
    "t.txt": "text\n",
    "j.json": '{"x": 1}',
    "y.yaml": "x: 2",
    "one.csv": "city\nOslo\nRome\n",
    "two.csv": "city,code\nOslo,NO\n",
    "made.py": "def get_config(): return {'x': 3}",
}
NAMED = {"t": "file://t.txt", "j": "file://j.json", "deep": {"y": ["file://y.yaml"]}}
READ = {"t": "text\n", "j": {"x": 1}, "deep": {"y": [{"x": 2}]}}
PROMPTS = [{"raw": "Hi {{ a }}", "label": "L", "config": {"p": 1}}, "Other"]
TEST = {"description": "D", "vars": {"a": "A", "t": "file://t.txt"}, "metadata": {"m": 1}}
OF_A_TEST = {"vars.a": "A", "vars.t": "text", "test.description": "D", "test.metadata.m": 1}
OF_A_TRANSFORM = {"0": "Hi A", "1.vars.a": "A", "1.prompt.label": "L", "1.prompt.config.p": 1}
OF_A_GENERATOR = {"0.files": READ, "0.one": ["Oslo", "Rome"], "0.two.0.code": "NO"}


def under(index, paths):
    return {f"{index}.{path}": value for path, value in paths.items()}


def place(role, file):
    """The part of a suite in which `file` plays the role."""
    tables = {"files": NAMED, "one": "file://one.csv", "two": "file://two.csv"}
    config = {**NAMED, "made": "file://made.py", "db": "file://a.db"}
    kind = "python" if ".py" in file else "javascript"
    return {
        "provider": {"providers": [{"id": file, "config": config}]},
        "prompt": {"prompts": [{"id": file, "config": {"p": 1}}]},
        "provider transform": {"providers": [{"id": "echo", "transform": file}]},
        "transform": {"defaultTest": {"options": {"transform": file}}},
        "check": {"assert": [{"type": kind, "value": file, "config": NAMED}]},
        "generator": {"tests": [{"path": file, "config": tables}]},
    }[role]


RETURNS = {
    "provider": '{"output": SEEN}',
    "check": '{"pass": 1 > 0, "reason": SEEN}',
    "generator": '[{"vars": {"a": "A"}, "providerOutput": SEEN}]',
}
CONTRACTS = [
    (
        "provider",
        "py",
        {"0": "Hi A", "1.id": "file://code.py:f", "2.prompt.label": "L", "2.repeatIndex": 0}
        | under("1.config", READ | {"made": {"x": 3}, "db": "file://a.db"})
        | under(2, OF_A_TEST),
    ),
    ("provider", "js", {"0": "Hi A", "1.prompt.label": "L", "1.testIdx": 0} | under(1, OF_A_TEST)),
    *(
        (role, language, expected)
        for language in ("py", "js")
        for role, expected in {
            "prompt": under(0, {"vars.t": "text", "provider.id": "echo", "config.p": 1}),
            "provider transform": OF_A_TRANSFORM,
            "transform": OF_A_TRANSFORM,
            "check": {"0": "Hi A", "1.prompt": "Hi A", "1.config": NAMED}
            | under(1, OF_A_TEST | {"providerResponse.output": "Hi A", "provider.label": "echo"}),
            "generator": OF_A_GENERATOR,
        }.items()
    ),
]


def at(data, path):
    for key in path.split("."):
        data = data[int(key) if isinstance(data, list) else key]
    return data


@pytest.fixture
def rows(write, run):
    for name, text in FILES.items():
        write(name, text)
    suite = {"dialect": "promptfoo", "prompts": PROMPTS, "providers": ["echo"], "tests": [TEST]}
    return lambda **more: run(json.dumps(suite | more))


@pytest.mark.parametrize(("role", "language", "expected"), CONTRACTS)
def test_what_code_is_handed(write, rows, role, language, expected):
    result = RETURNS.get(role, "SEEN").replace("SEEN", '"seen " + dump(args)')
    write("code.py", f"from json import dumps as dump\ndef f(*args): return {result}")
    write("code.js", f"const dump = JSON.stringify; exports.f = (...args) => ({result})")
    row = rows(**place(role, f"file://code.{language}:f"))[0]
    seen = row.subscores[0].reason if role == "check" else row.output
    handed = json.loads(seen.removeprefix("seen "))
    assert {path: at(handed, path) for path in expected} == expected


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("context.provider.id() === 'echo' && `${context.provider.id}` === 'echo'", "pass"),
        ("({pass: undefined, score: 1})", "fail"),
    ],
)
def test_a_javascript_check(write, rows, in_file, code, status):
    write("check.js", f"module.exports = (output, context) => {code}")
    check = {"type": "javascript", "value": "file://check.js" if in_file else code}
    assert rows(defaultTest={"assert": [check]})[0].status == status


@pytest.mark.parametrize("name", ["rubric.js", "rubric.js:chat", "rubric.py"])
def test_a_rubric_prompt_from_a_script(write, rows, name):
    text = "'Is {{ output }} {{ rubric }}?'"
    chat = f"module.exports.chat = () => [{{role: 'user', content: {text}}}]"
    write("rubric.js", f"module.exports = () => {text}; {chat}")
    write("rubric.py", f"def get_prompt(): return {text}")
    write("judge.py", "def call_api(p): return {'output': {'pass': 'Is Hi A kind?' in p}}")
    options = {"rubricPrompt": f"file://{name}", "provider": "file://judge.py"}
    found = rows(
        defaultTest={"options": options, "assert": [{"type": "llm-rubric", "value": "kind"}]}
    )
    assert [row.status for row in found] == ["pass", "fail"], found[0].subscores


@pytest.mark.parametrize("name", ["rubric", "rubrics"])
def test_a_plain_sentence_has_the_suites_rubric_prompt(write, rows, name):
    write("judge.py", "def call_api(p): return {'output': {'pass': 'Is Hi A kind?' in p}}")
    prompt = "Is {{ output }} {{ NAME }}?".replace("NAME", name)
    options = {"rubricPrompt": prompt, "provider": "file://judge.py"}
    found = rows(defaultTest={"options": options, "assert": ["kind"]})
    assert [row.status for row in found] == ["pass", "fail"]


def test_a_providers_hooks_are_refused(mistake):
    provider = {"id": "cli", "config": {"command": "echo a"}, "hooks": {"before_each": "false"}}
    suite = {"providers": [provider], "tests": [{"id": "a", "input": "Hi"}]}
    assert "does not run a provider's hooks" in mistake(json.dumps(suite))


def test_a_file_that_transform_vars_names_is_read_within_a_rows_reach(write, rows, mistake):
    default = {"options": {"transformVars": "{a: 'file://' + vars.doc}"}}
    assert rows(defaultTest=default, tests=[{"vars": {"doc": "t.txt"}}])[0].output == "Hi text"
    write(".hidden", "private")
    write("rows.csv", "doc\n.hidden\n")
    suite = {"prompts": ["{{ a }}"], "defaultTest": default, "tests": "file://rows.csv"}
    assert "hidden or outside" in mistake(json.dumps(suite))


def test_a_script_reads_what_agentvs_sdk_requires(write, run):
    calls = [{"tool": "find", "input": {"q": 1}, "output": "x", "duration_ms": 5}]
    write("agent.py", f"def call_api(p): return {{'output': 'Oslo', 'toolCalls': {calls}}}")
    save = "import sys; open('seen.json', 'w').write(sys.stdin.read())"
    check = {"type": "script", "command": [sys.executable, "-c", save]}
    test = {"input": "Hi", "expected_output": 42, "assert": [check]}
    run(json.dumps({"providers": ["file://agent.py"], "tests": [test]}))
    with open("seen.json", encoding="utf-8") as file:
        seen = json.load(file)
    assert "output_path" not in seen
    assert seen["expected_output"] == [{"role": "assistant", "content": "42"}]
    assert None not in seen["trace"].values()
    assert [(event["ordinal"], event["type"]) for event in seen["trace"]["events"]] == [
        *enumerate(["message", "message", "tool_call", "tool_result", "final_response"])
    ]


@pytest.mark.parametrize(
    ("expected", "status"), [({"a": 1}, "pass"), ({"a": 1, "b": 3}, "fail"), ({"c": 1}, "error")]
)
def test_an_optional_field_that_is_not_expected(run, expected, status):
    check = {"type": "field-accuracy", "fields": [{"path": p, "required": False} for p in "ab"]}
    test = {"input": '{"a": 1, "b": 2}', "expected_output": expected, "assert": [check]}
    assert run(json.dumps({"providers": ["echo"], "tests": [test]}))[0].status == status


def test_ollama_takes_the_address_of_its_openai_api(load):
    provider = "{id: 'ollama:chat:llama3', config: {apiBaseUrl: 'http://localhost:1/v1/'}}"
    assert load(f"prompts: [Hi]\nproviders: [{provider}]").targets[0].url == "http://localhost:1"


def test_a_prompts_file_key_names_one_prompt(write, asked):
    write("p.txt", "Be brief.\n---\nHi\n")
    assert asked("prompts: [{id: a, file: file://p.txt}]") == ["Be brief.\n---\nHi"]
    assert asked("prompts: [file://p.txt]") == ["Be brief.", "Hi"]


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        ("prompts: ['{{#each a}}']", "that is Handlebars"),
        ("prompts: [a]\nassert: [{type: is-json, value: false}]", "write `not-`"),
        ('prompts: [a]\ntests: [{vars: {a: "file://t.txt\\nMore"}}]', "a var of its own"),
        ("prompts: [a]\nproviders: [{id: file://p.py, config: {a: file://no.txt}}]", "no.txt"),
        (
            "prompts: [a]\nassert: [{type: similar, value: b, provider: 'openai:gpt-4o-mini'}]",
            "--embedder",
        ),
    ],
)
def test_a_refusal_says_what_to_write(write, mistake, suite, said):
    write("p.py", "def call_api(p): return p")
    assert said in mistake(suite)


def test_a_pdf_var_is_its_text(write, asked, mistake):
    page = (pdf := PdfWriter()).add_blank_page(100, 100)
    pdf.write("blank.pdf")
    font = DictionaryObject({NameObject("/Subtype"): NameObject("/Type1")})
    fonts = DictionaryObject({NameObject("/F"): font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
    (words := ContentStream(None, None)).set_data(b"BT /F 9 Tf (Oslo) Tj ET")
    page.replace_contents(words)
    pdf.write("city.pdf")
    write("junk.pdf", "text")
    suite = "prompts: ['{{ a }}']\ntests: [{vars: {a: file://%s.pdf}}]"
    assert asked(suite % "city") == ["Oslo"]
    assert "has no text" in mistake(suite % "blank")
    assert "cannot read junk.pdf" in mistake(suite % "junk")


def test_an_older_promptfoos_results_may_be_written_over(write, load):
    write("output.json", '{"results": {"version": 2, "results": [{"vars": {}}]}}')
    assert load("prompts: [Hi]\nproviders: [echo]\noutputPath: output.json").targets
