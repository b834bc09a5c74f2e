"""A resumed run keeps no answer from a target that has changed, and all of the others."""

import sys
from functools import partial
from pathlib import Path

import pytest

from agentv_core import evaluate

SUITE = {"tests": [{"input": "Capital?", "assert": [{"type": "contains", "value": "Lima"}]}]}


def passes(target, **options):
    return evaluate(SUITE, target=target, run_dir="run", **options).passed


def answer(prompt, city):
    return city["name"] if isinstance(city, dict) else city


class Bot:
    def __init__(self, city):
        self.city, self.count, self.log = city, 0, []

    def __call__(self, prompt):
        self.count += 1
        self.log.append(prompt)
        return self.city


@pytest.mark.parametrize(
    "make",
    [
        lambda city: partial(answer, city=city),
        lambda city: partial(answer, city={"name": city}),
        lambda city: lambda _: city,
        lambda city: lambda _, said=city: said,
        lambda city: Bot(city).__call__,
        Bot,
    ],
)
def test_the_values_that_a_function_carries(make):
    assert passes(make("Lima"))
    assert not passes(make("Quito"), resume=True)


@pytest.mark.parametrize("edited", ["app/bot.sh", "app/city.sh"])
def test_a_script_in_a_folder_that_the_command_enters(write, edited):
    write("app/bot.sh", "sh city.sh")
    write("app/city.sh", "echo Lima")
    target = {"id": "cli", "config": {"command": "cd app && sh bot.sh"}}
    assert passes(target)
    write(edited, "echo Quito")
    assert not passes(target, resume=True)


def test_a_counter_or_a_log_is_no_change():
    count, log, bot = 0, [], Bot("Lima")

    def closure(prompt):
        nonlocal count
        count += 1
        log.append(prompt)
        return "Lima"

    for resume in (False, True):
        assert passes([closure, bot], resume=resume)
    assert (count, bot.count) == (1, 1)


@pytest.mark.parametrize("name", ["file://bot.py", "exec: sh -c 'cat city.txt'", "cli"])
def test_a_file_in_the_config(write, name):
    write("bot.py", "def call_api(prompt): return open('city.txt').read()")
    target = {"id": name, "config": {"command": "cat city.txt", "a": [{"b": "file://city.txt"}]}}
    write("city.txt", "Lima")
    assert passes(target)
    write("city.txt", "Quito")
    assert not passes(target, resume=True)


@pytest.mark.parametrize(
    "target",
    ["file://bot.py", "exec: python bot.py", {"id": "cli", "config": {"command": "echo $CITY"}}],
)
def test_a_variable_that_the_code_names(write, monkeypatch, target):
    write("bot.py", "import os\ndef call_api(_): return os.getenv('CITY')\nprint(call_api(1))")
    monkeypatch.setenv("CITY", "Lima")
    assert passes(target)
    monkeypatch.setenv("CITY", "Quito")
    assert not passes(target, resume=True)


def test_a_new_key_is_no_change(write, monkeypatch):
    write("bot.py", """
        import os
        def call_api(prompt):
            with open("calls", "a") as calls:
                calls.write("x")
            return os.environ["BOT_API_KEY"] and "Lima"
    """)  # fmt: skip
    for resume in (False, True):
        monkeypatch.setenv("BOT_API_KEY", f"sk-made-up-0123456789-{resume}")
        assert passes("file://bot.py", resume=resume)
    assert Path("calls").read_text() == "x"


@pytest.mark.parametrize(
    "target", ["file://bot.py", "file://early.py", "exec: sh bot.sh city.yaml"]
)
def test_the_settings_that_a_target_reads(write, target):
    write("early.py", "city = open('city.yaml').read()\ndef call_api(prompt): return city")
    write("bot.py", "def call_api(prompt): return {'output': open('city.yaml').read()}")
    write("bot.sh", 'cat "$1"')
    write("city.yaml", "Lima")
    assert passes(target)
    write("city.yaml", "Quito")
    assert not passes(target, resume=True)


@pytest.mark.parametrize("target", ["file://bot.py", "exec: sh bot.sh --trace log.yaml"])
def test_a_file_that_a_target_writes_is_no_change(write, target):
    note = "__import__('os').system('sleep 0.02; sh bot.sh'); open('log.yaml').read()"
    write("bot.py", f"def call_api(prompt): {note}; return {{'output': 'Lima'}}")
    write("bot.sh", "echo x >> log.yaml; echo Lima")
    write("log.yaml", "old")
    assert passes(target)
    write("log.yaml", "")
    assert passes(target, resume=True)
    assert not Path("log.yaml").read_text()


def test_the_tests_that_a_check_runs(write):
    command = f"{sys.executable} -m unittest discover -s checks"
    suite = {"tests": [{"input": "Hi", "assert": [{"type": "script", "command": command}]}]}
    code = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): assert {}"
    for holds in (True, False):
        write("checks/test_it.py", code.format(holds))
        assert evaluate(suite, target="echo", run_dir="run", resume=not holds).passed == holds
