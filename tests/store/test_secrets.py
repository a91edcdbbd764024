"""A secret that is typed into a file stays in that file, and a save that is masked says so."""

import sys

import pytest

from sla.core.transaction import Write
from sla.proposals.edits import FileEdit, deserialize, serialize
from sla.store import typed_secrets
from tests.support.product import AS_MODEL, facts_folder, files_holding, hook, init, read, remember, say, texts, write

SECRET = "Otter#Pond42"
FACT = f"---\nid: staging\n---\nLog in to staging with DB_PASSWORD={SECRET} set.\n"


def holders(box):
    return [path.rpartition("/")[2] for path in files_holding(box.home, SECRET)]


def editor(box, old, new):
    code = f"import sys, pathlib; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace({old!r}, {new!r}))"
    return {"EDITOR": f"{sys.executable} {write(box.root / 'edit.py', code)}"}


def notice(box):
    return hook(box, "claude-code", "UserPromptSubmit", prompt="hello").get("systemMessage", "")


def test_the_journal_has_no_copy_and_undo_gives_back_every_byte(box):
    init(box)
    path = write(facts_folder(box) / "staging.md", FACT)
    box.sla("pin", "staging")
    box.sla("edit", "staging", env=editor(box, "set.\n", "set.\nBe quick.\n"))
    box.sla("forget", "staging")
    assert holders(box) == ["staging.md"]
    for _ in range(3):
        box.sla("undo")
    assert read(path) == FACT and holders(box) == ["staging.md"]
    box.sla("undo", box.json("log")[0]["id"])
    assert SECRET in read(path) and "pinned" in read(path) and holders(box) == ["staging.md"]


def test_undo_brings_back_a_secret_that_an_edit_removed(box):
    init(box)
    path = write(facts_folder(box) / "staging.md", FACT)
    box.sla("pin", "staging")
    box.sla("edit", "staging", env=editor(box, SECRET, "$PW"))
    box.sla("undo")
    box.sla("undo")
    assert read(path) == FACT


def test_undo_still_refuses_a_file_that_has_changed(box):
    init(box)
    path = write(facts_folder(box) / "staging.md", FACT)
    box.sla("pin", "staging")
    write(path, read(path) + "More.\n")
    assert "has changed since" in box.sla("undo", check=False).stderr and SECRET in read(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
def test_a_copy_is_filled_from_the_file_in_any_encoding(tmp_path, encoding):
    before, after = (
        f"café\r\npassword='{SECRET} x'\r\n{end}".encode(encoding) for end in ("", "token: " + "aB3x9Q" * 4)
    )
    writes = [Write(str(write(tmp_path / "a.md", after)), before, after)]
    (kept,) = typed_secrets.cut(writes)
    assert all(SECRET not in data.decode(encoding) for data in (*kept.both, typed_secrets.masked(after)))
    assert typed_secrets.fill([kept]) == writes


def test_a_proposal_has_no_copy(tmp_path):
    path = str(write(tmp_path / "AGENTS.md", FACT))
    edits = [FileEdit(path, str(tmp_path), FACT.encode(), FACT.encode() + b"More.\n")]
    assert SECRET.encode() not in serialize(edits) and deserialize(serialize(edits)) == edits


def test_an_edit_is_masked_by_the_name_in_an_old_line_and_says_so(box):
    init(box)
    path = write(facts_folder(box) / "staging.md", "Deploy with:\n- name: DB_PASSWORD\n  value: TODO\n")
    done = box.sla("edit", "staging", env=editor(box, "TODO", SECRET))
    assert "secret was removed" in done.stderr and "value: [redacted]" in read(path)


def test_commands_say_that_they_masked_and_only_then(box):
    init(box)
    text = f"The password on staging is {SECRET}"
    assert box.json("remember", text)["masked"] and box.json("inbox", "add", input=text)["masked"]
    assert "masked" not in box.json("remember", "The project key is PLATFORM2024")
    (note,) = box.json("inbox", "list")
    assert box.json("inbox", "propose", note["id"], "--rule", f"Use redis-cli -a {SECRET}")[0]["masked"]
    assert box.json("import", write(box.root / "rules.md", f"- Connect as admin / {SECRET}\n"))["redacted"] == 1
    assert files_holding(box.home / ".sla", SECRET) == []


def test_the_model_and_the_user_hear_of_a_dictated_save_that_was_masked(box):
    init(box)
    assert "with [redacted] in place" in say(box, f"remember: the password on staging is {SECRET}")
    box.settle()
    assert "looks like a secret" in notice(box) and notice(box) == ""
    assert "is not being saved" in say(box, "remember: ghp_" + "Zq8Lm3Xv7Rt2" * 3)
    assert "as typed" in say(box, "remember: the project key is PLATFORM2024")
    box.settle()
    assert sorted(texts(box)) == ["the password on staging is [redacted]", "the project key is PLATFORM2024"]


def test_the_user_hears_of_a_models_save_that_was_masked(box):
    init(box)
    remember(box, "Use pnpm.", env=AS_MODEL)
    assert notice(box) == ""
    remember(box, f"Log in as admin / {SECRET}", env=AS_MODEL)
    assert "looks like a secret" in notice(box)


def test_a_purge_erases_a_secret_that_the_journal_kept_for_undo(box):
    init(box)
    write(facts_folder(box) / "staging.md", FACT)
    box.sla("pin", "staging")
    box.sla("edit", "staging", env=editor(box, SECRET, "$PW"))
    box.sla("forget", "staging", "--purge")
    assert holders(box) == [] and files_holding(box.home, "Log in to staging") == []
