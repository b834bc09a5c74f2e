import json
import shutil
from pathlib import Path

import pytest

from agentv_core import AgentVError, Observer, evaluate, open_run
from agentv_plugins.history import prune, runs


def edit_summary(run, **fields):
    path = run.folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_runs_are_listed_latest_first_with_pass_rate_and_cost(agentv, suite, case, write):
    write("bot.py", "def call_api(prompt, *_): return {'output': prompt, 'cost': 0.25}")
    suite(case("a"), case("b", "no"), providers=["file://bot.py"])
    first = evaluate(description="first \x1b[2J try")
    evaluate(suite(case("a"), name="other.yaml"), run_dir="nightly")
    heading, *lines = agentv("runs").stdout.splitlines()
    assert "pass rate" in heading
    assert [line.split()[0] for line in lines] == ["nightly", first.folder.name]
    for words in ("Failed", "1 of 2", "50%", "$0.50", r"first \x1b[2J try"):
        assert words in lines[1]
    [listed] = json.loads(agentv("runs", "EVAL.yaml", "--json").stdout)
    assert (listed["id"], listed["pass_rate"], listed["cost_usd"]) == (first.folder.name, 0.5, 0.5)
    assert "1 earlier run" in agentv("runs", "-n1").stdout


def test_with_no_runs_the_list_is_empty(agentv):
    assert json.loads(agentv("runs", "--json").stdout) == []
    assert "No run" in agentv("runs").stdout


def test_an_unknown_price_is_not_zero(suite, case, write):
    write("bot.py", "def call_api(p, *_): return {'output': p, 'tokenUsage': {'total': 9}}")
    evaluate(suite(case("a"), providers=["file://bot.py"]))
    assert runs()[0].cost_usd is None


def test_damaged_runs_hide_no_others(suite, case):
    killed, lost, newer = (evaluate(suite(case("a"))) for _ in range(3))
    edit_summary(killed, state="running")
    (lost.folder / "summary.json").write_text("{")
    (newer.folder / "summary.json").unlink()
    newer.path.write_text('{"format_version": 99, "status": "pass"}\n')
    with pytest.warns(UserWarning, match="is left out"):
        assert [(run.state, run.exit_code) for run in runs()] == [("interrupted", 3)] * 2


def test_pruning_keeps_the_last_complete_runs_of_each_suite(agentv, suite, case):
    other = evaluate(suite(case("a"), name="other.yaml"))
    old, good, broken = (evaluate(suite(case("a"))) for _ in range(3))
    edit_summary(broken, state="interrupted")
    (old.folder / "report.html").touch()
    assert old.folder.name in agentv("runs", "--prune", "--keep", 1, "--dry-run").stdout
    assert agentv("runs", "--keep", 1).returncode == 2
    assert prune().deleted == []
    assert "Deleted 1 run." in agentv("runs", "--prune", "--keep", 1).stdout
    assert {*old.folder.parent.iterdir()} == {other.folder, good.folder, broken.folder}


def test_pruning_by_age_spares_the_latest(suite, case):
    made = [evaluate(suite(case("a"))) for _ in range(3)]
    for day, run in enumerate(made[:2], 1):
        edit_summary(run, started=f"2020-01-0{day}T00:00:00+00:00")
    assert prune(older_than_days=10**6).deleted == []
    assert prune(older_than_days=30).deleted == [made[1].folder, made[0].folder]
    edit_summary(made[2], started="2020-01-01T00:00:00+00:00")
    assert prune(older_than_days=30).deleted == []


def test_pruning_deletes_nothing_but_runs_that_agentv_named(suite, case, write):
    suite(case("a"))
    labelled, linked = evaluate(), evaluate()
    for name in ("mine", ".agentv/results/baseline"):
        evaluate(run_dir=name)
    shutil.copytree(labelled.folder, ".agentv/results/20200101-000000-aaaaaa")
    write(".agentv/results/20200101-000000-bbbbbb/results.jsonl", '{"theirs": 1}\n')
    write(".agentv/results/notes.txt", "")
    write(labelled.folder / "labels.csv", "test_id,label\n")
    linked.folder.symlink_to(Path(shutil.move(linked.folder, "moved")).absolute())
    before = set(Path().rglob("*"))
    pruned = prune(keep=0)
    assert (pruned.deleted, set(Path().rglob("*"))) == ([], before)
    assert pruned.spared[labelled.folder] == "it also holds labels.csv"


def test_a_run_in_progress_is_listed_as_running_and_never_deleted(suite, case):
    seen = []

    class Pruner(Observer):
        def finished(self, row):
            seen.extend([runs()[0].state, *prune(keep=0).spared.values()])
            with pytest.raises(AgentVError, match="in progress"):
                open_run().delete()

    assert evaluate(suite(case("a")), observer=Pruner()).passed
    assert seen == ["running", "it is in progress"]


@pytest.mark.parametrize(
    "command",
    [
        "show RUN",
        "report RUN",
        "view RUN --no-open",
        "analyze RUN",
        "regrade RUN",
        "compare RUN RUN",
        "eval --filter-failing RUN",
        "eval --retry-failures --run-dir RUN",
    ],
)
def test_every_command_takes_a_run_by_its_place_or_its_id(agentv, suite, case, command):
    wanted = evaluate(suite(case("wanted", "no")))
    evaluate(suite(case("later"), name="other.yaml"))
    for name in ("previous", wanted.folder.name[:-2]):
        done = agentv(*command.replace("RUN", name).split())
        assert done.returncode in (0, 1), done.text
        assert "later" not in done.text
        assert not Path(name).exists()


def test_resuming_into_a_new_folder_does_not_take_it_for_a_prefix(suite, case):
    old = evaluate(suite(case("a")), run_dir="night-1")
    for name in ("night", evaluate().folder.name[:8]):
        assert evaluate(run_dir=name, resume=True).folder == Path(name) != old.folder


def test_filtered_runs_do_not_push_out_the_last_whole_one(suite, case):
    suite(case("a"), case("b"))
    old, whole = evaluate(), evaluate()
    evaluate(select=lambda each: each.test.id == "a")
    assert [folder.name for folder in prune(keep=1).deleted] == [old.folder.name]
    assert whole.folder.exists()


def test_code_that_reports_no_cost_is_not_taken_to_be_free(agentv, suite, case):
    suite(case("a"))
    evaluate()
    evaluate(target=lambda prompt: prompt)
    _, unreported, free = agentv("runs").stdout.splitlines()
    assert "unknown" in unreported
    assert "$0.00" in free
