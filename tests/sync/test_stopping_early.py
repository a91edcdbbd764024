"""A sync that follows one that sent or received something may stop early, but never when there is work left."""

from pathlib import Path
from unittest import mock

import pytest

from sla.sync import idle
from sla.sync.mirror import Mirror
from tests.support.product import read, write
from tests.sync.machines import ORIGIN, converge

PNPM = "Use pnpm, never npm."
TABS = "Indent Makefiles with tabs."
SKILL = "---\nname: ship\ndescription: Ships it.\n---\nBuild.\n"


def stops_early(machine):
    state = machine.profile / "sync/state.json"
    written = state.stat().st_mtime_ns
    machine.sync()
    return state.stat().st_mtime_ns == written


def sync_with(machine, meanwhile, owner=Mirror, method="drop_other_history"):
    """Syncs, and calls `meanwhile` after the method's first call. By default that is once the files are written."""
    original = getattr(owner, method)
    pending = [meanwhile]

    def call(*arguments, **options):
        returned = original(*arguments, **options)
        if pending:
            pending.pop()()
        return returned

    with mock.patch.object(owner, method, call):
        result = machine.sync()
    assert not pending
    return result


def test_it_stops_early_after_sending_or_receiving_facts_and_counts(pair):
    a, b = pair
    id = a.remember(PNPM)
    for change in (lambda: None, lambda: a.edit(id, "never npm", "never bun"), lambda: a.sla("forget", id)):
        change()
        assert a.sync()["sent"] == 1 and stops_early(a)
        assert b.sync()["received"] == 1 and stops_early(b)


@pytest.mark.parametrize("edited", ["received fact", "other fact", "persona", "skill"])
def test_an_edit_made_during_a_sync_is_sent_by_the_next(pair, edited):
    a, b = pair
    other = b.remember(TABS)
    skill = write(b.scope / "skills/ship/SKILL.md", SKILL)
    converge(b, a)
    received = a.remember(PNPM)
    name = Path(a.facts()[received]["path"]).name
    a.sync()
    path = {
        "received fact": b.scope / "memory" / name,
        "other fact": Path(b.facts()[other]["path"]),
        "persona": b.profile / "SOUL.md",
        "skill": skill,
    }[edited]
    assert sync_with(b, lambda: path.write_text(read(path) + "Be brief.\n"))["received"] == 1
    assert b.sync()["sent"] == 1


@pytest.mark.parametrize("file", ["memory/brief.md", "skills/ship/SKILL.md"])
@pytest.mark.parametrize("is_received", [True, False])
def test_a_file_that_comes_and_goes_during_a_sync_is_deleted_by_the_next(pair, file, is_received):
    a, b = pair
    id = b.remember(TABS)
    write(b.scope / "skills/pack/SKILL.md", SKILL.replace("ship", "pack"))
    converge(b, a)
    b.sla("weaken", id)
    path = b.scope / file
    text = SKILL if "skills" in file else "---\nid: brief\n---\nBe brief.\n"
    real_snapshot = idle.snapshot
    unwritten = [] if is_received else [path]

    def snapshot(workspace):
        taken = real_snapshot(workspace)
        if unwritten:
            write(unwritten.pop(), text)
        return taken

    def delete():
        path.unlink()
        if "skills" in file:
            path.parent.rmdir()

    if is_received:
        write(a.scope / file, text)
        a.sync()
    with mock.patch.object(idle, "snapshot", snapshot):
        assert sync_with(b, delete)["received" if is_received else "sent"] == 1
    assert b.sync()["sent"] == 1


def test_a_count_that_changes_during_a_sync_is_sent_by_the_next(pair):
    a, b = pair
    id = a.remember(PNPM)
    sync_with(a, lambda: a.sla("weaken", id))
    b.sync()
    a.sync()
    assert b.sync()["events_received"] == 1


def test_a_push_from_elsewhere_just_after_ours_is_received_by_the_next_sync(pair):
    a, b = pair
    a.remember(PNPM)
    b.remember(TABS)
    sync_with(a, b.sync, Mirror, "push")
    assert a.sync()["received"] == 1


def test_a_second_project_with_the_same_address_gets_the_fact_in_the_next_sync(fleet):
    a = fleet.machine("a")
    second = a.enrol("second", ORIGIN + "-old")
    fleet.box.git("remote", "set-url", "origin", ORIGIN, cwd=second)
    a.sla("init", "--yes", "--no-schedule", "--no-review", "--agent=claude-code", cwd=second)
    a.sync()
    a.remember(PNPM)
    a.sync()
    assert a.texts(cwd=second) == []
    a.sync()
    assert a.texts(cwd=second) == [PNPM]


def test_a_warning_is_repeated_by_the_next_sync(pair):
    a, _ = pair
    a.remember(PNPM)
    write(a.scope / "skills/ship/SKILL.md", SKILL + f"TOKEN=ghp_{'a1B2' * 9}\n")
    assert a.sync()["warnings"] == a.sync()["warnings"] != []
