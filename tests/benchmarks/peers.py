"""agentv beside Promptfoo, pydantic-evals and bare litellm, on the same work."""

import os
import sys

from timing import AGENTV, HERE, judge_endpoint, measure, measure_in_turn, print_heading, print_row
from workloads import (
    javascript_check,
    make_tests,
    one_check,
    python_check,
    rubric,
    web_service,
    write_suite,
)


def run(scratch, promptfoo):
    os.environ |= {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")}
    os.environ |= {
        "PROMPTFOO_CONFIG_DIR": str(scratch / "promptfoo"),
        "PROMPTFOO_PYTHON": sys.executable,
    }
    os.environ["LOGFIRE_SEND_TO_LOGFIRE"] = "false"
    peer = [promptfoo, "eval", "--no-table", "--no-progress-bar"]

    def row(work, ours, name, theirs):
        print_row(work, ours, name, theirs, f"{theirs.seconds / ours.seconds:.2f}x")

    def both(work, folder, passes, *flags, rounds=3, some_fail=False):
        said = f"{passes:,} passed"
        ours, theirs = measure_in_turn(
            folder,
            rounds,
            ([AGENTV, "eval", *flags], said, [int(some_fail)]),
            # After a long run, Promptfoo's last lines may never reach a pipe.
            ([*peer, *flags], said if passes < 1000 else "", [100 if some_fail else 0]),
        )
        row(work, ours, "Promptfoo", theirs)
        return ours, theirs

    print_heading("Work", "agentv", "Peer", "Peer's cost", "Peer's time / ours")
    both("One test", write_suite(scratch / "one", make_tests(1)), 1, rounds=9)
    both(
        "10,000 tests x 5 checks, YAML",
        write_suite(scratch / "yaml", make_tests(10_000)),
        9000,
        some_fail=True,
    )

    folder = write_suite(scratch / "lines", make_tests(10_000), lines=True)
    small, theirs = measure_in_turn(
        folder,
        5,
        ([AGENTV, "eval"], "9,000 passed", [1]),
        ([sys.executable, HERE / "with_pydantic_evals.py"], "9,000 passed", [0]),
    )
    row("The same from JSONL", small, "pydantic-evals", theirs)
    large = measure(
        [AGENTV, "eval"],
        write_suite(scratch / "many", make_tests(100_000), lines=True),
        "90,000 passed",
    )
    growth = f"{large.seconds / small.seconds:.1f}x the time, "
    growth += f"{large.megabytes / small.megabytes:.2f}x the memory"
    print_row("100,000 from JSONL", large, "", "", growth)

    both(
        "200 Python file checks",
        write_suite(scratch / "python", make_tests(200, python_check)),
        180,
        some_fail=True,
    )

    folder = write_suite(scratch / "javascript", make_tests(2000, javascript_check))
    both("2,000 JavaScript checks", folder, 1800, some_fail=True)
    providers = ["exec: sh answer.sh"]
    folder = write_suite(scratch / "exec", make_tests(300, one_check), providers=providers)
    (folder / "answer.sh").write_text('echo "$1"')
    both("300 `exec:` calls", folder, 300, "--no-cache")
    with judge_endpoint(0) as port:
        providers = [web_service(port)]
        folder = write_suite(scratch / "http", make_tests(2000, one_check), providers=providers)
        both("2,000 HTTP calls", folder, 2000, "--no-cache")

    with judge_endpoint(0.05) as port:
        for count in (2000, 20):
            work = f"{count:,} judged tests"
            folder = write_suite(scratch / f"judged-{count}", make_tests(count, rubric), port=port)
            ours, theirs = both(work, folder, count, "-j", 64, "--no-cache", rounds=5)
            bare = measure(
                [sys.executable, HERE / "with_litellm.py", port, count, 64], folder, rounds=5
            )
            row(work, ours, "bare litellm", bare)
            if count == 2000:
                spread = [AGENTV, "eval", "-j", 64, "--no-cache", "--executor", "dask:2"]
                row(
                    "The same, two Dask workers",
                    measure(spread, folder, "2,000 passed"),
                    "Promptfoo",
                    theirs,
                )
                for command in ([AGENTV, "eval"], peer):
                    measure([*command, "-j", 64], folder, rounds=1)
                both("The same, cached", folder, count, "-j", 64)
