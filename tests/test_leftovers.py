import ast
import re
from dataclasses import fields
from pathlib import Path

from sla.core import config
from sla.improve.request import Limits
from tests.support.product import read

ROOT = Path(__file__).parent.parent


def sources():
    return [path for folder in ("sla", "adapters") for path in (ROOT / folder).rglob("*.py")]


def strings_in(paths):
    nodes = (node for path in paths for node in ast.walk(ast.parse(read(path))))
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def test_every_setting_is_read():
    named = strings_in(path for path in sources() if path != ROOT / "sla/core/config.py")
    assert config.SETTINGS.keys() - named - {f"improve.{each.name}" for each in fields(Limits)} == set()


def test_every_template_is_used():
    named = strings_in(sources())
    # As in `f"skills-{saving}.md"`.
    starts = {start for path in sources() for start in re.findall(r'f"([a-z/-]+)\{[\w.]+\}\.md"', read(path))}
    named |= {f"{start}{word}.md" for start in starts for word in named}
    names = {path.relative_to(ROOT / "templates").as_posix() for path in (ROOT / "templates").rglob("*.md")}
    assert {name for name in names - named if not name.startswith("skills/")} == set()
