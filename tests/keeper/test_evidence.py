import json
import os
import shutil
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

from sla.keeper.evidence import FactChecker, examine_without_project
from sla.store import fact_file
from sla.store.facts import Fact
from sla.store.scopes import Scope
from tests.support.product import read, tree, write

DATA = Path(__file__).parent.parent / "data" / "memory"
BILLING = "def compute_refund(pence):\n    return pence\n"


@pytest.fixture(autouse=True)
def only_the_sandbox(box, monkeypatch):
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for name, value in box.env.items():
        monkeypatch.setenv(name, value)


def fact(text, id="f", home="/nowhere"):
    return Fact.from_fields(Scope("repo", str(home)), f"{id}.md", fact_file.parse(text, f"{id}.md", id))


def examine(root, *texts, others=()):
    found = FactChecker.of([str(root), *map(str, others)]).examine(
        [fact(text, f"f{n}") for n, text in enumerate(texts)]
    )
    return list(found.values())


def outcomes(root, *texts, **options):
    """What may be proposed for each fact: its correction, `archive`, `stale`, `doubt` or nothing."""
    return [
        ((each.stale[0].now or "archive") if each.stale[0].is_proposable else "stale")
        if each.stale
        else "doubt" * bool(each.doubts)
        for each in examine(root, *texts, **options)
    ]


def commit(box, files=None, *, move=None, delete=(), branch=None):
    if branch:
        box.git("checkout", "-qb", branch)
    for old, new in (move or {}).items():
        os.renames(box.project / old, box.project / new)
    for path in delete:
        box.git("rm", "-rq", path)
    for path, text in (files or {}).items():
        write(box.project / path, text)
    box.git("add", "--all")
    box.git("commit", "-qm", "Work", "--allow-empty")
    if branch:
        box.git("checkout", "-q", "main")


@pytest.mark.parametrize("name", ["stale.json", "stale-history.json", "stale-wording.json", "stale-independent.json"])
def test_finds_the_stale_facts_of_each_labelled_set(box, name):
    data = json.loads(read(DATA / name))
    root = box.project if "commits" in data else box.root / "plain"
    for path, text in data.get("files", {}).items():
        write(root / path, text)
    for each in data.get("commits", []):
        commit(box, each.get("write"), move=each.get("move"), delete=each.get("delete", ()), branch=each.get("branch"))
    found = outcomes(root, *(each["text"] for each in data["facts"]))
    stale, valid = ([found[n] for n, each in enumerate(data["facts"]) if each["stale"] == s] for s in (True, False))
    assert sum(each not in ("", "doubt") for each in stale) >= len(stale) * 13 / 15
    assert set(valid) <= {"", "doubt", "stale"}
    assert valid.count("stale") <= 1


def test_only_a_proven_new_name_or_a_fact_about_one_deleted_thing_is_proposed(box):
    scripts = '{\n "scripts": {\n  "lint": "eslint .",\n  "dev": "vite",\n  "seed": "node seed"\n }\n}\n'
    files = {"src/pay.py": BILLING, "src/auth.py": "import bcrypt\n", "web/package.json": scripts}
    files |= {"jobs/one.py": "ONE = 1\n", "jobs/two.py": "TWO = 2\n", "api.toml": "port = 8080\n"}
    commit(box, files | {"Makefile": "up:\n\tstart\nlogs:\n\ttail\n", "src/tax.py": "def add_tax(x):\n    return x\n"})
    commit(box, move={"src/pay.py": "src/money.py", "jobs": "work/queue"}, delete=["src/auth.py"])
    commit(box, {"web/package.json": scripts.replace('"lint"', '"check"'), "api.toml": "port = 8443\n"})
    commit(box, {"Makefile": "up:\n\tstart\n", "src/tax.py": "def with_vat(x):\n    return x\n"})
    commit(box, move={"src/money.py": "lib/billing.py"})
    expected = {
        "Refunds are in `./src/pay.py:2`, so never round elsewhere.": "./lib/billing.py",
        "Never edit src/pay.py without a review.": "lib/billing.py",
        "Workers are under `jobs/`.": "work/queue/",
        "Run `pnpm run lint` and fix what it says.": "pnpm run check",
        "The service listens on port 8080.": "8443",
        "Prices go through `add_tax()`.": "with_vat",
        "Session checks live in src/auth.py.": "archive",
        "Tail the containers with `make logs`.": "archive",
        "Session checks live in src/auth.py. Tokens expire hourly.": "stale",
        "Run `make up` and `make logs`.": "stale",
        "Refunds are in src/pay.py. Compare it with src/pay.py.bak.": "stale",
        "Refunds are in src/pay.py. Before that, src/pay.py was empty.": "stale",
        "Restore src/auth.py from history if login breaks.": "doubt",
        "The Grafana dashboard is on port 8080.": "stale",
        "---\nmetadata:\n  paths: [jobs/**]\n---\nKeep jobs idempotent.": "stale",
        "Keep tokens short.\n\n**Why:** src/auth.py reads them.": "doubt",
        "src/pay.py was renamed.": "",
        "Never create:\n- src/auth.py\n- `src/util.py`": "",
        "Before a release:\n```sh\nmake logs\n```": "stale",
    }
    assert dict(zip(expected, outcomes(box.project, *expected), strict=True)) == expected
    [moved] = examine(box.project, "Refunds are in src/pay.py.")
    last = box.git("rev-parse", "HEAD").stdout[:7]
    assert moved.stale[0].reason == f"src/pay.py was moved to lib/billing.py in commit {last}."


def test_what_another_branch_or_checkout_has_is_not_stale(box):
    commit(box, {"src/pay.py": BILLING, "src/old.py": "OLD = 1\n", "Makefile": "up:\n\tstart\n"})
    commit(box, {"src/new.py": "def compute_credit():\n    pass\n", "Makefile": "up:\n\tstart\ndemo:\n"}, branch="next")
    box.git("worktree", "add", "-q", "--detach", str(box.root / "second"))
    write(box.root / "second" / "src" / "draft.py", "")
    box.git("checkout", "-qb", "trial")
    commit(box, delete=["src/old.py"])
    texts = ["Credits are in src/new.py.", "Call `compute_credit()`.", "Run `make demo`.", "Flags are in src/old.py."]
    assert outcomes(box.project, *texts) == ["doubt"] * 4
    assert outcomes(box.project, "Drafts are in src/draft.py.") == ["stale"]
    assert outcomes(box.project, "Drafts are in src/draft.py.", others=[box.root / "second"]) == [""]
    for _ in range(20):
        box.git("commit", "-qm", "Work", "--allow-empty")
    assert outcomes(box.project, "Drafts are in src/draft.py.") == ["doubt"]


def test_odd_states_of_a_checkout_make_nothing_look_missing(box):
    commit(box, {"src/pay.py": BILLING, "src/old.py": "OLD = 1\n", "app/run.py": "def compute_total():\n    pass\n"})
    box.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(box.repo("library")), "ext/library")
    commit(box, delete=["src/old.py"])
    texts = [
        "Refunds are in src/pay.py.",
        "Call `compute_refund()`.",
        "See ext/library/a.py.",
        "Flags are in src/old.py.",
    ]
    assert outcomes(box.project, *texts) == ["", "", "", "archive"]

    box.git("config", "uploadpack.allowFilter", "true")
    box.git("clone", "-q", "--depth=1", box.project.as_uri(), str(box.root / "shallow"))
    assert outcomes(box.root / "shallow", *texts) == ["", "", "", "stale"]
    partial = box.root / "partial"
    box.git("clone", "-q", "--filter=blob:none", "--sparse", box.project.as_uri(), str(partial))
    before = tree(partial / ".git")
    assert outcomes(partial, *texts)[:3] == ["", "doubt", ""]
    assert tree(partial / ".git") == before

    box.git("-c", "sequence.editor=sed -i.old s/^pick/edit/", "rebase", "-qi", "HEAD~1")
    assert outcomes(box.project, *texts) == ["", "", "", "doubt"]
    box.git("rebase", "--abort")
    write(box.project / ".git" / "index", "damaged")
    assert outcomes(box.project, *texts) == ["", "", "", "doubt"]
    shutil.rmtree(box.project / ".git")
    box.git("init", "-q")
    assert outcomes(box.project, *texts[:2], texts[3]) == ["", "", "stale"]


def test_an_absent_project_is_skipped(box):
    commit(box, {"src/pay.py": BILLING})
    mount = box.root / "mount"
    write(mount / "lost+found" / "1", "")
    write(mount / ".sla" / "local" / "context.md", "")
    assert FactChecker.of([str(mount), str(box.root / "gone")]) is None
    write(mount / "holiday.py", "")
    texts = [f"It is in {folder}/main.py." for folder in ("api", "jobs", "tools")]
    assert outcomes(mount, *texts) == ["doubt"] * 3
    shutil.rmtree(box.project / "src")
    (box.project / "README.md").unlink()
    assert FactChecker.of([str(box.project)]) is None


def test_git_runs_a_fixed_number_of_times_and_nothing_that_the_repository_names(box):
    commit(box, {"src/pay.py": BILLING, ".gitattributes": "* diff=odd filter=odd\n", "Makefile": "up:\n"})
    commit(box, {"src/pay.py": BILLING.replace("compute", "work_out")})
    trap = box.root / "trap"
    write(trap, f"#!/bin/sh\ntouch {box.root}/sprung\n")
    trap.chmod(0o755)
    for key in (
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.odd.textconv",
        "filter.odd.clean",
        "gpg.program",
    ):
        box.git("config", key, str(trap))
    write(box.bin / "counting", f'#!/bin/sh\necho >> {box.root}/calls\nexec {shutil.which("git")} "$@"\n')
    (box.bin / "counting").chmod(0o755)
    (box.bin / "counting").rename(box.bin / "git")
    before, counts = tree(box.project), []
    for size in (1, 200):
        write(box.root / "calls", "")
        texts = [f"Run `make t{n}` on port {3000 + n} for src/a{n}.py and `compute_refund()`." for n in range(size)]
        assert all(len(each.stale) == 3 for each in examine(box.project, *texts))
        counts.append(len(read(box.root / "calls")))
    assert 0 < counts[0] == counts[1] <= 9
    assert not (box.root / "sprung").exists()
    assert tree(box.project) == before


def test_excerpts_hold_no_secret_and_the_fingerprint_follows_them(box):
    token = "ghp_" + "a1B2" * 9
    code = "import os\n" * 20 + f'def compute_refund(pence):\n    send("{token}")\n'
    write(box.root / "outside.py", "OUTSIDE = 1\n")
    (box.project / "link.py").symlink_to(box.root / "outside.py")
    (box.project / "settings.py").symlink_to(".env")
    os.mkfifo(box.project / "pipe.py")
    commit(box, {"src/pay.py": code, ".env": "A=hunter\n", ".gitignore": "local.py\npipe.py\n", "local.py": "B = 1\n"})
    text = "`compute_refund()` in src/pay.py reads .env, local.py, link.py, pipe.py, settings.py and ../outside.py."
    survey = FactChecker.of([str(box.project)])
    [(path, lines)] = survey.excerpts(fact(text), 2_000)
    assert (path, lines.splitlines()[0]) == ("src/pay.py", "def compute_refund(pence):")
    assert token not in lines
    assert survey.excerpts(fact(text), 40) == [("src/pay.py", "def compute_refund(pence):")]

    first = examine(box.project, text)[0].fingerprint
    commit(box, {"src/pay.py": "import sys\n" + code, "other.py": ""})
    assert examine(box.project, text)[0].fingerprint == first
    commit(box, {"src/pay.py": code.replace("pence", "pounds")})
    assert examine(box.project, text)[0].fingerprint != first


def test_a_deadline_passes_but_an_event_does_not(box):
    def outcome(text, written=datetime(2023, 11, 20)):
        each = fact(text, home=box.root)
        write(Path(each.path), text)
        os.utime(each.path, (written.timestamp(),) * 2)
        clues = examine_without_project([each])["f"].stale
        assert not any(clue.is_proposable for clue in clues)
        return [clue.reason.split()[2] for clue in clues]

    assert outcome("Merge freeze until 2023-12-03.") == ["2023-12-03"]
    assert outcome("Use the v1 API until 2023-12-03, then v2.") == ["2023-12-03"]
    assert outcome("The report is due on Friday, 5 January.") == ["2024-01-05"]
    assert outcome("Finish the audit by 03/04/2024.") == ["2024-04-03"]
    yesterday = date.today() - timedelta(days=1)
    assert outcome(f"No deploys until {yesterday}.") == [str(yesterday)]
    assert outcome(f"No deploys until {date.today() + timedelta(days=20):%B %d}.", datetime.now()) == []
    for text in (
        f"No deploys until {date.today()}.",
        "Taxes are due by 31 January every year.",
        "The outage of 2023-01-05 came from src/gone.py.",
        "The beta, due 2023-01-05, slips to 2099-01-05.",
        "It holds until 2023-02-31.",
    ):
        assert outcome(text) == []
