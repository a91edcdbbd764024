"""Slips and habits of someone with two machines."""

from tests.support.product import read, write
from tests.sync.machines import PASSPHRASE, converge

PNPM = "Use pnpm, never npm."
SKILL = "---\nname: ship\ndescription: Ships it.\n---\nBuild.\n"


def test_an_edit_of_a_redacted_copy_leaves_the_original_its_secrets(fleet, pair):
    a, b = pair
    key = "-----BEGIN RSA PRIVATE KEY-----\n" + ("MIIEpAIB" * 8 + "\n") * 3 + "-----END RSA PRIVATE KEY-----\n"
    text = f"TOKEN=ghp_{'a1B2' * 9}\nREGION=east\n{key}"
    write(a.scope / "skills/ship/SKILL.md", SKILL)
    original, copy = write(a.scope / "skills/ship/settings.txt", text), b.scope / "skills/ship/settings.txt"
    converge(a, b)
    write(copy, read(copy).replace("east", "west"))
    converge(b, a)
    head = fleet.head
    converge(a, b)
    assert read(original) == text.replace("east", "west") and fleet.head == head
    assert "ghp_" not in read(copy) and "MIIE" not in read(copy)


def test_the_same_command_on_another_machine_does_not_mix_two_profiles(fleet):
    a, b = fleet.machine("a", set_up=False), fleet.machine("b", set_up=False)
    setup, at_work = ("sync", "setup", fleet.remote), {"SLA_PROFILE": "work", "SLA_PASSPHRASE": PASSPHRASE}
    a.sla("profile", "new", "work"), b.remember(PNPM)
    a.sla(*setup, cwd=a.home, **at_work)
    a.sla("sync", "repair", cwd=a.home, **at_work)
    head = fleet.head
    assert "holds the profile work" in b.fails(*setup, SLA_PASSPHRASE=PASSPHRASE)
    b.sla("profile", "new", "work")
    assert "this project is bound to default" in b.fails(*setup, **at_work)
    assert fleet.head == head and not b.json("status")["sync"]["enabled"]
    assert "The profile work syncs" in b.sla(*setup, cwd=b.home, **at_work)
    assert "The profile work syncs" in b.sla(*setup, cwd=b.home, **at_work | {"SLA_PROFILE": "Work"})


def test_a_new_passphrase_does_not_free_the_remote_for_a_second_profile(fleet, pair):
    a, b = pair
    a.sla("profile", "new", "work"), b.sla("sync", "passphrase", SLA_NEW_PASSPHRASE=PASSPHRASE)
    error = a.fails("sync", "setup", fleet.remote, "--mix", cwd=a.home, SLA_PROFILE="work", SLA_PASSPHRASE=PASSPHRASE)
    assert "The profile default syncs" in error


def test_what_was_received_is_told_though_the_push_is_refused(fleet, pair):
    a, b = pair
    id = a.remember(PNPM)
    converge(a, b)
    write(a.scope / "skills/ship/SKILL.md", SKILL), write(a.scope / "skills/ship/run.sh", "#!/bin/sh\n")
    a.edit(id, "pnpm,", "yarn,"), b.edit(id, "pnpm,", "bun,"), a.sync()
    write(fleet.remote / "hooks/pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o700)
    error = b.fails("sync")
    assert "hook declined" in error and "To /" not in error
    assert len(b.json("status")["sync"]["conflicts"]) == 1
    assert "a synced skill" in read(b.profile / "notices/new/sync-skill")


def test_a_file_or_a_full_folder_is_not_mistaken_for_being_offline(fleet):
    a, paper = fleet.machine("a", set_up=False), write(fleet.box.root / "papers/tax.txt", "2025")
    assert "is a file" in a.fails("sync", "setup", paper)
    assert "papers/sla.git" in a.fails("sync", "setup", paper.parent)


def test_an_option_before_the_command_is_not_ignored(fleet):
    done = fleet.machine("a").process("sla", "sync", "--json", "repair", check=False)
    assert done.returncode == 2 and "Put --json after `repair`" in done.stderr


def test_uninstall_says_that_the_key_stays(pair):
    assert "`sla sync stop`" in pair[0].sla("uninstall", "--yes")
