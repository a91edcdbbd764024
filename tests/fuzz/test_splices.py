"""Damaged config files. `tests/core/test_splice.py` has the sound ones."""

import json
import tomllib

import pytest
import yaml

from sla.agents.splice import Block, JsonDefault, JsonItem, YamlItem, YamlValue, formats
from sla.core import encoding
from sla.core.errors import ParseError
from tests.support.fuzzing import chances, mutated, naming, superlinear

JSON = '{\n  "a": [1, -2.5e3, true, null, "x\\u00e9\\n"],\n  "hooks": {"Stop": [{"b": {}}]}\n}\n'
JSON_PIECES = [*'{}[],:"\\ \n0-.e/', '"a"', '"a":', "1,", "{},", "//", "/*", "*/", "true", "\\u", '"hooks":']
YAML = "# c\nmodel: 'a b'\nread:\n  - a.md  # one\n  - \"b.md\"\nload: |\n  x\nflow: [a, {b: c}]\n"
YAML_PIECES = [
    *"{}[],:#'\"|>? \n",
    "- ",
    ": ",
    "a: b\n",
    "\n  ",
    "read: ",
    "&a ",
    "*a",
    "!!int ",
    "!!bool ",
    "<<: ",
    "\n---\n",
]
TOML = '# c\nmodel = "a"\n[t]\nb = [\n  1,\n]\nc = """\nx\n"""\n'
TOML_PIECES = [*"{}[],=#'\". \n1", "a = ", "a.", "[a]\n", '"""']
FORMATS = {
    "json": (JSON, JSON_PIECES, [JsonItem(["hooks", "Stop"], {"c": "ours"}, "ours"), JsonDefault("version", 1)]),
    "jsonc": (JSON.replace("],\n", ",], // c\n"), JSON_PIECES, [JsonItem(["hooks", "New"], "ours")]),
    "yaml": (YAML, YAML_PIECES, [YamlItem("read", "ours.md"), YamlValue("load", "ours"), YamlValue("bell", True)]),
    "toml": (TOML, TOML_PIECES, [Block("[ours]\nx = 1")]),
}


def strict_json(text):
    return json.loads(text.strip(" \t\r\n") or "{}", parse_constant=int)


@pytest.mark.parametrize(("format", "oracle"), [("json", strict_json), ("toml", tomllib.loads)])
def test_a_file_is_accepted_exactly_when_the_standard_library_accepts_it(format, oracle):
    sample, pieces, _ = FORMATS[format]
    accepted = []
    for chance in chances(1_500):
        with naming(text := mutated(chance, sample, pieces)):
            try:
                expected = oracle(text)
            except ValueError:
                expected = None
            if isinstance(expected, dict):
                assert repr(formats.parse(text, format)) == repr(expected)
            else:
                with pytest.raises(ParseError):
                    formats.parse(text, format)
            accepted.append(expected is not None)
    assert 100 < sum(accepted) < len(accepted) - 100


@pytest.mark.parametrize("format", FORMATS)
def test_an_edit_is_refused_or_keeps_the_rest_and_comes_off_byte_for_byte(format):
    sample, pieces, edits = FORMATS[format]
    made = 0
    for chance in chances(1_000):
        data, edit = mutated(chance, sample, pieces).encode(), chance.choice(edits)
        with naming((data, edit)):
            try:
                text = formats.decode(data, format)
                before = formats.parse(text, format)
                assert not edit.is_in(text)
                added, memo = edit.add(text)
            except ParseError:
                continue
            made += 1
            after = formats.parse(added, format)
            assert edit.is_in(added) and sum(repr(before.get(key)) != repr(after[key]) for key in after) == 1
            assert before.keys() <= after.keys()
            assert encoding.encode(edit.remove(added, json.loads(json.dumps(memo))), like=data) == data
    assert made > 80


@pytest.mark.parametrize("format", FORMATS)
def test_no_file_takes_more_than_linear_time(format):
    _, pieces, (edit, *_) = FORMATS[format]

    def install_and_uninstall(text):
        formats.parse(text, format)
        formats.parse(edit.remove(*edit.add(text)), format)

    frames = {"yaml": ["@", "read: [@]"], "toml": ["@", "a = [@]"]}.get(format, ["{@}", '{"hooks": {"Stop": [@1]}}'])
    assert superlinear(install_and_uninstall, pieces, frames, [ParseError], size=8_000) == []


def test_yaml_that_would_fill_the_stack_or_the_memory_is_refused():
    doubling = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    merging = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
    for text in ("a: " + "[" * 200_000, "- " * 200_000, doubling, merging):
        with pytest.raises(ParseError, match=r"nest|aliases"):
            formats.parse(text, "yaml")
    shared = "base: &base {x: [1, 2]}\n" + "".join(f"a{n}: {{<<: *base}}\n" for n in range(60))
    assert formats.parse(shared, "yaml") == yaml.safe_load(shared)
