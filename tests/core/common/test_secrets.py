import base64
import json
import random
import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core import Observer, conceal, evaluate, grade, redact
from agentv_core.common.search import Needles
from agentv_plugins.testing import assert_passes

NO_FAULT = {"type": "not-contains", "value": "sorry"}


@pytest.fixture
def secret(request):
    """One that no other test has, since a secret is never forgotten."""
    return f"Zq{random.Random(request.node.name).getrandbits(80):020x}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "postgres://app:{}@db.internal:5432/shop"),
        ("REDIS_URL", "rediss://:{}@cache:6380"),
        ("JDBC", "jdbc:mysql://db/shop?user=app&password={}"),
        ("STORAGE", "DefaultEndpointsProtocol=https;AccountName=a;AccountKey={};Suffix=x"),
        ("CONNINFO", "host=db password={} user=app"),
        *(
            (name, "{}")
            for name in ("PGPASSWORD", "SECRET_KEY_BASE", "MYSQL_PWD", "GH_TOKEN_PROD", "NPMTOKEN")
        ),
    ],
)
def test_a_secret_of_the_environment_is_masked_in_what_grade_returns(
    monkeypatch, secret, name, value
):
    monkeypatch.setenv(name, value.format(secret))
    for result in (grade(f"no: {secret}", [NO_FAULT]), assert_passes(secret, [NO_FAULT])):
        assert (secret in repr(result), result.masked, result.passed) == (False, True, True)


@pytest.mark.parametrize(
    "name", ["MAX_TOKENS", "TOKENIZER", "SSH_AUTH_SOCK", "API_KEY_FILE", "OLDPWD", "KEY_VAULT_NAME"]
)
def test_other_variables_garble_no_output(monkeypatch, secret, name):
    monkeypatch.setenv(name, secret)
    assert grade(secret, [NO_FAULT]).output == secret


def test_a_stock_password_is_masked_only_in_its_login():
    conceal("postgres://shopper:postgres@db/shop")
    assert redact("postgres://shopper:postgres@db") == "postgres://[redacted]@db"


def test_a_login_is_masked_in_every_form(secret):
    password = f"{secret}@/é"
    conceal(f"https://kim:{quote(password, safe='')}@host/")
    basic = base64.b64encode(f"kim:{password}".encode()).decode()
    assert redact([password, f"Basic {basic}"]) == ["[redacted]", "Basic [redacted]"]
    assert secret not in redact(json.dumps(password))


def test_the_password_in_a_basic_header_is_masked(secret):
    basic = base64.b64encode(f"kim:{secret}".encode()).decode()
    conceal({"headers": {"Authorization": f"Basic {basic}"}})
    assert redact(f"wrong password {secret}") == "wrong password [redacted]"


def test_a_variable_in_a_query_is_masked_whatever_its_name(secret):
    shown = conceal({"id": f"https://host/?v=20240101&t={secret}", "env": {"TENANT": secret}})
    assert shown["id"] == "https://host/?v=20240101&t=[redacted]"


def test_an_observer_sees_no_secret(monkeypatch, secret):
    monkeypatch.setenv("SHOP_API_KEY", secret)
    seen = []

    class Watcher(Observer):
        def finished(self, row):
            seen.append(row.output)

    suite = {"prompts": ["x"], "tests": [{"assert": [NO_FAULT]}]}
    evaluate(suite, target=lambda _: secret, observer=Watcher())
    assert seen == ["[redacted]"]


@given(st.sets(st.text("ab", min_size=3, max_size=6), max_size=4), st.text("abc", max_size=30))
@pytest.mark.parametrize("others", [0, 300])
def test_no_needle_is_left_however_many_there_are(others, wanted, text):
    needles = Needles(shortest=3)
    needles.update([*wanted, *(f"other{n}" for n in range(others))])
    masked = needles.replace(text, lambda _: "#")
    assert needles.occur_in(text) == any(needle in text for needle in wanted) == (masked != text)
    assert not any(needle in masked for needle in wanted)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEYS", "first-made-up-key-1234,{}"),
        ("openai_key", "{}"),
        ("BOT_URL", "https://flows.internal/webhook/{}/chat"),
        ("REMOTE", "https://{}@git.internal/shop"),
        ("SERVICE_CREDENTIALS", '{{"type": "service", "private_key_id": "{}"}}'),
        ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=shop,x-api-key={}"),
        ("SSH_PRIVATE_KEY", "-----BEGIN-----\n{}\n-----END-----"),
    ],
)
def test_a_part_of_a_variable_is_masked_by_itself(monkeypatch, secret, name, value):
    monkeypatch.setenv(name, value.format(secret))
    assert grade(f"+{secret}", [NO_FAULT]).output == "+[redacted]"


@pytest.mark.parametrize(
    "line",
    [
        "echo --api-key {}",
        "env SHOP_TOKEN={} echo",
        "echo 'Authorization: Bearer {}'",
        "echo -su ada:{}",
    ],
)
def test_a_key_in_a_command_is_no_part_of_its_label(secret, line):
    suite = {"prompts": ["x"], "tests": [{"assert": [NO_FAULT]}]}
    run = evaluate(suite, target=f"exec: {line.format(secret)}")
    assert [f for f in run.folder.iterdir() if secret.encode() in f.read_bytes()] == []


def test_a_flag_in_a_list_of_words_names_a_key_and_a_group_is_no_password(secret):
    words = ["tool", "--token", secret, "--user", "app:developers", "-u", "http://localhost:8000"]
    assert conceal({"command": words})["command"] == [*words[:2], "[redacted]", *words[3:]]


def test_a_key_among_the_vars_is_masked_and_a_password_under_test_is_not(secret):
    variables = {"api_key": secret, "password": "open sesame"}
    assert grade("x", [NO_FAULT], variables).vars == {**variables, "api_key": "[redacted]"}


def test_a_judge_is_shown_a_look_alike_of_a_leaked_key(monkeypatch, secret):
    monkeypatch.setenv("DB_PASSWORD", secret)
    asked = []
    grade(f"It is {secret}.", ["Leaks nothing"], judge=lambda prompt: asked.append(prompt) or "")
    assert secret not in asked[0]
    assert re.search(rf"It is \w{{{len(secret)}}}\.", asked[0])
