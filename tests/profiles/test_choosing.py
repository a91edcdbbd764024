"""Names, and which profile a folder is in."""

import json
import os

import pytest

from sla.core import profiles
from sla.core.errors import SlaError
from tests.support.product import fails, init, read, remember, texts, told, tree, write

WORK = {"SLA_PROFILE": "work"}


def chosen(box, folder=None, **env):
    (row,) = (row for row in box.json("profile", "list", cwd=folder, env=env) if row["current"])
    return row["name"], row["chosen_by"]


NOT_NAMES = ["", " ", ".", "..", "../x", "a/b", "a\\b", "/etc", "c:", "a.", "a b", "-x", "_", "a\nb", "a\0", "$(id)"]
NOT_EVERYWHERE = ["x" * 41, "CON", "nul", "Com1", "lpt9", "nul.txt", "café", "\N{KELVIN SIGN}", "\udcff"]


@pytest.mark.parametrize("name", NOT_NAMES + NOT_EVERYWHERE)
def test_a_name_that_is_not_one_folder_everywhere_is_refused(name):
    with pytest.raises(SlaError, match="cannot name a profile"):
        profiles.name_of(name)


def test_case_does_not_count():
    given = ["Work", " work\r", "Client_2-b", "console", "com", "2026"]
    assert list(map(profiles.name_of, given)) == ["work", "work", "client_2-b", "console", "com", "2026"]


def test_a_profile_is_made_once_and_only_on_request(box):
    assert chosen(box) == ("default", "default") and not (box.home / ".sla").exists()
    assert "`sla profile new work`" in fails(box, "profile", "use", "work")
    assert "SLA_PROFILE is wrong" in fails(box, "init", "--yes", "--agent=codex", env=WORK)
    assert "not a folder" in fails(box, "profile", "new", "work", "--folder=README.md")
    assert "inside the repository" in fails(box, "profile", "new", "work", "--folder=src")
    assert not (box.home / ".sla").exists()
    box.sla("profile", "new", "Work", env=WORK)
    assert (box.home / ".sla").stat().st_mode & 0o777 == 0o700
    write(box.home / ".sla/profiles/work/SOUL.md", "Mine.")
    before = tree(box.home / ".sla/profiles")
    assert all("already" in fails(box, "profile", "new", name) for name in ("WORK", "default"))
    assert tree(box.home / ".sla/profiles") == before


def test_the_binding_comes_first_then_the_variable_the_deepest_rule_and_the_default(box):
    ruled, deeper, beside = box.repo("jobs/a"), box.repo("jobs/side/b"), box.repo("jobs-2")
    box.git("worktree", "add", box.root / "far", cwd=ruled)
    (box.root / "link").symlink_to(box.root / "jobs")
    init(box)
    remember(box, "Tabs.")
    box.sla("profile", "new", "work", "--folder", box.root / "link")
    box.sla("profile", "new", "play", "--folder", deeper.parent)
    assert chosen(box, ruled) == chosen(box, box.root / "far") == ("work", "folder")
    assert (chosen(box, deeper), chosen(box, beside)) == (("play", "folder"), ("default", "default"))
    assert chosen(box, deeper, SLA_PROFILE="WORK") == ("work", "variable")

    assert "The default is now play" in box.sla("profile", "use", "play", cwd=box.home).stdout
    assert (chosen(box, beside), chosen(box)) == (("play", "default"), ("default", "project"))
    assert "profile is work" in init(box, cwd=ruled).stdout
    box.sla("profile", "use", "work", "--folder", box.root / "jobs", "--remove")
    assert chosen(box, box.root / "far") == ("work", "project")
    assert "stays in default" in box.sla("profile", "use", "work", "--folder=.").stdout

    for named in ("work", "../nonsense"):
        env = {"SLA_PROFILE": named}
        assert texts(box, env=env) == ["Tabs."] and "Tabs." in told(box, env=env)
    assert "bound to default" in init(box, env=WORK).stderr and "bound to default" in box.sla("status", env=WORK).stdout
    assert any("SLA_PROFILE names work" in each["message"] for each in box.json("doctor", env=WORK)["findings"])


def test_under_global_the_first_conversation_binds_and_a_wrong_variable_gets_nothing(box):
    init(box, args=["--global"])
    box.sla("profile", "new", "work")
    write(box.home / ".sla/profiles/default/memory/a.md", "Knit on Sundays.\n")
    assert told(box, env={"SLA_PROFILE": "wrok"}) == ""
    assert "no profile wrok" in read(box.home / ".sla/logs/faults.log")
    assert "Knit" not in told(box, env=WORK) and box.settle()
    assert chosen(box) == ("work", "project") and "Knit" not in told(box, session_id="next")


def test_a_lost_or_damaged_registry_puts_no_project_into_another_profile(box, office):
    remember(box, "Bill by the hour.", cwd=office)
    path = box.home / ".sla/projects.json"
    stored = json.loads(read(path))
    for project in stored["projects"].values():
        project["profile"] = os.path.join("..", "..", "out")
    write(path, json.dumps(stored))
    path.with_name("projects.copy.json").unlink()
    assert "is damaged" in fails(box, "list", cwd=office) and told(box, cwd=office) == ""
    path.unlink()
    init(box, cwd=office)
    assert chosen(box, office) == ("work", "project") and texts(box, cwd=office) == ["Bill by the hour."]
