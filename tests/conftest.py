import json
import os
import signal
import subprocess
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

from agentv_core import registry
from support.places import AGENTV

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _own_folder_and_no_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE")) or name.startswith("AGENTV_"):
            monkeypatch.delenv(name)


@pytest.fixture
def write(tmp_path):
    """Writes a file, dedented, into the test's working folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        path.write_bytes(data)
        return path

    return write


@pytest.fixture
def agentv():
    """Runs the installed command. The result has `text`: both of its streams."""

    def run(*arguments, env=None, cwd=None):
        done = subprocess.run(
            [AGENTV, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "COLUMNS": "120", **(env or {})},
            cwd=cwd,
            timeout=180,
            check=False,
        )
        done.text = done.stdout + done.stderr
        assert "Traceback (most recent call last)" not in done.text, done.text
        return done

    return run


@pytest.fixture
def rows():
    """The rows of a run folder, by default `run`."""
    return lambda folder="run": [
        json.loads(line) for line in Path(folder, "results.jsonl").read_bytes().splitlines()
    ]


@pytest.fixture
def distribution(write, monkeypatch, tmp_path):
    """Gives child processes these entry points, by group, and the modules of a folder."""

    def distribution(name, groups, folder):
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / folder))
        info = f"{folder}/{name}-2.0.dist-info"
        write(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 2.0\n")
        lines = []
        for group, points in groups.items():
            lines += [f"[{group}]", *(f"{entry} = {target}" for entry, target in points.items())]
        write(f"{info}/entry_points.txt", "\n".join(lines))

    return distribution


@pytest.fixture
def install(write, distribution, monkeypatch, tmp_path):
    """Installs a plugin for child processes, as a folder on their path."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))

    def install(name, source, group="agentv.graders", entry="mine"):
        write(f"site/{name}.py", source)
        distribution(name, {group: {entry: name if group == "agentv" else f"{name}:check"}}, "site")

    return install


@pytest.fixture
def plug():
    """Registers a plugin in this process, until the test ends."""
    yield registry.register
    for plugin in list(registry.local):
        registry.unregister(plugin)


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
