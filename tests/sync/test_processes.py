"""Sync as separate programs: from the shell, from a hook, at a terminal, and killed."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from sla.sync import crypto
from tests.support.product import entry, files_holding, read, tree, write
from tests.sync.machines import NO_KEYCHAIN, PASSPHRASE, Fleet, converge

PNPM, TABS = "Install packages with pnpm, never npm.", "Indent Makefiles with tabs."


@pytest.fixture
def fleet(box, monkeypatch):
    """With the real cost of a key."""
    assert crypto.SCRYPT_COST == 2**17
    monkeypatch.chdir(box.root)
    with Fleet(box) as made:
        yield made


def test_two_homes_converge_through_a_repository_that_holds_no_word(fleet):
    box, a, b = fleet.box, fleet.machine("a", set_up=False), fleet.machine("b", set_up=False)
    a.remember(PNPM, "--why", "A second lockfile broke the deploy.", "--quote", "honestly marzipan forever")
    b.remember(TABS)
    write(a.profile / "SOUL.md", "- Answer without flattery.\n")
    a.sla("skill", "new", "publish-release", "--description", "Use when shipping.", input="Announce the changelog.\n")
    private = ["proposals/x.md", "queue/p/due/x.json", "approved/x", "ledger/x.json", "inbox/x.md", "../../notes.toml"]
    for path in private:
        write(a.profile / path, "marzipan")

    terminal = box.terminal("sla", "sync", "setup", fleet.remote, cwd=a.project, env={"HOME": a.home, **NO_KEYCHAIN})
    for question in ("Choose a sync passphrase", "Repeat"):
        terminal.wait_for(question), terminal.send(PASSPHRASE + "\r")
    assert terminal.finish() == 0 and "sent 3" in terminal.screen() and "walnut" not in terminal.screen()
    b.process("sla", "sync", "setup", fleet.remote, env={"SLA_PASSPHRASE": PASSPHRASE})
    a.process("sla", "sync")

    assert a.store() == b.store() and a.texts() == [TABS, PNPM]
    assert all(words in b.sla("context") for words in (PNPM, "without flattery", "publish-release"))
    assert files_holding(b.home, "marzipan") == []
    seen = (fleet.git("cat-file", "--batch-all-objects", "--batch") + fleet.git("for-each-ref")).lower()
    stored = " ".join(f"{path} {data.decode()}" for path, data in a.store().items())
    words = set(re.findall(r"[a-z]{5,}", f"{stored} flattery storefront example marzipan everywhere user".lower()))
    assert len(words) > 20 and [word for word in words if word.encode() in seen] == []


def test_a_conversation_and_a_clean_up_sync_by_themselves_at_a_bounded_rate(fleet, pair):
    box, (a, b) = fleet.box, pair
    box.home = b.home

    def start():
        payload = json.dumps({"cwd": str(b.project), "session_id": "talk"})
        b.process("sh", "-c", entry("claude-code", "SessionStart"), input=payload)
        assert box.settle(120)

    a.remember(PNPM), a.sync(), start()
    assert b.texts() == [PNPM]
    a.remember(TABS), a.sync()
    clock = b.profile / "sync/started-by-conversation"
    clock.touch(), start()
    assert b.texts() == [PNPM]
    b.process("sla", "keeper", "--no-model")
    assert box.settle(120) and b.texts() == [TABS, PNPM]
    fleet.git("update-ref", "-d", "refs/heads/sla-sync")
    os.utime(clock, (0, 0)), start()
    assert "emptied" in b.sla("status") and "sync has stopped" in read(b.profile / "notices/new/sync-stopped")


@pytest.mark.slow
def test_a_kill_at_any_write_loses_nothing(fleet, pair):
    a, b = pair
    id = a.remember(PNPM, "--why", "A second lockfile broke the deploy.")
    converge(a, b)
    a.edit(id, "the deploy", "two deploys"), a.sync()
    b.sla("pin", id), b.remember(TABS)
    copies = {
        folder: Path(shutil.copytree(folder, f"{folder}.copy", symlinks=True)) for folder in (b.home, fleet.remote)
    }
    for step in range(1, 200, int(os.environ.get("SLA_SYNC_STRIDE", 7))):
        for folder, copy in copies.items():
            shutil.rmtree(folder), shutil.copytree(copy, folder, symlinks=True)
        done = fleet.box.sla(
            "sync", cwd=b.project, env={"HOME": b.home, **NO_KEYCHAIN}, fault=("kill", step), check=False
        )
        b.sync()
        kept = sorted((fact["text"], fact["why"], fact["pinned"]) for fact in b.facts().values())
        assert kept == [(TABS, "", False), (PNPM, "A second lockfile broke two deploys.", True)], step
        assert b.sync()["sent"] == 0
        if done.returncode == 0:
            break
    a.sync()
    assert done.returncode == 0 and step > 20 and tree(a.scope / "memory").keys() == tree(b.scope / "memory").keys()
