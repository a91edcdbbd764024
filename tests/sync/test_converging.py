import os
import shutil
import time
from pathlib import Path
from unittest import mock

import pytest

from tests.support.product import files_holding, read, write
from tests.sync.machines import ORIGIN, PASSPHRASE, Machine, converge

PNPM, TABS, UTC = "Install packages with pnpm, never npm.", "Indent Makefiles with tabs.", "Store every time in UTC."
SKILL = "---\nname: {}\ndescription: Use when cutting a release.\n---\n1. Tag it.\n2. Wait.\n3. Announce it.\n"


def shared(pair, text=PNPM, *arguments):
    id = pair[0].remember(text, *arguments)
    converge(*pair)
    return id


def test_counts_converge_and_each_event_travels_once(fleet, pair):
    a, b = pair
    id = shared(pair)
    for machine, talk in ((a, "one"), (b, "two"), (b, "three")):
        machine.remember(PNPM, "--reinforces", id, CLAUDECODE="1", CLAUDE_CODE_SESSION_ID=talk)
    converge(a, b)
    assert a.facts()[id]["count"] == b.facts()[id]["count"] == 4
    head = fleet.head
    assert [machine.sync()["events_received"] for machine in pair] == [0, 0]
    assert fleet.head == head
    assert read(b.profile / "events/synced.jsonl").count('"taught"') == 1


def test_a_project_is_matched_by_its_remote_whenever_it_turns_up(fleet):
    a, b = fleet.machine("a"), fleet.machine("b", origin="https://code.example.com/acme/other.git")
    a.remember(PNPM)
    a.sla("skill", "new", "cut-release", input=SKILL.format("cut-release"))
    a.sla("skill", "show", "cut-release", CLAUDECODE="1", CLAUDE_CODE_SESSION_ID="one")
    converge(a, b)
    assert b.texts() == [] and files_holding(b.home, "pnpm") == []
    clone = b.enrol("later", "git@Code.Example.com:acme/storefront")
    b.sync()
    assert b.texts(cwd=clone) == [PNPM] and b.texts() == []
    assert [skill["uses"] for skill in b.json("skill", "list", cwd=clone)] == [1]


def test_a_project_without_a_remote_stays_local_until_it_gains_one(fleet):
    a, b = fleet.machine("a", origin=None), fleet.machine("b")
    a.remember(PNPM), b.remember(TABS)
    converge(a, b)
    assert b.texts() == [TABS]
    assert "Not synced until they have a git remote: shop-on-a" in a.sla("status")
    fleet.box.git("remote", "add", "origin", ORIGIN, cwd=a.project)
    converge(a, b)
    assert a.texts() == b.texts() == [TABS, PNPM]


def test_a_repository_that_moves_takes_its_memory_along(fleet, pair):
    a, b = pair
    id, gone = shared(pair), shared(pair, TABS)
    for machine in pair:
        fleet.box.git("remote", "set-url", "origin", "https://code.example.com/new/name", cwd=machine.project)
    a.edit(id, "pnpm", "bun"), a.sla("forget", gone)
    converge(b, a)
    assert a.texts() == b.texts() == [PNPM.replace("pnpm", "bun")]


@pytest.mark.parametrize("change", [("set-url", "origin", "https://code.example.com/client/a"), ("remove", "origin")])
@pytest.mark.parametrize("syncs_between", [False, True])
def test_what_was_sent_under_a_starters_address_does_not_reach_its_next_clone(fleet, change, syncs_between):
    a = fleet.machine("a")
    a.remember(PNPM), a.sync()
    fleet.box.git("remote", *change, cwd=a.project)
    a.remember(TABS)
    if syncs_between:
        a.sync()
    second = a.enrol("second", ORIGIN)
    a.sync()
    b = fleet.machine("b")
    converge(a, b)
    assert (a.texts(), a.texts(cwd=second), b.texts()) == ([TABS, PNPM], [], [])


def test_nor_does_what_a_project_sent_before_it_moved_to_another_profile(fleet):
    a = fleet.machine("a")
    a.remember(PNPM), a.sync()
    a.sla("profile", "new", "client")
    a.sla("profile", "use", "client")
    fleet.box.git("remote", "set-url", "origin", "https://code.example.com/client/a", cwd=a.project)
    second = a.enrol("second", ORIGIN)
    a.sla("sync", cwd=second)
    assert a.texts(cwd=second) == []


def test_a_machine_that_still_has_the_old_address_loses_nothing(fleet, pair):
    a, b = pair
    shared(pair)
    for machine in pair:
        fleet.box.git("remote", "set-url", "origin", "https://code.example.com/new/name", cwd=machine.project)
        converge(a, b)
        assert a.texts() == b.texts() == [PNPM]


def test_a_clone_that_was_separated_is_not_synced_into_the_other(fleet):
    a = fleet.machine("a")
    a.remember(PNPM)
    second = a.enrol("second", ORIGIN)
    a.sla("init", "--yes", "--no-schedule", "--separate", cwd=second)
    a.remember(TABS, cwd=second)
    a.sync(), a.sync()
    assert (a.texts(), a.texts(cwd=second)) == ([PNPM], [TABS])


def test_two_projects_on_one_machine_with_one_remote_lose_nothing(fleet, pair):
    a, b = pair
    second = a.enrol("second", None)
    write(Path(a.json("status", cwd=second)["scopes"][0]["path"]) / "memory/tabs.md", TABS)
    a.remember(PNPM)
    fleet.box.git("remote", "add", "origin", ORIGIN, cwd=second)
    converge(a, b)
    assert a.texts() == a.texts(cwd=second) == b.texts() == [TABS, PNPM]


def test_a_fact_written_by_hand_keeps_its_bytes_and_has_one_id(pair):
    a, b = pair
    odd = f"\ufeff{TABS}\r\n".encode("utf-16-le")
    mine = write(a.scope / "memory/notes/mes règles.md", odd)
    for machine in pair:
        write(machine.scope / "memory/copied.md", UTC)
    converge(a, b)
    assert mine.read_bytes() == odd
    assert a.facts().keys() == b.facts().keys() and a.texts() == [TABS, UTC]
    (id,) = (id for id, fact in b.facts().items() if fact["text"] == TABS)
    b.sla("forget", id)
    converge(b, a)
    assert a.texts() == [UTC] and a.facts("--archived").keys() == {id}


@pytest.mark.parametrize("folder", ["scope", "profile"])
@pytest.mark.parametrize("other_name", ["style.md", "Style.md"])
def test_two_facts_with_one_file_name_are_both_kept(pair, folder, other_name):
    a, b = pair
    write(getattr(a, folder) / "memory/style.md", TABS)
    write(getattr(b, folder) / "memory" / other_name, UTC)
    converge(a, b)
    assert a.texts() == b.texts() == [TABS, UTC]
    names = [{id: Path(fact["path"]).name.lower() for id, fact in each.facts().items()} for each in pair]
    assert names[0] == names[1] and len(set(names[0].values())) == 2


def test_edits_of_different_lines_are_merged(pair):
    a, b = pair
    id = shared(pair, PNPM, "--why", "A second lockfile broke the deploy.")
    a.edit(id, "the deploy", "two deploys"), b.sla("pin", id)
    converge(a, b)
    assert a.store() == b.store()
    assert [(fact["why"], fact["pinned"]) for fact in a.facts().values()] == [
        ("A second lockfile broke two deploys.", True)
    ]


def test_edits_of_one_line_are_both_kept_until_the_user_chooses(pair):
    a, b = pair
    id = shared(pair)
    a.edit(id, "pnpm,", "bun,"), b.edit(id, "pnpm,", "yarn,")
    converge(a, b)
    assert a.texts() == b.texts() == [PNPM.replace("pnpm", name) for name in ("bun", "yarn")]
    (rival,) = a.facts().keys() - {id}
    for shown in (a.sla("sync"), b.sla("status")):
        assert f"{id} and {rival}" in shown and "`sla forget`" in shown
    b.sla("forget", id)
    assert b.json("status")["sync"]["conflicts"] == []
    converge(b, a)
    assert a.texts() == [PNPM.replace("pnpm", "yarn")] and a.sync()["conflicts"] == []


def test_two_values_for_one_key_are_a_conflict(pair):
    a, b = pair
    id = shared(pair)
    a.sla("guard", "add", id, "--command", "npm install"), b.sla("guard", "add", id, "--command", "npm ci")
    converge(a, b)
    assert sorted(g for fact in a.facts().values() for g in fact["guards"]) == [
        "command: npm ci",
        "command: npm install",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_forgotten_fact_stays_forgotten_though_edited_elsewhere(pair, order):
    a, b = pair
    id = shared(pair)
    a.sla("forget", id), b.edit(id, "pnpm,", "bun,")
    converge(*pair[::order])
    assert a.texts() == b.texts() == [] and a.texts("--archived") == [PNPM.replace("pnpm", "bun")]
    b.sla("restore", id)
    converge(b, a)
    assert a.facts().keys() == {id}


@pytest.mark.parametrize("order", [1, -1])
def test_a_purge_reaches_every_copy_on_every_machine(fleet, pair, order):
    a, b = pair
    id, _ = shared(pair), shared(pair, TABS)
    a.sla("forget", id, "--purge"), b.edit(id, "never", "not")
    converge(*pair[::order])
    for machine in (a, b, fleet.machine("c")):
        assert machine.texts() == [TABS] and files_holding(machine.home, "pnpm") == []


def test_a_purge_reaches_the_journal_of_a_machine_that_undid_the_facts_arrival(pair):
    a, b = pair
    id = shared(pair)
    b.sla("undo"), b.sync(), a.sla("forget", id, "--purge")
    converge(a, b)
    assert files_holding(b.home, "pnpm") == []


def test_sync_can_be_set_up_before_anything_else(fleet):
    a, b = fleet.machine("a"), Machine(fleet, "b")
    write(a.profile / "SOUL.md", "- Be brief.\n"), a.remember(PNPM), a.sync()
    b.set_up()
    b.project = b.enrol("clone", ORIGIN)
    b.sync()
    assert b.texts() == [PNPM] and read(b.profile / "SOUL.md") == "- Be brief.\n"


def test_a_file_name_can_be_used_again_after_a_purge(pair):
    a, b = pair
    write(a.profile / "memory/notes.md", TABS)
    converge(a, b)
    a.sla("forget", "notes", "--purge")
    converge(a, b)
    write(b.profile / "memory/notes.md", UTC)
    converge(b, a)
    assert a.texts() == b.texts() == [UTC]


def test_a_removal_travels_but_a_loss_is_made_good(pair):
    a, b = pair
    for number in range(8):
        write(a.scope / f"memory/rule-{number}.md", f"Service {number} listens on port 80{number}0.")
    a.remember(PNPM)
    converge(a, b)
    a.sla("undo")
    (a.scope / "memory/rule-0.md").unlink()
    converge(a, b)
    assert len(before := b.texts()) == 7
    for number in range(1, 7):
        (a.scope / f"memory/rule-{number}.md").unlink()
    assert a.sync()["restored"] == 6
    converge(a, b)
    assert a.texts() == b.texts() == before


@pytest.mark.parametrize("lost", ["projects", "..", "sync/state.json", "sync/git", "SOUL.md"])
def test_a_wiped_store_never_wipes_the_remote(pair, lost):
    a, b = pair
    write(a.profile / "SOUL.md", "- Lead with the answer.\n")
    shared(pair)
    path = (a.profile / lost).resolve()
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    a.sla("init", "--yes", "--no-schedule", "--no-review", "--agent=claude-code")
    a.set_up() if lost == ".." else a.sync()
    converge(a, b)
    for machine in pair:
        assert machine.texts() == [PNPM] and read(machine.profile / "SOUL.md") == "- Lead with the answer.\n"


def test_a_fact_that_no_longer_parses_is_neither_removed_nor_written_over(pair):
    a, b = pair
    id, _ = shared(pair), shared(pair, TABS)
    broken = write(Path(a.facts()[id]["path"]), "---\nhalf an edit")
    assert broken.name in a.sync()["warnings"][0]
    b.sync(), b.sla("pin", id)
    converge(b, a)
    assert b.texts() == [TABS, PNPM] and read(broken) == "---\nhalf an edit"


def test_personas_merge_and_an_untouched_one_gives_way(fleet):
    a, b = fleet.machine("a", set_up=False), fleet.machine("b", set_up=False)
    blank = read(a.profile / "SOUL.md")
    write(a.profile / "SOUL.md", "- Lead with the answer.\n- Use plain words.\n")
    b.set_up(), a.set_up(), b.sync()
    assert read(b.profile / "SOUL.md") == "- Lead with the answer.\n- Use plain words.\n"
    write(a.profile / "SOUL.md", "- Lead with the risk.\n- Use plain words.\n")
    write(b.profile / "SOUL.md", "- Lead with a joke.\n- Use plain words.\n")
    converge(a, b)
    c = fleet.machine("c", set_up=False)
    write(c.profile / "SOUL.md", blank + "- Answer in French.\n")
    c.set_up(), a.sync()
    context = a.sla("context")
    assert [context.count(words) for words in ("the risk", "a joke", "Use plain words", "in French")] == [1] * 4
    assert "another machine" not in context and "SOUL.md. Edit it to choose" in a.sla("status")


def test_a_sync_is_undone_here_alone_until_the_user_says_more(pair):
    a, b = pair
    id = shared(pair)
    a.edit(id, "pnpm,", "bun,"), a.remember(TABS), a.sync()
    after = a.texts()
    b.sync(), b.sla("undo")
    converge(b, a)
    assert (a.texts(), b.texts()) == (after, [PNPM])
    assert "2 changes that you undid" in b.sla("status")
    assert b.sync("--undone", "redo")["undone"] == 0 and b.texts() == after
    b.sla("undo"), b.sync()
    b.sync("--undone", "spread"), a.sync()
    assert a.texts() == b.texts() == [PNPM]


def test_undoing_a_first_sync_leaves_the_remote_whole_even_after_a_purge(fleet):
    a = fleet.machine("a")
    a.remember(PNPM), write(a.profile / "SOUL.md", "- Be brief.\n")
    secret = a.remember(TABS)
    a.sync()
    b = fleet.machine("b")
    b.sla("forget", secret, "--purge"), b.sla("undo")
    converge(b, a)
    assert (a.texts(), b.texts()) == ([PNPM], []) and read(a.profile / "SOUL.md") == "- Be brief.\n"


def test_skills_merge_by_file_and_stay_archived(pair):
    a, b = pair
    write(a.scope / "skills/cut-release/SKILL.md", SKILL.format("cut-release"))
    write(a.scope / "skills/cut-release/references/logo.png", bytes(range(256)))
    converge(a, b)
    write(b.scope / "skills/cut-release/references/notes.md", "Ask first.\n")
    a.sla("skill", "archive", "cut-release")
    converge(a, b)
    assert a.store() == b.store() and b.json("skill", "list") == []
    assert a.store()["archive/skills/cut-release/references/logo.png"] == bytes(range(256))
    b.sla("skill", "restore", "cut-release")
    converge(b, a)
    assert read(a.project / ".claude/skills/cut-release/references/notes.md") == "Ask first.\n"
    for machine, word in ((a, "Rest"), (b, "Pray")):
        write(machine.scope / "skills/cut-release/SKILL.md", SKILL.format("cut-release").replace("Wait", word))
    converge(a, b)
    (conflict,) = a.sync()["conflicts"]
    first, second = (a.sla("skill", "show", name) for name in conflict["ids"])
    assert "Rest" in first and "Pray" in second


def test_a_skill_that_can_run_code_needs_approval_on_each_machine(pair):
    a, b = pair
    write(a.scope / "skills/cut-release/SKILL.md", SKILL.format("cut-release"))
    write(a.scope / "skills/cut-release/scripts/tag.sh", "#!/bin/sh\ngit tag v1\n").chmod(0o755)
    a.sync()
    link = b.project / ".claude/skills/cut-release"
    assert b.sync()["unapproved"] == ["cut-release"] and not link.exists()
    b.sla("skill", "approve", "cut-release")
    assert os.access(link / "scripts/tag.sh", os.X_OK)
    write(a.scope / "skills/cut-release/scripts/tag.sh", "#!/bin/sh\ngit tag v2\n")
    converge(a, b)
    assert not link.exists() and (a.project / ".claude/skills/cut-release").exists()


def test_redaction_on_arrival_does_not_alter_the_original(fleet, pair):
    a, b = pair
    text = "Deploy with the token ghp_" + "a1B2" * 9 + ".\n"
    original = write(a.profile / "memory/deploy.md", text)
    converge(a, b)
    head = fleet.head
    converge(b, a)
    assert read(original) == text and "ghp_" not in read(b.profile / "memory/deploy.md") and fleet.head == head


def test_each_profile_has_its_own_remote_and_key(fleet, pair):
    a, b = pair
    a.remember(PNPM), a.sla("profile", "new", "work")
    job = fleet.box.repo("job")
    fleet.box.git("remote", "add", "origin", "https://code.example.com/firm/job", cwd=job)
    a.sla("init", "--yes", "--no-schedule", "--no-review", "--agent=claude-code", cwd=job, SLA_PROFILE="work")
    a.remember(TABS, cwd=job), write(a.home / ".sla/profiles/work/memory/utc.md", UTC)
    assert "not set up" in a.fails("sync", cwd=job)
    assert "The profile default syncs" in a.fails("sync", "setup", fleet.remote, cwd=job, SLA_PASSPHRASE=PASSPHRASE)
    a.sla("sync", "setup", fleet.box.root / "work.git", cwd=job, SLA_PASSPHRASE=PASSPHRASE)
    assert read(a.home / ".sla/profiles/work/sync/key") != read(a.profile / "sync/key")
    job_on_b = b.enrol("job-on-b", "https://code.example.com/firm/job")
    converge(a, b)
    assert (b.texts(), b.texts(cwd=job_on_b)) == ([PNPM], [])
    c = fleet.machine("c", origin="https://code.example.com/firm/job", set_up=False)
    c.set_up("--mix", remote=fleet.box.root / "work.git")
    assert c.texts() == [TABS, UTC]


def test_what_arrives_reaches_the_files_that_agents_read_in_every_project(fleet):
    a, b = fleet.machine("a"), fleet.machine("b")
    b.sla("init", "--yes", "--no-schedule", "--no-review", "--agent=cursor")
    b.sla("init", "--yes", "--no-schedule", "--no-review", "--global", "--agent=claude-code")
    a.remember(PNPM), write(a.profile / "memory/utc.md", UTC)
    write(a.profile / "skills/cut-release/SKILL.md", SKILL.format("cut-release"))
    a.sync(), b.sync(cwd=b.home / ".sla")
    view = b.project / ".cursor/rules/sla.mdc"
    assert PNPM in read(view) and UTC in read(view) and PNPM in read(b.scope / "memory/MEMORY.md")
    assert (b.home / ".claude/skills/cut-release/SKILL.md").exists() and not list(b.home.glob(".sla/**/.claude"))
    b.sla("undo", cwd=b.home)
    assert PNPM not in read(view)


def test_an_undo_after_the_clock_went_back_is_not_taken_for_a_lost_file(pair):
    a, b = pair
    a.remember(PNPM)
    with mock.patch("time.time_ns", return_value=time.time_ns() + 3_600 * 10**9):
        a.sync()
    a.sla("undo")
    converge(a, b)
    assert a.texts() == b.texts() == []
