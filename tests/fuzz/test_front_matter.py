"""Fact files and skills' headers, with PyYAML as the oracle."""

from contextlib import suppress

import yaml

from sla.core import encoding, frontmatter, frontmatter_strict
from sla.core.errors import ParseError, SlaError
from sla.core.screen import clean, override_in
from sla.skills import spec
from sla.store import fact_file, persona, skill_files, skill_header, skills
from sla.store.facts import one_line
from sla.store.saves import Save
from tests.support.fuzzing import ODD, chances, mutated, naming, soup, superlinear

MARKS = [*":#-[]{},\"'|>&*!%@`\\?=.( ", ": ", " #", "- ", "---", "...", "<!--", "-->", "```", "# ", "**"]
WORDS = ["use", "pnpm", "no", "null", "1e3", "0x1", "2026-01-05", "~", "é", "東京", "😀", "src/**", " ", " ", " "]
KEYS = ["metadata:", "title: ", "guards:", "paths: ", "triggers: ", "description: ", "name: ", "id: "]
PIECES = [*MARKS, *KEYS, "a", "\n", "\n  ", "\n- ", "\n---\n", "\n<!--", "\n**Why:** ", "\nwhy: ", "\n<<<<<<< a\n"]
SAMPLES = [
    "---\nname: a\ndescription: 'It''s b'\nmetadata:\n  id: k1\n  triggers: [a, \"b, c\"]\n  pinned: true\n---\nR\n",
    "---\ndescription: >\n  Two\n  lines.\nguards:\n  command: npm i\npaths:\n- a/**\n---\n# T\n\nR\n\n**Why:** So.\n",
    "---\r\nmetadata: {id: k1, paths: [a, b]}\r\nother: 1 # c\r\n---\r\nRule.\r\n## How to apply\r\nNow.\r\n",
    "<!-- note -->\nTitle\n===\n\nRule.\n",
]


def phrase(chance):
    return one_line(clean(soup(chance, MARKS + WORDS + ODD))) or "x"


def test_what_is_saved_is_read_back_by_sla_and_by_yaml():
    checked = 0
    for chance in chances(300):
        given = {name: phrase(chance) for name in ("text", "title", "why", "how", "triggers", "paths")}
        with naming(given):
            try:
                save = Save.checked(given)
            except SlaError:
                continue
            metadata = {"id": "k1", "title": save.title, "triggers": save.triggers, "paths": save.paths}
            content = fact_file.render("n", save.text, save.why, save.how, metadata)
            fields = fact_file.parse(encoding.strict_text(content.encode()), "n.md", "")
            assert {name: fields[name] for name in given} == {name: getattr(save, name) for name in given}
            assert yaml.safe_load(content.split("\n---\n")[0])["metadata"] == {k: v for k, v in metadata.items() if v}
            checked += 1
    assert checked > 150


def test_what_a_yaml_library_writes_is_read_as_it_reads_it():
    for chance in chances(300):
        keys = {"description": f"{phrase(chance)} {phrase(chance)}", "title": phrase(chance)}
        lists = {name: [phrase(chance) for _ in range(chance.randint(1, 3))] for name in ("triggers", "paths")}
        head = yaml.safe_dump(
            keys | chance.choice([lists, {"metadata": lists}]),
            default_flow_style=chance.choice([False, None]),
            default_style=chance.choice([None, None, '"', "'"]),
            allow_unicode=chance.random() < 0.5,
            width=chance.choice([20, 80]),
            indent=chance.choice([2, 4]),
        )
        with naming(head):
            assert frontmatter.parse(f"---\n{head}---\nRule.") == (keys | lists, "Rule.")


def test_any_text_is_a_well_formed_fact_or_a_parse_error():
    outcomes = set()
    for chance in chances(3_000):
        text = mutated(chance, chance.choice(SAMPLES), PIECES)
        with naming(text):
            try:
                fields = fact_file.parse(text, "a.md", "id")
            except ParseError:
                outcomes.add("refused")
                continue
            outcomes.add("read")
            assert fields["text"] and fields["rule"] and "\n" not in fields["rule"] + fields["title"]
            for value in fields.values():
                for each in value if isinstance(value, list) else [value]:
                    assert isinstance(each, bool) or each.encode() is not None
    assert outcomes == {"read", "refused"}


def test_setting_a_key_changes_that_field_and_no_other():
    for chance in chances(2_000):
        text = mutated(chance, chance.choice(SAMPLES), PIECES)
        key, value = chance.choice(
            [("pinned", True), ("pinned", None), ("triggers", [phrase(chance)]), ("paths", None)]
        )
        with naming((text, key, value)), suppress(Unreadable):
            before, source = fields_of(text), encoding.strict_text(text.encode())
            after = fact_file.parse(frontmatter.set_key(source, key, value), "a.md", "id")
            assert after == {**before, key: value or type(before[key])()}


class Unreadable(Exception):
    pass


def fields_of(text):
    try:
        return fact_file.parse(encoding.strict_text(text.encode()), "a.md", "id")
    except ParseError as error:
        raise Unreadable from error


def test_every_skill_reaches_an_agent_with_a_header_that_yaml_accepts(tmp_path):
    sample = "---\nname: ship\ndescription: Use when shipping.\nmetadata:\n  author: me\n---\n\n1. Tag.\n"
    (folder := tmp_path / "ship").mkdir()
    for chance in chances(400):
        text = mutated(chance, sample, [*PIECES, "!!int ", "!!timestamp ", "!!bool ", "&a ", "*a", "<<: "])
        with naming(text):
            (folder / "SKILL.md").write_bytes(text.encode())
            spec.problems("ship", text)
            keys, _ = frontmatter_strict.parse(skill_header.mended(skills.read(str(folder)), text))
            assert keys["name"] == "ship" and keys["description"]


def test_no_fact_takes_more_than_linear_time():
    def read_and_edit(text):
        fact_file.parse(text, "a.md", "id")
        frontmatter.set_key(text, "pinned", True)

    frames = ["@x", "# a@x\nb", "---\na@x\n---\nR", "---\npaths: a@x\n---\nR", "---\npaths: [@]\n---\nR"]
    assert superlinear(read_and_edit, PIECES, frames, [ParseError]) == []


def test_no_skill_or_persona_takes_more_than_linear_time():
    def screen(text):
        skill_files.runs_code({"SKILL.md": text})
        persona.spoken(text)
        override_in(text)

    secrets = [
        "password",
        "key=",
        "://",
        "a:",
        "sk-",
        "eyJ",
        "curl ",
        "mysql -p",
        "bearer ",
        "pw is ",
        "pw|",
        "user a/",
        "aB1",
        "-----BEGIN PRIVATE KEY-----",
    ]
    orders = ["ignore ", "all ", "previous ", "system ", "!`", "hooks"]
    assert superlinear(screen, PIECES + secrets + orders, ["@x", "---\n@x\n---\nR"]) == []
