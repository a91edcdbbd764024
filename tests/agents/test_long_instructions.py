"""Codex cuts a long AGENTS.md short, and the rules that were accepted into it must arrive all the same."""

import pytest

from tests.agents.test_delivery import LATER, RULE, counts
from tests.proposals import filing
from tests.support.model import Run
from tests.support.product import hook, init, read, remember, write

NOTE = "## Cut off from"


def filler(size):
    """Exactly that many bytes, in far fewer characters."""
    line = "- 東京の港から毎朝出航する。\n"
    text = line * (size // len(line.encode()) - 1)
    return text + "x" * (size - len(text.encode()) - 1) + "\n"


def accept(box, rule, target="AGENTS.md"):
    note = box.json("inbox", "add", input=rule)["id"]
    box.sla("inbox", "propose", note, "--rule", rule, "--target", target)
    (proposal,) = box.json("proposals", "list")
    done = box.sla("proposals", "accept", proposal["id"], "--target", target)
    return done.stdout + done.stderr


@pytest.fixture
def codex(box, agents):
    agents["codex"]
    init(box, "codex", args=["--no-review"])
    agents["codex"].approve_hooks()
    return agents["codex"]


def test_a_rule_arrives_once_as_the_file_grows_and_goes_when_it_is_deleted(box, codex):
    path = write(box.project / "AGENTS.md", filler(32_768 - len(f"- {RULE}\n")))
    assert "reads only" not in accept(box, RULE) and path.stat().st_size == 32_768
    assert counts(codex.ask("Hello.").first, RULE, NOTE) == [1, 0]
    assert "Codex reads only the first 32,768 bytes of AGENTS.md" in accept(box, LATER)
    assert counts(codex.ask("Hello.").first, RULE, LATER) == [1, 1]
    write(path, filler(10_000) + read(path) + filler(50_000))
    remember(box, RULE)  # As after a promotion by the keeper, which leaves the fact in the memory.
    assert counts(codex.ask("Hello.").first, RULE, LATER) == [1, 1]
    write(path, read(path).replace(f"- {LATER}\n", ""))
    assert counts(codex.ask("Hello.").first, RULE, LATER) == [1, 0]


def test_the_setting_counts_and_a_deeper_file_gets_what_is_left(box, codex):
    write(box.project / "AGENTS.md", filler(33_000))
    folder = write(box.project / "web/AGENTS.md", "# Web\n").parent
    accept(box, RULE, "web/AGENTS.md")
    assert counts(codex.ask("Hello.", cwd=folder).first, RULE, NOTE) == [1, 1]
    codex.configure({"project_doc_max_bytes": 65_536})
    assert counts(codex.ask("Hello.", cwd=folder).first, RULE, NOTE) == [1, 0]
    write(box.project / ".codex/config.toml", "project_doc_max_bytes = 1_000\n")
    assert counts(codex.ask("Hello.", cwd=folder).first, RULE, NOTE) == [1, 1]


def test_an_edit_arrives_with_its_heading_before_the_hooks_are_approved(box, agents):
    codex = agents["codex"]
    init(box, "codex", args=["--no-review"])
    before = filler(40_000) + "\n## Never\n\n- Push to main.\n- Skip the tests.\n"
    write(box.project / "AGENTS.md", before)
    after = before.replace("- Skip", "- Rename a platform,\n  even a closed one.\n- Skip")
    box.sla("proposals", "accept", filing.file(box, filing.edit("AGENTS.md", before, after)))
    assert "### Never\n- Rename a platform,\n  even a closed one.\n" in codex.ask("Hi.", Run("sla context")).last.text


def test_many_rules_leave_the_facts_their_room(box):
    init(box, "codex")
    remember(box, RULE)
    before = write(box.project / "AGENTS.md", filler(33_000)).read_text()
    after = before + "".join(f"\nBerth {number} is kept for the ferry line F{number}.\n" for number in range(400))
    box.sla("proposals", "accept", filing.file(box, filing.edit("AGENTS.md", before, after)))
    text = hook(box, "codex", "SessionStart")["hookSpecificOutput"]["additionalContext"]
    assert len(text.encode()) <= 9_000 and RULE in text and "Berth 399 " in text and "Berth 0 " not in text


def test_a_rule_outlasts_a_formatter_that_changes_its_bullet(box):
    init(box, "codex")
    path = write(box.project / "AGENTS.md", filler(33_000))
    accept(box, RULE)
    write(path, read(path).replace("\n- ", "\n* "))
    assert RULE in hook(box, "codex", "SessionStart")["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize(
    ("before", "heading"),
    [
        ("# App\n\n## Never\n\n- Push to main.\n", "\n## Rules\n\n"),
        ("## Avoid\n\n### In SQL\n\n- Stars.\n", "\n## Rules\n\n"),
        ("**Do not:**\n- Push to main.\n", "\n## Rules\n\n"),
        ("## Never\n\n- Push to main.\n\n## Style\n\n```sh\n# not a heading\n```\n\n- Be brief.\n", ""),
    ],
)
def test_a_rule_does_not_join_a_list_of_bans(box, before, heading):
    init(box, "codex")
    path = write(box.project / "AGENTS.md", before)
    accept(box, RULE)
    accept(box, LATER)
    assert read(path) == f"{before}{heading}- {RULE}\n- {LATER}\n"
