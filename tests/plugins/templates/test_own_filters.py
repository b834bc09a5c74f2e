"""A suite's `nunjucksFilters`."""

import pytest

from agentv_core import SuiteError, evaluate

SUITE = """
    nunjucksFilters: {wrap: filters/wrap.js}
    prompts: ["Say {{ word | wrap('*') | upper }}"]
    providers: [echo]
    tests:
      - vars: {word: hi}
        assert: [{type: icontains, value: "{{ word | wrap('*') }}"}]
"""


def test_each_suite_has_its_own_filters(write):
    write("a/filters/wrap.js", "module.exports = (text, by) => by + text + by")
    write("b/filters/wrap.js", "export default (text, by) => text + by")
    rows = evaluate([write("a/suite.yaml", SUITE), write("b/suite.yaml", SUITE)])
    assert sorted((row.output, row.status) for row in rows) == [
        ("Say *HI*", "pass"),
        ("Say HI*", "pass"),
    ]


@pytest.mark.parametrize(
    ("name", "words"), [("other.js", "wrap.js does not exist"), ("wrap.js", "too short")]
)
def test_a_filter_that_is_missing_or_throws_stops_the_suite(write, name, words):
    write(f"filters/{name}", "module.exports = () => { throw new Error('too short') }")
    with pytest.raises(SuiteError, match=words):
        evaluate(write("suite.yaml", SUITE))
