"""Repositories, a `workdir` that setup makes, and files that are kept for grading again."""

import json
import subprocess

import pytest

from agentv_core import AgentVError, NoVerdictError, evaluate, open_run
from agentv_plugins.toolkit.workspaces.keeping import write_kept


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "A")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "a@example.com")


@pytest.fixture
def repository(tmp_path):
    line = (
        "git init -q app && cd app && mkdir src docs && echo d > docs/d && for n in 1 2 3; do "
        "echo $n > src/n; git add .; git commit -qm $n; git tag v$n; done"
    )
    subprocess.run(line, shell=True, check=True)
    return tmp_path / "app"


def suite(tmp_path, workspace, line, check="true"):
    provider = {"id": "cli", "config": {"command": f"({line}) > {{OUTPUT_FILE}}"}}
    test = {"assert": [{"type": "script", "command": check, "cwd": "{{workspace_path}}"}]}
    data = {"prompts": ["Go"], "providers": [provider], "environment": workspace, "tests": [test]}
    (path := tmp_path / "suite.yaml").write_text(json.dumps(data))
    return path


def test_a_repository_is_cloned_at_its_commit_and_left_alone(tmp_path, repository):
    repo = {"path": "code", "repo": "app", "commit": "v3", "ancestor": 1, "sparse": ["src"]}
    line = "ls; cat src/n; echo 9 > src/n"
    (row,) = evaluate(suite(tmp_path, {"repos": [repo], "workdir": "code"}, line))

    assert (row.status, row.output.split()) == ("pass", ["src", "2"])
    assert list(row.kept_files["files"]) == ["code/src/n"]
    assert (repository / "src/n").read_text() == "3\n"


@pytest.mark.parametrize(
    ("repo", "said"),
    [
        ({"path": "a"}, "needs a 'repo'"),
        ({"repo": "./none"}, "does not exist"),
        ({"repo": "app", "commit": "v9"}, "cannot find v9"),
        ({"repo": "app", "path": "../out"}, "inside the workspace"),
    ],
)
def test_a_mistaken_repository_is_refused(tmp_path, repository, repo, said):
    with pytest.raises(AgentVError, match=said):
        evaluate(suite(tmp_path, {"repos": [repo]}, "echo hi"))


@pytest.mark.parametrize(
    "setup",
    [
        {"command": "mkdir made; echo hi > made/a", "cwd": "."},
        'echo hi > "$AGENTV_ENVIRONMENT_WORKDIR/a"',
    ],
)
def test_setup_makes_the_workdir(tmp_path, setup):
    (row,) = evaluate(suite(tmp_path, {"workdir": "./made", "setup": setup}, "cat a"))

    assert (row.status, row.output.strip(), row.file_changes) == ("pass", "hi", "")
    assert not (tmp_path / "made").exists()


def regraded(agentv, tmp_path, line, check, setup="mkdir d; echo 1 > d/old; echo 1 > same"):
    evaluate(suite(tmp_path, {"setup": setup}, f"{line}; echo done"), run_dir=tmp_path / "first")
    edited = suite(tmp_path, {"setup": setup}, f"{line}; echo done", check)
    agentv("regrade", tmp_path / "first", edited, "--run-dir", tmp_path / "second")
    (row,) = open_run(tmp_path / "second")
    return row


def test_checks_on_files_run_again_without_the_target(agentv, tmp_path):
    line = (
        f"echo x >> {tmp_path}/calls; rm -r d; mkdir empty; printf '\\377\\0' > b.bin; "
        "echo true > run; chmod +x run; ln -s same link"
    )
    check = "./run && test ! -e d -a -d empty -a -L link -a -s link && test $(wc -c < b.bin) = 2"
    row = regraded(agentv, tmp_path, line, check)

    assert (row.status, row.error) == ("pass", None)
    assert row.kept_files["files"]["b.bin"]["base64"] == "/wA="
    assert (tmp_path / "calls").read_text() == "x\n"


@pytest.mark.parametrize(
    ("line", "setup", "said"),
    [
        ("head -c 6000000 /dev/zero > big", "true", "over the size limit"),
        ("git commit -q --allow-empty -m x", "git init -q", "history"),
        ("true", "echo $$ > random", "does not start as it did"),
    ],
)
def test_a_folder_that_cannot_be_restored_is_an_error(agentv, tmp_path, line, setup, said):
    row = regraded(agentv, tmp_path, line, "test ! -e big", setup)

    assert row.status == "error"
    assert said in row.error


def test_kept_files_cannot_lead_outside_their_folder(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    with pytest.raises(NoVerdictError, match="outside"):
        write_kept({"files": {"../out": {"text": "x", "mode": 0o644}}}, folder)
    assert not (tmp_path / "out").exists()
