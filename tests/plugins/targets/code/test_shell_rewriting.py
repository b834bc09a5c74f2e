"""A script in which nothing fails does the same after agentv has added to it."""

import subprocess
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from agentv_core import run_sync
from agentv_plugins.toolkit.scripting.shell_failures import run_script
from agentv_plugins.toolkit.scripting.shell_syntax import Parser

STEPS = st.sampled_from(
    [
        "x=$(echo 'a|b' | cat)",
        'printf "%s\\n" "$x" "; done" | sort | head -3',
        "cd / && pwd 2>&1 | tail -1",
        "test -d . && env echo '# é'",
        "test -d . && env echo a | tee /dev/null",
        "! test -d . || env echo a | grep -v b | cat",
        "! false && env echo a | grep a",
        "env echo a # b; c",
        "cat <<END | tr a b\nit's a $x\nEND",
        "echo $((1 | 2)) `echo a | cat` \\\n  ${x:-(}",
    ]
)
BLOCKS = st.sampled_from(
    [
        "%s\n%s",
        "if %s\nthen %s\nfi",
        "for i in 1 2; do\n%s\ndone\n%s",
        "(\n%s\n) | cat\n%s",
        "{ %s\n} && {\n%s\n}",
        "case a in (b|c) ;; a) %s\n;; esac; %s",
        "f() {\n%s\n}\nf; %s",
    ]
)
SCRIPTS = st.recursive(
    STEPS,
    lambda inner: st.builds(lambda block, *two: block % two, BLOCKS, inner, inner),
    max_leaves=6,
)


@settings(max_examples=40)
@given(SCRIPTS, st.sampled_from(["check", "target", "setup"]))
def test_a_script_prints_the_same(script, role):
    assert Parser(script).steps
    done, doubt = run_sync(run_script(script, role, env={}, cwd=Path(), timeout=30))
    plain = subprocess.check_output(["sh", "-c", script], text=True)
    assert (done.exit_code, done.stdout, done.stderr, doubt) == (0, plain, "", None)


@given(st.lists(st.sampled_from([*"a \n;&|()<>'\"`$\\{}#!", "if ", "case ", "do ", "<<E", "[[ "])))
def test_any_text_is_parsed_to_its_end(pieces):
    text = "".join(pieces)
    for part in (part for step in Parser(text).steps for part in step.parts):
        assert part.words == text[part.start : part.end] != ""
