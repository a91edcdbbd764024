"""Eight agents, their reviews and a keeper at once, with kills. SLA_CHAOS_TURNS and SLA_CHAOS_SEED vary the run."""

import os
import re
import sys
import time
from collections import Counter

import pytest

from sla.core import error_log
from tests.keeper.test_keeper import GONE, MOVED, rot, stored
from tests.support.chaos import CREW, TIMEOUT, Chaos
from tests.support.product import init, profile, read, remember, texts
from tests.support.reviewing import states

TURNS, SEED = int(os.environ.get("SLA_CHAOS_TURNS", "4")), os.environ.get("SLA_CHAOS_SEED", "1")
# All that may be in the log of faults: a busy machine's delays, and hooks whose reader or doctor was killed.
EXCUSED = re.compile(r"gave up after|has held .* for \d+ seconds|Broken pipe|No such file .*/tmp\w+/ran'")
# In one process, since starting one for each change would take longer than the rest of the test.
UNDO = """
import sys
from sla.cli import sla
for change in sys.stdin.read().split():
    sla(["undo", change], standalone_mode=False)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the sandbox's processes in /proc")
def test_nothing_is_lost_or_left_behind(box):
    other, worktree = box.repo("other"), box.root / "worktree"
    for folder in (box.project, other):
        rot(box, folder)
        init(box, *sorted(set(CREW)), cwd=folder)
    box.git("worktree", "add", "--quiet", worktree)
    for text, folder in ((MOVED, box.project), (GONE, box.project), ("Keep commits small.", other)):
        remember(box, text, cwd=folder)
    before, earlier, chaos = stored(box), len(box.json("log", "--all")), Chaos(box, SEED)

    kills = chaos.run([other, box.project, worktree], TURNS)
    print(f"{len(chaos.tried)} rules, {len(chaos.promised)} acknowledged, kills: {dict(kills)}")
    assert box.settle(TIMEOUT), "a process is left"
    assert kills["at a seeded write"] and kills["anywhere"] + kills["in a transaction"]
    assert [error for error in chaos.errors if "Traceback" in error or "a bug in sla" in error] == []

    for command in ("review", "keeper"):
        box.sla(command, timeout=TIMEOUT)
    check_facts(box, chaos, other)
    check_leftovers(box, [box.project, other, worktree])
    for folder in (box.project, other):
        check_doctor(box, folder)

    changes = [change["id"] for change in box.json("log", "--all")[:-earlier]]
    box.run(sys.executable, "-P", "-c", UNDO, input=" ".join(changes), timeout=TIMEOUT + 5 * len(changes))
    assert sorted(texts(box)) == sorted([MOVED, GONE]) and stored(box) == before


def check_facts(box, chaos, other):
    """Each promised rule is there once, in its own project, and any other at most once."""
    found = {}
    for folder in (box.project, other):
        facts = [fact for fact in box.json("list", cwd=folder) if fact["text"].startswith("Service")]
        ours = {text for text, where in chaos.tried.items() if (where == other) == (folder == other)}
        assert chaos.promised & ours <= {fact["text"] for fact in facts} <= ours
        assert [text for text, copies in Counter(fact["text"] for fact in facts).items() if copies > 1] == []
        assert [fact for fact in facts if fact["count"] != 1] == []
        found |= {fact["id"]: fact["text"] for fact in facts}
    assert chaos.saved.items() <= found.items()
    indexes = "".join(map(read, profile(box).glob("projects/*/memory/MEMORY.md")))
    assert [text for text in found.values() if indexes.count(text) != 1] == []
    assert sorted(texts(box, "--archived")) == [MOVED, GONE] and MOVED.replace("routes", "handlers") in texts(box)
    assert states(box).keys() <= {"reviewed"}

    listed = box.json("list")
    (profile(box) / "cache/facts.sqlite").unlink()
    assert box.json("list") == listed, "the cache has drifted from the files"


def check_leftovers(box, checkouts):
    home = box.home / ".sla"
    assert [path for path in home.glob("logs/*") if path.stat().st_size > error_log.MAX_BYTES + 1_000] == []
    logged = [line for path in home.glob("logs/faults.log*") for line in read(path).splitlines()]
    assert [line for line in logged if not EXCUSED.search(line)] == []

    two_days_ago = time.time() - 2 * 86_400
    for path in [*box.root.rglob("*.sla-tmp"), *home.rglob("swept"), home / "format"]:
        os.utime(path, (two_days_ago, two_days_ago))
    box.sla("drain", "--agent", CREW[0], "--folder", box.project, timeout=TIMEOUT)
    assert [*box.root.rglob("*.sla-tmp"), *home.glob("pending.json"), *home.glob("spool/*")] == []
    for folder in checkouts:
        assert box.git("status", "--porcelain", "-uall", "--", ":!*.history*", cwd=folder).stdout == ""


def check_doctor(box, folder):
    """On a busy machine a hook may miss its deadline, which doctor rightly reports. It is then asked again."""
    deadline = time.monotonic() + TIMEOUT
    while True:
        findings = box.json("doctor", cwd=folder, check=False, timeout=TIMEOUT)["findings"]
        failed = [finding["message"] for finding in findings if finding["level"] == "fail"]
        assert box.settle(TIMEOUT)
        if not failed:
            return
        assert all(re.search("gave up after|timed out", each) for each in failed) and time.monotonic() < deadline
