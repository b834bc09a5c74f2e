import json
from pathlib import Path

import pytest

from agentv_core import Observer, Prompt, Response, Suite, Target, Test, evaluate

HAS_HI = [{"type": "contains", "value": "hi"}]


def saved():
    return [json.loads(line) for line in Path("run/results.jsonl").read_text().splitlines()]


def suite(tests):
    return {"prompts": ["hi"], "providers": ["echo"], "tests": tests}


def test_a_row_that_took_a_call_is_saved_before_the_next_call():
    seen = []

    class NeverWaits(Target):
        async def call(self, request):
            seen.append(len(saved()))
            return Response(output="hi")

    tests = [{"description": str(n), "assert": HAS_HI} for n in range(40)]
    evaluate(suite(tests), target=NeverWaits("quick"), run_dir="run")
    assert seen == list(range(40))


def test_instant_rows_are_saved_before_a_script_runs():
    seen = []

    def script(output):
        seen.append(len(saved()))
        return True

    tests = [{"description": str(n), "assert": HAS_HI} for n in range(5)]
    evaluate(suite([*tests, {"description": "last", "assert": [script]}]), run_dir="run")
    assert seen == [5]


@pytest.mark.parametrize("jobs", [1, 3, None])
def test_an_instant_row_is_saved_once_and_before_anyone_is_told_of_it(jobs):
    unsaved, ahead = [], []

    class Listener(Observer):
        def finished(self, row):
            names = [each["test_id"] for each in saved()]
            unsaved.extend({row.test_id} - set(names))
            ahead.append(len(names) - len(ahead))

    tests = [{"description": str(n), "assert": HAS_HI} for n in range(50)]
    run = evaluate(suite(tests), run_dir="run", jobs=jobs, observer=Listener())
    assert [row.test_id for row in run] == [str(n) for n in range(50)]
    assert not unsaved
    assert max(ahead) <= (jobs or 16)


def test_a_row_has_the_label_of_its_column_whatever_a_made_prompt_says():
    async def make(case):
        return Prompt("hi", label="made")

    tests = [Test(prompts=[Prompt(label="column", make=make)], output="hi")]
    [row] = evaluate(Suite(tests=tests))
    assert (row.prompt, row.prompt_label) == ("hi", "column")
