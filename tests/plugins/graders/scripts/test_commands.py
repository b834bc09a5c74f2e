import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import grade
from agentv_plugins.toolkit.scripting.placeholders import fill
from support.scripts import check, has_ended, rows, service


def script(command, **more):
    return grade("out", [{"type": "script", "command": command, **more}])


@pytest.mark.parametrize(
    ("command", "status", "score"),
    [
        ("true", "pass", 1),
        ("echo no; exit 1", "fail", 0),
        ("(echo 1 failed; exit 1) | tail -1", "fail", 0),
        ("(echo 1 failed; exit 1) | tee /dev/null 2>&1 && true", "fail", 0),
        *[(f"(echo 1 failed; exit 1) | {end}", "fail", 0) for end in ("head -1", "sort", "sed 1q")],
        ("sh -c '(echo 1 failed; exit 1) | head -1'", "fail", 0),
        (["bash", "-ec", "(echo 1 failed; exit 1) | tail -1"], "fail", 0),
        (["sh", "-c", "(echo 1 failed; exit 1) | cut -c1-80"], "fail", 0),
        (f"{sys.executable} -c 'print(\"fine\\n\" * 99999)' | head -1", "pass", 1),
        ("(echo usage; exit 2) | sort | grep -q usage", "pass", 1),
        ("test \"$(echo 'a | head' | wc -c)\" = 9", "pass", 1),
        (["test", "a | head", "=", "a | head"], "pass", 1),
        *[
            (f"{test}\ntrue", "fail", 0)
            for test in ("test -f missing", "! grep -q out", "[ a = b ]")
        ],
        ("test -d .; test -f missing; echo done", "fail", 0),
        ("cat | grep -i -q missing 2>/dev/null  # why\ntrue", "fail", 0),
        (["bash", "-c", "test -d . && test -f missing; true"], "fail", 0),
        ("test -f missing && rm missing\ntrue", "pass", 1),
        ("has() {\n  test -d $1\n}\nhas missing || has .", "pass", 1),
        ("! (echo crash; exit 1) | tail -5 | grep -q crash", "fail", 0),
        ("n=$(grep missing | wc -l) && [ $n -eq 0 ]", "pass", 1),
        ("tr -dc a-z </dev/urandom | head -c 16 >/dev/null", "pass", 1),
        ("case head in get|head) true;; esac", "pass", 1),
        ("# look for `it`\nn=$(pwd)\ntest -f missing\necho if only", "fail", 0),
        ("cat | awk 1 >/dev/null && head -1 /dev/null && false | \\\n  head -1 # `x`", "fail", 0),
        ('bash -c "false \\$0 | tail -1" 2>&1', "fail", 0),
        (["sh", "-c", '"$1" | tail -1', "_", "false"], "fail", 0),
        ("seq 1 500000 | sed 3q >/dev/null", "pass", 1),
        ("test -f missing\n[ $? = 1 ]", "pass", 1),
        ("if false ||\n  test -f missing\nthen false; fi", "pass", 1),
        ("echo 'a\ntest -f missing\nb' | grep -qx 'test -f missing'", "pass", 1),
        ("for f in missing .; do test -e $f; done", "fail", 0),
        ("for f in . ..\ndo\n  test -e $f\ndone\necho done", "pass", 1),
        ("if true; then\n  test -f missing\n  test -d .\nfi", "fail", 0),
        ("if test -f missing; then false; elif [ a = b ]; then false; fi; true", "pass", 1),
        ("n=0; until [ $n = 2 ]; do n=$((n + 1)); done; true", "pass", 1),
        ("{ test -f missing; } || true", "pass", 1),
        ("(\n  test -f missing\n) || true", "pass", 1),
        (["bash", "-c", "function has {\n  test -d $1\n}\nhas missing || has ."], "pass", 1),
        (["bash", "-c", "[[ -d . && -f missing ]]; true"], "fail", 0),
        ("test -d .; a=$?\ntest -f missing\ntrue", "fail", 0),
        ("if true; then test -f missing; fi; [ $? = 1 ]", "pass", 1),
        ("cat >f <<'END'\nit's\ntest -f x\nEND\ntest -f missing\ntrue", "fail", 0),
        ("cat >f <<-END\ntest -f x\n\tEND\ntest $(wc -c <f) = 10\ntrue", "pass", 1),
        ("sh <<END | head -1\necho 1 failed; exit 1\nEND", "fail", 0),
        ("echo a >a; echo b >b; diff a b; true", "error", None),
        ("echo a >a; echo b >b; diff a b > changes; test -s changes", "pass", 1),
        ("grep missing >/dev/null 2>&1; true", "error", None),
        ("false\necho finished # at last", "error", None),
        ("touch f; cd . && false; rm f; echo finished\n", "error", None),
        ("false; test -f missing", "fail", 0),
        ("false; echo 0.5", "fail", 0.5),
        ("false; echo 1", "error", None),
        ("false || true; rm -f missing; n=$(grep -c missing); [ $n = 0 ]", "pass", 1),
        ("false > log 2>&1; cat log", "error", None),
        ('said=$(false); echo "$said"', "error", None),
        (["bash", "-c", "for ((i=0; i<2; i++)); do ((n++)); x=$((n - 1)); done; true"], "pass", 1),
        ("if true; then false; fi", "fail", 0),
        ("if true; then false; echo checked; fi", "error", None),
        ("for each in false true; do $each; done 2>&1 | cat", "error", None),
        ("echo missing | while read f; do [ -f $f ] || exit 1; done; true", "error", None),
        ("set -e; false; true", "fail", 0),
        ("set +e; false; true", "pass", 1),
        ("set +e; test -f missing; true", "fail", 0),
        ("set -e; (false; echo x) | tee log", "fail", 0),
        ("false && ok=1; [ -z $ok ]", "pass", 1),
        (["bash", "-c", "(( 0 > 1 )); true"], "fail", 0),
        ("# no set -e here\nfalse\necho finished", "error", None),
        ("set -e; cd . && false && echo ok; echo finished", "fail", 0),
        ("echo a | sort | head -1\ntest -f missing\necho checked > log", "fail", 0),
        ("echo == results ==\ntest -f missing\n[ \\( -d . \\) ]", "fail", 0),
        ("sh <<END 2>&1 | tee log\necho 1 failed; exit 1\nEND", "fail", 0),
        ("(\n  test -f missing\n  test -d .\n) || exit 1", "fail", 0),
        ("{ false; echo finished; } || exit", "error", None),
        ('test -f missing && echo "a ok"\ntest -d . && echo "b ok"', "error", None),
        ("test -d . && false; true", "error", None),
        ("grep -q missing && echo FAIL; true", "pass", 1),
        ("false && { echo it took bad input; exit 1; }\necho finished", "pass", 1),
        ("cat | grep missing | sort > found; test ! -s found", "pass", 1),
        ("#!/bin/bash\necho a | grep b | tee log\nexit ${PIPESTATUS[0]}", "pass", 1),
        ("case a in (b|c) false;; a) test -f missing; true;; esac", "fail", 0),
        ("sleep 9 & false && exit 1; kill $!; wait $!; true", "pass", 1),
        ('f="$(ls / | head -1)"; echo a | grep -q a; false | tail -1', "fail", 0),
        ("cd / && true 2>&1 | tail -1; test $PWD = /", "pass", 1),
        ("ls missing 2>/dev/null | wc -l >/dev/null", "pass", 1),
        ("echo é | tail -1; test é = e; true", "fail", 0),
        ('n=; if [ "$n" -lt 3 ]; then exit 1; fi', "error", None),
        ("#!/usr/bin/env bash\nset -euo pipefail\na=(1 2)\n[[ ${#a[@]} == 2 ]]", "pass", 1),
        ("false; echo $?", "pass", 1),
        ("for f in missing; do [ -f $f ] && cat $f; done; echo finished", "pass", 1),
        ("[ -f missing ] && cat missing; echo finished", "pass", 1),
        ("test -d . && echo a | tee log\ntrue", "pass", 1),
        ("set -e; main() { false; echo finished; }; main | tee log", "fail", 0),
        ("set -e; main() { false; echo finished; }; cd . && main; true", "fail", 0),
        *[(f"(echo 1 failed; exit 1) | {end}", "fail", 0) for end in ("grep -v x", "awk 1")],
        ("(echo a; exit 1) | grep a | tee log; true", "error", None),
        ("! (echo F821; exit 1) | grep -v E501", "fail", 0),
        ("(echo F821; exit 1) | grep -v E501 && exit 1 || exit 0", "fail", 0),
        ("if (echo F821; exit 1) | grep -v E501; then exit 1; fi", "fail", 0),
        ("grep -c missing | awk '{print $1 == 0}'", "pass", 1),
        ("grep missing | awk 'END {print NR == 0}'", "pass", 1),
        ("grep missing | awk '{print $2}'", "fail", 0),
        ("(echo hi; exit 3) | grep -v DEBUG && echo done", "fail", 0),
        ("(echo hi; exit 3) | grep -v DEBUG; echo done", "error", None),
        ("! grep -q '{% raw %}{% if {% endraw %}'", "pass", 1),
        ("said=$(sh -c 'exit 1' test 2>&1); true", "error", None),
        ("for f in missing .; do test -e $f; done && echo all there", "fail", 0),
        ("(false; cd .) && echo OK", "error", None),
        ("{ test -f missing; } && echo there\n[ $? = 1 ]", "pass", 1),
        ("test -f missing || test -f absent; true", "fail", 0),
        ("test -f missing || false; true", "error", None),
        ("false & wait $!; echo finished", "error", None),
        ("false && echo 'no failures'; true", "error", None),
        ('for f in . missing; do [ -d "$f" ] && echo "$f"; done | sort', "pass", 1),
        ("for f in missing .; do test -e $f; done | tee log", "fail", 0),
        ("printf a > f; IFS= read -r line < f; test $line = a", "pass", 1),
        ("touch f; ls | xargs grep -l missing | wc -l > n; true", "pass", 1),
        (f"{sys.executable} -c 'print(\"fine\\n\" * 99999)' | grep -m1 f | cat", "pass", 1),
        (["bash", "-c", "a=(\n  x # it's\n)\ntime { true; }\nfalse; true"], "error", None),
        ("echo 1 passed | tee /dev/null", "pass", 1),
        ("echo boom >&2; exit 1", "error", None),
        ("no-such-program", "error", None),
        ("kill -9 $$", "error", None),
        ("""echo '{"score": 1}'; exit 1""", "error", None),
        ("""echo 'a log line'; echo '{"score": 0.5}'""", "fail", 0.5),
        ("""echo '{"pass": true, "score": 0.1}'""", "pass", 0.1),
        ("""echo '{"pass": false, "score": 1}'""", "fail", 1),
        ("""echo '{"assertions": [{"text": "a", "passed": true}]}'""", "pass", 1),
        ("""echo '{"checks": [{"pass": true}, {"pass": false}]}'""", "fail", 0.5),
        ("""echo '{"hits": ["a"], "misses": ["b"]}'""", "fail", 0.5),
        ("""echo "{'score': 0}" """, "error", None),
        ("""echo '{"checks": [{"pass": true}, {"pa'""", "error", None),
        ("""echo '{"scor": 0}'""", "error", None),
        ("echo False", "fail", 0),
        ("yes", "error", None),
        *[(f"echo {zero}", "fail", 0) for zero in ("0", "-1", "FAIL", "'FAIL: no city'", "no")],
        *[(f"echo {part}", "fail", 0.25) for part in (".25", "25%", "1/4", "'Score: 2.5e-1'")],
        *[(f"echo {junk}", "error", None) for junk in ("nan", "-inf", "None", "'[true, false]'")],
        ("echo 1e-05", "fail", 1e-05),
        ("echo checking; echo false", "fail", 0),
        ("echo false; echo done", "fail", 0),
        ("echo checking; echo 1", "pass", 1),
        ("echo false; echo true", "error", None),
        ("""echo '{"score": 1}'; echo false""", "error", None),
        ("""echo checking; echo '{"ok": false}'""", "error", None),
        ("""echo checking; echo '{"reason": "cut o'""", "error", None),
        ("""echo '{"level": "info"}'; echo true""", "pass", 1),
        ("echo '[1/2] built'; echo 'Failed: 0'; echo '3 passed in 0.1s'", "pass", 1),
        ("echo 'the answer raised NameError'; exit 1", "fail", 0),
        (f"{sys.executable} -c '1 / 0' 2>&1 | cat", "fail", 0),
        (f"{sys.executable} -c '1 / 0' 2>&1 | xargs -0 echo", "error", None),
        ("grep out", "pass", 1),
        ("grep -o 'null\\|0'", "pass", 1),
        ("no-such-program 2>&1", "error", None),
        ("no-such-program | cat", "error", None),
        ("(sh -c 'kill -9 $$'; exit $?) 2>/dev/null", "error", None),
        (f"{sys.executable} -c 'oops' 2>&1", "error", None),
        (f"{sys.executable} -c '1 / 0' | cat", "error", None),
    ],
)
def test_replies(command, status, score):
    row = script(command)
    assert (row.status, row.score) == (status, score)


def test_the_streams_stay_on_the_node():
    notes = script("echo a; echo b >&2").subscores[0].metadata
    assert (notes["exit_code"], notes["stdout"], notes["stderr"]) == (0, "a\n", "b\n")


def test_the_case_arrives_on_stdin():
    spec = {"type": "code_judge", "script": "cat > case.json", "limit": 3, "config": {"a": 1}}
    grade("out", [spec], prompt="ask", expected_output="want")
    case = json.loads(Path("case.json").read_text())
    assert case["config"] == {"limit": 3, "a": 1}
    assert case["expected_output"] == [{"role": "assistant", "content": "want"}]
    early = [case[key] for key in ("output", "answer", "question", "reference_answer")]
    assert early == ["out", "out", "ask", "want"]


def test_a_timeout_ends_the_children_too():
    assert "timed out" in script("sleep 60 & echo $! > pid; wait", timeout_ms=300).error
    assert has_ended("pid")


@pytest.mark.parametrize(
    "command",
    [
        "printf %s '{{ name }}' > got",
        ["sh", "-c", 'printf %s "{{ name }}" > got'],
        ["bash", "-c", "printf %s $'{{ name }}\\n' | head -c -1 > got"],
        ["sh", "-c", 'printf %s "$0" > got', "{{ name }}"],
    ],
)
def test_vars_in_a_shell_line_stay_data(command):
    name = "'; touch made; $(touch made) {{ x }}"
    grade("x", [{"type": "script", "command": command}], {"name": name})
    assert Path("got").read_text() == name
    assert not Path("made").exists()


@given(
    st.text("a \n'\"$`\\();*{X}", max_size=12),
    st.sampled_from(
        [
            "printf %s. {X}",
            "printf %s. '{X}'",
            'printf %s. "{X}"',
            "# it's\nprintf %s. {X}",
            'printf %s "$(printf %s. {X})"',
            "sh -c 'printf %s. \"{X}\"'",
            'sh -c "printf %s. {X}"',
            "sh -c \"printf %s. '{X}'\"",
            "cat >/dev/null <<END\nit's\nEND\nprintf %s. {X}",
            'printf %s "$(cat <<END\n{X}.\nEND\n)"',
            "sh <<END\nprintf %s. {X}\nEND",
            'sh -c \\\n  "printf %s. {X}"',
            'SHELL=sh; $SHELL -c "printf %s. {X}"',
            'printf %.0s%s. eval "{X}"',
            'printf %.0s%.0s%s. script -c "{X}"',
            "bash -euo pipefail 2>&1 <<END\nprintf %s. {X}\nEND",
            'cat <<END | bash -s -- a 2>/dev/null\nprintf %s. "{X}"\nEND',
            'bash -euo pipefail -c "printf %s. {X}"',
            'printf %s "$(cat <<END\n$(printf %s. {X})\nEND\n)"',
            'printf %s "`printf %s. {X}`"',
            'printf %s "${none:-{X}.}"',
            "cat <<'END' | sh\nprintf %s. '{X}'\nEND",
            'sh -c "printf %s \\"\\$(cat <<END\n{X}.\nEND\n)\\""',
        ]
    ),
)
def test_a_value_is_one_word_however_it_is_quoted(value, line):
    filled, values = fill(line, re.compile(r"\{X\}"), lambda _: value)
    env = {**values, "PATH": "/usr/bin:/bin"}
    assert subprocess.check_output(["sh", "-c", filled], env=env, text=True) == value + "."


@pytest.mark.parametrize(
    ("command", "value", "status"),
    [
        ("test $(( {{ x }} + 1 )) = 3", 2, "pass"),
        ("grep -q ^sorry <<'END'\n{{ x }}\nEND", "sorry", "pass"),
        ("grep -qv sorry <<'END'\n{{ x }}\nEND", "so sorry", "error"),
        (["sh", "-c", "{{ x }}"], "test -d .", "pass"),
        ("cd . && eval {{ x }}", "test -d missing", "fail"),
        ("env -i sh -c 'echo {{ x }}'", "a", "error"),
        ("python -c \"assert '{{ x }}'\"", "a b", "pass"),
        ("python -c \"assert '{{ x }}'\"", "' or '1", "error"),
        ("python <<END\nassert '{{ x }}'\nEND", "' or '1", "error"),
        ("python -c 'import sys; assert sys.argv[1]' \"{{ x }}\"", "it's", "pass"),
        ("timeout -k 1 5 python -c \"assert '{{ x }}'\"", "' or '1", "error"),
        ("env -u A nice python -c \"assert '{{ x }}'\"", "' or '1", "error"),
        ('python -c "{{ x }}"', "assert 'a'", "pass"),
        ('echo --lang python -p "a {{ x }}"', "it's", "pass"),
        ("python -m this <<END\n{{ x }}\nEND", "it's", "pass"),
    ],
)
def test_a_var_where_a_shell_takes_no_quotes(command, value, status):
    check = {"type": "script", "command": command}
    assert grade("out", [check], vars={"x": value}).status == status


def test_editing_the_script_changes_the_key(write):
    keys = set()
    for source in ("pass", "print()"):
        write("c.py", source)
        [row] = rows("echo", ["x"], [{"type": "script", "command": [sys.executable, "c.py"]}])
        keys.add(row.key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ((200, {"pass": True}), "fail"),
        ((200, {"pass": False}), "pass"),
        ((200, {"ok": True}), "error"),
        ((200, "<html>"), "error"),
        ((500, {"pass": False}), "error"),
    ],
)
def test_a_negated_webhook(answer, status):
    with service(lambda _: answer) as (url, seen):
        assert check("not-webhook", url, "out").status == status
    assert json.loads(seen[0].body) == {"output": "out", "context": {"prompt": "", "vars": {}}}
