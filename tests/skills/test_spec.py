import pytest
import yaml

from sla.core import frontmatter
from sla.core.errors import SlaError
from sla.skills import spec
from sla.store import skill_files, skills

VALID = "---\nname: a\ndescription: Use when testing.\n{}---\nSteps.\n"


@pytest.mark.parametrize("name", ["../x", "", "A", "a--b", "-a", "a-", "a b", "a/b", "a\n", ".", "é", "a" * 65])
def test_a_bad_name_is_refused(name):
    with pytest.raises(SlaError, match="cannot be a skill's name"):
        spec.check_name(name)


@pytest.mark.parametrize(
    "text",
    ['a: "b" #c', "yes", "1.0", "- x", "a --- b ----", "{x}", "*a &b !c", "\\n 'é' 😀 \ufffe", "2020-01-01", "~"],
)
def test_any_text_stays_text(text):
    rendered = spec.render("007", text, "---\nhooks: none\n", {"tags": text})
    assert spec.problems("007", rendered) == [] and not skill_files.runs_code({"SKILL.md": rendered})
    assert yaml.safe_load(rendered.split("---")[1]) == {"name": "007", "description": text, "metadata": {"tags": text}}
    assert frontmatter.parse(rendered)[0] == {"name": "007", "description": text, "tags": text}


def test_a_line_break_adds_no_key():
    rendered = spec.render("a", "Use it.\nallowed-tools: Bash\u2028---\x00", "Steps.")
    assert yaml.safe_load(rendered.split("---")[1]).keys() == {"name", "description"}


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("Steps.", "two `---` lines"),
        ("---\nname: a\ndescription: Use when: x: y\n---\nSteps.", "not valid"),
        ("---\nname: b\ndescription: x\n---\nSteps.", "folder's name"),
        ("---\nname: a\n---\nSteps.", "`description` must have"),
        (f"---\nname: a\ndescription: {'x' * 1025}\n---\nSteps.", "1,024"),
        ("---\nname: a\ndescription: [x]\n---\nSteps.", "must be text"),
        ("---\nname: a\ndescription: x\n---\n \n", "no instructions"),
        (VALID.format("tags: x\n"), "`tags` is not a key"),
        (VALID.format("metadata:\n  version: 1.0\n"), "text to text"),
        (VALID.format(f"compatibility: {'x' * 501}\n"), "500"),
    ],
)
def test_what_the_specification_forbids(text, problem):
    (found,) = spec.problems("a", text)
    assert problem in found


def test_shipped_skills_are_valid():
    assert skills.shipped()
    for skill in skills.shipped():
        with open(skill.path, encoding="utf-8") as file:
            assert spec.problems(skill.name, file.read()) == []


@pytest.mark.parametrize(
    "files",
    [
        {"scripts/notes.md": "x"},
        {"go.py": b"\xff"},
        {"Makefile": "all:"},
        {"notes.txt": "#!/bin/sh"},
        {".mcp.json": "{}"},
        {"hooks/hooks.json": "{}"},
        {"SKILL.md": VALID.format("") + "Today is !`date`."},
        {"SKILL.md": VALID.format("") + "Today:x!`date`."},
        {"SKILL.md": VALID.format("") + "```!\ndate\n```"},
        {"SKILL.md": VALID.format("allowed-tools: Bash\n").replace("\n", "\r\n")},
        {"SKILL.md": VALID.format('"hooks" :\n  Stop: []\n')},
        {"SKILL.md": VALID.format('"\\x68ooks": {}\n')},
        {"SKILL.md": "---\n{name: a, hooks: {}}\n---\nSteps."},
    ],
)
def test_what_runs_code(files):
    assert skill_files.runs_code(files)


def test_a_quoted_command_runs_nothing():
    body = "Run `make`!\n```sh\n#!/bin/sh\nmake\n```\nhooks: see below"
    text = spec.render("a", "Use when git, hooks: or tags fail.", body)
    assert not skill_files.runs_code({"SKILL.md": text, "references/a.md": body, "assets/a.png": b"\x89PNG"})
