"""Two projects never become one, in whatever order their remotes change."""

import json
import shlex
import shutil

import pytest

from tests.history.transcripts import Claude
from tests.support.product import files_holding, hook, init, profile, queued, read, remember, say, texts, told, write

STARTER = "https://example.com/acme/starter"
SECRET = "Client A is billed in francs."
OWN = "Client B deploys on Fridays."


def point(box, folder, name):
    box.git("remote", "set-url", "origin", f"https://example.com/acme/{name}", cwd=folder)


def clone(box, name, of="starter"):
    folder = box.repo(name)
    box.git("remote", "add", "origin", f"https://example.com/acme/{of}", cwd=folder)
    return folder


def enter(box, folder):
    """What a new conversation there is told, once the hook's background work is done."""
    text = told(box, cwd=folder, session_id=f"talk-{len(list(box.home.glob('.sla/profiles/*/conversations/*')))}")
    assert box.settle()
    return text


def assert_is_a_stranger(box, folder):
    assert say(box, "a remark for client B", cwd=folder, session_id="stranger") == enter(box, folder) == ""
    assert SECRET not in texts(box, cwd=folder) and not files_holding(box.home / ".sla", "a remark for client B")


@pytest.fixture(params=["with git's templates", "without"])
def templates(request, box):
    """Without them, a repository has no `description` by which to know it."""
    if request.param == "without":
        (box.project / ".git/description").unlink()
        box.git("config", "--global", "init.templateDir", write(box.root / "templates/hooks/none", "").parent.parent)


@pytest.fixture
def first(box):
    box.git("remote", "add", "origin", STARTER)
    init(box, args=["--no-review"])
    remember(box, SECRET)
    return box.project


@pytest.mark.parametrize("since", ["nothing", "a hook", "a command and removal"])
def test_a_starter_cloned_after_the_first_was_repointed(box, first, since):
    point(box, first, "a")
    if since == "a hook":
        enter(box, first)
    elif since != "nothing":
        texts(box)
        first.rename(box.root / "unmounted")
    second = clone(box, "second")
    assert_is_a_stranger(box, second)
    assert SECRET in enter(box, clone(box, "third", of="a"))
    init(box, cwd=second)
    assert texts(box, cwd=second) == []


@pytest.mark.parametrize("repointed", ["first", "second", "both"])
def test_a_starter_cloned_before_and_never_enrolled(box, templates, first, repointed):
    second = clone(box, "second")
    assert SECRET in enter(box, second)
    say(box, "said while they were one", cwd=second)
    if repointed != "second":
        point(box, first, "a")
    if repointed != "first":
        point(box, second, "b")
    assert_is_a_stranger(box, second)
    assert not (second / ".git/sla-project").exists() and queued(box) == []
    assert "no longer share" in hook(box, "claude-code", "UserPromptSubmit", prompt="hello")["systemMessage"]
    assert SECRET in enter(box, first)
    shutil.rmtree(first)
    if repointed != "first":
        assert_is_a_stranger(box, second)


def test_a_clone_that_was_enrolled_goes_on_as_a_project_of_its_own(box, templates, first):
    second, tree = clone(box, "second"), box.root / "tree"
    box.git("worktree", "add", "--quiet", tree, cwd=second)
    box.sla("skill", "new", "bill", "--description=Use when billing.", input="1. Count francs.")
    for folder in (second, tree):
        init(box, "claude-code", "cursor", "aider", cwd=folder)
    say(box, "said in the second", cwd=second)
    Claude(box, "there", folder=second).user("an old remark on deploys")
    assert box.json("search", "deploys", "--here")
    old = box.json("status")["project"]
    assert files_holding(tree, SECRET) and (second / ".claude/skills/bill").exists()

    point(box, first, "a")
    enter(box, first)
    new = box.json("status", cwd=second)["project"]
    for folder in (second, tree):
        assert not files_holding(folder, SECRET) and not (folder / ".claude/skills/bill").exists()
        assert old not in read(folder / ".aider.conf.yml") and new in read(folder / ".aider.conf.yml")
    assert [path.name.partition(".")[0] for path in profile(box).glob("queue/*/*.json")] == [new]
    assert not box.json("search", "deploys", "--here") and box.json("search", "deploys", "--here", cwd=second)
    remember(box, OWN, cwd=second)
    assert (texts(box), texts(box, cwd=tree)) == ([SECRET], [OWN]) and OWN in read(tree / ".cursor/rules/sla.mdc")
    box.sla("uninstall", "--all", "--yes")
    assert not (second / ".aider.conf.yml").exists() and not (second / ".git/sla-project").exists()


def test_a_copy_loses_what_was_copied_with_it(box, first):
    init(box, "cursor", "aider")
    copy = shutil.copytree(first, box.root / "copy", symlinks=True, copy_function=shutil.copy)
    point(box, copy, "b")
    first.rename(box.root / "unmounted")
    assert_is_a_stranger(box, copy)
    assert not files_holding(copy, SECRET) and not (copy / ".aider.conf.yml").exists()
    init(box, "aider", cwd=copy)
    assert texts(box, cwd=copy) == [] and texts(box, cwd=box.root / "unmounted") == [SECRET]


def test_the_first_keeps_the_memory_when_it_is_moved_and_repointed(box, first):
    second = clone(box, "second")
    enter(box, second)
    moved = first.rename(box.root / "client-a")
    point(box, moved, "a")
    assert SECRET in enter(box, moved)
    assert_is_a_stranger(box, second)
    assert_is_a_stranger(box, clone(box, first.name))


def test_a_clone_that_was_away_when_the_first_was_repointed_does_not_inherit(box, first):
    second = clone(box, "second")
    enter(box, second)
    away = second.rename(box.root / "away")
    point(box, first, "a")
    enter(box, first)
    shutil.rmtree(first)
    assert_is_a_stranger(box, away.rename(second))


def test_the_last_clone_keeps_the_memory_through_a_rename(box, templates, first):
    second = clone(box, "second")
    enter(box, second)
    shutil.rmtree(first)
    for name in ("renamed", "starter"):
        point(box, second, name)
        assert SECRET in enter(box, second)
    shutil.rmtree(second)
    assert SECRET in enter(box, clone(box, "again"))


@pytest.mark.parametrize("is_enrolled", [False, True])
@pytest.mark.parametrize("order", [1, -1])
def test_a_rename_made_in_one_clone_after_the_other(box, first, order, is_enrolled):
    second = clone(box, "second")
    init(box, cwd=second) if is_enrolled else enter(box, second)
    for folder in [first, second][::order]:
        point(box, folder, "renamed")
        enter(box, first), enter(box, second)
    assert texts(box) == texts(box, cwd=second) == [SECRET]
    assert len(box.json("profile", "list")[0]["projects"]) == 1


def test_a_project_that_has_learned_something_is_not_merged_by_pointing_it_back(box, first):
    second = clone(box, "second")
    init(box, cwd=second)
    point(box, second, "b")
    remember(box, OWN, cwd=second)
    point(box, second, "starter")
    assert (texts(box, cwd=second), texts(box)) == ([OWN], [SECRET])


@pytest.mark.parametrize(
    "commands",
    [
        ["remove origin"],
        ["rename origin upstream", "add origin https://example.com/acme/a"],
        ["rename origin upstream", "add client https://example.com/acme/a"],
    ],
)
def test_a_remote_that_was_removed_or_became_upstream_finds_nothing(box, first, commands):
    for command in commands:
        box.git("remote", *command.split())
    assert_is_a_stranger(box, clone(box, "second"))
    assert texts(box) == [SECRET]


def test_two_clones_that_both_drop_the_remote(box, first):
    second = clone(box, "second")
    enter(box, second)
    for folder in (first, second):
        box.git("remote", "remove", "origin", cwd=folder)
    assert_is_a_stranger(box, second)
    assert texts(box) == [SECRET]


def test_a_bare_repository_leaves_with_its_worktrees(box, first):
    bare, tree = box.home / "bare.git", box.root / "tree"
    box.git("clone", "--quiet", "--bare", first, bare)
    point(box, bare, "starter")
    box.git("worktree", "add", "--quiet", tree, cwd=bare)
    init(box, "cursor", cwd=tree)
    assert files_holding(tree, SECRET)
    point(box, first, "a")
    remember(box, "Client A deploys on Mondays.")
    assert not files_holding(tree, SECRET)
    remember(box, OWN, cwd=tree)
    assert texts(box, cwd=tree) == [OWN] and list(profile(box).glob("projects/tree-*"))


def test_a_remote_with_another_name_is_the_same_remote(box, first):
    box.git("remote", "rename", "origin", "upstream")
    assert SECRET in enter(box, clone(box, "second"))


def test_a_clone_of_the_folder_follows_it(box, first):
    local = box.root / "local"
    box.git("clone", "--quiet", first, local)
    enter(box, local)
    moved = first.rename(box.root / "moved")
    point(box, moved, "a")
    assert SECRET in enter(box, moved) and SECRET in enter(box, local)


def test_a_submodule_belongs_to_the_project_around_it(box, first):
    outer = clone(box, "outer", of="b")
    box.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", first, "lib", cwd=outer)
    point(box, outer / "lib", "starter")
    init(box, cwd=outer)
    remember(box, OWN, cwd=outer / "lib")
    assert (texts(box, cwd=outer), texts(box)) == ([OWN], [SECRET])


def test_a_repository_where_a_plain_folder_once_was(box):
    plain = write(box.root / "plain/x", "").parent
    init(box, cwd=plain)
    box.git("init", "--quiet", cwd=plain)
    remember(box, SECRET, cwd=plain)
    shutil.rmtree(plain)
    assert_is_a_stranger(box, clone(box, "plain"))


def test_under_global_each_keeps_its_own_memory_profile_and_pause(box):
    init(box, args=["--global", "--no-review"])
    box.sla("profile", "new", "work")
    box.git("remote", "add", "origin", STARTER)
    box.sla("profile", "use", "work")
    remember(box, SECRET)
    second = clone(box, "second")
    enter(box, second)
    box.sla("pause")
    point(box, second, "b")
    assert SECRET not in enter(box, second)
    status = box.json("status", cwd=second)
    assert status["paused"] and status["profile"]["name"] == "work"

    moved = box.project.rename(box.root / "client-a")
    point(box, moved, "a")
    assert SECRET in enter(box, moved)
    again = clone(box, box.project.name)
    assert SECRET not in enter(box, again) and box.json("status", cwd=again)["profile"]["name"] == "default"


def test_a_clone_that_leaves_goes_by_its_folder_rule(box, first):
    second = clone(box, "second")
    init(box, cwd=second)
    write(profile(box) / "memory/knit.md", "Knit on Sundays.\n")
    box.sla("profile", "new", "work", "--folder", second)
    point(box, second, "b")
    assert "Knit" not in enter(box, second) and box.json("status", cwd=second)["profile"]["name"] == "work"


def test_separate_splits_two_clones_of_one_remote_and_loses_no_fact(box, first):
    second = clone(box, "second")
    init(box, "cursor", cwd=second)
    remember(box, OWN, cwd=second)
    init(box, "cursor", args=["--separate", "--dry-run"], cwd=second)
    assert SECRET in texts(box, cwd=second)
    said = init(box, "cursor", args=["--separate"], cwd=second).stdout
    assert texts(box, cwd=second) == [] and not files_holding(second, SECRET)
    assert sorted(texts(box)) == sorted(texts(box, cwd=clone(box, "third"))) == [SECRET, OWN]
    (line,) = (line for line in said.splitlines() if "To copy it" in line)
    box.run(*shlex.split(line.rpartition(": ")[2]), cwd=second)
    init(box, "cursor", args=["--separate"], cwd=second)
    assert sorted(texts(box, cwd=second)) == [SECRET, OWN]


@pytest.mark.parametrize("before", ["not enrolled", "enrolled", "moved"])
def test_separate_in_the_only_clone_keeps_its_memory_from_later_ones(box, before):
    only = clone(box, "only")
    init(box, args=["--no-review", "--separate"] if before == "not enrolled" else ["--no-review"], cwd=only)
    remember(box, SECRET, cwd=only)
    if before == "moved":
        only = only.rename(box.root / "moved")
        enter(box, only)
    if before != "not enrolled":
        assert "not synced" in init(box, args=["--separate"], cwd=only).stdout
    assert_is_a_stranger(box, clone(box, "second"))
    point(box, only, "a")
    assert texts(box, cwd=only) == texts(box, cwd=clone(box, "third", of="a")) == [SECRET]


def test_separate_in_a_new_clone_where_the_first_was(box, first):
    shutil.rmtree(first)
    init(box, args=["--separate"], cwd=clone(box, first.name))
    assert texts(box) == []


def test_separate_after_the_remotes_have_parted_shuts_out_neither_remote(box, first):
    second = clone(box, "second")
    init(box, cwd=second)
    point(box, second, "b")
    for folder in (second, first):
        init(box, args=["--separate"], cwd=folder)
    remember(box, OWN, cwd=second)
    assert (texts(box, cwd=clone(box, "third")), texts(box, cwd=clone(box, "fourth", of="b"))) == ([SECRET], [OWN])


def test_a_separate_clone_finds_its_own_memory_after_the_registry_is_lost(box, first):
    second = clone(box, "second")
    init(box, args=["--separate"], cwd=second)
    remember(box, OWN, cwd=second)
    for path in box.home.glob(".sla/projects*.json"):
        path.unlink()
    init(box)
    assert enter(box, second) == ""
    init(box, cwd=second)
    assert (texts(box), texts(box, cwd=second)) == ([SECRET], [OWN])


def as_released(box, *aliases):
    """Rewrite the registry of one project in the form of version 0.1.0."""
    path = box.home / ".sla/projects.json"
    stored = json.loads(read(path))
    (project,) = stored["projects"].values()
    for key in ("repositories", "remote", "disowned_remote", "departed"):
        del project[key]
    project["aliases"] = [f"remote:example.com/acme/{a}" if isinstance(a, str) else f"git:{a}/.git" for a in aliases]
    write(path, json.dumps(stored))
    (box.home / ".sla/projects.copy.json").unlink()


@pytest.mark.parametrize("first_is_there", [True, False])
@pytest.mark.parametrize("remote", ["starter", "b"])
def test_two_projects_that_the_last_release_joined_come_apart(box, first, remote, first_is_there):
    second = clone(box, "second")
    init(box, "cursor", cwd=second)
    point(box, first, "a"), point(box, second, remote)
    as_released(box, *dict.fromkeys([first, "starter", "a", second, remote]))
    if not first_is_there:
        first = first.rename(box.root / "unmounted")
    assert_is_a_stranger(box, second)
    assert not files_holding(second, SECRET)
    assert_is_a_stranger(box, clone(box, "third"))
    assert texts(box, cwd=first) == [SECRET] and "sla import" in init(box, cwd=second).stdout


def test_a_move_and_renames_under_the_last_release_lose_nothing(box, first):
    moved = first.rename(box.root / "moved")
    point(box, moved, "newest")
    as_released(box, first, "starter", moved, "newer", "newest")
    assert_is_a_stranger(box, clone(box, "second"))
    assert SECRET in enter(box, moved) and SECRET in enter(box, clone(box, "third", of="newest"))
