"""`sla share` for skills, and skills that are learned into the team scope."""

import os

from tests.support.product import facts_folder, fails, hook, init, read, remember, say, write
from tests.support.teams import changed, joined, pull, push

HEAD = "---\nname: ship\ndescription: Use when shipping.\nmetadata:\n  uses: '9'\n---\n"
PUBLIC_HEAD = HEAD.replace("metadata:\n  uses: '9'\n", "")


def own_skill(box, body="1. Tag it.\n"):
    return write(facts_folder(box).parent / "skills/ship/SKILL.md", HEAD + body).parent


def delivered(box):
    """What the agent finds, once a command has looked."""
    (row,) = box.json("skill", "list") or [None]
    path = box.project / ".claude/skills/ship/SKILL.md"
    return row and row["scope"], read(path).splitlines()[-1] if path.exists() else None


def test_a_shared_skill_follows_the_team_and_the_private_one_stands_in(box, mate):
    folder = own_skill(box, f"1. Tag it with {box.home}/bin/tag.\n")
    assert box.json("share", "ship")["action"] == "shared" and changed(box) == ["?? .sla/skills/ship/SKILL.md"]
    assert read(box.project / ".sla/skills/ship/SKILL.md") == PUBLIC_HEAD + "1. Tag it with ~/bin/tag.\n"
    assert read(folder / "SKILL.md") == HEAD + f"1. Tag it with {box.home}/bin/tag.\n"
    assert box.json("share", "skill:ship")["action"] == "unchanged"
    box.sla("undo")
    assert changed(box) == []
    theirs = write(box.project / ".sla/skills/ship/SKILL.md", HEAD + "Theirs.\n")
    assert delivered(box) == ("repo", f"1. Tag it with {box.home}/bin/tag.")
    theirs.unlink()
    box.sla("share", "ship")
    push(box)
    joined(mate)
    assert delivered(mate) == delivered(box) == ("team", "1. Tag it with ~/bin/tag.")

    write(mate.project / ".sla/skills/ship/SKILL.md", HEAD + "1. Sign it.\n")
    push(mate)
    pull(box)
    assert hook(box, "claude-code", "SessionStart")["hookSpecificOutput"]["reloadSkills"] and box.settle()
    assert delivered(box) == ("team", "1. Sign it.")
    mate.sla("skill", "archive", "ship")
    push(mate)
    pull(box)
    assert delivered(box) == (None, None)
    box.git("switch", "--quiet", "--detach", "main~3")
    assert delivered(box) == ("repo", f"1. Tag it with {box.home}/bin/tag.")

    box.git("switch", "--quiet", "--detach", "main~1")
    write(folder / "SKILL.md", read(folder / "SKILL.md") + "2. Push it.\n")
    assert delivered(box) == ("repo", "2. Push it.")
    assert box.json("share", "ship")["action"] == "updated" and delivered(box) == ("team", "2. Push it.")


def test_its_code_runs_for_the_one_who_shares_and_waits_for_the_others(box, mate):
    script = write(own_skill(box, "1. Go.\n") / "scripts/go.sh", f"cd '{box.home}/x'\n")
    script.chmod(0o755)
    assert "go.sh holds a path in your home" in fails(box, "share", "ship") and changed(box) == []
    write(script, "echo one\n")
    box.sla("share", "ship")
    push(box)
    assert "held until you approve: ship" in joined(mate)
    assert os.access(mate.project / ".sla/skills/ship/scripts/go.sh", os.X_OK)
    assert (delivered(box), delivered(mate)) == (("team", "1. Go."), ("team", None))
    mate.sla("skill", "approve", "ship")
    write(mate.project / ".sla/skills/ship/scripts/go.sh", "echo two\n")
    mate.sla("skill", "approve", "ship")
    push(mate)
    pull(box)
    assert (delivered(box), delivered(mate)) == (("team", None), ("team", "1. Go."))


def test_an_imported_skill_is_copied_to_the_team(box):
    init(box)
    source = write(box.root / "ship/SKILL.md", HEAD + "1. Tag it.\n").parent
    write(source / "logo.png", b"\x89PNG\r\n\0")
    box.sla("import", source, "--scope=team")
    assert delivered(box) == ("team", "1. Tag it.")
    assert (box.project / ".sla/skills/ship/logo.png").read_bytes() == b"\x89PNG\r\n\0"


def test_it_never_overwrites_another_of_its_name(box):
    init(box)
    own_skill(box)
    id, theirs = remember(box, "Ship."), write(box.project / ".sla/skills/ship/SKILL.md", HEAD + "Theirs.\n")
    assert f"{id}, or skill:ship" in fails(box, "share", "ship")
    assert "of its own" in fails(box, "share", "skill:ship") and "Theirs." in read(theirs)


def test_an_accepted_skill_goes_to_the_team_without_the_users_words(box):
    init(box, args=["--learn-into=team"])
    for number in range(3):
        said = f"walrus {number}, cut the release as usual"
        say(box, said, session_id=f"talk-{number}")
        steps = f"1. Bump the version.\n2. Run `{box.home}/bin/tag`.\n3. Push the tag."
        env = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": f"talk-{number}"}
        box.sla("remember", steps, "--workflow", "cut-release", "--quote", said, env=env)
    assert box.settle()
    (proposal,) = box.json("proposals")
    box.sla("proposals", "accept", proposal["id"])
    text = read(box.project / ".sla/skills/cut-release/SKILL.md")
    assert "`~/bin/tag`" in text and '## Examples\n\n- "Cut release, please."\n\n## Caveats' in text
    assert "walrus" not in text


def test_sharing_your_own_skill_keeps_your_words_out_of_git_and_masks_nothing(box):
    init(box)
    own_skill(box, '1. Tag it. The user said "walrus it now".\n2. Set password=hunter22 in /Users/zoe/app.\n')
    assert "walrus it now" in box.sla("share", "ship").stdout
    shared = read(box.project / ".sla/skills/ship/SKILL.md")
    assert shared == PUBLIC_HEAD + "1. Tag it.\n2. Set password=hunter22 in ~/app.\n"


def test_your_home_leaves_the_prose_of_an_imported_or_new_skill_on_its_way_to_the_team(box):
    init(box)
    body = f"1. Run {box.home}/bin/tag.\n"
    source = write(box.root / "ship/SKILL.md", PUBLIC_HEAD + body).parent
    assert "home folder" in box.json("import", source, "--scope=team")["skipped"][0]["reason"]
    box.sla("import", source, "--scope=repo")
    box.sla("share", "ship")
    box.sla("skill", "new", "tag", "--scope=team", input=PUBLIC_HEAD.replace("name: ship", "name: tag") + body)
    for name in ("ship", "tag"):
        assert read(box.project / f".sla/skills/{name}/SKILL.md").endswith("---\n1. Run ~/bin/tag.\n")
