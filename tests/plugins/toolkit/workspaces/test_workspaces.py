import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_plugins.toolkit.workspaces.diff import diff_folders
from agentv_plugins.toolkit.workspaces.folders import Command, FolderWorkspace
from support.scripts import has_ended, rows

AGENT = {"id": "cli", "config": {"command": "sh agent.sh {PROMPT} > {OUTPUT_FILE}"}}


@pytest.fixture
def template(write):
    write("agent.sh", 'echo "$1" >> notes.txt; pwd')
    return write("template/notes.txt", "start\n").parent


def test_each_case_changes_a_copy_of_its_own(template):
    workspace = FolderWorkspace(template, [Command("echo set > {{workspace_path}}/made; cat > in")])
    checks = [
        {"type": "script", "command": 'cd "$AGENTV_WORKSPACE" && touch litter && grep -q 000 in'},
        {"type": "python", "value": "context['workspace_path'] == output.strip()"},
        {"type": "javascript", "value": "context.file_changes.includes('+' + context.prompt)"},
    ]
    done = rows(AGENT, ["one", "two"], checks, {"workspace": workspace})
    assert [row.status for row in done] == ["pass", "pass"]
    assert done[1].file_changes == (
        "diff --git a/notes.txt b/notes.txt\n--- a/notes.txt\n+++ b/notes.txt\n"
        "@@ -1,1 +1,2 @@\n start\n+two\n"
    )
    assert (template / "notes.txt").read_text() == "start\n"
    assert not any(Path(row.output.strip()).parent.exists() for row in done)


def test_a_failed_setup_is_an_error_and_is_still_torn_down(template):
    teardown = [Command("cat > facts", cwd=Path.cwd())]
    workspace = FolderWorkspace(template, [Command("echo no disk >&2; exit 2")], teardown)
    [row] = rows(AGENT, ["one"], test={"workspace": workspace})
    assert "setup" in row.error
    assert "status 2: no disk" in row.error
    facts = json.loads(Path("facts").read_text())
    assert facts["test_id"] == "0000"
    assert not Path(facts["workspace_path"]).exists()


def test_a_server_from_the_setup_lasts_as_long_as_the_case():
    workspace = FolderWorkspace(None, [Command("sleep 60 & echo $! > pid", cwd=Path.cwd())])
    alive = {"type": "script", "command": "ps -o stat= -p $(cat pid) | grep -q S"}
    assert rows("echo", ["a"], [alive], {"workspace": workspace})[0].status == "pass"
    assert has_ended("pid")


def test_its_name_follows_the_template(template, write):
    before = str(FolderWorkspace(template))
    assert str(FolderWorkspace(template)) == before
    write("template/notes.txt", "other")
    assert str(FolderWorkspace(template)) != before


FOLDERS = st.dictionaries(st.sampled_from("abc"), st.text("xy\n\r", min_size=1, max_size=40))


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@given(FOLDERS, FOLDERS)
def test_git_can_apply_the_diff(before, after):
    with TemporaryDirectory() as root:
        old, new = Path(root, "old"), Path(root, "new")
        for folder, files in ((old, before), (new, after)):
            folder.mkdir()
            for name, text in files.items():
                (folder / name).write_bytes(text.encode())
        if diff := diff_folders(old, new):
            command = ["git", "apply", "--whitespace=nowarn"]
            subprocess.run(command, input=diff.encode(), cwd=old, check=True)
        assert {path.name: path.read_bytes().decode() for path in old.iterdir()} == after


def worked(template, command, checks=()):
    agent = {"id": "cli", "config": {"command": f"{command} && echo done"}}
    return rows(agent, ["a"], checks, {"workspace": FolderWorkspace(template)})[0]


def test_no_link_leads_out_of_the_copy(template, write):
    originals = [write("data.txt", "kept\n"), write("sibling/more.txt", "kept\n")]
    (template / "absolute").symlink_to(Path("data.txt").absolute())
    (template / "folder").symlink_to("../sibling")
    (template / "inner").symlink_to((template / "notes.txt").absolute())
    (template / "dangling").symlink_to(Path("absent").absolute())
    assert not worked(template, "grep -q kept absolute folder/more.txt").file_changes
    row = worked(template, "echo new | tee absolute folder/more.txt inner dangling")
    assert row.file_changes.count("+new") == 4
    assert [path.read_text() for path in originals] == ["kept\n"] * 2
    assert ((template / "notes.txt").read_text(), Path("absent").exists()) == ("start\n", False)


def test_a_link_to_what_holds_the_template_is_an_error(template):
    (template / "up").symlink_to("..")
    assert "holds the template" in worked(template, "true").error


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_commit_in_a_worktree_stays_in_the_copy(template):
    git = "git -c user.name=a -c user.email=a@example.com"
    start = f"git init -q && git add . && {git} commit -qm one && git worktree add -qb work ../tree"
    subprocess.run(start, shell=True, cwd=template, check=True)
    row = worked(
        Path("tree"), f"echo x >> notes.txt && {git} commit -qam two && git log --format=%s%d"
    )
    assert row.output.startswith("two (HEAD -> work)\none")
    assert row.file_changes.count("diff --git") == 1
    assert subprocess.check_output(["git", "log", "--all", "--format=%s"], cwd="tree") == b"one\n"


def test_a_change_of_permissions_is_in_the_diff(template):
    (template / "notes.txt").chmod(0o644)
    assert worked(template, "chmod 755 notes.txt").file_changes == (
        "diff --git a/notes.txt b/notes.txt\nold mode 100644\nnew mode 100755\n"
    )


@pytest.mark.parametrize(
    ("agent", "command", "status"),
    [
        ("true", "sh solution.sh", "error"),
        ("true", ["sh", "solution.sh"], "error"),
        ("echo true > solution.sh", "sh solution.sh", "pass"),
        ("true", "sh {{ suite_dir }}/solution.sh", "pass"),
        ("true", ["sh", "{{ suite_dir }}/solution.sh"], "pass"),
    ],
)
def test_the_suite_s_file_does_not_stand_in_for_the_agent_s(
    template, write, agent, command, status
):
    write("solution.sh", "true")
    check = {"type": "script", "command": command, "cwd": "{{workspace_path}}"}
    assert worked(template, agent, [check]).status == status


@pytest.mark.parametrize(
    ("setup", "status"),
    [
        ("cp missing here\necho ready", "error"),
        ("cp missing here 2>&1 | tail -1", "error"),
        (["sh", "-c", "false; echo ready"], "error"),
        (
            "for try in false true; do $try && break; sleep 0; done\nfalse && exit; true",
            "unchecked",
        ),
        ("cd . && for f in a; do cp missing $f; touch $f; done\necho ready", "error"),
        ("cd missing && touch f\necho ready", "error"),
        ("cd missing && for f in a; do touch $f; done\necho ready", "error"),
        ("cat missing.sh | sh", "error"),
        ("echo a | grep missing | xargs -r rm", "unchecked"),
        ("[ -f missing ] && rm missing\ncommand -v absent && absent\necho ready", "unchecked"),
        ("cp missing here || true\nyes | sed 1q | tail -1", "unchecked"),
        ("cat >f <<EOF\nls | head -3\nEOF\ntest $(wc -c <f) = 13", "unchecked"),
    ],
)
def test_no_step_of_a_setup_fails_unnoticed(template, setup, status):
    workspace = FolderWorkspace(template, [Command(setup)])
    assert rows(AGENT, ["one"], [], {"workspace": workspace})[0].status == status
