"""Workers, detached runs, kills and failures."""

import json

import pytest

from tests.support.improving import finding, progress, propose, talk
from tests.support.product import fails, files_holding, init, profile, read, remember, write
from tests.support.reviewing import wait_until

SAID = "you forgot the changelog again"


@pytest.fixture
def friction(box, model):
    talk(box, "one", SAID)
    model.answers("read", finding("The changelog is forgotten.", SAID))
    model.answers("prioritise", propose("changelog", facts=[{"text": "Update the changelog."}]))


def killed_in(box, model, step, *arguments, signal=9):
    """Kills a run while the model is at this step, which it will answer properly from then on."""
    rules = read(model.folder / "rules")
    model.answers(step, first="sleep 100")
    with box.start("sla", "improve", *arguments) as process:
        wait_until(lambda: model.prompts(step))
        process.send_signal(signal)
        process.communicate()
    assert box.settle()
    write(model.folder / "rules", rules)
    return process


@pytest.mark.parametrize(("step", "left", "signal"), [("audit", 3, 2), ("reconcile", 2, 9), ("prioritise", 1, 9)])
def test_a_killed_run_goes_on_without_paying_twice(box, model, friction, step, left, signal):
    model.configure(workers=1)
    assert killed_in(box, model, step, signal=signal).returncode == (130 if signal == 2 else -9)
    assert box.json("improve", "status")["state"] == "interrupted"
    # Only a kill, which leaves no time to tell it from a failure, holds up the background review.
    assert bool(json.loads(read(profile(box) / "review.json"))["troubles"]) == (signal == 9)
    assert progress(box).exists() == bool(box.json("ledger")) == (step == "prioritise")
    run = model.run()
    assert (len(model.prompts()), model.prompts("read"), len(run["proposals"])) == (left, [], 1)
    assert len(box.json("ledger")[0]["evidence"]) == 1
    assert [path.name for path in sorted(profile(box).glob("improve/runs/*/*"))] == ["priorities.md", "run.json"]


def test_an_older_run_takes_nothing_back_from_a_newer_one(box, model, friction):
    rules = write(box.project / "CLAUDE.md", "The first version.\n")
    killed_in(box, model, "reconcile")
    talk(box, "one", "a later turn")
    write(rules, "The second version.\n")
    assert len(model.run("--project", ".")["proposals"]) == 1
    assert model.run()["proposals"] == [] and model.prompts("read") == []
    assert model.run()["calls"] == 0
    assert [len(each["evidence"]) for each in box.json("ledger")] == [1]


@pytest.mark.parametrize("name", ["snapshot.json", "priorities.md", "replies/worker-1.json"])
def test_an_altered_snapshot_is_detected_and_nothing_counts_as_read(box, model, friction, name):
    killed_in(box, model, "reconcile")
    (path,) = profile(box).glob(f"improve/runs/*/{name}")
    write(path, read(path).replace("changelog", "licence").replace("extend", "replace"))
    assert "was altered" in fails(box, "improve")
    assert box.json("ledger") == [] and not progress(box).exists()
    assert len(model.run()["proposals"]) == 1 and SAID in model.sent("read")


def test_a_pause_or_a_purge_binds_a_run_that_has_begun(box, model, friction):
    killed_in(box, model, "reconcile")
    box.sla("pause")
    assert model.run()["coverage"]["conversations"] == 0 and SAID not in model.sent()
    box.sla("resume")
    assert len(model.run()["proposals"]) == 1
    assert model.run()["calls"] == 0
    killed_in(box, model, "reconcile", "--all")
    assert "`sla improve --all` goes on" in box.sla("improve", "status").stdout
    box.sla("forget", remember(box, SAID), "--purge")
    assert files_holding(box.home / ".sla", "forgot the changelog") == []
    model.run("--all")
    assert SAID not in model.sent()


def test_workers_ask_at_once_up_to_their_number_and_a_detached_run_can_be_followed(box, model):
    for name in ("second", "third"):
        init(box, cwd=(folder := box.repo(name)))
        talk(box, name, "some words", folder=folder)
    talk(box, "first", "some words")
    model.configure(workers=3)
    model.answers("read", first=f"until [ -e '{box.root}/go' ]; do sleep 0.1; done")
    assert box.json("improve", "--detach")["state"] == "running"
    wait_until(lambda: len(model.prompts()) == 3)
    status = box.json("improve", "status")
    assert (status["state"], status["step"]) == ("running", "[0/4] Reading.")
    assert "Another `sla improve` is running" in fails(box, "improve")
    assert model.prompts("audit") == []
    write(box.root / "go", "")
    assert "Read 3 conversations" in box.sla("improve", "status", "--wait").stdout
    usage_record = json.loads(read(profile(box) / "review.json"))
    assert [day["calls"] for day in usage_record["days"].values()] == [4] and usage_record["troubles"] == {}


def test_what_a_model_failed_to_read_stays_pending_and_blocks_nothing_else(box, model):
    talk(box, "bad", "words that it refuses", days_ago=3)
    talk(box, "good", "words that are fine")
    model.answers("read", when="that it refuses", reply="I cannot help with that.")
    done = box.sla("improve", "--json", check=False)
    coverage = json.loads(done.stdout)["coverage"]
    assert (done.returncode, coverage["conversations"], coverage["pending"], len(coverage["errors"])) == (1, 0, 2, 1)
    assert model.run(check=False)["coverage"]["conversations"] == 1
    model.answers("read")
    assert model.run()["coverage"]["pending"] == 0 and "that are fine" not in model.sent()


def test_a_failed_pass_is_made_up_for_without_reading_again(box, model, friction):
    model.answers("reconcile", reply="503 Service Unavailable", code=1)
    assert "could not reach its model" in fails(box, "improve") and not progress(box).exists()
    model.answers("reconcile")
    model.answers("prioritise", reply="No.")
    assert "next run prioritises" in model.run(check=False)["errors"][0] and model.prompts("read") == []
    model.answers("prioritise", propose("changelog", advice="Do it by hand."))
    assert (len(model.run()["proposals"]), len(model.prompts())) == (1, 1)
