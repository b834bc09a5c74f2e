import json
import subprocess
from pathlib import Path

import pytest

from agentv_core import Scope, SuiteError, evaluate, grade
from agentv_core.common.tracking import tracking
from agentv_plugins.loaders.suites.datasets.sources import call_at_load
from agentv_plugins.toolkit.files.references import Reference
from agentv_plugins.toolkit.scripting.javascript import snippet
from agentv_plugins.toolkit.scripting.node_needs import NODE_GLOBALS
from support.node import needs_node, needs_typescript
from support.scripts import check, has_ended, rows, service

pytestmark = needs_node


def suite(*checks, **more):
    tests = [{"assert": [{"type": "javascript", "value": each} for each in checks]}]
    return {"prompts": ["x"], "providers": ["echo"], "tests": tests, **more}


def passes(row):
    assert row.status == "pass", (row.error, [node.reason for node in row.subscores or ()])


@pytest.fixture
def packages(write):
    write("node_modules/old/index.js", "module.exports = Object.assign({}, { word: 'x' })")
    write("node_modules/new/package.json", '{"type": "module", "exports": {"import": "./m.js"}}')
    write("node_modules/new/m.js", "export const word = 'x'")


def test_inline_code(packages, write):
    write("lib.js", "exports.word = 'x'")
    code = [
        "require('fs').existsSync('lib.js') && require('./lib').word === require('old').word",
        "({...process.env}).COLOUR === 'red'",
        "(await import('new')).word === output",
        "process.mainModule.require('old').word === output",
        "`${Buffer.from(output).toString('hex')}` === '78'",
        "new globalThis.URL('http://a/b').pathname === '/b'",
        "(1234).toLocaleString('en') === '1,234' && 'a'.localeCompare('B') < 0",
        "new Promise((done) => setInterval(done, 1, true).unref())",
    ]
    [row] = evaluate(suite(*code, env={"COLOUR": "red"}))
    passes(row)


@pytest.mark.parametrize(
    "code",
    [
        "output.includes('process URL') // fetch",
        "JSON.parse(output).process && /fetch/.test(`require ${{URL: 1}}`)",
    ],
)
def test_words_that_are_not_code_stay_in_quickjs(code):
    assert snippet(code, "output, context").need is None


def test_every_global_of_node_is_in_quickjs_or_known_to_need_node(write):
    write("g.cjs", "console.log(JSON.stringify(Object.getOwnPropertyNames(globalThis)))")
    names = set(json.loads(subprocess.check_output(["node", "g.cjs"]))) - NODE_GLOBALS
    code = f"{json.dumps(sorted(names))}.filter((name) => !(name in eval('globalThis'))).join()"
    assert (
        rows("echo", ["x"], test={"transform": Scope().transform(f"'-' + {code}")})[0].output == "-"
    )


TYPED = """
import type { Absent } from 'promptfoo';
import { Shape, Kind } from './lib/kinds';
import { word } from '@/words.js';
import data from './lib/data.json';
class Box { constructor(private readonly held: Shape) {} get() { return this.held.kind } }
export default async (o: string, _?: Absent): Promise<boolean> =>
  new Box({ kind: Kind.X }).get() === o && word === o && data.word === o && Boolean(__dirname) &&
  import.meta.url.startsWith('file:') && (await import('new')).word === require('old').word;
"""


@pytest.mark.parametrize(
    ("name", "kind", "source"),
    [
        ("c.js", "module", "const { word } = require('old'); module.exports = (o) => o === word"),
        ("c.js", "commonjs", "import { word } from 'new'; export default (o) => o === word"),
        ("c.cjs", "module", "module.exports = (o) => o === require('./lib/' + 'kinds').Kind.X"),
        ("c.mjs", "commonjs", "import { Kind } from './lib/kinds'; export default () => !!Kind.X"),
        ("c.ts", "commonjs", TYPED),
        ("c.ts", "module", TYPED),
        ("c.ts", "commonjs", "const n: number = await 1; export default () => n"),
        ("c.cts", "module", "import fs = require('fs'); export = (): boolean => 'stat' in fs"),
    ],
    ids=lambda value: value[:12],
)
@needs_typescript
def test_files(packages, write, name, kind, source):
    write("package.json", json.dumps({"type": kind}))
    write("tsconfig.json", '{"compilerOptions": {"paths": {"@/*": ["./lib/*"],}}} // a remark')
    write("lib/kinds.ts", "export enum Kind { X = 'x' }\nexport interface Shape { kind: Kind }")
    write("lib/words.ts", "export const word: string = 'x'")
    write("lib/data.json", '{"word": "x"}')
    write(name, source)
    passes(check("javascript", f"file://{name}"))


@pytest.mark.parametrize(
    ("name", "source", "words"),
    [
        ("c.js", "require('./lib')", "lib.js imports 'gone', which is not installed"),
        ("c.mjs", "import a from './gone.js'", "imports './gone.js', which does not exist"),
        ("c.mjs", "import 'fs';\nexport const = 1", "c.mjs:2 does not compile"),
        pytest.param("c.ts", "\nconst a: = 1", "c.ts:2 does not compile", marks=needs_typescript),
    ],
)
def test_what_cannot_be_loaded_is_refused_without_being_run(write, name, source, words):
    write("lib.js", "require('fs').writeFileSync('ran', ''); require('gone')")
    write(name, source)
    with pytest.raises(SuiteError, match=words):
        check("javascript", f"file://{name}")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "start",
    [
        "try { require('gone') } catch {}",
        "/*\nrequire('gone')\n*/ require('os')",
        "require('os')\nconst sample = `\nimport a from 'gone'\n`",
    ],
)
def test_a_package_that_may_not_be_asked_for_may_be_missing(write, start):
    write("c.js", f"{start}\nmodule.exports = () => true")
    passes(check("javascript", "file://c.js"))


def test_with_no_compiler_node_drops_the_types_or_validate_says_what_to_install(write, agentv):
    write("c.ts", "import type { A } from 'gone';\nexport default (o: A): boolean => o === 'x'")
    write("s.yaml", json.dumps(suite("file://c.ts")))
    done = agentv("validate", "s.yaml", env={"NODE_PATH": ""})
    if done.returncode:
        assert "use Node 22.13 or later, or run `npm install" in done.text
    else:
        assert agentv("eval", "s.yaml", env={"NODE_PATH": ""}).returncode == 0


@pytest.mark.parametrize(
    "more",
    [
        {"providers": ["file://f.js"]},
        {"prompts": ["file://f.js"]},
        {"tests": "file://f.js"},
        {"tests": [{"vars": {"a": "file://f.js"}}]},
        {"tests": [{"options": {"transform": "process.pid"}}]},
        {"tests": [{"options": {"transformVars": "({a: process.pid})"}}]},
        {"tests": [{"assert": [{"type": "javascript", "value": "fetch(output)"}]}]},
        {
            "providers": [
                {"id": "http://127.0.0.1:9", "config": {"transformResponse": "new URL(text)"}}
            ]
        },
    ],
    ids=str,
)
def test_with_no_node_the_suite_is_refused(write, monkeypatch, more):
    write("f.js", "module.exports = () => require('./lib').get()")
    write("lib.js", "exports.get = () => process.pid")
    monkeypatch.setenv("PATH", str(Path.cwd()))
    with pytest.raises(SuiteError, match="no `node` on the PATH"):
        evaluate(suite("true") | more)


def test_a_name_of_its_own_needs_no_node(monkeypatch):
    monkeypatch.setenv("PATH", str(Path.cwd()))
    passes(*evaluate(suite("const process = (s) => s; process(output) === 'x'")))


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("JSON.parse(output)", "fail"),
        ("return Buffer.from('a')", "fail"),
        ("Promise.reject(new Error('late')); return false", "fail"),
        ("await new Promise(() => setTimeout(() => null.a))", "fail"),
        ("return nothing", "error"),
        ("require('gone')", "error"),
        ("await import('gone')", "error"),
        ("process.exit(0)", "error"),
    ],
)
def test_a_fault_is_told_from_a_throw(write, body, status):
    write("c.js", f"require('os'); module.exports = async (output) => {{ {body} }}")
    assert check("not-javascript", "file://c.js").status == status


PROVIDER = """
export default class {
  calls = 0;
  constructor(options) { this.url = options.config.url }
  async callApi(prompt, context) {
    const calls = ++this.calls;
    context.logger.debug(await context.getCache().get(prompt));
    process.stdout.write('{"id": 1}\\n');
    return { output: `${await (await fetch(this.url)).text()} ${calls} ${process.pid}` };
  }
  async callEmbeddingApi(text) { return { embedding: new Float32Array([1, text.length]) } }
}
"""


def test_a_provider_keeps_its_state_in_one_process(write):
    write("p.mjs", PROVIDER)
    with service(lambda _: (200, "hi")) as (url, _):
        provider = {"id": "file://p.mjs", "config": {"url": url}}
        similar = {"type": "similar", "value": "hi 1 12345", "provider": provider}
        done = rows(provider, "abcdef", [similar])
    assert {row.status for row in done} == {"pass"}
    said, calls, pids = zip(*(row.output.split() for row in done), strict=True)
    assert (set(said), sorted(calls), len(set(pids))) == ({"hi"}, list("123456"), 1)


def test_a_provider_may_be_a_bare_path_to_a_constructor(write):
    write("p.js", "module.exports = function (o) { this.callApi = (p) => o.config.word + p }")
    assert rows({"id": "p.js", "config": {"word": "a"}}, "b")[0].output == "ab"


def test_a_provider_is_given_the_env_and_is_not_the_main_program(write):
    write(
        "p.mjs",
        "if (process.argv[1]?.endsWith('p.mjs')) throw 'main';"
        "export default class { constructor(o) { this.o = o } callApi() { return this.o.env.A } }",
    )
    passes(*evaluate(suite("output === 'b'", providers=["file://p.mjs"], env={"A": "b"})))


def test_a_call_that_hangs_is_made_once_and_its_process_ends(write):
    write(
        "p.js",
        "module.exports = (prompt) => { if (prompt === 'b') return prompt;"
        " require('fs').appendFileSync('pid', `${process.pid}\\n`); for (;;); }",
    )
    hung, after = rows("file://p.js", "ab", timeout=1, jobs=1)
    assert ("timed out" in hung.error, after.output) == (True, "b")
    assert len(Path("pid").read_text().split()) == 1
    assert has_ended("pid")


@pytest.mark.parametrize(
    ("name", "source", "part"),
    [
        ("t.js", "module.exports = () => require('./' + 'part').word", "exports.word = '%s'"),
        (
            "t.mjs",
            "export default async () => (await import(`./part.js`)).word",
            "export const word = '%s'",
        ),
    ],
)
def test_an_edited_module_is_tracked_and_loaded_again(write, name, source, part):
    write(name, source)
    for word in ("a", "bb"):
        write("part.js", part % word)
        [row] = rows("echo", ["x"], test={"transform": Scope().transform(f"file://{name}")})
        assert row.output == word

    with tracking((files := set()).add):
        call_at_load(Reference(Path(name)), "", [], {})
    assert str(Path("part.js").absolute()) in files


def test_what_it_prints_is_masked(write, capfd):
    secret = "sk-made-up-0123456789abcdef"
    write(
        "c.js",
        "module.exports = () => { console.log('key', process.env.MY_API_KEY); process.exit(1) }",
    )
    [row] = evaluate(suite("file://c.js", env={"MY_API_KEY": secret}))
    printed = capfd.readouterr().err
    assert (row.status, "key " in printed, secret in printed) == ("error", True, False)


CONFIG = """
import type { UnifiedConfig } from 'promptfoo';
const word: string = process.env.WORD!;
export default {
  prompts: [({ vars }) => `${vars.a} ${word}`],
  providers: [
    async (prompt: string) => ({ output: prompt }),
    { id: () => 'mine', word, async callApi() { return { output: `hi ${this.word}` } } },
  ],
  tests: [{
    vars: { a: 'hi' },
    options: { transform: (output: string) => `${output}!` },
    assert: [{ type: 'javascript', value: (output: string) => output === `hi there!` }],
  }],
} satisfies UnifiedConfig;
"""


@needs_typescript
def test_a_config_in_code_is_found_in_its_folder(write):
    write("evals/promptfooconfig.ts", CONFIG)
    write("evals/.env", "WORD=there")
    done = list(evaluate("evals"))
    assert [row.status for row in done] == ["pass", "pass"]
    assert "mine" in {row.target for row in done}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{tests: [{vars: {a: () => 1}}]}", r"c.js: tests\[0\].vars.a: .*function"),
        ("{tests: [{assert: [{type: 'regex', value: /a/}]}]}", r"assert\[0\].value: .*RegExp"),
        (
            "{prompts: ['a'], providers: ['echo'], tests: [{asert: []}]}",
            r"c.js: tests\[0\].*assert",
        ),
        ("() => ({})", "must be an object"),
        ("null.a", "cannot be loaded"),
    ],
)
def test_mistakes_in_a_config_are_named(write, source, words):
    write("c.js", f"module.exports = {source}")
    with pytest.raises(SuiteError, match=words):
        evaluate("c.js")


@needs_typescript
def test_a_typescript_file_may_be_named_as_it_would_be_compiled(write):
    write("check.ts", "export default (output: string) => output === 'a'")
    assert grade("a", [{"type": "javascript", "value": "file://check.js"}]).passed
