"""Times whole processes."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
AGENTV = Path(sys.executable).with_name("agentv")


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def measure(command, folder, expect="", rounds=3, statuses=(0, 1)):
    """The median wall time and peak memory. `expect` must be printed, so that the work was done."""
    costs = []
    for _ in range(rounds):
        with tempfile.NamedTemporaryFile("r") as peak:
            # Through `time`, because a child of this process would inherit its peak memory.
            timed = [shutil.which("time"), "-f", "%M", "-o", peak.name, *command]
            began = time.perf_counter()
            done = subprocess.run(
                list(map(str, timed)),
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                env={key: value for key, value in os.environ.items() if key != "PYTHONPATH"},
                check=False,
            )
            seconds = time.perf_counter() - began
            costs.append(Cost(seconds, int(peak.read().split()[-1]) / 1024))
        if expect not in done.stdout or done.returncode not in statuses:
            sys.exit(f"{command} did not print {expect!r}:\n{done.stdout[-2000:]}")
    return _usual(costs)


def _usual(costs):
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))


def measure_in_turn(folder, rounds, *commands):
    """The cost of each `(command, expect, statuses)`. They take turns, as speed drifts."""
    turns = [
        [measure(command, folder, expect, 1, statuses) for command, expect, statuses in commands]
        for _ in range(rounds)
    ]
    return [_usual(costs) for costs in zip(*turns, strict=True)]


def measure_watch(folder, saves):
    """The median time from a save to the end of its round. Each of `saves` edits a file."""
    command = [AGENTV, "eval", "--watch"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=folder, **streams) as process:
        times = []
        try:
            for save in (lambda: None, *saves):
                began, printed = time.perf_counter(), ""
                save()
                while not (line := process.stdout.readline()).startswith("Watching") and line:
                    printed += line
                times.append(time.perf_counter() - began)
                if " passed, " not in printed or "no verdict" in printed:
                    sys.exit(f"the watch gave no verdicts:\n{printed[-2000:]}")
                time.sleep(0.2)
            status = Path(f"/proc/{process.pid}/status").read_text()
        finally:
            process.terminate()
    return Cost(statistics.median(times[1:]), int(status.split("VmHWM:")[1].split()[0]) / 1024)


@contextmanager
def judge_endpoint(seconds):
    with subprocess.Popen(
        [sys.executable, HERE / "endpoint.py", str(seconds)], stdout=subprocess.PIPE
    ) as server:
        try:
            yield int(server.stdout.readline())
        finally:
            server.terminate()


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_heading(*cells):
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")
