"""The generated pages match the code, and the code has nothing that they would document in vain."""

import ast
import re

import click
import pytest

from docs import generate
from sla.core.config import SETTINGS
from tests.support.commands import walk
from tests.support.product import ALL_AGENTS, read
from tests.support.tools import REPO


@pytest.mark.parametrize("columns", ["40", "300"])
@pytest.mark.parametrize("page", generate.PAGES)
def test_the_references_have_not_drifted(page, columns, monkeypatch, tmp_path):
    monkeypatch.setenv("COLUMNS", columns)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert read(REPO / "docs" / page) == generate.PAGES[page](), "Run `.tools/venv/bin/python docs/generate.py`."


def test_every_agent_has_its_page():
    assert sorted(path.stem for path in (REPO / "docs/agents").iterdir()) == sorted(ALL_AGENTS)


def test_every_command_and_option_is_explained():
    shown = [context for context in walk() if not context.command.hidden]
    page = read(REPO / "docs/commands.md")
    assert len(re.findall(r"(?m)^####* sla ", page)) == len(shown)
    assert [each.command_path for each in shown if "Example:" not in (each.command.help or "")] == []
    options = [(each.command_path, param) for each in shown for param in each.command.params]
    assert [(path, p.name) for path, p in options if isinstance(p, click.Option) and not (p.help or p.hidden)] == []


def settings_read_by(source, keys):
    """A key is read where it is passed to a call, or is a value in a table.

    In `f"table.{name}"`, the name must be elsewhere in the module.
    """
    nodes = list(ast.walk(ast.parse(source)))
    words = {
        each for node in nodes for name in ("value", "id", "attr") if isinstance(each := vars(node).get(name), str)
    }
    found = set()
    for node in nodes:
        match node:
            case ast.Call(args=given) | ast.Dict(values=given):
                found |= {each.value for each in given if isinstance(each, ast.Constant)}
            case ast.JoinedStr([ast.Constant(str(prefix)), ast.FormattedValue()]):
                found |= {prefix + word for word in words}
    return found & set(keys)


def test_every_setting_is_read_by_something():
    sources = [path for folder in ("sla", "adapters") for path in (REPO / folder).rglob("*.py")]
    assert SETTINGS.keys() - {key for path in sources for key in settings_read_by(read(path), SETTINGS)} == set()


def test_a_setting_that_is_only_declared_or_mentioned_is_not_read():
    source = 'S = {"a.one": 1}; say("Set a.two."); get("a.three"); [get(f"a.{name}") for name in ["four"]]'
    assert settings_read_by(source, ["a.one", "a.two", "a.three", "a.four", "a.five"]) == {"a.three", "a.four"}
