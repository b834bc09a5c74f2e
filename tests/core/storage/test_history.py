import json
import shutil
import subprocess
from pathlib import Path

import pytest

from agentv_core import AgentVError, Run, evaluate, open_run


def suite(name="a"):
    checks = [{"type": "contains", "value": "x"}]
    data = {"prompts": ["x"], "providers": ["echo"], "tests": [{"assert": checks}]}
    (path := Path(f"{name}.yaml")).write_text(json.dumps(data))
    return path


def folders(runs):
    return [run.folder for run in runs]


def test_runs_go_by_their_place_and_by_the_start_of_their_id():
    first, second = evaluate(suite()), evaluate(suite(), run_dir="out/nightly")
    assert open_run().folder == open_run("latest").folder == second.folder
    assert open_run("previous").folder == first.folder
    assert open_run("night").folder == second.folder
    assert open_run(first.folder.name[:-1]).folder == first.folder
    assert open_run(first.folder.name[-6:-1]).folder == first.folder


def test_a_path_or_a_whole_id_wins_over_a_prefix():
    runs = [evaluate(suite(), run_dir=name) for name in ("latest", "out/v1", "out/v10")]
    assert open_run("latest").folder == runs[0].folder
    assert open_run("v1").folder == runs[1].folder
    with pytest.raises(AgentVError, match=r"v matches 2 runs.*\n  out/v10\n  out/v1$"):
        open_run("v")


def test_a_name_that_fits_no_run_is_an_error():
    evaluate(suite())
    with pytest.raises(AgentVError, match="no previous one"):
        open_run("previous")
    with pytest.raises(AgentVError, match="no run's id starts with it"):
        open_run("zebra")


def test_history_has_each_run_that_still_exists_once(tmp_path):
    a, b, gone = (
        evaluate(suite("a"), run_dir="a"),
        evaluate(suite("b")),
        evaluate(suite(), run_dir="x"),
    )
    shutil.rmtree(gone.folder)
    assert folders(Run.history()) == folders([b, a])
    evaluate(suite("a"), run_dir=tmp_path / "a", resume=True)
    last = evaluate(suite("a"))
    assert folders(Run.history()) == folders([last, a, b])
    assert folders(Run.history("./a.yaml")) == folders([last, a])
    assert folders(last.earlier()) == folders([a])
    assert open_run("a").earlier() == []


def test_a_run_keeps_its_description_without_secrets(monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", key := "sk-test-8f3k2m9x7q1w5e4r")
    said = evaluate(suite(), description=f"with {key}").summary.description
    assert said.startswith("with ")
    assert key not in said
    assert evaluate(suite(), resume=True).summary.description == said
    described = {**json.loads(suite().read_text()), "description": "Greetings"}
    assert evaluate(described).summary.description == "Greetings"


def test_a_run_records_its_commit_and_branch():
    def git(*words):
        user = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        return subprocess.check_output(["git", *user, *words], text=True).strip()

    def recorded():
        summary = evaluate(suite()).summary
        return summary.git_commit, summary.git_branch

    git("init", "-b", "fix/tone")
    assert recorded() == (None, None)
    git("commit", "--allow-empty", "-m", "Start")
    Path("HEAD").touch()
    assert recorded() == (commit := git("rev-parse", "--verify", "HEAD"), "fix/tone")
    git("switch", "--detach")
    assert recorded() == (commit, None)
