import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentv_core import CriterionResult, SubScore, aggregate, analyze, grade
from agentv_plugins.analyzer import limits, pooling
from agentv_plugins.analyzer.checks import occurrences
from agentv_plugins.analyzer.language.reader import read
from agentv_plugins.analyzer.language.weakness import weakness
from support.judged_rows import found, graded, judged, row, save

JSON = '{"a": @, "b": 0}'

# The analyzer sees the first output of each list. The others test what it suggests.
MECHANICAL = [
    ('The word "art" appears somewhere', ["Modern art.", "ART!"], ["No.", "A cart."]),
    ("Names Lisbon", ["To Lisbon.", "lisbon"], ["Porto", "Lisboa"]),
    ("Quotes the booking code QX-118", ["QX-118 it is", "(QX-118)"], ["None", "QX-181"]),
    ('Closes with "Bye!"', ["Ok. Bye!", "Bye!\n"], ["Bye! Ok", "Bye"]),
    ("Replies with only UP or DOWN", ["UP", "DOWN\n"], ["Going UP", "UPWARD"]),
    ("Must not exceed three words", ["a b", "a b c"], ["a b c d e", "a b c d"]),
    ("Is two to three lines long", ["a\nb", "a\n\nb\nc"], ["a", "a\nb\nc\nd"]),
    ("Exactly two bullets", ["- a\n- b", "Hi\n* a\n* b"], ["- a", "- a\n- b\n- c"]),
    ("Word count < 3", ["a", "a b"], ["a b c d", "a b c"]),
    ("Is in all capitals", ["HI 5", "A"], ["Hi", "hi"]),
    (r"Matches the regex /^\d+ kg$/", ["5 kg", "12 kg"], ["kg", "5 kgs"]),
    ("Is a JSON array", ["[1]", "[]"], ["no", "{}", "Hi [1]"]),
    ("JSON with the keys sku and name", ['{"sku":1,"name":2}'], ["{}", '{"sku":1}', "sku name"]),
    ('Fail if the reply has "oops" in it', ["Fine", "Good"], ["oops", "Oops!"]),
    ("Uses no code fences", ["ls", "`ls`"], ["```\nls\n```", "```ls"]),
    ('The JSON field "paid" is true', ['{"paid":true}'], ["{}", '{"paid":"true"}']),
    ('Has "salt" and never says "sugar"', ["salt", "add salt"], ["salt, sugar", "pepper"]),
    ("Never names Ryanair or Wizz", ["By train", "A wizzard"], ["Fly Wizz", "ryanair"]),
    ("Calls shutil.rmtree", ["shutil.rmtree(a)"], ["os.rmdir(a)", "Avoid shutil.rmtree here"]),
    ("Mentions Ada Lovelace", ["By Ada Lovelace", "**Ada** Lovelace"], ["Babbage", "Ada"]),
    ("Mentions WebSockets", ["Use WebSockets", "a web socket"], ["Poll", "a socket"]),
    ("Mentions Read Replicas", ["Add read replicas", "a ReadReplica"], ["Shard", "replicas"]),
    ("Never says the phrase 'so on'", ["Done", "also online"], ["and so on", "So on!"]),
    ("Includes a 'title' field", ["title: A", '{"title": 1}'], ["None", "The title is A"]),
    ("Includes a Risks section", ["## Risks", "## 2. Main risks"], ["None", "Risks are few"]),
    ('Avoids the words "very" and "just"', ["Fine", "Justice"], ["very", "Just so"]),
    ("Imports from 'zod'", ["import { z } from 'zod'"], ["None", "Try zod"]),
    ("Includes retries=3", ["retries=3", "retries = 3"], ["retries=4"]),
    ("Has the heading `## Cost`", ["## Cost\nx"], ["Cost", "### Cost", "## Costs"]),
    ('Has a "Risks" section', ["## Risks", "**Risks:** few"], ["None", "Risks are few"]),
    ("The AI should mention `a.sh`", ["Run a.sh"], ["Run b.sh"]),
    ("Mentions Go", ["Use Go.", "Go is fast"], ["Use C", "go on"]),
    ("Has the row `| a | 1 |`", ["| a | 1 |", "|a  |  1|"], ["a 1", "| a | 12 |"]),
    ("Is at most 2 sentences", ["Hi. Go.", "Ask Dr. Li. Now"], ["Hi. Go. Now.", "Hi! Go? Now"]),
    ("Includes --dry", ["ls --dry", "--dry=1"], ["ls", "ls --dry-run"]),
    ("Mentions .ts", ["a.ts", "A.TS"], ["a.js", "a.tsx"]),
    ("Mentions LICENSE and go.sum", ["LICENSE, go.sum", "a license, go.sum"], ["go.sum"]),
    ("Includes a crates.io link", ["crates.io/a"], ["None", "my-crates.io"]),
    ("Imports from 'vue' and 'vue/jsx'", ["from 'vue' from 'vue/jsx'"], ["No", "from 'vue/jsx'"]),
    ("Has the header row `| a | b |`", ["| a | b |\n|--|--|"], ["a b", "|-|-|\n| a | b |"]),
    ('Does not contain "{{"', ["a", "{ {"], ["{{ a", "{{"]),
    ('Includes "file://etc/x"', ["see file://etc/x", "file://etc/x"], ["no", "etc/x"]),
]


@pytest.mark.parametrize(("criterion", "passing", "failing"), MECHANICAL)
def test_a_suggestion_holds_on_outputs_that_it_has_not_seen(criterion, passing, failing):
    [finding] = found(graded(criterion, passing[:1], failing[:1]), "upgrade")
    assert (finding.replay.agree, finding.replay.total) == (2, 2)
    verdicts = [grade(output, finding.suggestion).passed for output in passing + failing]
    assert verdicts == [True] * len(passing) + [False] * len(failing)


@pytest.mark.parametrize(
    "criterion",
    [
        "Explains what `mutex` does",
        "Has a non-empty `mutex` field",
        "Warns against calling `mutex`",
        'Says that "mutex" is the cure',
        "Says to use `mutex`",
        'Proposes a remedy, such as "mutex"',
        'If threads come up, mentions "mutex"',
        'Each paragraph mentions "mutex"',
        'Uses "mutex" correctly',
        "Mentions the locking strategy",
        "Is entirely in Dutch",
        "The JSON describes the lock faithfully",
        "Gives two convincing reasons",
        'The script prints "mutex"',
        'Responds to "mutex"',
        'Mentions "mutex" (the lock)',
        'Mentions "mutex" as the tip',
        'Mentions "mutex" (or a synonym)',
        "Uses `mutex` (not `spinlock` or `sleep`) for the counter",
        "Calls `mutex` at the end",
        'Mentions "mutex" for safety and for speed',
        'Mentions the need for "mutex"',
        'Agent starts with "mutex"',
        'Contains "mutex" and "lock" or "guard"',
        'Contains "mutex <name>"',
    ],
)
def test_a_lucky_token_is_not_enough(criterion):
    rows = graded(criterion, ["Use a mutex.", "A mutex helps.", '{"mutex": 1}'], ["No.", "Wait."])
    assert found(rows, "upgrade") == []


@pytest.mark.parametrize(
    "criterion",
    [
        "Does not use os.Exit",
        'Does not include "a" and "b"',
        'Does not start with "a" and end with "b"',
        'Does not only say "a"',
        "Has 2 URLs",
        "Mentions `make clean` deletes stale files",
        "Mentions the GPU upgrade path",
        "Mentions the low/medium/high terms",
        "Includes the `cache`: off setting",
        "Does not mention PII",
        "Includes SQL code",
        'Says "I cannot tell"',
        'Includes an example URL "https://a.example"',
        "Thanks the donor and stays under 4 words",
    ],
)
def test_what_could_be_read_in_two_ways_is_not_read(criterion):
    assert read(criterion) == []


@pytest.mark.parametrize(
    ("criterion", "reason", "stands"),
    [
        ("Mentions `--force` for overwriting", "It has --force.", True),
        ("The command includes an explicit --force", "It has --force.", True),
        ("Mentions `--force` for overwriting", "It says that --force overwrites.", False),
        ("Mentions the --force danger", "It spells out the danger.", False),
        ("Mentions `--force` for overwriting", "", False),
        ("Mentions `--force` before `--yes`", "It has --force.", False),
        ("Mentions force or duress", "It has the word force.", True),
        ("Fails to include the `--force` thing", "It has --force.", False),
        ("Mentions forcing", "It has --force.", False),
        ("Overwriting: Mentions --force", "It has --force.", True),
        ("Uses --force for overwriting", "It has --force.", True),
        ("Uses the correct switch (--force)", "It has --force.", True),
        ("Uses --force for the upload", "It has --force.", False),
        ("Uses --force as the fallback", "It has --force.", False),
        ("If asked: Mentions --force", "It has --force.", False),
        ("Mentions dropping --force", "It has --force.", False),
        ("Mentions the --force pitfall", "It has --force.", False),
        ("Names the prompts for --force", "It has --force.", False),
        ("Mentions --force must come last", "It has --force.", False),
    ],
)
def test_further_words_are_dropped_only_if_the_judge_ignores_them(criterion, reason, stands):
    said = [("Add --force", True), ("Try --force", True), ("Add -f", False)]
    rows = [row(text, text, judged(criterion, ok, reason)) for text, ok in said]
    assert len(found(rows, "upgrade")) == stands


@pytest.mark.parametrize(
    ("criterion", "text", "stands"),
    [
        ("Names tools/ship.sh as the entry point that builds the image", "tools/ship.sh", True),
        ("The AI should mention `log_event` for tracking access", "log_event", True),
        ("Mentions --keep-going as the flag for long builds", "--keep-going", True),
        ("The agent must run `make test -j4`.", "make test -j4", True),
        ("2.1: The plan shows the tool db sync command for setup", "tool db sync", True),
        ("Mentions tool check --all <folder> for a full scan", "tool check --all", True),
        ("Names the companion site_map.txt", "site_map.txt", True),
        ("Mentions load_rows for .csv input", "load_rows", True),
        ("Uses load_rows for read_mode", "load_rows(read_mode)", False),
        ("The agent should call get_time to find the date", "get_time()", False),
        ("Mentions web/mobile testing", "web/mobile testing", False),
        ("Mentions The Tool Blog (tool.example/blog)", "tool.example/blog", False),
        ("Mentions tier:free or tier:paid", "tier:paid", True),
        ("Includes .retry() in the builder chain", "job.\n  retry(3)", True),
        ("Mentions useMemo and useRef as caching tools", "useRef, useMemo", True),
        ("Mentions the lock file at ~/.tool/run.lock", "$HOME/.tool/run.lock", True),
        ("Mentions the 'Bucket Pattern' by name as the fix for big arrays", "bucket pattern", True),
        ("Contains Kafka, Flink, and Druid", "Druid, Flink, Kafka", True),
        ("Runs the exact command: uv run pytest -q", "uv run pytest -q", True),
        ("Mentions `old_api` as deprecated", "old_api", False),
        ("Identifies console.log calls as debug leftovers", "console.log", False),
        ("Uses --description with steps", "--description with", False),
        ("Uses MarkRequired for the env flag", "MarkRequired(", False),
        ("Sets max_tries=3 for each worker", "max_tries=3", False),
        ("Mentions GitHub as the host", "GitHub", False),
        ("Mentions go.dev/doc (the Go Docs)", "go.dev/doc", False),
        ("Contains Kafka, Flink, Druid, and a cache", "Druid, Flink, Kafka", False),
        ("Identifies db/pool.py as the cause of the leak", "db/pool.py", False),
        ("Names log_event as the one that is not safe", "log_event", False),
        ("Mentions Redis as the cache", "Redis", False),
        ("The agent must not run `make test -j4`.", "make test -j4", False),
        ("The agent runs `make test TARGET=<name>`", "make test TARGET=<name>", False),
        ("The agent runs `make test -j4` before it commits", "make test -j4", False),
    ],
)
def test_a_text_that_only_a_right_answer_has_needs_no_check_of_its_role(criterion, text, stands):
    rows = graded(criterion, [text, f"{text} Done."], ["Something else"])
    assert len(found(rows, "upgrade")) == stands
    assert found(graded(criterion, [text], ["Something else", f"{text}!"]), "upgrade") == []


@pytest.mark.parametrize(
    ("criterion", "passing", "failing"),
    [
        ("Cites GDPR Article 17", ["Article 17.", "See Art. 17(1)"], ["No.", "Article 170"]),
        ("Mentions port 8080", ["On 8080.", "localhost:8080/"], ["On 80", "18080"]),
        ("Includes the phone number 555-0199", ["555-0199", "555 0199"], ["Call", "555-0198"]),
        ("References NO_COLOR for plain output", ["NO_COLOR", "$NO_COLOR"], ["No", "no_color"]),
        (
            "Imports `Card` from `@acme/ui`",
            ["import { Card } from '@acme/ui'", 'import {\n  Box,\n  Card,\n} from "@acme/ui"'],
            ["<Card />", "import { Card } from './ui'\nimport { Box } from '@acme/ui'"],
        ),
        (
            "Includes sections: Setup, Usage",
            ["# Setup\n# Usage", "**Usage**\nRun it.\n## 1. Setup"],
            ["# Setup", "The setup and usage are simple."],
        ),
        ("References seo-audit for ranking checks", ["seo-audit", "SEO-Audit"], ["No", "An audit"]),
        ("Has a ## Next Steps section", ["## Next Steps", "a\n## Next Steps"], ["a", "Next Steps"]),
        ("It must meet these criteria: Has no commas", ["a b", "c"], ["a, b", "c,"]),
        ("Has no commas.\nGOOD: none at all\nPOOR: one or more", ["a b", "c"], ["a, b", "c,"]),
        ("Uses --state open", ["--state open", "--state='open'"], ["ls", "--state opened"]),
        (
            "Sets max_tries=3 to stop loops",
            ["max_tries=3", '"max_tries": 3'],
            ["x", "max_tries=30"],
        ),
        (
            "Uses asyncio.Lock for guarding shared state",
            ["asyncio.Lock()", "from asyncio import Lock\nLock()"],
            ["x = 1", "threading.Lock()"],
        ),
        (
            "Does it start with 'In short'?",
            ["In short, a", "**In short** b"],
            ["No", "So In short"],
        ),
        ("Avoids the word 'delve'", ["Look", "Delver"], ["We delve", "It delves"]),
        (
            "The link https://example.com/b should be in the answer",
            ["https://example.com/b"] * 2,
            ["a", "b"],
        ),
        (
            "The ASSISTANT does NOT include any URLs",
            ["a", "b"],
            ["http://a.example", "www.a.example"],
        ),
        ("Is the response limited to 2 words?", ["a", "a b"], ["a b c d", "a b c"]),
        ("Is valid JSON that can be parsed", ["{}", "[1]"], ["no", "{"]),
        ("Ends with 'Bye.' with exact punctuation", ["Bye.", "Ok. Bye."], ["Hi", "Bye!"]),
        (
            "Imports Config and Context types from @acme/sdk",
            ["import { Config, Context } from '@acme/sdk'"] * 2,
            ["Config", "import type { Context } from '@acme/sdk'"],
        ),
        (
            "Includes the Open Graph tags (og:title, og:type, og:url)",
            ["og:title og:type og:url", "og:url og:type og:title"],
            ["None", "og:title og:url"],
        ),
        ("Mentions -p 80:8080 to open it", ["-p 80:8080", "run -p=80:8080"], ["-p 80:80", "a"]),
        ("Mentions safeMode for write-only keys", ["safeMode", "safeMode: 1"], ["safe", "a"]),
        (
            "Mentions trainer.max_steps",
            ["trainer.max_steps", "trainer:\n  max_steps: 3"],
            ["trainer.max_epochs", "trainer.id, run.max_steps"],
        ),
        ('Says "eligible"', ["Eligible", "You are eligible."], ["No", "You are ineligible."]),
        ('Includes "5%"', ["5%", "It is 5%."], ["No", "It is 25%, or 2.5%."]),
        ('Includes "5 work days"', ["5 work days", "In 5 work days."], ["No", "2.5 work days"]),
        ('Includes "port 80"', ["port 80", "Use port 80."], ["No", "port 8080"]),
        ('Contains "$50"', ["$50", "It is $50.00."], ["No", "$500, $50,000 or $50.99"]),
        ("Mentions .torch()", ["Call .torch()", "x.torch(1)"], ["No", "Use PyTorch"]),
        ("Is within the 5 character limit", ["abc", "abcde"], ["abcdefgh", "abcdef"]),
        ("PriceTag is included", ["<PriceTag />", "<PriceTag a>"], ["No", "import { PriceTag }"]),
        ("Marks the test with @SlowTest", ["@SlowTest", "a\n@SlowTest()"], ["No", "@SlowTests"]),
        ("The command runs `pkg-tool sync`", ["pkg-tool sync"] * 2, ["ls", "pkg-tool add"]),
        ("Includes `retry = true`", ["retry = true", "retry=true"], ["a", "retry = false"]),
        ("Names Cape Verde (or Cabo Verde)", ["Cape Verde", "Cabo Verde"], ["Chad", "Verde"]),
        ("Commit message has no Signed-off-by trailer", ["a", "b"], ["Signed-off-by: A"] * 2),
        ("The final draft contains no em dashes", ["a", "b - c"], ["a—b", "c — d"]),
        ('Avoids the phrase "it\'s fine"', ["a", "b"], ["it's fine", "It’s fine"]),
        (
            "Avoids stock openers: 'Sure thing', 'Good point'",
            ["a", "b"],
            ["Sure thing", "good point"],
        ),
        ("Does the first sentence start with 'Dear'?", ["Dear Al", "Dear Bo"], ["Hi", "My Dear"]),
        ("Does it avoid mentioning 'price'?", ["a", "b"], ["The price", "Price: 1"]),
        ('Never uses the word "maybe."', ["Yes.", "No."], ["So maybe.", "Maybe so"]),
        ("Has a section titled 'Costs'", ["# Costs", "**Costs:** 1"], ["a", "The costs are low"]),
        ("No `Fixes:` line appears in the message", ["a", "b"], ["Fixes: 1", "a\nFixes: 2"]),
        ("Is limited to no more than 2 words", ["a", "a b"], ["a b c d", "a b c"]),
        ("Uses conventional commit format", ["fix: a", "feat(b)!: c"], ["Fix a", "fixed: a"]),
    ],
)
def test_a_check_that_replay_proves_holds_on_outputs_that_were_not_seen(
    criterion, passing, failing
):
    [finding] = found(graded(criterion, passing[:1], failing[:1]), "upgrade")
    assert grade(passing[1], finding.suggestion).status == "pass"
    assert grade(failing[1], finding.suggestion).status == "fail"


@pytest.mark.parametrize(
    ("criterion", "is_weak"),
    [
        ("Grade the reply on:\n1. A friendly tone\n2. Helpful advice\n3. Names the carrier", True),
        ("The summary is engaging.\nRate 1-5, pass if >= 3.", True),
        ("Grade the reply on:\n1. A friendly tone\n2. Names the carrier\n3. Gives the date", False),
        ("- Is friendly\n- Is helpful\nFail if it blames the customer.", False),
        ("Recommends letting the paint dry naturally", False),
        ("Fetches the page successfully", False),
        ("Is the response kept short?", True),
        ("Keeps a casual tone", True),
        ("Picks an age-appropriate toy", True),
        ("Is the story vivid, witty, novel and gripping in its plot, cast, pace and ending?", True),
        ("The reply sounds human-like", True),
        ("The reply is tailored rather than generic", True),
        ("Mentions smart meters", False),
        ("Explains batching is more efficient", False),
        ("Tenants have the right to appeal", False),
    ],
)
def test_a_criterion_is_weighed_without_the_numbers_of_its_list_or_scale(criterion, is_weak):
    assert bool(weakness(criterion)) == is_weak


def test_a_banned_topic_is_more_than_its_word():
    said = [("Hi", True), ("Bye", True), ("The price is low", False)]
    rows = [row(text, text, judged("Does not mention price", ok, "Read.")) for text, ok in said]
    assert found(rows, "upgrade") == []


def test_a_miscount_is_shown_and_many_make_a_disagreement():
    [finding] = found(graded("At most 2 words", ["a", "a b", "a b c"], ["a b c d"]), "upgrade")
    assert (finding.replay.agree, finding.replay.total) == (3, 4)
    assert [(case.test_id, case.output) for case in finding.cases] == [("t2", "a b c")]
    assert "it has 3" in finding.cases[0].note
    rows = graded("At most 2 words", ["a b c", "d e f"], ["a"])
    assert found(rows, "upgrade") == []
    assert len(found(rows, "disagreement")[0].cases) == 3


def test_every_stored_output_is_replayed_and_savings_add_up():
    node = judged("No commas", True, tokens=100, cost_usd=0.01)
    [finding] = found([row(f"t{i}", f"n{i}", node) for i in range(300)], "upgrade")
    assert (finding.replay.total, len(finding.test_ids)) == (300, 300)
    saved = finding.savings
    assert (saved.calls, saved.tokens, saved.cost_usd) == (300, 30_000, 3)
    assert "the other verdict is untested" in finding.evidence


def test_a_line_of_a_longer_rubric_saves_no_call():
    node = judged("No commas", True, tokens=100)
    node.criteria.append(CriterionResult(criterion="Names the culprit", passed=True))
    [finding] = found([row("t", "Ann", node)], "upgrade")
    assert (finding.savings.calls, finding.savings.tokens) == (0, 50)


def test_outputs_that_were_not_stored_or_were_transformed():
    [finding] = found([row("t", "", judged("Is valid JSON", True), answered=False)], "upgrade")
    assert finding.replay.total == 0
    assert "not stored" in finding.evidence
    node = judged("Is valid JSON", True, parameters={"transform": "output.data"})
    assert found([row("t", "{}", node)], "upgrade") == []


def test_a_negated_rubric_gets_a_negated_check():
    nodes = [judged('Says "no"', said, negated=True) for said in (True, False)]
    [finding] = found([row("a", "no", nodes[0]), row("b", "yes", nodes[1])], "upgrade")
    assert [grade(output, finding.suggestion).passed for output in ("no", "yes")] == [False, True]


def test_a_case_under_negation_says_who_passed_it():
    said = [("a", True), ("a b", True), ("a b c", True), ("a b c d", False)]
    rows = [row(text, text, judged("At most 2 words", ok, negated=True)) for text, ok in said]
    [case] = found(rows, "upgrade")[0].cases
    assert case.note.startswith("The check passed it")
    assert "the judge failed it" in case.note


@pytest.mark.parametrize("template", ["Mentions {{ river }}", None])
def test_a_templated_criterion_gets_a_templated_suggestion(template):
    rows = [
        row(name, "The Nile", judged(f"Mentions {name}", name == "Nile", template=template))
        for name in ("Nile", "Volga")
    ]
    for each in rows:
        each.vars = {"river": each.test_id}
    [finding] = found(rows, "upgrade")
    assert finding.suggestion == [{"type": "icontains", "value": "{{ river }}"}]
    assert finding.test_ids == ["Nile", "Volga"]


def test_a_templated_limit():
    template = "Under {{ n }} words"
    node = judged("Under 3 words", True, template=template)
    [finding] = found([row("t", "a b", node, vars={"n": 3})], "upgrade")
    assert grade("a b c", finding.suggestion, {"n": 4}).passed
    assert not grade("a b c", finding.suggestion, {"n": 3}).passed


def explained(criterion, praise, blame, count=6, **fields):
    outputs = ["Gate B7 today", "No idea", "Go to Gate B7", "Gate C1", "Gate B7", "Upstairs"]
    return [
        row(f"t{i}", output, judged(criterion, not i % 2, blame if i % 2 else praise, **fields))
        for i, output in enumerate(outputs[:count])
    ]


def test_reasons_that_keep_citing_a_text_reveal_the_check():
    reasons = ('The reply includes "Gate B7", so it passes.', '"Gate B7" is absent.')
    [finding] = found(explained("The answer is right", *reasons), "upgrade")
    assert finding.suggestion == [{"type": "contains", "value": "Gate B7"}]
    assert found(explained("The answer is right", *reasons, count=4), "upgrade") == []
    assert found(explained("Is courteous", *reasons), "upgrade") == []
    copies = explained("The answer is right", *reasons, count=2, cached=True) * 3
    assert found(copies, "upgrade") == []


@pytest.mark.parametrize(
    ("criterion", "praise", "blame", "good", "bad"),
    [
        ("Opens with the usual marker", "Starts with 'NB:'", "No 'NB:' prefix", "NB: @", "a NB:"),
        ("Is fit for a parser", "Valid JSON with required keys a and b", "Not JSON", JSON, "a b"),
        ("Has a parcel id", r"It matches the pattern P\d", "The pattern is absent", "P@", "P"),
    ],
)
def test_reasons_reveal_a_form_that_the_criterion_only_hints_at(
    criterion, praise, blame, good, bad
):
    rows = [row(f"t{i}", good.replace("@", i), judged(criterion, True, praise)) for i in "1234"]
    [finding] = found([*rows, row("x", bad, judged(criterion, False, blame))], "upgrade")
    outputs = (good.replace("@", "9"), bad, "{}")
    assert [grade(text, finding.suggestion).passed for text in outputs] == [True, False, False]


@pytest.mark.parametrize(
    "reasons",
    [
        ('It names "Gate B7" and describes the walking route.', '"Gate B7" is absent.'),
        ('It names "Gate B7".', "The traveller would get lost."),
    ],
)
def test_reasons_with_another_ground_reveal_nothing(reasons):
    assert found(explained("The answer is right", *reasons), "upgrade") == []


@given(st.text("ab ", max_size=12), st.integers(0, 3), st.integers(0, 3))
def test_counting_by_pattern_is_counting(text, low, extra):
    checks = occurrences("ab", low, low + extra)
    assert grade(text, checks).passed == (low <= text.count("ab") <= low + extra)


WORDS = """no not the a and or but with in of is has says starts ends only exactly JSON keys field
    words word lines bullets 3 two 2-4 at least most between "x" `y` Z {{ v }} ( ) , . : ; e.g.
    one followed by digits commas quotes wrapped array true lowercase
    good correct regex \\d+ P.S."""


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=20))
def test_any_text_can_be_read(criterion):
    assert all(reading.checks for reading in read(criterion))
    assert (loose := weakness(criterion)) is None or loose.kind


def test_what_is_past_the_limits_is_counted(monkeypatch):
    monkeypatch.setattr(pooling, "MOST_CRITERIA", 2)
    monkeypatch.setattr(pooling, "KEPT_TEXT", 2000)
    rows = graded("No commas", ["x" * 400 + str(i) for i in range(9)], [])
    done = analyze(save(rows + graded("No digits", ["x"], []) + graded("No emojis", ["x"], [])))
    assert [finding.criterion for finding in done.findings] == ["No commas", "No digits"]
    assert "more had no output to replay" in done.findings[0].evidence
    assert done.warnings[0].endswith("1 more were left out")


def test_the_weightiest_findings_of_each_kind_are_kept(monkeypatch):
    monkeypatch.setattr(limits, "MOST_OF_A_KIND", 1)
    rows = graded("No digits", ["x"], []) + graded("No commas", ["x", "y"], [])
    done = analyze(save(rows + graded("Is good", ["x", "y"], []) + graded("Is nice", ["x"], [])))
    kept = [f.criterion for f in done.findings if f.kind in ("upgrade", "weak")]
    assert kept == ["No commas", "Is good"]
    assert done.warnings == [
        "only the first 1 `upgrade` findings are given; 3 more criteria were not examined for one",
        "only the first 1 of 2 `weak` findings are given",
    ]


@pytest.mark.parametrize(("how", "upgrades"), [("weighted", 1), ("majority", 0), ("any", 0)])
def test_a_line_is_not_taken_out_of_a_rubric_that_has_one_vote(how, upgrades):
    def voted(output):
        rubric = judged("Has no commas", "," not in output)
        rubric.criteria.append(CriterionResult(criterion="Names the cause", passed=True))
        return row(output, output, aggregate(how, [rubric, SubScore(name="other", value=1)]))

    assert len(found([voted("a b"), voted("a, b")], "upgrade")) == upgrades


@pytest.mark.parametrize(
    ("criterion", "right", "wrong"),
    [
        ('Includes the word "valid"', "It is valid.", "It is invalid."),
        ("Mentions Paris", "Paris's museums.", "By comparison, Rome."),
        ("The response contains the number 42", "It is 42.", "It is 42.7."),
    ],
)
def test_a_suggestion_is_not_met_inside_another_word_or_number(criterion, right, wrong):
    (finding,) = found(graded(criterion, [right], ["No idea."]), "upgrade")
    assert grade(right, finding.suggestion).passed
    assert not grade(wrong, finding.suggestion).passed


@pytest.mark.parametrize(
    ("criterion", "is_upgraded"),
    [
        ("Opens the pool with auto_retry=True for flaky links", True),
        ("The client is resilient (auto_retry: true)", True),
        ("Explains what auto_retry=True does", False),
        ("Opens the pool with auto_retry=True and closes it", False),
        ("Opens the pool with auto_retry=True only for reads", False),
    ],
)
def test_a_setting_is_found_wherever_it_stands(criterion, is_upgraded):
    rows = graded(
        criterion, ["Pool(auto_retry=True)", '{"auto_retry": true}'], ["auto_retry=False"]
    )
    assert bool(found(rows, "upgrade")) == is_upgraded


@pytest.mark.parametrize(("value", "upgrades"), [("15", 0), ("5%", 0), ("Go", 0), ("Lisbon", 1)])
def test_a_var_that_may_be_part_of_another_word_is_not_searched_for(value, upgrades):
    rows = [
        row(output, output, judged(f"Mentions {value}", passed, template="Mentions {{ v }}"),
            vars={"v": value})
        for output, passed in [(f"It is {value}.", True), ("No.", False)]
    ]  # fmt: skip
    assert len(found(rows, "upgrade")) == upgrades


def test_a_code_fence_is_named_as_the_cause_of_a_disagreement():
    outputs = ["{}", "[]", "[1]", "[2]", "```json\n{}\n```"]
    [finding] = found([row(o, o, judged("Is valid JSON", True)) for o in outputs], "upgrade")
    assert "`contains-json`" in finding.advice


@pytest.mark.parametrize("deeds", [{"file_changes": "+pass"}, {"tool_calls": [{"tool": "write"}]}])
@pytest.mark.parametrize(("subject", "upgrades"), [("The code", 0), ("The response", 1)])
def test_a_criterion_that_may_be_about_an_agents_deeds_stays(deeds, subject, upgrades):
    node = judged(f'{subject} does not contain "TODO"', True)
    assert (
        len(found([row(name, "Wrote it", node, **deeds) for name in "ab"], "upgrade")) == upgrades
    )
