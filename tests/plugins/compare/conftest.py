import pytest

from agentv_core import evaluate


@pytest.fixture
def answering():
    """Runs a test for each id, whose answer is given. A list holds the answer of each repeat."""

    def answering(answers, checks=({"type": "contains", "value": "yes"},), about=None, **options):
        left = {
            name: [*said] if isinstance(said, list) else [said] for name, said in answers.items()
        }
        tests = [
            {
                "id": name,
                "vars": {"name": name},
                "assert": [*checks],
                "metadata": (about or {}).get(name, {}),
            }
            for name in answers
        ]
        return evaluate(
            {"prompts": ["{{ name }}"], "tests": tests},
            target=lambda prompt: left[prompt].pop(0),
            repeat=max(map(len, left.values())),
            **{"cache": False, "jobs": 1, **options},
        )

    return answering
