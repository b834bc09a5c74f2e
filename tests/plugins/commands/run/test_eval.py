import json
import os
import pty
import subprocess
from pathlib import Path

import click
import pytest

from agentv_core import open_run
from support.model_server import ModelServer
from support.places import AGENTV, EXAMPLES

NO_DATA = {"type": "finish-reason", "value": "stop"}


def test_init_writes_a_suite_that_runs_at_once_and_overwrites_nothing(agentv):
    assert agentv("init").returncode == 0
    assert "2 passed, 0 failed" in agentv("eval").stdout
    again = agentv("init")
    assert (again.returncode, "would be overwritten" in again.stderr) == (2, True)


def test_the_example_passes_and_its_draft_regresses(agentv):
    bot = EXAMPLES / "support-bot"
    assert agentv("eval", bot, "--run-dir", "a").returncode == 0
    assert (
        agentv("eval", bot, "--run-dir", "b", "--target", f"file://{bot}/bot.py:draft").returncode
        == 1
    )
    assert "4 regressed" in agentv("compare", "a", "b").stdout


@pytest.mark.parametrize(
    ("kinds", "status"),
    [("pass", 0), ("pass unchecked", 0), ("pass fail", 1), ("fail error", 3), ("pass error", 3)],
)
def test_exit_statuses(agentv, suite, case, kinds, status):
    made = {
        "pass": case("p"),
        "fail": case("f", "no"),
        "error": case("e", check=NO_DATA),
        "unchecked": {"vars": {"say": "x"}},
    }
    suite(*map(made.get, kinds.split()))
    done = agentv("eval")
    assert done.returncode == status
    assert ("had no checks" in done.stdout) == ("unchecked" in kinds)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evl", "did you mean 'eval'"),
        ("eval absent.yaml", "does not exist"),
        ("eval -j 0", "not in the range"),
        ("eval --threshold nan", "not a number"),
        ("eval -o report.docx", "no exporter"),
        ("eval --executor ray", "unknown executor"),
        ("eval --target nosuch", "nosuch"),
        ("eval --test-id nosuch", "matches none"),
        ("eval --filter-pattern (", "does not compile"),
        ("eval --resume", "no run"),
        ("eval --run-dir EVAL.yaml/run", "EVAL.yaml"),
    ],
)
def test_bad_usage_is_status_2_and_leaves_no_run(agentv, suite, case, arguments, message):
    suite(case("a"))
    done = agentv(*arguments.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.text
    assert not list(Path().rglob("results.jsonl"))


def test_the_summary_explains_failures_keeps_errors_apart_and_shows_coverage(agentv, suite, case):
    inner = {
        "type": "assert-set",
        "metric": "tone",
        "assert": [{"type": "not-contains", "value": "no"}],
    }
    providers = ["echo", {"id": "mock", "label": "rival", "config": {"response": "yes"}}]
    suite(case("rude", "no \x1b[2J", inner), case("lost", check=NO_DATA), providers=providers)
    shown = agentv("eval").stdout
    failures, _, rest = shown.partition("Errors:")
    assert "rude on echo" in failures
    assert "tone › not-contains: expected: Output does not contain 'no'" in failures
    assert "lost" in rest
    assert "lost" not in failures
    assert "100% (1 of 2 cases graded)" in rest
    assert any(line.split() == ["echo", "rival"] for line in rest.splitlines())
    assert "\x1b" not in shown


def test_the_summary_stays_short(agentv, suite, case):
    suite(*(case(f"t{n}", f"no {n}", NO_DATA if n % 2 else None) for n in range(3000)))
    shown = agentv("eval").stdout
    assert len(shown.splitlines()) < 80
    assert "1,500 × Output contains 'yes'" in shown


def test_a_terminal_gets_a_progress_bar(suite, case):
    suite(case("a"))
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k not in ("CI", "NO_COLOR")} | {
        "TERM": "xterm"
    }
    subprocess.run(
        [AGENTV, "eval"], stderr=theirs, stdout=subprocess.DEVNULL, env=environment, check=True
    )
    assert "━".encode() in os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)


def test_runs_are_ignored_by_git_but_the_users_own_files_there_are_not(agentv, suite, case, write):
    suite(case("a"))
    write(".agentv/targets.yaml", "targets: []")
    subprocess.run(["git", "init", "-q"], check=True)
    agentv("eval")
    listed = subprocess.run(
        ["git", "status", "--porcelain", "-uall"], capture_output=True, text=True, check=True
    )
    assert listed.stdout.split()[1::2] == [".agentv/targets.yaml", "EVAL.yaml"]


def test_a_row_has_the_fields_that_scripts_depend_on(agentv, suite, case, rows):
    suite(case("e", check=NO_DATA))
    agentv("eval", "--run-dir", "run")
    (row,) = rows()
    assert row.keys() >= {
        "format_version",
        "test_id",
        "target",
        "output",
        "named_scores",
        "subscores",
        "error",
    }
    assert (row["status"], row["score"]) == ("error", None)
    assert json.loads(Path("run/summary.json").read_text())["format_version"] == 2


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        ("--test-id b*", "b1 b2"),
        ("--test-id a --test-id b2", "a b2"),
        ("--filter-pattern ^Second", "b2"),
        ("--filter-metadata area=tax", "b1 b2"),
        ("--filter-metadata area=tax -n 1", "b1"),
        ("--filter-first-n 2", "a b1"),
        ("--filter-range 1:", "b1 b2"),
    ],
)
def test_selecting_tests(agentv, suite, case, rows, flags, chosen):
    second = case("b2", description="Second one", metadata={"area": ["tax", "law"]})
    suite(case("a"), case("b1", metadata={"area": "pay, tax"}), second)
    agentv("eval", "--run-dir", "run", "--repeat", 2, *flags.split())
    assert sorted(row["test_id"] for row in rows()) == sorted(chosen.split() * 2)


@pytest.mark.parametrize("flag", ["--filter-providers", "--target"])
def test_a_provider_that_is_not_selected_need_not_work(agentv, suite, case, rows, flag):
    suite(case("a"), providers=[{"id": "echo", "label": "local"}, "browser"])
    assert agentv("eval").returncode == 2
    assert agentv("eval", "--run-dir", "run", flag, "local").returncode == 0
    assert [row["target"] for row in rows()] == ["local"]


def test_selecting_what_failed_in_an_earlier_run(agentv, suite, case, rows):
    never = {"type": "contains", "value": "never"}
    suite(case("same"), case("same", check=never), case("same", "no"), case("other", "yes!"))
    agentv("eval", "--run-dir", "first")
    agentv("eval", "--run-dir", "run", "--filter-failing", "first")
    assert [row["status"] for row in rows()] == ["fail", "fail"]


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 1),
        ("--min-test-pass-rate 0.5", 0),
        ("--min-test-pass-rate 0.6", 1),
        ("--min-pass-rate 0.75", 0),
        ("--min-pass-rate 0.8", 1),
        ("--min-pass-rate 0.5 --min-test-pass-rate 0.6", 1),
    ],
)
def test_gates_on_pass_rates(agentv, suite, case, write, flags, status):
    write(
        "bot.py",
        "def call_api(p, o, c):\n    return 'no' if p == '?' and c['repeatIndex'] % 2 else 'yes'",
    )
    suite(case("a"), case("b", "?"), providers=["file://bot.py"])
    done = agentv("eval", "--repeat", 4, *flags.split())
    assert done.returncode == status
    assert "pass^4 50%" in " ".join(done.stdout.split())


def test_a_dry_run_counts_and_prices_calls_without_making_any(agentv, suite, case):
    with ModelServer() as server:
        priced = server.provider("openai:chat:gpt-4o-mini")
        suite(
            case("a", check="Is kind"),
            providers=[priced],
            defaultTest={"options": {"provider": server.provider()}},
        )
        shown = agentv("eval", "--dry-run", "--repeat", 3).stdout
        assert not server.calls
    assert "at most 6 calls" in shown
    assert " to $0.00" in shown
    assert "unknown prices" in shown
    assert not list(Path().rglob("results.jsonl"))


def test_validate_reports_every_suite_and_needs_no_key_or_judge(agentv, suite, case):
    keyed = {"id": "openai:gpt-4o", "config": {"apiKey": "{{ env.ABSENT_KEY }}"}}
    suite(case("a", check="Is kind"), providers=[keyed], name="good.eval.yaml")
    assert agentv("validate").returncode == 0
    assert "ABSENT_KEY" in agentv("eval").stderr
    suite(case("a", check={"type": "contians"}), name="bad.eval.yaml")
    done = agentv("validate", ".")
    assert (done.returncode, "good.eval.yaml is valid" in done.stdout) == (2, True)
    assert "bad.eval.yaml:16" in done.stderr


def test_version_and_shell_completion(agentv):
    assert agentv("--version").stdout.startswith("agentv 0.")
    asking = {
        "_AGENTV_COMPLETE": "bash_complete",
        "COMP_WORDS": "agentv eval --res",
        "COMP_CWORD": "2",
    }
    assert agentv(env=asking).stdout.split() == ["plain,--resume"]


@pytest.mark.parametrize(
    "arguments", ["-o EVAL.yaml", "-o ./cases.csv", "-t other.csv -o other.csv"]
)
def test_a_report_never_replaces_the_suite_or_its_data(agentv, write, arguments):
    files = [write(name, "say,__expected\nyes,yes\n") for name in ("cases.csv", "other.csv")]
    files += [write("EVAL.yaml", "prompts: ['{{say}}']\nproviders: [echo]\ntests: cases.csv\n")]
    before = [file.read_bytes() for file in files]
    done = agentv("eval", *arguments.split())
    assert (done.returncode, "another file" in done.stderr) == (2, True)
    assert [file.read_bytes() for file in files] == before


def test_a_report_replaces_an_earlier_report(agentv, suite, case):
    suite(case("a"), outputPath="file://own.csv")
    for arguments in ([], [], ["-o", "out.csv"], ["-o", "out.csv"]):
        assert agentv("eval", *arguments).returncode == 0


def test_every_filter_counts(agentv, suite, case, rows):
    suite(case("both", metadata={"k": ["x", "y"]}), case("one", metadata={"k": "y"}))
    agentv("eval", "--run-dir", "run", "--filter-metadata", "k=x", "--filter-metadata", "k=y")
    assert [row["test_id"] for row in rows()] == ["both"]
    done = agentv("eval", "--test-id", "b*", "--test-id", "oen")
    assert (done.returncode, "no test has the id 'oen'" in done.stderr) == (2, True)


def test_a_dry_run_counts_only_what_resuming_leaves(agentv, suite, case):
    suite(case("a"), case("b", "no"), case("c"))
    agentv("eval", "--run-dir", "run", "-n", 2)
    assert "1 case, keeping 2 from before" in agentv("eval", "--dry-run", "--resume").stdout
    again = agentv("eval", "--dry-run", "--retry-failures", "--run-dir", "run")
    assert "1 case, keeping 1 from before, at most 1 call" in again.stdout


def test_a_gate_is_not_called_reached_beside_errors(agentv, suite, case):
    suite(case("a"), case("e", check=NO_DATA))
    done = agentv("eval", "--min-pass-rate", 0.5)
    assert (done.returncode, "met it" in done.stdout) == (3, False)


def test_a_narrow_terminal_breaks_lines_between_words(monkeypatch, capsys):
    from agentv_plugins.toolkit.display.console import say_wrapped

    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    say_wrapped("  expected: Output contains 'yes'")
    assert click.unstyle(capsys.readouterr().out) == "  expected: Output\n    contains 'yes'\n"


def test_the_shell_completes_a_suite_as_a_file(agentv):
    words = {"COMP_WORDS": "agentv eval E", "COMP_CWORD": "2", "_AGENTV_COMPLETE": "bash_complete"}
    assert agentv(env=words).stdout.strip() == "file,E"


def test_a_file_named_as_the_target_keeps_its_config_in_the_suite(agentv, suite, case, rows, write):
    write(
        "sub/bot.py", "def call_api(p, options, c):\n    return options['config'].get('say', '?')"
    )
    own = {"id": "file://./bot.py", "config": {"say": "yes"}}
    suite(case("a"), providers=["echo", own], name="sub/EVAL.yaml")
    targets = ["-r", "file://sub/bot.py", "-r", "file://sub/bot.py:call_api"]
    agentv("eval", "sub", "--run-dir", "run", *targets)
    assert sorted((row["target"], row["output"]) for row in rows()) == [
        ("file://./bot.py", "yes"),
        ("file://bot.py:call_api", "?"),
    ]


def test_the_summary_names_the_check_that_reached_no_verdict(agentv, suite, case):
    suite(case("e", check={"type": "assert-set", "assert": [NO_DATA]}))
    assert "  ! e\n      finish-reason: " in agentv("eval").stdout


def test_a_provider_is_told_the_index_of_its_test(agentv, suite, case, write, rows):
    write("p.py", "def call_api(p, o, c):\n    return {'output': c['testIdx'] or None}")
    suite(case("a"), case("b"), case("c"), providers=["file://p.py"])
    agentv("eval", "--run-dir", "run")
    a, b, c = sorted(rows(), key=lambda row: row["test_id"])
    assert (b["output"], c["output"]) == ("1", "2")
    assert a["error"].endswith("`output` is null")


def test_a_small_budget_is_printed_in_plain_figures(agentv, suite, case, write):
    write("p.py", "def call_api(p, o, c):\n    return {'output': 'yes', 'cost': 0.00006}")
    suite(case("a"), case("b"), providers=["file://p.py"])
    assert "$0.00006 is spent" in agentv("eval", "--budget-usd", "0.0001").stdout


def test_mistakes_and_warnings_cannot_steer_the_terminal(agentv, suite, case):
    title = "\x1b]0;title\x07"
    refused = agentv("eval", suite(case("a", check={"type": title})))
    provider = {"id": "openai:chat:m", "config": {title: 1}}
    warned = agentv("validate", suite(case("a"), providers=[provider]))
    for done, start in ((refused, "error:"), (warned, "warning:")):
        assert done.stderr.startswith(start)
        assert r"\x1b]0;title\x07" in done.stderr
        assert "\x1b" not in done.text


@pytest.mark.parametrize("named", [True, False])
def test_a_sample_outlasts_an_edit_to_the_checks(agentv, write, named):
    def sampled(word):
        tests = [{"vars": {"n": n}} | ({"id": f"t{n}"} if named else {}) for n in range(40)]
        suite = {"prompts": ["{{ n }}"], "providers": ["echo"], "tests": tests}
        suite["defaultTest"] = {"assert": [{"type": "contains", "value": word}]}
        agentv("eval", write("promptfooconfig.yaml", json.dumps(suite)), "--filter-sample", 4)
        return sorted(row.output for row in open_run())

    assert len(first := sampled("a")) == 4
    assert sampled("b") == first


def test_a_retry_runs_no_target_that_the_run_left_out(agentv, suite, case):
    providers = [{"id": "echo", "label": name} for name in ("cheap", "dear")]
    suite(case("a", "no"), providers=providers)
    agentv("eval", "--filter-providers", "cheap")
    agentv("eval", "--retry-failures")
    assert [row.target for row in open_run()] == ["cheap"]
