"""`docs/limits.md` agrees with the code. `tests/inputs/test_refusals.py` tries the limits."""

import importlib
import re
from pathlib import Path

from tests.support.product import read

ROOT = Path(__file__).parent.parent
SIZE = re.compile(r"(?m)^(\w*(?:MAX|MOST|LONGEST|BUDGET|ROOM|BYTES|CHARACTERS)\w*)(?:: \w+)? = [\d{]")
NOT_A_SIZE = re.compile("SECONDS|DAYS|FAILURES|PER_TOKEN|SNIFFED|HEAD_BYTES")


def stated():
    """Each row's numbers, with its constants. One without a module has that of the one before it."""
    for line in read(ROOT / "docs/limits.md").splitlines():
        if line.startswith("| ") and not line.startswith("| What |"):
            _, limit, _, code = line.strip("| ").split(" | ")
            module, constants = "", []
            for written, name, key in re.findall(r"`(?:([\w.]+)\.)?(\w+)(?:\[(\w+)\])?`", code):
                module = written or module
                constants.append((module, name, key))
            yield [int(number.replace(",", "")) for number in re.findall(r"\d[\d,]*", limit)], constants


def value_of(module, name, key):
    value = getattr(importlib.import_module(f"sla.{module}"), name)
    return value[key] if key else value


def test_every_number_is_the_one_in_the_code():
    for numbers, constants in stated():
        assert numbers and numbers == [value_of(*each) for each in constants], constants


def test_every_limit_in_the_code_is_stated():
    in_code = {
        (".".join(path.relative_to(ROOT).with_suffix("").parts).removeprefix("sla.").removesuffix(".__init__"), name)
        for folder in ("sla", "adapters")
        for path in (ROOT / folder).rglob("*.py")
        for name in SIZE.findall(read(path))
        if not NOT_A_SIZE.search(name)
    }
    assert len(in_code) > 100
    assert sorted(in_code - {(module, name) for _, constants in stated() for module, name, _ in constants}) == []
