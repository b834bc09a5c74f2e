import sqlite3
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from agentv_core import Runner, evaluate
from agentv_plugins.cache import store
from agentv_plugins.cache.store import FILE, Store
from support.model_server import Reply


@pytest.fixture
def suite(suite):
    """The loopback server is not a vendor, so its replies are cached only on request."""
    return lambda *args, config=None: suite(*args, config={"cache": True, **(config or {})})


def test_a_service_of_one_s_own_is_asked_again_but_its_judge_is_not(server, suite):
    path = suite(1, "Is loud")
    path.write_text(path.read_text().replace(', "cache": true', ""))
    assert all(evaluate(path).passed for _ in range(2))
    assert [call.model for call in server.calls] == ["mock", "judge", "mock"]


def test_old_entries_are_misses_and_their_space_is_reclaimed(tmp_path, monkeypatch):
    with closing(Store(tmp_path)) as cache:
        cache.put("old", b"1" * 500_000)
        cache._open().execute("CREATE TABLE replies AS SELECT 'untimed', zeroblob(500000)")
        now = store.time.time()
        monkeypatch.setattr(store.time, "time", lambda: now + 13.9 * 86400)
        assert cache.get("old")
        cache.put("new", b"2")
        monkeypatch.setattr(store.time, "time", lambda: now + 14.1 * 86400)
        assert [cache.get(key) for key in ("old", "untimed", "new")] == [None, None, b"2"]
    assert (tmp_path / FILE).stat().st_size < 50_000


def test_each_repeat_has_its_own_entry(server, suite):
    numbers = count()
    server.default = lambda _: f"answer {next(numbers)}"
    first, second = (evaluate(suite(1), repeat=3) for _ in range(2))
    answers = {row.repeat: row.output for row in first}
    assert len(set(answers.values())) == len(server.calls) == 3
    assert {row.repeat: row.output for row in second if row.cached} == answers
    evaluate(suite(1), cache=False)
    assert len(server.calls) == 4


def test_cached_rows_are_neither_cost_nor_latency(suite):
    path = suite(2, "Is loud", config={"cost": 0.001})
    fresh, again = (evaluate(path).summary.totals for _ in range(2))
    assert (
        fresh.target_spend.known_cost_usd == fresh.judge_spend.known_cost_usd == pytest.approx(0.24)
    )
    for spend in (again.target_spend, again.judge_spend):
        assert (spend.calls, spend.cached, spend.duration_ms) == (0, 2, None)
        assert not spend.known_cost_usd


def test_a_changed_setting_is_a_new_request(server, suite):
    for config in ({}, {"apiKey": "other", "maxRetries": 1}, {"temperature": 1}):
        evaluate(suite(1, config=config))
    assert len(server.calls) == 2


@pytest.mark.parametrize("bad", [Reply(status=500), "Looks fine."])
def test_errors_and_unusable_replies_are_not_kept(server, suite, bad):
    path = suite(1, "Is loud", config={"maxRetries": 0})
    server.script("W0", bad)
    assert evaluate(path).summary.totals.errors == 1
    assert evaluate(path).passed
    assert [call.model for call in server.calls] == ["mock", "judge", "judge"]


@pytest.mark.parametrize(("reply", "calls"), [(Reply("A", delay=0.1), 1), (Reply(status=500), 4)])
def test_identical_requests_in_flight_are_sent_once(server, suite, reply, calls):
    server.default = reply
    totals = evaluate(suite(["a"] * 8)).summary.totals
    assert len(server.calls) == calls
    assert (totals.passed if reply.status == 200 else totals.errors) == 8


def test_two_runs_at_once_then_one_that_never_imports_litellm(server, suite, start, agentv):
    suite(40, "Is loud")
    both = [start("--run-dir", name) for name in "ab"]
    assert [(p.wait(120), "not being cached" in p.stdout.read()) for p in both] == [(0, False)] * 2
    server.calls.clear()
    done = agentv("eval", "suite.yaml", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (done.returncode, server.calls) == (0, [])
    assert "agentv_plugins.targets.models.generation" in done.stderr
    assert "litellm" not in done.stderr


def test_clear(server, suite, agentv):
    assert "Removed 0 replies" in agentv("cache", "clear").stdout
    evaluate(suite(2))
    assert "Removed 2 replies" in agentv("cache", "clear").stdout
    evaluate(suite(2))
    assert len(server.calls) == 4


def test_a_corrupt_cache_is_replaced(server, suite, write):
    write(Runner.CACHE / FILE, b"not a database" * 500)
    assert all(evaluate(suite(3), jobs=1).passed for _ in range(3))
    server.calls.clear()
    assert evaluate(suite(3)).passed
    assert not server.calls


def test_a_damaged_entry_is_a_miss(server, suite):
    evaluate(suite(1))
    with closing(sqlite3.connect(Runner.CACHE / FILE)) as db, db:
        db.execute("UPDATE entries SET value = '{\"output'")
    assert evaluate(suite(1)).passed
    assert len(server.calls) == 2


def test_a_locked_cache_is_still_read_and_fails_nothing(server, suite, monkeypatch):
    monkeypatch.setattr(store, "PATIENCE", 0.05)
    evaluate(suite(1))
    with closing(sqlite3.connect(Runner.CACHE / FILE)) as db:
        db.execute("BEGIN EXCLUSIVE")
        with pytest.warns(UserWarning, match="not being cached"):
            assert evaluate(suite(3)).passed
    assert len(server.calls) == 3


def test_a_cache_that_cannot_be_made_fails_nothing(suite, write):
    write(Runner.CACHE, "a file in the folder's place")
    with pytest.warns(UserWarning, match="not being cached"):
        assert evaluate(suite(2)).passed


@pytest.mark.parametrize("pragma", ["max_page_count = 3", "query_only = 1"])
def test_a_full_or_read_only_cache_keeps_what_it_has(tmp_path, pragma):
    with closing(Store(tmp_path)) as cache:
        cache.put("old", b"1")
        cache._open().execute(f"PRAGMA {pragma}")
        with pytest.warns(UserWarning, match="not being cached"):
            cache.put("new", b"2" * 100_000)
        assert (cache.get("old"), cache.get("new")) == (b"1", None)


def test_threads_may_share_a_store_or_race_to_make_one(tmp_path):
    shared = Store(tmp_path)

    def use(number):
        with closing(Store(tmp_path)) as own:
            (shared if number % 2 else own).put(str(number), b"x")
            return own.get(str(number))

    with warnings.catch_warnings(action="error"), closing(shared), ThreadPoolExecutor(8) as pool:
        assert list(pool.map(use, range(40))) == [b"x"] * 40


def test_code_that_may_read_a_tests_metadata_is_cached_with_it(write):
    write("bot.py", "def call_api(prompt, _, context): return context['test']['metadata']['m']")
    path = write("promptfooconfig.yaml", """
        prompts: [same]
        providers: [{id: "file://bot.py", config: {cache: true}}]
        tests: [{metadata: {m: one}}, {metadata: {m: two}}]
    """)  # fmt: skip
    assert sorted(row.output for row in evaluate(path)) == ["one", "two"]
