"""Remotes that are hostile, broken, slow or in the way."""

import json
import shutil
import stat
import time

import pytest

from sla.core.workspace import Workspace
from sla.sync import mirror, session, vault
from sla.sync.crypto import Key
from sla.sync.mirror import BRANCH
from sla.sync.records import SyncItem, SyncRecord
from tests.support.product import files_holding, read, tree, write
from tests.sync.machines import PASSPHRASE, converge

PNPM, TABS, UTC = "Install packages with pnpm, never npm.", "Indent Makefiles with tabs.", "Store every time in UTC."
NEW = "another four random words"


def program(path, script):
    write(path, f"#!/bin/sh\n{script}\n").chmod(0o755)
    return path


def tampered(how, old, now):
    first, second = [path for path in now if path.startswith("data/")][:2]
    (edited,) = (path for path in old if path.startswith("data/") and old[path] != now[path])
    return {
        "changed": now | {first: now[first][:-1] + bytes([now[first][-1] ^ 1])},
        "swapped": now | {first: now[second], second: now[first]},
        "dropped": {path: blob for path, blob in now.items() if path != edited},
        "replayed": now | {edited: old[edited]},
        "old seal": now | {"seal": old["seal"]},
        "no seal": now | {"seal": b""},
        "old tree": old,
        "something else": {"README.md": b"Hello"},
    }[how]


@pytest.mark.parametrize(
    "how, words",
    [
        ("changed", "a file was changed"),
        ("swapped", "swapped"),
        ("dropped", "dropped"),
        ("replayed", "an old one was put back"),
        ("old seal", "tampered"),
        ("no seal", "seal"),
        ("old tree", "rolled back"),
        ("something else", "holds something else"),
        ("reset", "rolled back"),
        ("emptied", "emptied"),
    ],
)
def test_damage_is_refused_and_a_repair_from_a_stale_machine_loses_nothing(fleet, pair, how, words):
    a, b = pair
    id = a.remember(PNPM)
    a.remember(TABS), a.sync()
    old, old_head = fleet.blobs(), fleet.head
    a.edit(id, "pnpm,", "bun,")
    converge(a, b)
    a.edit(id, "bun,", "yarn,"), a.sync()
    if how == "reset":
        fleet.git("update-ref", BRANCH, old_head)
    elif how == "emptied":
        fleet.git("update-ref", "-d", BRANCH)
    else:
        fleet.replace_files(tampered(how, old, fleet.blobs()))
    b.remember(UTC)
    before, remote_before = b.store(), tree(fleet.remote)
    for machine in pair:
        error = machine.fails("sync")
        assert words in error and "sla sync repair" in error
    assert (b.store(), tree(fleet.remote)) == (before, remote_before)
    assert words in b.sla("status")
    b.sync("repair")
    converge(a, b)
    assert a.texts() == b.texts() == [TABS, PNPM.replace("pnpm", "yarn"), UTC]
    assert b.json("status")["sync"]["last_error"] == ""


def test_a_remote_that_went_back_and_then_on_is_merged(fleet, pair):
    a, b = pair
    edited, forgotten = a.remember(PNPM), a.remember(TABS)
    converge(a, b)
    backup = fleet.head
    a.edit(edited, "pnpm,", "bun,"), a.sla("forget", forgotten), a.sync()
    fleet.git("update-ref", BRANCH, backup)
    b.edit(edited, "pnpm,", "yarn,"), b.sla("pin", forgotten), b.sync()
    converge(a, b)
    assert a.texts() == b.texts() == [PNPM.replace("pnpm", name) for name in ("bun", "yarn")]


def test_a_wrong_or_missing_passphrase_sets_nothing_up(fleet):
    fleet.machine("a").remember(PNPM)
    b, head = fleet.machine("b", set_up=False), fleet.head
    assert "wrong passphrase" in b.fails("sync", "setup", fleet.remote, SLA_PASSPHRASE="not that one at all")
    assert "SLA_PASSPHRASE" in b.fails("sync", "setup", fleet.remote)
    assert "sla sync setup" in b.fails("sync")
    assert fleet.head == head and b.json("status")["sync"] == {"enabled": False}


def test_a_new_passphrase_shuts_out_the_old_one_and_keeps_every_project(fleet, pair):
    a, b = pair
    id = a.remember(PNPM, "--why", "A second lockfile broke the deploy.")
    only_on_b = b.enrol("blog", "https://code.example.com/me/blog")
    b.remember(UTC, cwd=only_on_b)
    converge(a, b)
    old, old_head = fleet.blobs(), fleet.head
    a.edit(id, "the deploy", "two deploys"), b.sla("pin", id)
    assert a.sync("passphrase", SLA_NEW_PASSPHRASE=NEW)["warnings"] == []
    assert fleet.git("rev-list", "--count", "--all") == b"1\n" and fleet.blobs().keys() & old.keys() == {
        "format",
        "seal",
    }

    c = fleet.machine("c", origin="https://code.example.com/me/blog", set_up=False)
    assert "wrong passphrase" in c.fails("sync", "setup", fleet.remote, SLA_PASSPHRASE=PASSPHRASE)
    c.sla("sync", "setup", fleet.remote, SLA_PASSPHRASE=NEW)
    assert c.texts() == [UTC]
    assert "changed on another machine" in b.fails("sync")
    assert "another passphrase" in b.fails("sync", "repair")
    assert "wrong passphrase" in b.fails("sync", SLA_PASSPHRASE=PASSPHRASE)
    b.sync(SLA_PASSPHRASE=NEW)
    converge(b, a)
    assert [("two deploys" in fact["why"], fact["pinned"]) for fact in a.facts().values()] == [(True, True)]

    fleet.git("update-ref", BRANCH, old_head)
    assert "rolled back" in a.fails("sync", SLA_PASSPHRASE=PASSPHRASE)
    a.sync("repair")
    assert b.sync()["received"] == 0


def test_a_remote_that_forbids_forced_pushes_is_said_to_keep_its_history(fleet, pair):
    fleet.git("config", "receive.denyNonFastForwards", "true")
    assert "still opens its history" in pair[0].sync("passphrase", SLA_NEW_PASSPHRASE=NEW)["warnings"][0]
    assert pair[1].sync(SLA_PASSPHRASE=NEW)["warnings"] == []


def test_a_push_that_loses_a_race_is_made_again(fleet, pair, monkeypatch):
    a, b = pair
    start = fleet.head
    b.remember(TABS), b.sync()
    quicker, push = fleet.head, mirror.Mirror.push
    fleet.git("update-ref", BRANCH, start)

    def overtaken(self, commit):
        if fleet.head == start:
            fleet.git("update-ref", BRANCH, quicker)
        push(self, commit)

    monkeypatch.setattr(mirror.Mirror, "push", overtaken)
    a.remember(PNPM), a.sync(), b.sync()
    assert a.texts() == b.texts() == [TABS, PNPM]


def test_a_refused_push_gives_the_reason_and_waits(fleet, pair):
    a, b = pair
    hook = program(fleet.remote / "hooks/pre-receive", "echo over quota >&2; exit 1")
    a.remember(PNPM)
    assert "refused the push: remote: over quota" in a.fails("sync")
    hook.unlink()
    converge(a, b)
    assert b.texts() == [PNPM]


def test_a_push_whose_end_was_not_seen_is_no_conflict_with_the_next_edit(pair, monkeypatch):
    a, b = pair
    id, push = a.remember(PNPM), mirror.Mirror.push

    def cut_off(self, commit):
        push(self, commit)
        raise SystemError

    with monkeypatch.context() as patch, pytest.raises(SystemError):
        patch.setattr(mirror.Mirror, "push", cut_off)
        a.sync()
    a.edit(id, "pnpm,", "bun,")
    converge(a, b)
    assert b.texts() == [PNPM.replace("pnpm", "bun")]


def test_offline_is_normal(fleet, pair):
    a, b = pair
    away = fleet.remote.rename(fleet.remote.with_name("unplugged"))
    a.remember(PNPM)
    assert "Cannot reach" in a.fails("sync")
    assert not list(a.profile.glob("notices/new/*"))
    status = a.json("status")["sync"]
    assert status["offline"] and status["last_sync"] and f"last sync: {status['last_sync']}" in a.sla("status")
    away.rename(fleet.remote)
    converge(a, b)
    assert b.texts() == [PNPM]


@pytest.mark.parametrize(
    "remote", ["--upload-pack=touch ran", "-oProxyCommand=touch ran", "ext::sh -c touch% ran", " "]
)
def test_an_address_is_never_a_command(fleet, remote):
    a = fleet.machine("a", set_up=False)
    assert "is not the address" in a.fails("sync", "setup", remote, SLA_PASSPHRASE=PASSPHRASE)
    assert not list(fleet.box.root.rglob("ran"))


def test_a_folder_is_made_a_repository_but_nothing_of_the_users_is_used_unasked(fleet):
    a = fleet.machine("a", set_up=False)
    papers = write(fleet.box.root / "papers/tax.txt", "2025").parent
    assert "a git repository" in a.fails("sync", "setup", papers, SLA_PASSPHRASE=PASSPHRASE)
    assert "holds something else" in a.fails("sync", "setup", a.project, SLA_PASSPHRASE=PASSPHRASE)
    assert list(tree(papers)) == ["tax.txt"]
    a.remember(PNPM), a.set_up("--beside", remote=a.project)
    assert fleet.box.git("branch", cwd=a.project).stdout.split() == ["*", "main", "sla-sync"]
    a.set_up(remote="../usb stick: $HOME")
    b = fleet.machine("b", set_up=False)
    b.set_up(remote=fleet.box.root / "usb stick: $HOME")
    assert b.texts() == [PNPM]


def test_the_users_git_settings_neither_break_a_sync_nor_show_in_it(fleet):
    a, b = fleet.machine("a", set_up=False), fleet.machine("b")
    for name in ("pre-push", "pre-receive", "update", "reference-transaction", "pre-commit", "pre-auto-gc"):
        program(a.home / "templates/hooks" / name, "exit 1")
    write(a.home / "attributes", "* text eol=crlf filter=broken\n")
    settings = f"""[core]\nhooksPath = {a.home}/templates/hooks\nautocrlf = true\nattributesFile = {a.home}/attributes
        [init]\ntemplateDir = {a.home}/templates\n[commit]\ngpgSign = true\n[gpg]\nprogram = false
        [push]\ngpgSign = true\npushOption = ci.skip\n[safe]\nbareRepository = explicit\n[transfer]\nfsckObjects = true
        [filter "broken"]\nclean = false\nrequired = true\n[user]\nname = Zoé\n"""
    write(a.home / ".gitconfig", settings)
    a.remember(PNPM)
    a.sla("sync", "setup", fleet.remote, SLA_PASSPHRASE=PASSPHRASE, TZ="Asia/Kathmandu", GIT_DIR=f"{a.project}/.git")
    b.sync()
    assert b.texts() == [PNPM]
    assert set(fleet.git("log", "--all", "--format=%an %ae %ai %cn %ce %ci %B").split(b"\n")) - {b""} == {
        b"sla sla@sla.invalid 2000-01-01 00:00:00 +0000 " * 2 + b"sync"
    }


def test_ssh_is_the_users_own_has_no_terminal_and_has_a_deadline(fleet, monkeypatch):
    a, seen = fleet.machine("a", set_up=False), fleet.box.root / "seen"
    lock = f"flock -n '{a.home}/.sla/lock' echo the lock is free"
    ssh = program(
        a.home / "ssh", f'(env; {lock}) >> "{seen}"; sleep "${{SLOW:-0}}"; for last; do :; done; exec sh -c "$last"'
    )
    write(a.home / ".gitconfig", f"[core]\nsshCommand = '{ssh}'\n[ssh]\nvariant = simple\n")
    a.remember(PNPM), a.set_up(remote=f"me@vault.invalid:{fleet.remote}")
    assert fleet.machine("b").texts() == [PNPM]
    assert read(seen).count("GIT_TERMINAL_PROMPT=0") == read(seen).count("the lock is free") == 2
    assert PASSPHRASE not in read(seen)
    monkeypatch.setattr(session, "TIMEOUT_SECONDS", 0.5)
    began = time.monotonic()
    assert "took over 0.5 seconds" in a.fails("sync", SLOW="600") and time.monotonic() - began < 300


@pytest.mark.parametrize(
    "key, path, file",
    [
        ("fact:x", "../../../../escaped.md", ""),
        ("fact:x", "memory/../../../../../escaped.md", ""),
        ("fact:x", "memory/linked/escaped.md", ""),
        ("fact:x", "approved/escaped.md", ""),
        ("fact:y", "memory/escaped.md", ""),
        ("persona", "sync/escaped", ""),
        ("skill:x", "skills/x", "/../../../../escaped"),
        ("skill:x", "skills/x", "/.git/escaped"),
        ("skill:x", "skills/x", "-escaped/a"),
        ("skill:x", "skills/x", "/..\\..\\escaped"),
    ],
)
def test_a_path_from_the_remote_cannot_leave_its_place(fleet, monkeypatch, key, path, file):
    a = fleet.machine("a")
    (a.profile / "memory/linked").symlink_to(a.project)
    monkeypatch.setenv("HOME", str(a.home))
    salt = json.loads(read(a.profile / "sync/remote.json"))["salt"]
    secret, git = (
        Key.derive(PASSPHRASE, bytes.fromhex(salt)),
        mirror.Mirror(Workspace().profile, str(fleet.remote), may_prompt=False, timeout=60),
    )
    files = {file: b"---\nid: x\n---\nA rule.\n"} | ({"/SKILL.md": b"Steps."} if file else {})
    old = vault.verified(secret, fleet.head, fleet.blobs(), 0)
    news = {f"everywhere\n{key}": SyncRecord({"other": 1}, SyncItem(path, files))}
    git.push(
        vault.write_commit(Workspace().profile, git, secret, old, news, from_scratch=False, parent=fleet.head).commit
    )
    outcome = a.sync()
    assert outcome["received"] == 0 and len(outcome["warnings"]) == 1
    assert not list(fleet.box.root.rglob("*escaped*"))


@pytest.mark.parametrize("damage", ["objects", "HEAD", "lock"])
def test_a_damaged_local_copy_of_the_remote_mends_itself(pair, damage):
    a, b = pair
    a.remember(PNPM), a.sync(), b.remember(TABS), b.sync()
    copy = a.profile / "sync/git"
    if damage == "lock":
        write(copy / "refs/sla/fetched.lock", "")
    for path in [path for path in (copy / damage, *(copy / damage).rglob("*")) if path.is_file()]:
        path.unlink(), write(path, "garbage")
    a.sync()
    assert a.texts() == [TABS, PNPM]


def test_the_key_is_private_and_goes_when_sync_stops(fleet, pair):
    a, b = pair
    id = a.remember(PNPM)
    converge(a, b)
    key = a.profile / "sync/key"
    assert stat.S_IMODE(key.stat().st_mode) == 0o600 and files_holding(a.home, PASSPHRASE) == []
    key.unlink()
    assert "key is missing" in a.fails("sync")
    a.sync(SLA_PASSPHRASE=PASSPHRASE), a.sla("sync", "stop")
    assert not key.exists() and a.texts() == [PNPM] and "not set up" in a.fails("sync")
    b.edit(id, "pnpm,", "bun,"), b.sync(), a.set_up()
    assert a.texts() == [PNPM.replace("pnpm", "bun")]
    shutil.rmtree(fleet.remote)
    a.sync("repair")
    assert fleet.machine("c").texts() == a.texts()


def test_the_key_goes_into_a_keychain_where_there_is_one(fleet, monkeypatch):
    import keyring.backend

    class Keychain(keyring.backend.KeyringBackend):
        priority, held = 0, {}

        def set_password(self, service, account, secret):
            self.held[service, account] = secret

        def get_password(self, service, account):
            return self.held.get((service, account))

        def delete_password(self, service, account):
            del self.held[service, account]

    monkeypatch.setattr(keyring.core, "_keyring_backend", Keychain())
    a = fleet.machine("a")
    a.sync("passphrase", SLA_NEW_PASSPHRASE=NEW), a.remember(PNPM)
    (secret,) = Keychain.held.values()
    assert a.sync()["sent"] == 1 and files_holding(a.home, secret) == []
    a.sla("sync", "setup", fleet.remote, "--key-file", SLA_PASSPHRASE=NEW)
    assert Keychain.held == {} and files_holding(a.home, secret) == [".sla/profiles/default/sync/key"]
