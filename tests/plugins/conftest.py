import json

import pytest


@pytest.fixture
def suite(write):
    """Writes EVAL.yaml: each test's output is its `say` var, echoed."""

    def suite(*tests, name="EVAL.yaml", **root):
        data = {"prompts": ["{{ say }}"], "providers": ["echo"], "tests": list(tests), **root}
        return write(name, json.dumps(data, indent=1).encode())

    return suite


@pytest.fixture
def case():
    def case(name, say="yes", check=None, **more):
        return {
            "id": name,
            "vars": {"say": say},
            "assert": [check or {"type": "contains", "value": "yes"}],
            **more,
        }

    return case
