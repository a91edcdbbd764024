"""Typed values survive the trip through a state file, and damage is handled as the file declares."""

import json
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypedDict

import pytest

from sla.core import typed_json
from sla.core.errors import SlaError
from sla.core.state_file import OnDamage, StateFile


class Version(NamedTuple):
    number: int
    note: str | None = None


class Counts(TypedDict, total=False):
    calls: int
    seconds: float


@dataclass
class Sample:
    name: str
    data: bytes | None = None
    mode: Literal["on", "off"] = "on"
    tags: set[str] = field(default_factory=set)
    pair: tuple[int, str] = (0, "")
    versions: dict[str, list[Version]] = field(default_factory=dict, metadata=typed_json.stored_as("history"))
    counts: Counts = field(default_factory=Counts)


def test_a_value_comes_back_as_it_was_written(tmp_path):
    path = tmp_path / "new/sample.json"
    value = Sample("é", b"\xff\0", "off", {"b", "a"}, (1, "x"), {"a": [Version(1)]}, {"seconds": 2, "newer": [1]})
    file = StateFile(Sample, OnDamage.REFUSE, version=1)
    assert file.read(str(path)) is None
    file.write(str(path), value)
    stored = json.loads(path.read_bytes())
    assert (stored["v"], stored["tags"], stored["history"]) == (1, ["a", "b"], {"a": [[1, None]]})
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert file.read(str(path)) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is not valid JSON"),
        ('{"name": "a', "it is not valid JSON"),
        pytest.param("[" * 100_000, "it is not valid JSON", id="nested"),
        ("[]", "its content is not an object"),
        ("{}", "name is missing"),
        ('{"name": "a", "newer": 1}', "newer is an unknown key"),
        ('{"name": "a", "mode": []}', "mode is not one of on, off"),
        ('{"name": "a", "pair": [1]}', "pair is not a list of 2 values"),
        ('{"name": "a", "tags": ["a", 1]}', "tags.1 is not a string"),
        ('{"name": "a", "history": {"b": [[true]]}}', "history.b.0.0 is not a whole number"),
    ],
)
def test_damage_is_named_or_resets_the_file(tmp_path, text, cause):
    path = tmp_path / "sample.json"
    path.write_bytes(text.encode())
    assert StateFile(Sample, OnDamage.RESET).read(str(path)) is None
    with pytest.raises(SlaError) as refusal:
        StateFile(Sample, OnDamage.REFUSE, fix="Delete it.").read(str(path))
    assert str(refusal.value) == f"{path} is damaged: {cause}. Delete it."


@pytest.mark.parametrize("kind", [Counts, dict[str, float]])
def test_a_damaged_entry_costs_the_others_nothing(tmp_path, kind):
    path = tmp_path / "counts.json"
    path.write_bytes(b'{"calls": "many", "seconds": 1.5, "newer": 2}')
    assert StateFile(kind, OnDamage.SKIP_ENTRY).read(str(path)) == {"seconds": 1.5, "newer": 2}
