"""A file that does not parse is answered with its line, the cause and what to do."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import SuiteError
from agentv_plugins.toolkit.files.documents import parse_json, parse_yaml


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("input: Note: this", 1, "a colon and a space inside a value"),
        ("a: 1\n  b: 2", 2, "indented under a key that already has a value"),
        ("a:\n  - x: 1\n   y: 2", 3, "line it up"),
        ("a: 1\n- x", 2, "line it up"),
        ("a: 'it's'", 1, "text follows a closing quote"),
        ("a: [SHOP-7] Fix", 1, "text follows a closing quote or bracket"),
        ('a: 1\nb: "x\nc: 1\nd: 2\n', 2, "never closed"),
        ('a: "\\d+"', 1, "use single quotes"),
        ('a: "C:\\users"', 1, "use single quotes"),
        ("a: @ada", 1, "has a meaning in YAML"),
        ("a: **bold**", 1, "has a meaning in YAML"),
        ("a: *bold", 1, "if it is text, put it in quotes"),
        ("a: [1, 2\nb: 1", 2, "] is missing from the brackets that open on line 1"),
        ("a: {b: Hi {{ x }}}", 1, "inside brackets, put any text"),
        ("a: {{ x }} y", 1, 'needs quotes, as in "{{ name }}"'),
        ("a: - x", 1, "move the '- ' to the next line"),
        ("a: 1\nb:2\nc: 3", 2, "a colon and a space after it"),
        ("a: > x", 1, "the line below"),
        ("a:\n\tb: 1", 2, "use spaces"),
        ("a: 1\nb:\u00a02\nc: 3", 3, "no-break space"),
        ("a: 1\nb: \x1b", 2, "control character"),
    ],
)
def test_yaml(text, line, said):
    with pytest.raises(SuiteError, match=f"^suite.yaml:{line}: ") as caught:
        parse_yaml(text, "suite.yaml")
    assert said in str(caught.value)


@given(st.text("a:- \n\r\t\"'[]{},#&*!|>?@\\\u2028", max_size=12))
def test_yaml_never_answers_in_its_parsers_words(text):
    try:
        parse_yaml(text, "suite.yaml")
    except SuiteError as error:
        said = str(error)
    else:
        said = ""
    assert not any(words in said for words in ("not find", "not allowed", "found "))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"a": 1,}', "no comma after the last item"),
        ("{'a': 1}", "double quotes"),
        ('{"a": "say "hi""}', "a backslash before a quote"),
        ('{"a": "x\ty"}', "a tab as"),
        ('{"a": "\\d"}', "a backslash twice"),
        ('{"a": "x', "no closing quote"),
        ("{} {}", "put several in a list"),
    ],
)
def test_json(text, said):
    with pytest.raises(SuiteError, match=rf"^a.json:1: not valid JSON at column \d+: .*{said}"):
        parse_json(text, "a.json")
