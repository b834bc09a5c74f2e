import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agentv_plugins.toolkit.data.values import strict_json

PIECES = [
    *'{}[]",:-+.eE019 \n\t\f\\\x00\x7fé\ud800\ufeff',
    "true",
    "null",
    '"a"',
    "\\u00e9",
    "\\ud800",
]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
@example("[1,]")
@example('{"a":1,"a":2}')
@example("[" * 300 + "]" * 300)
def test_it_reads_what_the_standard_library_does(text):
    try:
        expected = json.loads(text)
    except ValueError:
        with pytest.raises(ValueError, match=r"line \d"):
            strict_json(text)
    else:
        assert strict_json(text) == expected


@pytest.mark.parametrize("text", ["NaN", "[Infinity]", '{"a": -Infinity}'])
def test_numbers_that_json_lacks_are_refused(text):
    with pytest.raises(ValueError, match="is not JSON"):
        strict_json(text)
