"""Each way in which one profile could reach another. `invoice` is only ever said at work, and `knit` only at home."""

import json

from tests.history.transcripts import Claude
from tests.support.product import (
    AS_MODEL,
    at_terminal,
    fails,
    files_holding,
    hook,
    init,
    read,
    read_only,
    remember,
    say,
    texts,
    told,
    write,
)
from tests.support.reviewing import Reviewer, Transcript, lesson, wait_until

WORK = {"SLA_PROFILE": "work"}
INVOICE, KNIT = "Attach an invoice to every release.", "Knit a scarf while tests run."


def store(box, name):
    return box.home / ".sla/profiles" / name


def are_apart(box):
    assert box.settle()
    at_work = [path for path in files_holding(box.home / ".sla", "invoice") if not path.startswith("views/")]
    assert at_work and all(path.startswith("profiles/work/") for path in at_work)
    return not files_holding(store(box, "work"), "scarf")


def found(box, word, **options):
    return [hit["snippet"] for hit in box.json("search", word, **options)]


def skill(box, name, **options):
    box.sla("skill", "new", name, "--description=Use when asked.", "--scope=everywhere", input="1. Go.", **options)


def linked(root):
    return {path.name for path in root.glob(".*/skills/*") if not path.name.startswith((".", "sla-"))}


def test_facts_personas_and_what_is_made_of_them(box, office):
    init(box, "aider", "cursor")
    init(box, "aider", "cursor", cwd=office)
    at_terminal(box, "remember", KNIT, "--scope=everywhere")
    at_terminal(box, "remember", INVOICE, "--scope=everywhere", cwd=office)
    at_terminal(box, "remember", "Sign off like an invoice.", "--style", cwd=office)
    held = remember(box, "Send the invoice twice.", "--scope=everywhere", cwd=office, env=AS_MODEL)
    Claude(box, "a", office).user("where is the invoice")
    Claude(box, "b").user("where is the scarf")
    (id,) = (fact["id"] for fact in box.json("list", cwd=office))
    change = box.json("log", cwd=office)[0]["id"]

    assert INVOICE in told(box, cwd=office, session_id="a") and KNIT in told(box, session_id="b", env=WORK)
    reply = hook(box, "claude-code", "UserPromptSubmit", prompt="attach it to the release", session_id="b")
    assert "invoice" not in str(reply) and "proposal" not in str(reply)
    assert "a proposal waits" in str(
        hook(box, "claude-code", "UserPromptSubmit", prompt="hi", cwd=office, session_id="a")
    )
    assert (found(box, "where"), found(box, "where", cwd=office)) == (["where is the scarf"], ["where is the invoice"])
    for folder in (box.project, box.home):
        for command in ("list", "recall release", "context", "log --all", "proposals", "status", "report --all"):
            shown = box.sla(*command.split(), "--json", cwd=folder).stdout
            assert "invoice" not in shown and "office" not in shown, command
    for command in (["show", id], ["forget", id], ["undo", change], ["proposals", "accept", held]):
        fails(box, *command)
    pages = [box.json("report", "--html", "--all", cwd=folder)["page"] for folder in (box.project, office)]
    assert pages[0] != pages[1] and are_apart(box)

    for folder, own, other in [(box.project, "scarf", "invoice"), (office, "invoice", "scarf")]:
        (view,) = box.home.glob(f".sla/views/{read(folder / '.git/sla-project').strip()}/sla-memory.md")
        assert all(own in read(path) and other not in read(path) for path in (view, folder / ".cursor/rules/sla.mdc"))


def test_a_purge_and_a_guard_stop_at_their_profile(box, office):
    here, there = remember(box, INVOICE), remember(box, INVOICE, cwd=office)
    page = box.json("report", "--html", cwd=office)["page"]
    box.sla("guard", "add", there, "--command", "npm publish", cwd=office)
    box.sla("forget", here, "--purge")
    assert texts(box, cwd=office) == [INVOICE] and files_holding(store(box, "work") / "reports", "invoice"), page
    call = {"tool_name": "Bash", "tool_input": {"command": "npm publish"}}
    assert INVOICE in str(hook(box, "claude-code", "PreToolUse", cwd=office, env={"SLA_PROFILE": "default"}, **call))
    assert INVOICE not in str(hook(box, "claude-code", "PreToolUse", env=WORK, **call))


def test_a_rule_for_a_file_that_every_profile_reads_says_so(box, office):
    targets = [write(folder / "CLAUDE.md", "# Rules\n") for folder in (office, box.home / ".claude")]
    for target, text in zip(targets, (INVOICE, KNIT), strict=True):
        held = remember(box, text, "--scope=everywhere", cwd=office, env=AS_MODEL)
        notes = box.json("proposals", "accept", held, "--target", target, cwd=office)["notes"]
        assert ("in your other profiles too" in str(notes)) == (target is targets[1])


def test_a_hook_goes_by_the_agents_folder_and_not_by_its_own(box, office):
    remember(box, INVOICE, cwd=office)
    given = json.dumps({"cwd": str(office), "session_id": "a"})
    assert INVOICE in box.run(box.home / ".sla/hook", "claude-code", "SessionStart", input=given).stdout


def test_a_spooled_save_lands_in_its_profile_whoever_takes_it_in(box, office):
    init(box, args=["--global"])
    unbound = box.repo("new")
    for folder in (office, unbound):
        done = read_only(box, box.home, f"sla remember '{INVOICE}'", cwd=folder, env={**WORK, **AS_MODEL})
        assert "The save waits" in done.stderr
    assert texts(box) == [] and are_apart(box)
    assert texts(box, cwd=office) == texts(box, cwd=unbound) == [INVOICE]


def test_a_model_cannot_change_profile_by_changing_folder(box, office):
    remember(box, KNIT)
    told(box, cwd=office)
    for command in (["recall", "scarf"], ["context"], ["search", "scarf"], ["remember", INVOICE]):
        assert "began in the profile work" in fails(box, *command, env=AS_MODEL)
    remember(box, INVOICE, cwd=office, env=AS_MODEL)
    assert told(box, source="resume") == "" and are_apart(box)


def test_skills_leave_the_home_folders_with_the_second_profile(box):
    office = box.repo("office")
    init(box, "claude-code", "codex", args=["--global"])
    told(box)
    skill(box, "knit")
    assert (linked(box.home), linked(box.project)) == ({"knit"}, set())
    box.sla("profile", "new", "work", "--folder", office)
    assert (linked(box.home), linked(box.project)) == (set(), {"knit"})
    told(box, cwd=office, session_id="a")
    assert box.settle()
    skill(box, "invoice", cwd=office)
    # Each of these lays out the skills of every checkout.
    stranger = box.repo("stranger")
    box.sla("list", cwd=stranger, env=WORK)
    init(box, cwd=office)
    box.sla("uninstall", "--yes", cwd=office)
    assert [linked(root) for root in (box.home, stranger, box.project, office)] == [set(), set(), {"knit"}, {"invoice"}]
    box.sla("uninstall", "--all", "--yes")
    assert linked(box.project) == linked(office) == set()


def test_under_global_no_profile_reads_the_past_of_a_folder_that_is_not_its_own(box):
    init(box, args=["--global"])
    box.sla("profile", "new", "work", "--folder", box.root / "jobs")
    box.sla("profile", "use", "work", "--default")
    Claude(box, "a").user("an old scarf")
    Claude(box, "b", box.repo("jobs/one")).user("an old invoice")
    Claude(box, "c", box.home).user("an old hat")
    told(box, cwd=box.home, session_id="d")
    Claude(box, "d", box.home).user("an old invoice at home")
    told(box, session_id="e", env={"SLA_OFF": "1"})
    Claude(box, "e").user("an old secret")
    assert sorted(found(box, "old")) == ["an old invoice", "an old invoice at home"]
    assert sorted(found(box, "old", env={"SLA_PROFILE": "default"})) == ["an old hat", "an old scarf"]
    assert are_apart(box)


def test_each_profile_is_reviewed_alone_under_one_cap(box, office):
    reviewer, gate = Reviewer(box), box.root / "gate"
    box.sla("config", "set", "review.daily_calls", "2")
    at_terminal(box, "remember", "Never drop a scarf stitch.", "--scope=everywhere")
    reviewer.answers(
        lesson(KNIT, "knit a scarf meanwhile"), when="scarf", first=f"until [ -e '{gate}' ]; do sleep 0.1; done"
    )
    reviewer.answers(lesson(INVOICE, "attach the invoice always"), when="invoice")
    Transcript(box, "a").user("knit a scarf meanwhile")
    told(box, "SessionEnd", session_id="a")
    wait_until(lambda: reviewer.prompts_so_far)
    # This one is due while the other profile's is under way.
    Transcript(box, "b", folder=office).user("attach the invoice always")
    told(box, "SessionEnd", session_id="b", cwd=office)
    wait_until((box.home / ".sla/review-work.lock").exists)
    write(gate, "")
    first, second = reviewer.prompts
    assert "invoice" not in first and "scarf" not in second
    assert KNIT in texts(box) and texts(box, cwd=office) == [INVOICE] and are_apart(box)

    say(box, "one more invoice", session_id="c", cwd=office)
    told(box, "SessionEnd", session_id="c", cwd=office)
    box.sla("review")
    assert len(reviewer.prompts) == 2 and box.json("status", cwd=office)["queued_turns"] == 1


def test_the_weekly_job_serves_every_profile_and_promotes_within_each(box, office):
    reviewer, shared = Reviewer(box), "Write commit messages in the imperative."
    others = [box.repo("second"), box.repo("third")]
    box.sla("profile", "new", "unused")
    for folder in others:
        init(box, cwd=folder, env=WORK)
    for folder in (box.project, office, *others):
        remember(box, shared, cwd=folder)
    remember(box, KNIT)
    remember(box, INVOICE, cwd=office)
    box.run("sh", box.home / ".sla/schedule/keeper.sh", env={"SLA_PROFILE": "nonsense"})
    asked = {("scarf" in prompt, "invoice" in prompt) for prompt in reviewer.prompts}
    assert asked - {(False, False)} == {(True, False), (False, True)}
    assert box.json("schedule")["last_run"] and not box.json("schedule")["last_error"]
    assert box.json("proposals") == [] and shared in str(box.json("proposals", cwd=office))
    assert are_apart(box)
