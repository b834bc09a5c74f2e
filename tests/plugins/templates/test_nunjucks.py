import pickle
from collections import ChainMap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import Scope, SuiteError
from agentv_plugins.templates.nunjucks import Nunjucks

VARS = {
    "s": "Hello big World",
    "n": 3,
    "five": "5",
    "nothing": None,
    "empty": [],
    "nums": [3, 1, 2],
    "o": {"a": 1, "items": ["x", "é"]},
    "people": [{"name": "Al", "ok": True}, {"name": "Bo", "ok": False}],
    "self": "me",
}


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("{{ n > 1 }} {{ nothing }}|{{ nums }} {{ 4 / 2 }} {{ 0.00001 }}", "true |3,1,2 2 0.00001"),
        ("{{ o }} {{ o.items }} {{ o.items.length }}", '{"a":1,"items":["x","é"]} x,é 2'),
        ("{{ missing.a | d }}|{{ o.b if o.b }}|{{ self | trim }}", "||me"),
        ("{% if gone | length %}a{% endif %}{% for x in gone %}{% else %}b{% endfor %}", "b"),
        ("{% macro m(a) %}{{ a or 1 }}{% endmacro %}{% set y = gone %}{{ m(y) }}", "1"),
        ("a\r\n{% if n -%}\r\nb\r\n{% endif %}\n", "a\r\nb\r\n\n"),
        ("{% if empty %}y{% endif %}{{ empty or 'x' }}{{ '' or 'z' }}{{ not empty }}", "yzfalse"),
        ("{% if five === 5 %}a{% elseif five == 5 %}b{% endif %}{{ n !== 1 + 2 }}", "bfalse"),
        ("{{ nothing == null }} {{ missing < 1 }} {{ 'a' in o }}", "true false true"),
        ("{{ 'n' + 3 }} {{ five * 2 }} {{ 'a' * 999999999 }} {{ true ~ n }}", "n3 10 NaN true3"),
        ("{% for k, v in o %}{{ loop.index }}{{ k }}={{ v }};{% endfor %}", "1a=1;2items=x,é;"),
        ("{% set t = 0 %}{% for x in nums %}{% set t = t + x %}{% endfor %}{{ t }}", "6"),
        ("{{ {k: n} | dump }} {{ ('[1,2]' | load)[1] }} {{ nothing | dump }}", '{"k":3} 2 null'),
        ("{{ missing | default('d') }}{{ nothing | default('e') }}{{ '' | d('f', true) }}", "df"),
        ("{{ nums | sort | join }} {{ people | selectattr('ok') | join('', 'name') }}", "123 Al"),
        (r"{{ s | replace(r/(\w+) (\w+)/, '$2 $1') | truncate(12) }}", "big Hello..."),
        ("{{ s.toUpperCase().split(' ')[1] }} {{ s.replace('l', 'L').slice(0, 4) }}", "BIG HeLl"),
        ("{{ 2.5 | round }} {{ five | int + 1 }} {{ n.toFixed(2) }}", "3 6 3.00"),
        ("{% raw %}{{ a === b }}{% endraw %}{# it's #}{{ '=== }} <' }}", "{{ a === b }}=== }} <"),
        ("{% macro m(a, b='x') %}{{ a }}{{ b }}{% endmacro %}{{ m(1) }}", "1x"),
        ("{{ s.__class__ | d }}{{ nums.append | d }}{{ range['__globals__'] | d }}", ""),
    ],
)
def test_rendering(text, rendered):
    assert Scope.template(text).render(VARS) == rendered
    assert pickle.loads(pickle.dumps(Nunjucks(text))).render(VARS) == rendered


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{{ s", "unexpected end"),
        ("{% if n %}{{ s | uper }}{% endif %}", "did you mean 'upper'"),
        ("{{ s[0:1] }}", "write .slice"),
        ("{% include 'other.txt' %}", "cannot load other files"),
        ("{{ s.shout() }}", "prints 's.shout'"),
        ("{{ fiev }}", "prints 'fiev'.*did you mean 'five'"),
        ("{{ o.itmes }}", "prints 'o.itmes'.*did you mean 'items'"),
        ("{{ nums[3] }}", "prints 'nums.3'"),
        ("{{ o[s] }}", "prints 'o.Hello"),
        ("{{ gone | lower }}", "prints 'gone'"),
        ("{{ 'a' ~ gone }}", "prints 'gone'"),
        ("{{ 'a' + o.b }}", "prints 'o.b'"),
        ("{{ s | replace('a', gone) }}", "prints 'gone'"),
        ("{{ nothing or gone }}", "prints 'gone'"),
        ("{{ [gone] | dump }}", "prints 'gone'"),
        ("{{ ('{}' | load).k }}", r"prints '\*.k'"),
        ("{% if o %}{{ o.b }}{% endif %}", "prints 'o.b'"),
        ("{% set y = gone %}{{ y }}", "prints 'y'"),
        ("{% for x in gone %}a{% endfor %}", "prints 'gone'"),
        ("{% for p in people %}{{ p.nmae }}{% endfor %}", "prints 'p.nmae'"),
        ("{{ s | load }}", "failed"),
        ("{{ range(10 ** 9) }}", "at most"),
        ("{{ s.repeat(10 ** 9) }}", "limit"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
    ],
)
def test_mistakes_name_their_cause(text, cause):
    with pytest.raises(SuiteError, match=cause):
        Scope.template(text).render(VARS)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("{{ a.b }} {{ c }}", ["a", "c"]),
        ("{{ a | upper }} {{ b | default('x') }} {{ c or 'y' }} {{ null }}", ["a"]),
        ("{% if a %}{{ a.x }}{{ b }}{% elif c %}{{ c }}{% endif %}{{ d if d }}", ["b"]),
        ("{% for x in xs %}{{ x }}{{ loop.index }}{% endfor %}{% set y = 1 %}{{ y }}", ["xs"]),
    ],
)
def test_printed_names(text, names):
    assert list(Scope.template(text).printed) == names


def test_variables_may_be_any_mapping():
    variables = ChainMap({"a": 1}, {"env": ChainMap({"HOME": "/h"})})
    assert Scope.template("{{ env.HOME }}{{ a }}").render(variables) == "/h1"
    assert Scope.template("{{ env.HOME | upper }}{{ a }}").render(variables) == "/H1"


@given(
    st.text("{}%#x \n'"),
    st.lists(st.sampled_from(["{{v}}", "{{ o.a }}", "{{ v.length }}", "}", "\r\n"])),
)
def test_slots_agree_with_the_compiler_and_values_stay_data(value, pieces):
    text, variables = "".join(pieces), {"v": value, "o": {"a": value}}
    assert Scope.template(text).render(variables) == Nunjucks(text).render(variables)
    assert Scope.template("{{ v | string }}").render(variables) == value


@given(st.lists(st.text(st.characters(exclude_characters="{\x1d")), min_size=3, max_size=3))
def test_templates_that_differ_only_in_their_words_each_print_their_own(words):
    first, second, third = words
    text = f"{first}{{% if n -%}}{second}{{{{ n | abs }}}}{{% endif %}}{{# a note #}}{third}"
    assert Nunjucks(text).render(VARS) == f"{first}{second.lstrip()}3{third}"
    assert Nunjucks(text).printed == []
