import gzip
import re
import sys
from base64 import b64decode
from pathlib import Path

from agentv_core import Prompt as Asking
from agentv_core import Scope, Suite, evaluate
from agentv_core import Test as Trial
from support.stored_runs import case, four_outcomes, store

STARTED = {"state": "interrupted", "started": "2030-01-01T00:00:00Z"}


def test_view_opens_the_latest_run_and_a_run_can_export_itself(agentv, write):
    test = Trial(prompts=[Asking("elm")], checks=Scope().graders([{"type": "is-json"}]))
    run = evaluate(
        Suite(name="trees", tests=[test], targets=[Scope().target("echo")]), outputs=["a.html"]
    )
    assert "could not run" not in Path("a.html").read_text("utf-8").partition('id="data"')[2]
    browser = write("browser.py", "import sys; open('opened', 'w').write(sys.argv[1])")
    done = agentv("view", env={"BROWSER": f"{sys.executable} {browser} %s"})
    report = (run.folder / "report.html").resolve()
    assert done.stdout.strip() == str(report)
    assert Path("opened").read_text() == report.as_uri()


def test_view_never_replaces_a_file_of_the_users(agentv, write, tmp_path):
    store(four_outcomes(), **STARTED)
    own = write("run/report.html", "mine")
    done = agentv("view", "run", "--no-open", env={"TMPDIR": str(tmp_path)})
    assert own.read_text() == "mine"
    assert "broken" in Path(done.stdout.strip()).read_text("utf-8")


def test_no_secret_is_in_the_page_or_its_packs(agentv):
    key = "made-up-key-0123456789"
    store([case("t", "oak", [{"type": "contains", "value": key}])]).folder.rename("before")
    store([case(key, key, target=key, vars={"v": key}), case("t", "elm")])
    agentv("report", "run", "-o", "a.html", "--baseline", "before", env={"X_API_KEY": key})
    page = Path("a.html").read_text("utf-8")
    [pack] = re.findall(r'gzip">([^<]+)</script>', page)
    rows = gzip.decompress(b64decode(pack)).decode()
    assert "earlier" in rows
    assert key not in page + rows
