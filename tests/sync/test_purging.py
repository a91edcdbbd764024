"""A purge reaches the remote's history and every machine's copy of it, and costs nobody a change."""

import json
import os
import subprocess

import pytest

from sla.sync import mirror
from sla.sync.crypto import Key
from sla.sync.mirror import BRANCH
from tests.support.product import files_holding, read, write
from tests.sync.machines import PASSPHRASE, converge

SECRET, TABS = "Refunds go through Zebulon at the Lisbon desk.", "Indent Makefiles with tabs."
UTC = "Store every time in UTC."


def opens_to_the_secret(machine, git_dir):
    """Whether any object there, reachable or not, does so under any path that the machine's key has had."""

    def git(*arguments):
        return subprocess.run(["git", f"--git-dir={git_dir}", *arguments], capture_output=True, check=True).stdout

    key = Key.derive(PASSPHRASE, bytes.fromhex(json.loads(read(machine.profile / "sync/remote.json"))["salt"]))
    listed = git("cat-file", "--batch-all-objects", "--batch-check").decode().splitlines()
    blobs = [git("cat-file", "blob", line.split()[0]) for line in listed if " blob " in line]
    git("fsck", "--no-dangling")
    paths = git("ls-tree", "-r", "--name-only", *(["refs/sla/accepted"] if git_dir.name == "git" else [BRANCH]))
    opened = (key.decrypt(path, blob) for path in paths.decode().split() for blob in blobs)
    return any(b"Zebulon" in (plain or b"") for plain in opened)


def assert_gone(fleet, *machines):
    assert not opens_to_the_secret(machines[0], fleet.remote)
    for machine in machines:
        assert not opens_to_the_secret(machine, machine.profile / "sync/git")
        assert files_holding(machine.home, "Zebulon") == []


@pytest.fixture
def secret(fleet, pair):
    id = pair[0].remember(SECRET)
    converge(*pair)
    assert opens_to_the_secret(pair[0], fleet.remote) and opens_to_the_secret(pair[1], pair[1].profile / "sync/git")
    return id


@pytest.mark.parametrize("packed", [False, True])
def test_the_history_goes_and_unsynced_changes_are_merged(fleet, pair, secret, packed):
    a, b = pair
    both = a.remember(TABS, "--why", "Make wants them.")
    converge(a, b)
    if packed:
        fleet.git("config", "core.logAllRefUpdates", "true")
        fleet.git("gc", "--quiet", "--cruft")
    a.edit(both, "Make wants", "GNU Make wants"), a.sync()
    b.sla("pin", both), b.remember(UTC), b.edit(secret, "Lisbon", "Faro")
    assert "sla sync" in a.sla("forget", secret, "--purge")
    outcome = a.sync()
    assert outcome["dropped_history"] and outcome["warnings"] == []
    assert_gone(fleet, a)
    root = fleet.head
    outcome = b.sync()
    assert (outcome["purged"], outcome["dropped_history"], outcome["conflicts"]) == (1, False, [])
    a.sync()
    assert_gone(fleet, a, b)
    assert fleet.git("rev-list", "--max-parents=0", BRANCH).decode().strip() == root
    for machine in pair:
        assert machine.texts() == [TABS, UTC]
        assert machine.facts()[both]["pinned"] and machine.facts()[both]["why"] == "GNU Make wants them."


def test_a_rollback_to_before_the_purge_is_caught_and_repaired(fleet, pair, secret):
    a, b = pair
    backup = fleet.box.root / "backup.git"
    fleet.box.git("clone", "--quiet", "--mirror", "--no-local", fleet.remote, backup)
    a.sla("forget", secret, "--purge"), a.sync()
    fleet.git("fetch", "--quiet", backup, f"+{BRANCH}:{BRANCH}")
    assert "rolled back" in a.fails("sync")
    a.sync("repair"), b.sync()
    assert_gone(fleet, a, b)


def test_a_push_that_comes_between_is_not_replaced(fleet, pair, secret, monkeypatch):
    a, b = pair
    start = fleet.head
    b.remember(TABS), b.sync()
    quicker, push = fleet.head, mirror.Mirror.push
    fleet.git("update-ref", BRANCH, start)

    def overtaken(self, commit, **options):
        if fleet.head == start:
            fleet.git("update-ref", BRANCH, quicker)
        push(self, commit, **options)

    monkeypatch.setattr(mirror.Mirror, "push", overtaken)
    a.sla("forget", secret, "--purge")
    assert a.sync()["warnings"] == [] and a.texts() == [TABS]
    b.sync()
    assert_gone(fleet, a, b)


def test_a_remote_that_forbids_forced_pushes_is_named_until_any_machine_gets_through(fleet, pair, secret):
    a, b = pair
    fleet.git("config", "receive.denyNonFastForwards", "true")
    a.sla("forget", secret, "--purge"), a.remember(TABS)
    assert "forced push" in a.sync()["warnings"][0] and "still holds what was purged" in a.sla("status")
    assert b.sync()["keeps_purged"] and b.texts() == [TABS] and files_holding(b.home, "Zebulon") == []
    fleet.git("config", "receive.denyNonFastForwards", "false")
    assert b.sync()["dropped_history"] and a.sync()["warnings"] == []
    assert_gone(fleet, a, b)
    assert "purged" not in a.sla("status")


def test_a_tag_that_keeps_the_old_history_is_named(fleet, pair, secret):
    a = pair[0]
    fleet.git("tag", "backup", BRANCH)
    a.sla("forget", secret, "--purge")
    assert "refs/tags/backup" in a.sync()["warnings"][0] and opens_to_the_secret(a, fleet.remote)
    fleet.git("tag", "--delete", "backup")
    assert a.sync()["warnings"] == []
    assert_gone(fleet, a)


def test_a_repository_of_the_users_keeps_its_own_unreachable_objects(fleet):
    a, box = fleet.machine("a", set_up=False), fleet.box
    lost = box.git("hash-object", "-w", write(box.root / "draft", "mine"), cwd=a.project).stdout.strip()
    id = a.remember(SECRET)
    a.set_up("--beside", remote=a.project)
    a.sla("forget", id, "--purge")
    assert a.sync()["warnings"] == [] and not opens_to_the_secret(a, a.project / ".git")
    assert box.git("cat-file", "blob", lost, cwd=a.project).stdout == "mine"


@pytest.mark.parametrize("purged_first", [False, True])
def test_rivals_go_too_even_if_they_arrive_after_the_purge(fleet, pair, secret, purged_first):
    a, b = pair
    a.edit(secret, "Lisbon", "Faro"), a.sync()
    b.edit(secret, "Lisbon", "Porto")
    assert b.sync()["conflicts"]
    if not purged_first:
        a.sync()
    a.sla("forget", secret, "--purge"), a.sync()
    assert_gone(fleet, a)
    b.sync()
    assert_gone(fleet, a, b)


def test_purging_the_rival_that_was_forgotten_keeps_the_chosen_one(pair, secret):
    a, b = pair
    a.edit(secret, "Lisbon", "Faro"), a.sync()
    b.edit(secret, SECRET, UTC)
    converge(b, a)
    a.sla("forget", secret), a.sla("forget", secret, "--purge")
    converge(a, b)
    assert a.texts() == b.texts() == [UTC]


@pytest.mark.parametrize("synced", ["", "b", "ba"])
def test_a_lesson_taught_on_both_is_purged_on_both(fleet, pair, synced):
    a, b = pair
    id, _ = a.remember(SECRET), b.remember(SECRET)
    a.sync()
    for name in synced:
        {"a": a, "b": b}[name].sync()
    if not synced:
        b.sync(), b.sla("undo")
    a.sla("forget", id, "--purge")
    converge(a, b)
    assert_gone(fleet, a, b)


def test_a_lesson_taught_on_both_is_forgotten_on_both(pair):
    a, b = pair
    id, twin = a.remember(TABS), b.remember(TABS)
    converge(a, b)
    assert f"Forgot {twin} too" in a.sla("forget", id)
    converge(a, b)
    assert a.texts() == b.texts() == []
    a.sla("undo")
    assert a.facts().keys() == {id, twin}


def test_another_machine_names_what_it_cannot_reach(pair, secret):
    a, b = pair
    write(b.project / "AGENTS.md", SECRET)
    a.sla("forget", secret, "--purge"), a.sync()
    assert f"the instruction file {b.project / 'AGENTS.md'}" in b.sla("sync")


def test_a_mirror_whose_history_is_damaged_is_fetched_again(fleet, pair, secret):
    a, b = pair
    root = fleet.git("rev-list", "--max-parents=0", BRANCH).decode().strip()
    a.remember(TABS), a.sync(), b.sync()
    folder = b.profile / "sync/git"
    for pack in list(folder.glob("objects/pack/*.pack")):
        data = pack.read_bytes()
        pack.unlink(), pack.with_suffix(".idx").unlink()
        subprocess.run(["git", f"--git-dir={folder}", "unpack-objects", "-q"], input=data, check=True)
    (folder / "objects/info/commit-graph").unlink(missing_ok=True)
    (folder / "objects" / root[:2] / root[2:]).unlink()
    b.sla("forget", secret, "--purge")
    converge(b, a)
    assert_gone(fleet, a, b)


def test_it_can_be_taught_again(pair, secret):
    a, b = pair
    a.sla("forget", secret, "--purge"), a.remember(SECRET)
    converge(a, b)
    assert a.texts() == b.texts() == [SECRET]


def test_it_goes_from_under_an_address_that_the_project_had(fleet, pair, secret):
    a, b = pair
    fleet.box.git("remote", "set-url", "origin", "https://code.example.com/acme/renamed.git", cwd=a.project)
    a.sync()
    a.sla("forget", secret, "--purge")
    converge(a, b)
    assert_gone(fleet, a, b)


def test_a_chmod_travels_both_ways_and_merges_with_an_edit(pair):
    a, b = pair
    write(a.scope / "skills/tag/SKILL.md", "---\nname: tag\ndescription: Tag a release.\n---\nRun tag.sh.\n")
    write(a.scope / "skills/tag/tag.sh", "git tag v1\n")
    converge(a, b)
    here, there = (machine.scope / "skills/tag/tag.sh" for machine in pair)
    here.chmod(0o755), write(there, "git tag v2\n")
    converge(a, b)
    assert os.access(there, os.X_OK) and os.access(here, os.X_OK) and read(here) == "git tag v2\n"
    there.chmod(0o644)
    converge(b, a)
    assert not os.access(here, os.X_OK) and [machine.sync()["sent"] for machine in pair] == [0, 0]
