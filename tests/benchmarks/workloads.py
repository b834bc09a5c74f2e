"""Writes the suites that the benchmarks run. Promptfoo runs the first four kinds unchanged."""

import json
import random

import yaml

CITIES = ["Lisbon", "Oslo", "Quito", "Hanoi", "Nairobi", "Perth", "Tallinn", "Osaka", "Cusco"]
FILLER = "gate boarding luggage seat window aisle transfer lounge ticket crew meal delay".split()  # noqa: SIM905
CHECK_FILE = """import json


def get_assert(output, context):
    return json.loads(output)["state"] == "confirmed"
"""


def booking(number, rng, words=40):
    """Every tenth one is cancelled, and so fails."""
    return {
        "flight": f"FL{rng.randrange(100_000):05}",
        "to": rng.choice(CITIES),
        "state": "cancelled" if number % 10 == 9 else "confirmed",
        "remark": " ".join(rng.choices(FILLER, k=words)),
    }


def five_checks(made):
    group = [
        {"type": "icontains", "value": made["to"].upper(), "weight": 2},
        {"type": "not-contains", "value": "unfortunately"},
    ]
    return [
        {"type": "contains", "value": '"state": "confirmed"'},
        {"type": "regex", "value": made["flight"][:5] + r"\d\d"},
        {"type": "is-json"},
        {"type": "assert-set", "metric": "route", "threshold": 0.6, "assert": group},
    ]


def python_check(_):
    return [{"type": "python", "value": "file://check.py"}]


def javascript_check(_):
    return [{"type": "javascript", "value": "JSON.parse(output).state === 'confirmed'"}]


def one_check(_):
    return [{"type": "not-contains", "value": "unfortunately"}]


def web_service(port):
    config = {
        "method": "POST",
        "headers": {"Content-Type": "application/json", "Authorization": "Bearer made-up-12345"},
        "body": {"question": "{{prompt}}"},
        "transformResponse": "json.choices[0].message.content",
    }
    return {"id": f"http://127.0.0.1:{port}/chat", "config": config}


def rubric(made):
    return [{"type": "llm-rubric", "value": f"Says whether flight {made['flight']} is confirmed"}]


def make_tests(count, checks=five_checks, words=40):
    rng = random.Random(count)
    for number in range(count):
        made = booking(number, rng, words)
        yield {
            "description": f"booking-{number}",
            "vars": {"reply": json.dumps(made)},
            "assert": checks(made),
        }


def write_suite(folder, tests, *, lines=False, port=None, **root):
    """Returns the folder, which holds promptfooconfig.yaml."""
    folder.mkdir(parents=True)
    (folder / "check.py").write_text(CHECK_FILE)
    if lines:
        with (folder / "tests.jsonl").open("w") as file:
            file.writelines(json.dumps(test) + "\n" for test in tests)
        tests = "file://tests.jsonl"
    suite = {"prompts": ["{{reply}}"], "providers": ["echo"], **root}
    suite["tests"] = tests if isinstance(tests, str) else json.loads(json.dumps(list(tests)))
    if port:
        config = {"apiBaseUrl": f"http://127.0.0.1:{port}/v1", "apiKey": "none"}
        suite["defaultTest"] = {
            "options": {"provider": {"id": "openai:chat:judge", "config": config}}
        }
    text = yaml.dump(suite, Dumper=yaml.CSafeDumper, sort_keys=False, width=10**6)
    (folder / "promptfooconfig.yaml").write_text(text)
    return folder
