import json
import shutil
from pathlib import Path

import pytest
import yaml

from agentv_core import registry
from support.judged_rows import graded, judged, row, save
from support.places import EXAMPLES

EXAMPLE = EXAMPLES / "analyzer"


def summed_up(done):
    findings = json.loads(done.stdout)["findings"]
    return sorted((f["kind"], f.get("pattern", ""), f["criterion"]) for f in findings)


def test_the_example_shows_most_kinds_and_is_what_its_suite_gives(agentv):
    stored = agentv("analyze", EXAMPLE / "results.jsonl", "--json")
    kinds = {kind for entry in registry.entries("rules") for kind in entry.value.kinds}
    assert stored.returncode == 0
    absent = {"split", "broken", "no-signal"}  # it has no model, no fault and one target
    assert {kind for kind, _, _ in summed_up(stored)} == kinds - absent
    impacts = [finding["impact"] for finding in json.loads(stored.stdout)["findings"]]
    assert impacts == sorted(impacts, reverse=True)
    assert list(Path().iterdir()) == []

    shutil.copytree(EXAMPLE, "copy")
    agentv("eval", "copy/EVAL.yaml", "-j", "1")
    assert summed_up(agentv("analyze", "--json")) == summed_up(stored)


def test_a_suite_needs_no_results(agentv):
    done = agentv("analyze", EXAMPLE / "EVAL.yaml")
    assert done.returncode == 0
    assert "was not replayed" in " ".join(done.stdout.split())
    assert "This is a suite" in done.stdout


@pytest.mark.parametrize(
    ("kinds", "status"), [("weak", 1), ("flaky", 0), ("cost,weak", 1), ("any", 1), ("waek", 2)]
)
def test_fail_on(agentv, kinds, status):
    done = agentv("analyze", save(graded("Is good", ["x"], [])), "--fail-on", kinds)
    assert done.returncode == status
    assert ("did you mean 'weak'" in done.stderr) == (status == 2)


def test_unreadable_lines_are_named_and_counted(agentv):
    name = save(graded("Is good", ["x"], []))
    with Path(name).open("a") as file:
        file.write('{"test_id": \n')
    done = agentv("analyze", name, "--json")
    assert done.returncode == 0
    assert "not whole, for 1 reason" in done.stderr
    assert f"{name}:2" in json.loads(done.stdout)["unreadable"][0]


@pytest.mark.parametrize("content", ["", "junk\n", '{"a": 1}\n'])
@pytest.mark.parametrize("name", ["results.jsonl", "other.jsonl"])
def test_no_usable_rows(agentv, write, name, content):
    done = agentv("analyze", write(name, content))
    assert done.returncode == 2
    assert name in done.stderr


@pytest.mark.parametrize("view", [[], ["--markdown"], ["--json"]])
def test_text_stays_text_and_secrets_stay_out(agentv, view):
    key = "made-up-key-0123456789"
    rows = [
        *graded("No commas", [f"[red]<b>\x1b[2J, {'x' * 175} {key}"], []),
        *graded(f'Includes "{key}"', [key], ["no"]),
    ]
    done = agentv("analyze", save(rows), *view, env={"SHOP_API_KEY": key})
    assert "made-up" not in done.text
    assert "\x1b" not in done.text
    assert "upgrade" not in done.stdout
    assert (r"\[red\]\<b\>" if view == ["--markdown"] else "[red]<b>") in done.stdout


def test_printed_yaml_can_be_pasted(agentv):
    name = save([row("t", "```\nx\n```", judged("Has a fenced code block", True))])
    [finding] = json.loads(agentv("analyze", name, "--json").stdout)["findings"]
    block = agentv("analyze", name, "--markdown").stdout.split("````")[1].removeprefix("yaml")
    printed = agentv("analyze", name, env={"COLUMNS": "30"}).stdout
    shown = printed[printed.index("           - type") :].split("\n\n")[0]
    assert yaml.safe_load(block) == yaml.safe_load(shown) == finding["suggestion"]


def test_a_third_party_adds_a_rule(agentv, write):
    write("site/acme-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1\n")
    write("site/acme-1.dist-info/entry_points.txt", "[agentv]\nacme = acme\n")
    write(
        "site/acme.py",
        """
        from agentv_core import Finding, Rule, hookimpl

        class Hopeless(Rule):
            kinds = ("hopeless",)

            def findings(self, pools):
                for pool in pools:
                    if not any(run.passed for run in pool.runs):
                        yield Finding(kind="hopeless", test_ids=list(pool.test_ids),
                                      evidence="It never passed.", advice="Look.")

        @hookimpl
        def agentv_rules():
            return {"hopeless": Hopeless}
        """,
    )
    name = save(graded("Names the thief", [], ["a", "b"]))
    done = agentv("analyze", name, "--fail-on", "hopeless", env={"PYTHONPATH": "site"})
    assert done.returncode == 1
    assert "t0, t1" in done.stdout
