"""Every feature at a usual size and at ten times that. Linear work grows tenfold at most."""

import csv
import json
import random
import shutil
import sys
from functools import partial

from timing import AGENTV, HERE, judge_endpoint, measure, measure_watch, print_heading, print_row
from workloads import FILLER, booking, five_checks, make_tests, one_check, write_suite

ONCE = partial(measure, rounds=1)
SCHEMA = {"type": "object", "required": ["flight"], "properties": {"to": {"type": "string"}}}
VERDICT = {"id": "mock", "config": {"response": '{"reason": "It does.", "pass": true, "score": 1}'}}


def nested(depth):
    leaf = {"type": "contains", "value": "flight"}
    return {"type": "assert-set", "assert": [leaf, nested(depth - 1)]} if depth else leaf


def node_check(_):
    return [{"type": "javascript", "value": "file://node.js:check"}]


FAMILIES = {
    "text": lambda _: [
        {"type": "icontains-all", "value": FILLER},
        {"type": "word-count", "value": {"min": 3}},
        {"type": "not-is-refusal"},
    ],
    "a distinct pattern": lambda made: [
        {"type": "regex", "value": rf"{made['flight']}\W+to\W+\w+"}
    ],
    "a distinct template": lambda made: [
        {
            "type": "contains",
            "value": f"{{{{ reply | first }}}}{{# {made['flight']} #}}",
        }
    ],
    "JSON": lambda made: [
        {"type": "is-json", "value": SCHEMA},
        {"type": "contains-json"},
        {"type": "field-accuracy", "value": {"to": made["to"]}},
    ],
    "XML, HTML and SQL": lambda _: [
        {"type": f"not-contains-{kind}"} for kind in ("xml", "html", "sql")
    ],
    "overlap": lambda _: [
        {"type": kind, "value": " ".join(FILLER * 3)}
        for kind in ("bleu", "gleu", "rouge-n", "rouge-l", "levenshtein")
    ],
    "JavaScript": lambda _: [{"type": "javascript", "value": "JSON.parse(output).to.length > 2"}],
    "Python": lambda _: [{"type": "python", "value": "len(json.loads(output)['to']) > 2"}],
    "agents": lambda _: [
        {"type": "not-skill-used", "value": "x"},
        {"type": "latency", "threshold": 500},
    ],
    "a scripted judge": lambda made: [
        {"type": "llm-rubric", "value": f"Mentions {made['to']}", "provider": VERDICT}
    ],
}
NODE_FILE = """
const { createHash } = require("node:crypto");
exports.default = (prompt) => ({ output: createHash("sha1").update(prompt).digest("hex") });
exports.check = (output) => output.length === 40;
"""
GRADE_LOOP = """
import sys
from agentv_core import grade
checks = [{"type": "contains", "value": "order"}, {"type": "regex", "value": "[0-9]+"}]
for n in range(int(sys.argv[1])):
    grade(f"order {n}", checks)
"""


def table_suite(folder, count, kind):
    write_suite(folder, f"file://tests.{kind}")
    rng = random.Random(count)
    rows = [
        ["reply", "__expected"],
        *([json.dumps(booking(n, rng)), "contains: confirmed"] for n in range(count)),
    ]
    if kind == "csv":
        with (folder / "tests.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    else:
        from openpyxl import Workbook

        book = Workbook()
        for row in rows:
            book.active.append(row)
        book.save(folder / "tests.xlsx")
    return folder


def calibrating(folder, count):
    """Labels a sample of the folder's run, against one verdict in ten."""
    rng = random.Random(count)
    with (folder / "run/results.jsonl").open("rb") as lines:
        rows = [(r["test_id"], r["output_hash"], r["status"]) for r in map(json.loads, lines)]
    with (folder / "labels.csv").open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["test_id", "output_hash", "label"])
        for *case, status in rng.sample(rows, count):
            sheet.writerow([*case, (status == "pass") != (rng.random() < 0.1)])
    return [AGENTV, "calibrate", "run", "--labels", "labels.csv"], folder


def run(scratch):
    made = iter(range(10**6))

    def fresh():
        return scratch / f"width-{next(made)}"

    def row(work, sizes, prepare, measure=ONCE):
        """`prepare` takes a size, and returns the command and its folder."""
        small, large = (measure(*prepare(size)) for size in sizes)
        print_row(
            work,
            f"{sizes[0]:,}: {small}",
            f"{sizes[1]:,}: {large}",
            f"{large.seconds / small.seconds:.1f}x",
        )

    def evaluating(tests, **options):
        return [AGENTV, "eval"], write_suite(fresh(), tests, **options)

    print_heading("Work", "Usual", "Ten times", "Growth")
    for name, checks in FAMILIES.items():
        row(
            f"Checks: {name} (tests)",
            (1000, 10_000),
            lambda n, c=checks: evaluating(make_tests(n, c), lines=True),
        )

    def everything(made):
        return [check for family in FAMILIES.values() for check in family(made)]

    row(
        "All of those, 20 long outputs (words)",
        (10_000, 100_000),
        lambda n: evaluating(make_tests(20, everything, n), lines=True),
    )
    row(
        "1,000 nested sets (depth)",
        (4, 40),
        lambda n: evaluating(make_tests(1000, lambda _: [nested(n)]), lines=True),
    )
    row(
        "100 kB outputs (tests)",
        (500, 5000),
        lambda n: evaluating(make_tests(n, words=15_000), lines=True),
    )
    for kind in ("csv", "xlsx"):
        row(
            f"Tests from {kind.upper()}",
            (1000, 10_000),
            lambda n, k=kind: ([AGENTV, "eval"], table_suite(fresh(), n, k)),
        )

    def conversations(count):
        turns = [{"input": f"Leg {n}", "assert": one_check(None)} for n in range(3)]
        tests = ({"id": f"talk-{n}", "turns": turns} for n in range(count))
        return evaluating(tests, lines=True, prompts=None)

    def in_node(count):
        command, folder = evaluating(make_tests(count, node_check), providers=["file://node.js"])
        (folder / "node.js").write_text(NODE_FILE)
        return command, folder

    def on_agent(count):
        config = {"executable": str(HERE / "idle_agent.sh"), "sandbox": "none"}
        return evaluating(
            make_tests(count, one_check),
            providers=[{"id": "claude-code", "config": config}],
            env={"ANTHROPIC_API_KEY": "made-up-12345"},
        )

    row("Conversations of three turns", (1000, 10_000), conversations)
    row("A provider and a check in Node (tests)", (1000, 10_000), in_node)
    row("A coding agent that answers at once (tests)", (20, 200), on_agent)

    def mixed(made):
        return [*five_checks(made), *FAMILIES["a scripted judge"](made)]

    folders = {}
    for size in (1000, 10_000, 100_000):
        folders[size] = write_suite(fresh(), make_tests(size, mixed), lines=True)
        measure([AGENTV, "eval", "--run-dir", "run"], folders[size], rounds=1)
    for command in (
        "validate",
        "eval",
        "transpile promptfooconfig.yaml",
        "regrade run",
        "eval --run-dir run --resume",
    ):
        row(f"`{command}`", (1000, 10_000), lambda n, c=command: ([AGENTV, *c.split()], folders[n]))
    pytest = [sys.executable, "-m", "pytest", "--agentv", "-q", "--tb=no", "-p", "no:cacheprovider"]
    row("`pytest --agentv`", (1000, 10_000), lambda n: (pytest, folders[n]))
    row(
        "`grade()` calls",
        (10_000, 100_000),
        lambda n: ([sys.executable, "-c", GRADE_LOOP, n], scratch),
    )
    reports = [
        f"report run -o out.{end}"
        for end in ("jsonl", "json", "csv", "junit.xml", "md", "grading.json", "html")
    ]
    for command in (
        "show run",
        "show run --test-id booking-77",
        "analyze run",
        "compare run run",
        *reports,
    ):
        row(
            f"`{command}`",
            (10_000, 100_000),
            lambda n, c=command: ([AGENTV, *c.split()], folders[n]),
        )

    for name, labels in (("200 labels", lambda _: 200), ("every row labelled", lambda n: n)):
        row(
            f"`calibrate`, {name}",
            (10_000, 100_000),
            lambda n, count=labels: calibrating(folders[n], count(n)),
        )

    def with_runs(count):
        command, folder = evaluating(make_tests(20))
        measure(command, folder, rounds=1)
        [first] = (folder / ".agentv/results").iterdir()
        for number in range(1, count):
            shutil.copytree(first, first.with_name(f"20200101-000000-{number:06x}"))
        return [AGENTV, "runs"], folder

    row("`runs` (runs)", (100, 1000), with_runs)

    def editing_a_rubric(port, size):
        def judged(made):
            return [*five_checks(made), {"type": "llm-rubric", "value": f"Mentions {made['to']}"}]

        folder = write_suite(fresh(), make_tests(size, judged), lines=True, port=port)
        tests = folder / "tests.jsonl"

        def save():
            tests.write_text(tests.read_text().replace("Mentions ", "Mentions, yes, Mentions ", 1))

        return folder, [save] * 5

    with judge_endpoint(0) as port:
        row(
            "`eval --watch`, from saving a rubric to the verdict (judged tests)",
            (20, 200),
            partial(editing_a_rubric, port),
            measure_watch,
        )

    def lenient(made):
        return [{"type": "not-contains", "value": f"{made['flight']} is full"}, {"type": "is-json"}]

    def analyzing(checks, size, *options):
        folder = write_suite(fresh(), make_tests(size, checks), lines=True)
        measure([AGENTV, "eval", "--run-dir", "run"], folder, rounds=1)
        return [AGENTV, "analyze", "run", "--json", *options], folder

    row("`analyze`, every test `lax`", (100, 1000), lambda n: analyzing(lenient, n))
    row(
        "`analyze --challenge`, a scripted judge",
        (100, 1000),
        lambda n: analyzing(FAMILIES["a scripted judge"], n, "--challenge", "--no-cache"),
    )

    def own_rubric(made):
        criterion = f'Contains "{made["flight"]}" and "{made["to"]}"'
        return [{"type": "llm-rubric", "value": criterion, "provider": VERDICT}]

    row(
        "`analyze`, each row a distinct upgrade",
        (10_000, 100_000),
        lambda n: analyzing(own_rubric, n),
    )
