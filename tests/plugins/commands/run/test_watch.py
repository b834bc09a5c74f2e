import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from agentv_core import AgentVError, Observer, Run, SuiteError
from agentv_plugins.commands.run import Change, watch
from support.model_server import ModelServer
from support.places import AGENTV

BOT = """
import helper

def call_api(prompt, options, context):
    with open("calls.txt", "a") as calls:
        calls.write(prompt + "\\n")
    return {"output": helper.reply(prompt)}
"""
HELPER = "def reply(prompt): return {!r} + prompt"


@pytest.fixture(autouse=True)
def _never_waits_for_ever():
    timer = threading.Timer(60, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    yield
    timer.cancel()


@pytest.fixture
def bot(write, suite, case):
    write("bot.py", BOT)
    write("helper.py", HELPER.format(""))
    return lambda *tests, **own: suite(
        *tests or [case("a")], providers=[{"id": "file://bot.py", "label": "bot", **own}]
    )


def calls():
    return Path("calls.txt").read_text().splitlines()


def outputs(done):
    assert done.error is None
    return sorted(row.output for row in done.run)


def names(done):
    return [path.name for path in done.saved]


def test_editing_a_check_grades_again_without_calling_the_target(bot, case):
    bot(case("a"), case("b", "yes!"))
    rounds = watch()
    assert next(rounds).run.passed
    bot(case("a", check={"type": "contains", "value": "no"}), case("c", "yes?"))
    done = next(rounds)
    assert names(done) == ["EVAL.yaml"]
    assert {*done.changes} == {
        Change("EVAL.yaml", "a", "bot", "pass", "fail"),
        Change("EVAL.yaml", "b", "bot", "pass", None),
        Change("EVAL.yaml", "c", "bot", None, "pass"),
    }
    assert sorted(calls()) == ["yes", "yes!", "yes?"]
    assert len(Run.history()) == 1


@pytest.mark.parametrize(
    ("kind", "name", "script", "module", "text"),
    [
        (
            "python",
            "check.py",
            "from limit import OK\ndef get_assert(*_): return OK",
            "limit.py",
            "OK = {}",
        ),
        (
            "javascript",
            "check.js",
            "module.exports = () => require('./limit')",
            "limit.js",
            "module.exports = {}",
        ),
    ],
)
def test_editing_what_a_check_imports(bot, case, write, kind, name, script, module, text):
    write(name, script)
    write(module, text.format(1))
    bot(case("a", check={"type": kind, "value": f"file://{name}"}))
    rounds = watch()
    assert next(rounds).run.passed
    write(module, text.format(0))
    assert next(rounds).run.summary.totals.failed == 1
    assert calls() == ["yes"]


@pytest.mark.parametrize("config", [{}, {"cache": True}])
def test_editing_what_the_target_imports_asks_it_again(bot, write, config):
    bot(config=config)
    rounds = watch()
    next(rounds)
    for word in "12":
        write("helper.py", HELPER.format(word))
        assert outputs(next(rounds)) == [f"{word}yes"]


@pytest.mark.parametrize(
    ("provider", "code"),
    [
        (
            "file://bot.py",
            "T = open('prompts/system.txt').read()\ncall_api = lambda *_: {'output': T}",
        ),
        (
            "file://bot.py",
            "call_api = lambda *_: {'output': open(f'prompts/{\"system\"}.txt').read()}",
        ),
        ("exec: sh bot.sh", "cat prompts/system.txt"),
        ("exec: sh -c 'cat prompts/system.txt'", ""),
    ],
)
def test_editing_a_prompt_that_the_target_opens_itself(suite, case, write, provider, code):
    write("bot.sh" if provider.startswith("exec") else "bot.py", code)
    write("prompts/system.txt", "old")
    suite(case("a"), providers=[provider])
    rounds = watch()
    assert outputs(next(rounds)) == ["old"]
    write("prompts/system.txt", "new")
    assert outputs(next(rounds)) == ["new"]


def test_editing_a_rubric_asks_only_the_judge_and_only_of_that_test(suite, case):
    with ModelServer("Hello") as model, ModelServer() as judge:

        def save(rubric):
            checks = [
                {"type": "llm-rubric", "value": text, "provider": judge.provider()}
                for text in ("Greets", rubric)
            ]
            suite(
                case("a", "1", checks[0]), case("b", "2", checks[1]), providers=[model.provider()]
            )

        save("Is short")
        rounds = watch(cache=False)
        next(rounds)
        save("Is polite")
        assert next(rounds).run.passed
    assert (len(model.calls), len(judge.calls)) == (2, 3)
    assert "Is polite" in judge.calls[-1].text


def test_prompts_datasets_and_new_matches_of_a_glob(write):
    write("EVAL.yaml", "prompts: [file://prompt.txt]\nproviders: [echo]\ntests: file://rows/*.csv")
    write("prompt.txt", "a {{ q }}")
    write("rows/1.csv", "q,__expected\n1,contains: 1\n")
    rounds = watch()
    assert outputs(next(rounds)) == ["a 1"]
    write(".prompt.txt.tmp", "b {{ q }}").replace("prompt.txt")
    assert outputs(next(rounds)) == ["b 1"]
    write("rows/1.csv", "q,__expected\n2,contains: 2\n")
    assert outputs(next(rounds)) == ["b 2"]
    write("rows/2.csv", "q,__expected\n3,contains: 3\n")
    assert outputs(next(rounds)) == ["b 2", "b 3"]


def test_a_save_that_breaks_the_suite_ends_nothing_and_loses_no_edit(bot, write):
    bot()
    rounds = watch(outputs=["r.md"])
    next(rounds)
    write("EVAL.yaml", "tests: [")
    assert isinstance(next(rounds).error, SuiteError)
    assert "Incomplete" in Path("r.md").read_text()
    write("helper.py", HELPER.format("1"))
    assert next(rounds).error
    Path("EVAL.yaml").unlink()
    assert next(rounds).error
    bot()
    assert outputs(next(rounds)) == ["1yes"]


def test_a_watch_may_start_broken(bot, write):
    bot()
    Path("bot.py").unlink()
    write("helper.py", "def (")
    rounds = watch()
    assert next(rounds).error
    write("bot.py", BOT)
    assert next(rounds).run.summary.totals.errors == 1
    write("helper.py", HELPER.format("1"))
    assert outputs(next(rounds)) == ["1yes"]


def test_a_save_during_a_call_leaves_no_stale_output(bot, write):
    bot()
    saves = (
        f"def reply(prompt): open('helper.py', 'w').write({HELPER.format('new ')!r}); return 'old'"
    )
    write("helper.py", saves)
    rounds = watch()
    assert outputs(next(rounds)) == ["old"]
    assert outputs(next(rounds)) == ["new yes"]


def test_saving_its_prompt_during_the_first_round_leaves_no_stale_output(suite, case, write):
    write("bot.py", "def call_api(*_) -> dict: return {'output': open('system.txt').read()}")
    write("system.txt", "old")
    suite(case("a"), providers=["file://bot.py"])

    class Editor(Observer):
        def finished(self, row):
            if row.output == "old":
                write("system.txt", "new")

    rounds = watch(observer=Editor())
    assert [outputs(next(rounds)) for _ in range(2)] == [["old"], ["new"]]


def test_a_file_that_each_run_writes_does_not_start_runs_for_ever(bot, write):
    bot()
    write("helper.py", "def reply(prompt): open(__file__, 'a').write('#'); return prompt")
    rounds = watch()
    next(rounds)
    with pytest.warns(UserWarning, match="helper.py changes during each run"):
        next(rounds)
    bot()
    assert names(next(rounds)) == ["EVAL.yaml"]


def test_files_that_no_code_names_can_be_added(bot, write):
    bot()
    write("service/app.rb", "1")
    rounds = watch(also=["service"])
    next(rounds)
    write("service/app.rb", "2")
    assert names(next(rounds)) == ["app.rb"]
    assert calls() == ["yes", "yes"]


def test_another_suite_is_another_run(suite, case):
    suite(case("a"), name="a.eval.yaml")
    rounds = watch()
    first = next(rounds).run
    Path("a.eval.yaml").rename("b.eval.yaml")
    assert next(rounds).run.folder != first.folder


def test_what_cannot_be_watched_is_refused(agentv, suite, case):
    assert agentv("eval", "--watch").returncode == 2
    suite(case("a"))
    assert agentv("eval", "--watch", "--dry-run").returncode == 2
    with pytest.raises(AgentVError, match="cannot be loaded again"):
        watch(target=str.upper)


def test_at_the_terminal(agentv, bot, case, write):
    bot()
    command = [AGENTV, "eval", "--watch", "-o", "r.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:

        def printed():
            lines = []
            while not (line := process.stdout.readline()).startswith("Watching"):
                assert line
                lines.append(line)
            return "".join(lines)

        try:
            assert "1 passed, 0 failed" in printed()
            write("EVAL.yaml", "tests: [")
            assert "error: EVAL.yaml" in printed()
            bot(case("a", check={"type": "contains", "value": "no"}))
            assert "Saved: EVAL.yaml" in (text := printed())
            assert "pass → fail: a" in text
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert json.loads(Path("r.json").read_text())["summary"]["totals"]["failed"] == 1
    assert agentv("eval", "--resume").returncode == 1
    assert calls() == ["yes"]


def test_adding_a_file_to_a_folder_that_the_target_reads(suite, case, write):
    write("bot.sh", 'cat "notes"/*.md')
    write("notes/a.md", "old")
    suite(case("a"), providers=["exec: sh bot.sh"])
    rounds = watch()
    assert outputs(next(rounds)) == ["old"]
    write("notes/b.md", ", and new")
    assert outputs(next(rounds)) == ["old, and new"]


@pytest.mark.parametrize("edit", [{"word": "no"}, {"label": "reworded"}, {"cheap": "thrifty"}])
def test_a_save_runs_no_target_or_prompt_that_a_filter_left_out(write, edit):
    def save(word="yes", label="short", cheap="cheap"):
        suite = {
            "providers": [{"id": "echo", "label": name} for name in (cheap, "dear")],
            "prompts": [{"raw": "yes", "label": label}],
            "tests": [{"id": "a", "assert": [{"type": "contains", "value": word}]}],
        }
        if "word" in edit:
            suite["prompts"].append({"raw": "yes, indeed", "label": "long"})
        write("promptfooconfig.yaml", json.dumps(suite))

    save()
    rounds = watch(select=lambda case: case.target.label != "dear" and case.prompt.label != "long")
    next(rounds)
    save(**edit)
    columns = [(row.target, row.prompt_label) for row in next(rounds).run]
    assert columns == [(edit.get("cheap", "cheap"), edit.get("label", "short"))]
