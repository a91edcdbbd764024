"""Files as people and their editors save them give what a clean one gives."""

import json
import re
import tomllib
import unicodedata

import pytest
import yaml

from sla.core import frontmatter_strict
from tests.keeper.test_evidence import commit, outcomes
from tests.support.in_process import run
from tests.support.product import facts_folder, init, profile, read, write


def with_crlf(text):
    return text.replace("\n", "\r\n")


# These suit any format that a program reads as UTF-8.
PLAIN = {
    "clean": lambda text: text.encode(),
    "CRLF": lambda text: with_crlf(text).encode(),
    "CRLF, then LF": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "LF, then CRLF": lambda text: with_crlf(text).replace("\r\n", "\n", 2).encode(),
    "BOM and CRLF": lambda text: with_crlf(text).encode("utf-8-sig"),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "blank lines around": lambda text: f"\n{text}\n  \n\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
}
SAVED = PLAIN | {
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "CR, then LF": lambda text: text.replace("\n", "\r", 2).encode(),
    "two BOMs": lambda text: f"\ufeff{text}".encode("utf-8-sig"),
    "UTF-16": lambda text: with_crlf(text).encode("utf-16"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "UTF-16 without BOM": lambda text: text.encode("utf-16-le"),
}
PROSE = SAVED | {
    "separate accents": lambda text: unicodedata.normalize("NFD", text).encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "tabs": lambda text: text.replace("\n  ", "\n\t").encode(),
}
FACT = """---
name: pay
description: Pay the café in cents.
metadata:
  id: k1
  title: In cents
  triggers:
  - money
  paths: [web/**]
  guards: ["command: pay"]
---
Pay the café in cents.

**Why:** Floats drift.
**How to apply:** In every sum.
"""
HAND_WRITTEN = "# In cents\n\nPay the café in cents.\n\n## Why\nFloats drift.\n"
SKILL = "---\nname: ship\ndescription: Use when shipping the café.\n---\n\n1. Tag it.\n2. Push it.\n"


@pytest.fixture(autouse=True)
def enrolled(box, inside):
    init(box, args=["--no-review"])


def same_words(value):
    """The letters stay as they were written, and mean the same."""
    text = unicodedata.normalize("NFC", json.dumps(value, ensure_ascii=False))
    return json.loads(text.replace("\xa0", " "))


def results(kinds, text, result_of):
    """The clean file's result, once every kind has given the same."""
    found = {kind: same_words(result_of(save(text))) for kind, save in kinds.items()}
    assert {kind: each for kind, each in found.items() if each != found["clean"]} == {}
    return found["clean"]


@pytest.mark.parametrize("text", [FACT, HAND_WRITTEN], ids=["front matter", "by hand"])
def test_a_fact_is_read_found_and_edited(box, text):
    def result_of(data):
        write(facts_folder(box) / "pay.md", data)
        (fact,) = json.loads(run("recall", "café cents", "--json"))
        run("pin", fact["id"])
        (pinned,) = json.loads(run("list", "--json"))
        return [{key: value for key, value in each.items() if key != "tier"} for each in (fact, pinned)]

    fact, pinned = results(PROSE, text, result_of)
    assert (fact["title"], fact["text"], fact["why"]) == ("In cents", "Pay the café in cents.", "Floats drift.")
    assert pinned == {**fact, "pinned": True}


def test_a_persona_is_delivered_and_left_as_it_is(box):
    def result_of(data):
        path = write(profile(box) / "SOUL.md", data)
        told = run("context").partition("## Persona\n")[2].partition("\n\n")[0].partition("\n</")[0]
        return told, "SOUL.md" in run("status"), path.read_bytes() == data

    text = "# Persona\n\n<!-- Edit me. -->\n- Be brief at the café.\n- No emoji.\n"
    assert results(PROSE, text, result_of) == ["- Be brief at the café.\n- No emoji.", False, True]


def test_a_skill_is_listed_and_reaches_the_agent_as_valid_yaml(box):
    def result_of(data):
        write(facts_folder(box).parent / "skills/ship/SKILL.md", data)
        listed = re.findall("- ship: .*", run("context"))
        run("init", "--yes", "--agent=claude-code", "--no-review")
        keys, body = frontmatter_strict.parse(read(box.project / ".claude/skills/ship/SKILL.md"))
        return listed, keys, body.split()

    listed, keys, _ = results(PROSE, SKILL, result_of)
    assert listed == ["- ship: Use when shipping the café."] and keys["name"] == "ship"


def test_a_description_pasted_with_a_terminals_colours_is_read(box):
    pasted = re.sub("(description: .*)", "\x1b[32m\\1\x1b[0m", SKILL)
    write(facts_folder(box).parent / "skills/ship/SKILL.md", pasted)
    assert "- ship: Use when shipping the café.\n" in run("context")


def test_a_skill_on_stdin(box):
    def result_of(data):
        added = run("skill", "new", "ship", input=data)
        shown = json.loads(run("skill", "show", "ship", "--json")) if added.startswith("Added") else added
        run("undo")
        return shown if isinstance(shown, str) else (shown["description"], shown["text"].split())

    assert results(PROSE, SKILL, result_of)[0] == "Use when shipping the café."


def test_an_inbox_note_is_one_note_and_can_be_edited_in_place(box):
    text = "Review of the café\n\n- Add a test.\n"
    note = results(PROSE, text, lambda data: json.loads(run("inbox", "add", write(box.tmp / "note", data), "--json")))
    stored = profile(box) / f"inbox/{note['id']}.md"

    def result_of(data):
        write(stored, data)
        return [(each["id"], each["text"].split()) for each in json.loads(run("inbox", "list", "--json"))]

    assert results(PROSE, read(stored), result_of) == [[note["id"], text.split()]]


def test_a_note_in_a_code_page_is_refused_with_its_line(box):
    data = "Review\nof the café\n".encode("cp1252")
    for said in (run("inbox", "add", write(box.tmp / "note", data)), run("inbox", "add", "-", input=data)):
        assert "line 2: the file is not UTF-8" in said
    assert json.loads(run("inbox", "list", "--json")) == []


def test_a_stored_note_that_came_from_a_code_page_still_opens(box):
    """Earlier versions read such a note as Windows-1252, and stored it as UTF-8."""
    note = json.loads(run("inbox", "add", "-", "--json", input=b"Placeholder"))
    head = f'---\nid: "{note["id"]}"\nproject: "{note["project"]}"\nadded: "{note["added"]}"\nsource: "stdin"\n---\n'
    stored = write(profile(box) / f"inbox/{note['id']}.md", head + "“Café” – \ufffd\n")
    assert "“Café” – \ufffd" in run("inbox", "show", note["id"])
    # A note that an editor has since saved in a code page loses only its accented letters.
    write(stored, (head + "Test the café.\n").encode("cp1252"))
    assert "Test the caf\ufffd." in run("inbox", "show", note["id"])


def test_settings_are_read_and_set_with_their_comments(box):
    def result_of(data):
        path = write(box.home / ".sla/config.toml", data)
        before = run("config", "get", "review.model")
        run("config", "set", "review.timeout", "5")
        return before, tomllib.loads(read(path)), "# Mine" in read(path)

    expected = ["größe\n", {"review": {"model": "größe", "timeout": 5}}, True]
    assert results(SAVED, '# Mine\n[review]\nmodel = "größe"  # cheap\n', result_of) == expected


def test_a_code_page_is_reported_and_never_guessed(box):
    for name, text in {"memory/pay.md": FACT, "SOUL.md": "Un café.\n", "skills/ship/SKILL.md": SKILL}.items():
        write(profile(box) / name, text.encode("cp1252"))
    status = run("status")
    assert re.search(r"pay\.md.*not UTF-8", status) and re.search(r"SOUL\.md.*not UTF-8", status)
    assert "not UTF-8" in run("skill", "list")
    write(box.home / ".sla/config.toml", "# Un café\n".encode("cp1252"))
    assert re.search(r"config\.toml.*UTF-8", run("config", "get", "review.model"))


@pytest.mark.parametrize(
    ("agent", "name", "text", "parse"),
    [
        ("codex", "~/.codex/hooks.json", '{\n  "hooks": {\n    "Stop": []\n  }\n}\n', json.loads),
        ("aider", ".aider.conf.yml", "model: größe\nread:\n  - a.md\ndark-mode: true\n", yaml.safe_load),
        ("aider", ".aider.conf.yml", "model: a\ndark-mode: true\nread: a, b.md\n", yaml.safe_load),
    ],
)
def test_an_agents_config_is_edited_and_given_back_byte_for_byte(box, agent, name, text, parse):
    path = box.project / name.replace("~", str(box.home))

    def result_of(data):
        write(path, data)
        run("init", "--yes", "--agent", agent, "--no-review")
        installed = parse(path.read_text("utf-8-sig"))
        run("uninstall", "--yes", "--agent", agent)
        return installed, path.read_bytes() == data

    installed, is_restored = results(PLAIN, text, result_of)
    assert installed != parse(text) and is_restored
    write(path, text.encode("utf-16"))
    assert "must be saved as UTF-8" in run("init", "--yes", "--agent", agent) and path.read_text("utf-16") == text


@pytest.mark.parametrize("kind", ["CRLF", "CR", "BOM and CRLF"])
def test_the_keeper_reads_a_makefile_and_its_history(box, kind):
    kept = "up:\n\tstart\n" + "".join(f"step{n}:\n\trun step{n}\n" for n in range(60))
    commit(box, {"Makefile": SAVED[kind](kept + "logs:\n\ttail\n")})
    commit(box, {"Makefile": SAVED[kind](kept)})
    said = "Start it with `make up`.", "Finish with `make step59`.", "Tail the containers with `make logs`."
    assert outcomes(box.project, *said) == ["", "", "archive"]
