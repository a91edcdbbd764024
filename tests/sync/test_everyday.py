"""Slips and habits of someone with two machines."""

from tests.support.product import read, write
from tests.sync.machines import converge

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
