import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import Scope, SuiteError, grade
from support.scripts import check, rows


def test_a_global_that_only_evaluated_text_names_is_an_error():
    row = check("not-javascript", "eval(output)", "process.pid > 0")
    assert row.status == "error"
    assert "needs Node" in row.error


@pytest.mark.parametrize(
    "code",
    [
        "const a = 'x;'; output + ';' === a && 'p;q'.length === 3",
        "const a = 1; return a",
        "Promise.resolve(true)",
        "(await Promise.resolve(output)) === 'x'",
        "new Promise((done) => setTimeout(done, 40, true))",
        "console.log('hello', {a: 1}) ?? true",
        "output === 'x' // a remark",
    ],
)
def test_forms_of_inline_code(code):
    assert check("javascript", code).status == "pass"


@pytest.mark.parametrize("code", ["null.x", "'true'", "NaN", "Promise.reject(1)", "[true]"])
def test_throwing_or_junk_fails_under_negation(code):
    row = check("not-javascript", code)
    assert (row.status, row.score) == ("fail", 0)


@pytest.mark.parametrize(
    "code", ["while (true) {\n}", "new Promise(() => {})", "new ArrayBuffer(2 ** 30).byteLength"]
)
def test_limits_give_errors(code):
    [row] = rows("echo", ["x"], [{"type": "javascript", "value": code}], timeout=0.2)
    assert row.status == "error"


@pytest.mark.parametrize(
    "code",
    [
        "globalThis.seen = 1;\nString.prototype.includes = () => false; return 1",
        "(seen = 1)",
        "const a = 1, b = (seen = 2); b",
        "try { seen = JSON.parse('1') } catch { return false }\nreturn true",
        "for (seen of [1]) {}\nreturn true",
        "([seen] = [1]).length",
        "Boolean(Object.assign(JSON, {parse: null}))",
        "delete JSON.parse",
        "[].push.call(JSON, 1)",
        "Boolean(setTimeout(() => output.x.y))",
    ],
)
def test_snippets_share_no_globals(code):
    assert check("javascript", code).status == "pass"
    untouched = "typeof seen === 'undefined' && output.includes('x') && JSON.parse('1') && !JSON[0]"
    assert check("javascript", untouched).status == "pass"


def test_a_snippet_that_was_stopped_leaves_the_next_unharmed():
    assert check("javascript", "missing > 1").status == "error"
    assert check("javascript", "(function f() { f() })()").status != "pass"
    assert check("javascript", "output === 'x'").status == "pass"


@given(st.text(st.characters(), min_size=1))
def test_any_text_survives_a_transform(text):
    spec = {"type": "javascript", "value": "output === context.vars.t", "transform": "output"}
    assert grade(text, [spec], {"t": text}).status == "pass"


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("module.exports = (o) => require('./lib/words').ok(o)", ""),
        ("function isX(o) { return o === 'x' }\nmodule.exports = isX", ":isX"),
        ("exports.a = { b: async (o) => o === require('./lib/data.json').word }", ":a.b"),
        ("import { ok as fine } from './lib/words.js'\nexport default (o) => fine(o)", ""),
        ("import data from './lib/data.json' with { type: 'json' }\n"
         "export const f = (o) => o === data.word", ":f"),
        ("import * as all from './lib/more.mjs'; const n = await 1;\n"
         "export default async function (o) { return all.ok(o) && all.two === n + 1 }", ""),
        ("const s = `${`\nexport default 1`}`, r = /['`]/; // import x from 'fs'\n"
         "function f() { return s.includes('export default') }\nexport {\n f as g,\n}", ":g"),
    ],
)  # fmt: skip
def test_files(write, source, name):
    write("lib/words.js", "const { word } = require('./data'); exports.ok = (o) => o === word")
    write("lib/more.mjs", "export * from './words.js'; export let two = 2")
    write("lib/data.json", '{"word": "x"}')
    write("c.js", source)
    row = check("javascript", f"file://c.js{name}")
    assert row.status == "pass", (row.error, row.subscores[0].reason)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("throw new Error('early')", "cannot be loaded: Error: early"),
        ("exports.other = () => true", "exports no function"),
    ],
)
def test_files_that_cannot_run_are_errors(write, source, words):
    write("c.js", source)
    assert words in check("javascript", "file://c.js").error


def test_a_file_that_does_not_compile_is_refused(write):
    write("c.js", "module.exports = (")
    with pytest.raises(SuiteError, match="does not compile"):
        check("javascript", "file://c.js")


def test_an_edited_import_changes_the_transform(write):
    write("t.js", "module.exports = (o) => o + require('./end.json')")
    names = set()
    for end in ("a", "bb"):
        write("end.json", f'"{end}"')
        names.add(str(Scope().transform("file://t.js")))
        [row] = rows("echo", ["x"], test={"transform": Scope().transform("file://t.js")})
        assert row.output == "x" + end
    assert len(names) == 2
