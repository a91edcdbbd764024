"""A skill's files are never rewritten. One that holds a real credential is withheld, and named."""

import pytest

from sla.store import skill_files
from tests.support.product import facts_folder, fails, files_holding, hook, init, read, write

TOKEN = "ghp_" + "Zq8Lm3Xv7Rt2" * 3
MAIN = (
    "---\r\nname: ship\r\ndescription: Use when shipping.\r\n---\r\nLog in with password=hunter22.\u200b ❤\ufe0f \r\n"
)
FILES = {
    "SKILL.md": MAIN.encode(),
    "references/notes.md": '\ufeffThe user said "ship it" in /Users/alice/shop.\rPASSWORD="secret123"\x0c'.encode(),
    "references/latin.txt": b"caf\xe9 API_KEY=abc123def456\n",
    "scripts/check.py": b"will_pass = count2fails >= limit\npassword = 'P@ssw0rd'\n",
}


def lay_out(folder, files):
    for path, data in files.items():
        write(folder / path, data)
    return folder


def contents(folder):
    """Without the file that keeps a delivered copy out of git."""
    found = [path for path in folder.rglob("*") if path.is_file() and path.name != ".gitignore"]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_import_archive_share_and_delivery_keep_every_byte(box):
    init(box)
    box.sla("import", lay_out(box.root / "ship", FILES), "--scope=repo")
    box.sla("skill", "archive", "ship")
    box.sla("skill", "restore", "ship")
    box.sla("share", "ship")
    for folder in (facts_folder(box).parent, box.project / ".sla", box.project / ".claude"):
        assert contents(folder / "skills/ship") == FILES
    assert [row["scope"] for row in box.json("skill", "list")] == ["team"]
    assert "password=hunter22" in box.sla("skill", "show", "ship").stdout


def test_a_new_skill_is_stored_as_it_was_given(box):
    init(box)
    box.sla("skill", "new", "ship", input=MAIN)
    assert contents(facts_folder(box).parent / "skills/ship") == {"SKILL.md": MAIN.encode()}


def test_a_skill_with_a_credential_is_not_taken_in(box):
    init(box)
    library = box.root / "skills"
    lay_out(library / "ship", FILES | {"scripts/go.sh": f"set -e\nexport GH={TOKEN}\n".encode()})
    write(library / "tidy/SKILL.md", "---\nname: tidy\ndescription: Use when tidying.\n---\nTidy.\n")
    report = box.json("import", library)
    assert report["skills"] == ["tidy"] and "credential in scripts/go.sh, line 2" in report["skipped"][0]["reason"]
    assert "credential in SKILL.md, line 6" in fails(box, "skill", "new", "ship", input=f"{MAIN}Use {TOKEN}.\n")
    assert files_holding(box.home / ".sla", TOKEN) == []


def test_a_credential_that_is_typed_into_a_skill_stays_there_and_withholds_it(box):
    init(box)
    main = write(facts_folder(box).parent / "skills/ship/SKILL.md", f"{MAIN}Use {TOKEN}.\n")
    hook(box, "claude-code", "SessionStart")
    box.settle()
    assert "skill ship" in hook(box, "claude-code", "UserPromptSubmit", prompt="hello")["systemMessage"]
    assert not (box.project / ".claude/skills/ship").exists()
    for command in (("skill", "list"), ("doctor",), ("share", "ship"), ("skill", "show", "ship")):
        done = box.sla(*command, check=False)
        assert "credential in SKILL.md, line 6" in done.stdout + done.stderr and TOKEN not in done.stdout
    box.sla("skill", "archive", "ship")
    assert [path.rpartition("/")[2] for path in files_holding(box.home, TOKEN)] == ["SKILL.md"]
    box.sla("undo")
    write(main, read(main).replace(TOKEN, "$GH_TOKEN"))
    box.sla("skill", "list")
    assert "$GH_TOKEN" in read(box.project / ".claude/skills/ship/SKILL.md")


@pytest.mark.parametrize(
    ("line", "is_real"),
    [
        (f"token: {TOKEN}", True),
        ("DB_PASSWORD=Otter#Pond42", True),
        ("postgres://shop:4RHW5vnhPexABhgtoIHL@db/shop", True),
        ("api_key = 'q8Zr2LmX0vTn4Bc7Kp9W'", True),
        ("token: ghp_" + "x" * 36, False),
        ("AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE", False),
        ("postgres://user:p@ssw0rd@db/shop", False),
        ("password: 'password123'", False),
        ("-----BEGIN RSA PRIVATE KEY-----\n...\n-----END RSA PRIVATE KEY-----", False),
    ],
)
def test_the_samples_of_documentation_are_no_credentials(line, is_real):
    assert bool(skill_files.credential_in({"SKILL.md": line})) == is_real


def test_a_skill_that_was_found_clean_is_scanned_again_once_it_changes(box):
    init(box)
    folder = lay_out(facts_folder(box).parent / "skills/ship", FILES)
    assert box.json("skill", "list")[0]["held"] is None
    write(folder / "references/notes.md", f"Use {TOKEN}.\n")
    assert "credential in references/notes.md" in box.json("skill", "list")[0]["held"]
    assert files_holding(box.project, TOKEN) == []
