from pathlib import Path

import pytest

from sla.cli.command_list import COMMANDS
from tests.support.product import (
    AS_MODEL,
    at_terminal,
    facts_folder,
    fails,
    files_holding,
    hook,
    init,
    profile,
    queued,
    read,
    remember,
    say,
    texts,
    told,
    tree,
    write,
)

KEY = "ghp_" + "Zq8Lm3Xv7Rt2Kp9Wd4Hs6Yb1Nc5Fg0JaUe8T"


@pytest.fixture(autouse=True)
def enrolled(box):
    init(box, "claude-code", "cursor", "aider", "opencode")


def editor(box, script):
    path = write(box.root / "an editor", f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"EDITOR": f"'{path}'"}


def test_a_fact_from_save_to_show(box):
    say(box, "no, we use pnpm here")
    options = [
        "--title=Use pnpm",
        "--why=Two lockfiles.",
        "--how=On install.",
        "--triggers=add, npm",
        "--paths=web/*.{a,b}",
    ]
    saved = box.json("remember", "Install with pnpm.", *options, "--quote=we use pnpm", env=AS_MODEL)
    assert (saved["action"], saved["related"]) == ("created", [])
    (fact,) = box.json("list")
    expected = {
        "id": saved["id"],
        "scope": "repo",
        "type": "feedback",
        "title": "Use pnpm",
        "text": "Install with pnpm.",
    }
    expected |= {"why": "Two lockfiles.", "triggers": ["add", "npm"], "paths": ["web/*.{a,b}"]}
    assert {key: fact[key] for key in expected} == expected
    assert fact["path"] == str(facts_folder(box) / "feedback_use-pnpm.md") and "we use" not in read(Path(fact["path"]))
    assert "- [Use pnpm](feedback_use-pnpm.md) — Install with pnpm.\n" in read(facts_folder(box) / "MEMORY.md")
    for name in (saved["id"], "use-pnpm", "feedback_use-pnpm.md", "use pnpm"):
        assert 'claude-code: "we use pnpm"' in box.sla("show", name).stdout


def test_an_ambiguous_or_unknown_name(box):
    ids = [remember(box, text, "--title=Same title") for text in ("One.", "Two.")]
    assert all(id in fails(box, "forget", "Same title") for id in ids)
    assert "sla list" in fails(box, "show", "../../SOUL")


def test_a_repeat_adds_its_why_and_a_wider_scope_moves_the_fact(box):
    id = remember(box, "Sign commits.")
    assert remember(box, "sign commits", "--why=Policy.") == id
    at_terminal(box, "remember", "Sign commits.", "--scope=everywhere")
    assert [(fact["scope"], fact["why"]) for fact in box.json("list")] == [("everywhere", "Policy.")]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([" \u200b"], "empty"),
        ([KEY], "secret"),
        (["word " * 500], "skill"),
        (["x" * 100_000], "skill"),
        (["a", "--style", "--replaces=b"], "only one"),
    ],
    ids=range(5),
)
def test_refusals(box, args, cause):
    assert cause in fails(box, "remember", *args) and texts(box) == []


def test_no_secret_reaches_the_disk(box):
    say(box, f"deploy with {KEY} from now on")
    labels = [f"--{name}=a {KEY}" for name in ("title", "why", "how", "triggers", "paths")]
    done = box.sla("remember", f"Deploy with {KEY}.", *labels, f"--quote=deploy with {KEY} from")
    remember(box, f"Held {KEY}", "--style")
    assert "secret was removed" in done.stderr and texts(box) == ["Deploy with [redacted]."]
    box.sla("edit", box.json("list")[0]["id"], env=editor(box, f'echo "{KEY[:9]}""{KEY[9:]}" >>"$1"'))
    assert files_holding(box.root, KEY[4:]) == [] and not any(
        KEY[4:12].lower() in path for path in tree(box.home, without=())
    )
    assert all(mode & 0o077 == 0 for mode, _ in tree(box.home / ".sla").values())
    assert (box.home / ".sla").stat().st_mode & 0o777 == 0o700


def test_forget_and_restore_give_the_same_bytes(box):
    path = write(facts_folder(box) / "note.md", "---\r\nodd: key\r\n---\r\nBy hand.\r\n")
    before, id = path.read_bytes(), box.json("list")[0]["id"]
    box.sla("forget", id)
    assert texts(box) == [] and texts(box, "--archived") == ["By hand."] and "By hand" not in told(box)
    assert "sla restore" in fails(box, "pin", id)
    box.sla("restore", id)
    assert path.read_bytes() == before and texts(box, "--archived") == []


def test_restore_never_overwrites(box):
    write(facts_folder(box) / "note.md", "First.")
    id = box.json("list")[0]["id"]
    box.sla("forget", id)
    write(facts_folder(box) / "note.md", "Second.")
    box.sla("restore", id)
    facts = box.json("list")
    assert sorted(fact["text"] for fact in facts) == ["First.", "Second."] and len({fact["id"] for fact in facts}) == 2


def test_pin_keeps_unknown_keys_and_the_id(box):
    path = write(facts_folder(box) / "note.md", "---\nreviewers: [a, b] # ours\n---\nBy hand.\n")
    id = box.json("list")[0]["id"]
    box.sla("pin", "note")
    path = path.rename(path.with_name("renamed.md"))
    assert box.json("show", id)["pinned"] and "reviewers: [a, b] # ours\n" in read(path)
    box.sla("pin", id, "--off")
    assert not box.json("show", id)["pinned"]


def test_edit(box):
    id = remember(box, "Port 80.")
    box.sla("edit", id, env=editor(box, 'sed -i.old s/80/90/ "$1"; rm "$1.old"'))
    assert texts(box) == ["Port 90."]
    error = fails(box, "edit", id, env=editor(box, 'printf -- "---\\nmy work" >"$1"'))
    assert read(Path(error.split("kept in ")[1].rstrip(".\n"))).endswith("my work") and texts(box) == ["Port 90."]
    assert "changed while" in fails(box, "edit", id, env=editor(box, f'echo x >>"$1"; sla pin {id}'))
    assert "EDITOR" in fails(box, "edit", id)
    box.sla("edit", "persona", env=editor(box, 'echo "- No emoji." >>"$1"'))
    assert "No emoji." in told(box)


def test_undo_walks_back_through_every_kind_of_change(box):
    def state():
        return tree(profile(box), without=("cache", "journal", "events", "archive")), box.json("list", "--archived")

    states = [state()]
    for command in [
        "remember One.",
        "remember Two. --replaces=one",
        "pin two",
        "forget two",
        "remember Terse. --style",
    ]:
        at_terminal(box, *command.split())
        states.append(state())
    for verb, expected in zip(["persona", "forget", "pin", "replace", "remember"], reversed(states[:-1]), strict=True):
        assert verb in box.sla("undo").stdout and state() == expected
    assert "nothing to undo" in fails(box, "undo")
    box.sla("undo", box.json("log")[0]["id"])
    assert texts(box) == ["One."]


def test_undo_takes_back_a_count(box):
    remember(box, "One.")
    remember(box, "One.")
    box.sla("undo")
    assert box.json("list")[0]["count"] == 1


def test_undo_refuses_a_changed_file_and_stays_in_its_project(box):
    remember(box, "One.")
    other = box.repo("other")
    init(box, cwd=other)
    remember(box, "Elsewhere.", cwd=other)
    path = write(facts_folder_of(box) / "feedback_one.md", "Edited by hand.")
    assert "feedback_one.md has changed" in fails(box, "undo") and read(path) == "Edited by hand."
    assert texts(box, cwd=other) == ["Elsewhere."]


def facts_folder_of(box):
    return Path(box.json("list")[0]["path"]).parent


def test_purge_leaves_no_copy(box):
    say(box, "my landlord is Zebulon Quartz, keep that in mind")
    say(box, "an unrelated turn")
    remember(box, "The landlord is Zebulon.")
    box.sla("undo")
    remember(box, "The landlord is Zebulon.", "--style")
    id = remember(box, "The landlord is Zebulon.", "--why=Zebulon asked.", "--quote=landlord is Zebulon Quartz")
    kept = remember(box, "Unrelated.")
    box.sla("edit", id, env=editor(box, 'sed -i.old "s/is Zebulon/is called Zebulon/" "$1"; rm "$1.old"'))
    hook(box, "opencode", "config")
    box.sla("forget", id)
    box.sla("forget", id, "--purge")
    box.settle()
    assert [path for word in ("Zebulon", "zebulon") for path in files_holding(box.root, word)] == ["an editor"]
    assert not any("zebulon" in path for path in tree(box.home, without=()))
    assert files_holding(box.home, "an unrelated turn") and [
        kept in change["summary"] for change in box.json("log")
    ] == [True]


def test_config(box):
    path = write(box.home / ".sla/config.toml", "\ufeff# mine\r\n[allow]\r\nteam = false # why\r\n")
    box.sla("config", "set", "allow.team", "yes")
    box.sla("config", "set", "review.command", 'run "it" --now')
    assert box.sla("config", "get", "review.command").stdout == 'run "it" --now\n' and box.json("config")["allow.team"]
    assert "# mine" in read(path) and "# why" in read(path)
    assert "true or false" in fails(box, "config", "set", "allow.team", "perhaps")
    assert "allow.team" in fails(box, "config", "get", "nonsense")
    write(path, "[allow\n")
    assert "line 1" in fails(box, "config", "set", "allow.team", "true") and read(path) == "[allow\n"


def test_every_command_has_an_example_and_usage_errors_exit_2(box):
    nested = ["config get", "config set", "proposals show", "proposals accept", "proposals reject"]
    for command in [*COMMANDS, *nested]:
        assert f"sla {command}" in box.sla(*command.split(), "--help").stdout.partition("Example:")[2]
    assert box.sla("remember", check=False).returncode == box.sla("init", "--agent=x", check=False).returncode == 2


def test_purge_takes_nothing_else_and_also_takes_a_proposal(box):
    say(box, "yes")
    say(box, "yes, and another thing")
    id = remember(box, "Use pnpm.", "--quote=yes")
    kept = remember(box, "Cache the store.", "--why=We use pnpm in CI.")
    held = remember(box, "Use pnpm workspaces, Zebulon says.", "--scope=everywhere")
    box.sla("forget", id, "--purge")
    assert (
        box.json("show", kept)["sources"]
        and len(box.json("proposals")) == 1
        and queued(box) == ["yes, and another thing"]
    )
    box.sla("forget", held, "--purge")
    box.sla("forget", kept, "--purge")
    assert files_holding(box.root, "Zebulon") == files_holding(box.root, "Cache the store") == []


def test_a_write_leaves_the_users_other_lines_alone(box):
    mine = "- Log in to the test app with password=hunter22.\n- Start comments with <!-- in HTML.\n"
    soul = write(profile(box) / "SOUL.md", mine)
    at_terminal(box, "remember", "Write arrows as --> here.", "--style")
    assert read(soul) == mine + "- Write arrows as --> here.\n" and "in HTML.\n- Write arrows" in told(box)


def test_replacing_follows_a_retired_id_and_keeps_the_paths(box):
    old = remember(box, "Port 80.", "--paths=web/**")
    for port in ("90", "95"):
        at_terminal(box, "remember", f"Port {port}.", "--replaces", old)
    assert [(fact["text"], fact["paths"]) for fact in box.json("list")] == [("Port 95.", ["web/**"])]


def test_text_may_start_with_a_dash(box):
    remember(box, "-Wshadow must stay on.")
    assert texts(box) == ["-Wshadow must stay on."]
