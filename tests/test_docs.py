"""The manual points only at what exists."""

import re

import click

from tests.support.commands import walk
from tests.support.product import read
from tests.support.tools import REPO

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/**/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", read(page))


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose(page))
    }


def links(page):
    for target in re.findall(r'(?:\]\(|src=")([^)" ]+)', re.sub("`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_somewhere_and_every_page_is_linked():
    found = [(page, *link) for page in PAGES for link in links(page)]
    assert [(page.name, to, at) for page, to, at in found if not to.exists() or (at and at not in anchors(to))] == []
    assert set(PAGES[1:]) - {to for page, to, _ in found if to != page} == set()


def test_commands_and_options_exist():
    commands = {each.command_path: each.command for each in walk()}
    unknown = []
    for page in PAGES:
        for line in re.findall(r"`(sla [a-z][^`\n]*)`", prose(page)):
            words = re.sub(r"\\\|\S*|\|\S*", "", line).split()
            path = " ".join(words[:2])
            if isinstance(commands.get(path), click.Group) and words[2:] and words[2][0].islower():
                path = " ".join(words[:3])
            options = {name for param in getattr(commands.get(path), "params", []) for name in param.opts}
            if path not in commands or set(re.findall(r" (--[a-z-]+)", line)) - options - {"--help"}:
                unknown.append((page.name, line))
    assert unknown == []
