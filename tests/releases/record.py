"""Records what this release writes, as `stores/VERSION.json`: `tests/run -n0 tests/releases/record.py`.

Run it just before a release, and never again for that version. To cover a new feature, add a function to `STEPS`, and
the command that shows its data to `READINGS`. Whatever a step leaves below `box.root` is recorded.
"""

import json
import sys
from pathlib import Path

from sla import __version__, agents
from tests.adapters import test_aider as aider
from tests.proposals import filing
from tests.releases import keeping
from tests.support import improving
from tests.support.product import AS_MODEL, hook, init, remember, say, told, write
from tests.support.reviewing import Reviewer, Transcript, lesson
from tests.support.tools import REPO

PROJECT, SECOND, WORK = "café project", "second", "work"
# What the user had before sla came.
ORIGINALS = {
    "zoé home/.claude/settings.json": '{\r\n\t"model": "opus",\r\n\t"permissions": {"allow": ["Bash(ls)"]}\r\n}',
    "zoé home/.codex/AGENTS.md": "\ufeff# Mine\n\nBe kind.",
    "zoé home/.codex/config.toml": '# Mine\n[[hooks.Stop]]\nhooks = [{type = "command", command = "true"}]\n',
    "zoé home/.cursor/permissions.json": '{\n  // Mine\n  "terminalAllowlist": ["ls",],\n}\n',
    "zoé home/.gemini/settings.json": '{"ui": {"theme": "GitHub"}}\n',
    "zoé home/.aider.conf.yml": "read: STYLE.md\n",
    f"{PROJECT}/.aider.conf.yml": "# Mine\nread:\n  - README.md\n",
    f"{PROJECT}/.git/info/exclude": "*.log",
}
# Where to run a command, the command, and the fields of its JSON that time does not change.
FACT = "id scope type title text why how triggers paths pinned count path"
READINGS = [
    (PROJECT, "list", FACT),
    (PROJECT, "list --archived", FACT),
    (SECOND, "list", FACT),
    (PROJECT, "skill list --all", "name description scope"),
    (PROJECT, "skill list --archived", "name reason"),
    (PROJECT, "guard list", "id rule state"),
    (PROJECT, "proposals list --all", "id kind title evidence"),
    (PROJECT, "ledger --all", "id name count"),
    (PROJECT, "inbox list", "id category"),
    (PROJECT, "log --all", "id time summary undone quote files"),
    (PROJECT, "search lockfile", "agent conversation"),
    (PROJECT, "status", "project enrolled learn_into queued_turns problems"),
    (SECOND, "status", "project paused"),
    (PROJECT, "config", "review.timeout allow.team schedule.when"),
    (PROJECT, "schedule", "enabled installed when"),
    (WORK, "list", FACT),
    (WORK, "profile list", "name"),
    (PROJECT, "improve status", "id"),
    (PROJECT, "improve folder list", "name path description read_only"),
]
# Each hook command that is installed, and a payload like its agent's.
PROBES = """
import json
from sla import agents
from sla.install.plan import Plan
found = [(name, each) for name in agents.names() for each in agents.adapter(name).probes(Plan(".").site(name))]
print(json.dumps([{"agent": name, **vars(probe)} for name, probe in found]))
"""


def install(box):
    box.git("remote", "add", "origin", "https://example.com/acme/shop.git")
    init(box, *agents.names())
    init(box, "claude-code", "cursor", cwd=box.root / SECOND)
    box.sla("config", "set", "review.timeout", "77")
    box.sla("config", "set", "allow.team", "true")


def facts(box):
    write(Path(box.json("status")["scopes"][0]["path"], "memory/by-hand.md"), "Staging is reset every night.\n")
    Transcript(box).user("no, we use pnpm here: a second lockfile broke the deploy").reply("Noted.")
    details = ["--title=Use pnpm", "--why=A second lockfile broke the deploy.", "--triggers=install,npm"]
    pnpm = remember(box, "Install packages with pnpm, never npm.", *details, "--quote=we use pnpm", env=AS_MODEL)
    remember(box, "Use pnpm.", "--reinforces", pnpm, env={**AS_MODEL, "CLAUDE_CODE_SESSION_ID": "again"})
    say(box, "always answer in British English")
    remember(box, "Answer in British English.", "--scope=everywhere", "--type=user", "--quote=in British English")
    say(box, "always lead with the answer")
    remember(box, "Lead with the answer.", "--style", "--quote=lead with the answer")
    remember(box, "Prices are in € — store cents.", "--scope=team", "--paths=shop/**")
    say(box, "the API port is 8443")
    remember(box, "The API port is 8443.", "--replaces", remember(box, "The API port is 8080."), "--quote=port is 8443")
    box.sla("forget", remember(box, "Indent with tabs."))
    box.sla("pin", pnpm)
    box.sla("guard", "add", pnpm, "--command=npm install")
    remember(box, "Saved by mistake.")
    box.sla("undo")
    remember(box, "The second project deploys on Tuesdays.", cwd=box.root / SECOND)
    box.sla("pause", cwd=box.root / SECOND)
    aider.turn(box, "timestamps go in as UTC", aider.marker("Store timestamps in UTC.", quote="go in as UTC"))
    hook(box, "aider", "turn-end")
    assert hook(box, "claude-code", "PreToolUse", tool_name="Bash", tool_input={"command": "npm install"})


def skills(box):
    for name, scope in [("deploy", "repo"), ("triage", "everywhere"), ("onboard", "team"), ("old-way", "repo")]:
        box.sla("skill", "new", name, f"--description=Use when asked to {name}.", f"--scope={scope}", input="1. Go.")
    box.sla("skill", "archive", "old-way", "--reason=Replaced by deploy.")
    box.sla("skill", "show", "deploy", env=AS_MODEL)


def review(box):
    reviewer, words = Reviewer(box), "for a release: bump, changelog, tag, and never on a Friday"
    release = {
        "op": "workflow",
        "name": "cut-release",
        "description": "Use when releasing.",
        "steps": ["Bump.", "Tag."],
    }
    reviewer.answers({**release, "quote": words}, lesson("Never release on a Friday.", words), when=words)
    say(box, words, session_id="release")
    box.sla("review")
    box.sla("keeper")
    box.sla("config", "set", "review.command", "")


def proposals(box):
    write(box.project / "NOTES.md", "Old.\n")
    calls = filing.edit("NOTES.md", "Old.\n", "New.\n"), "skill('accepted')", "skill('rejected')", "skill('waiting')"
    edit, accepted, rejected, _ = filing.file(box, *calls)
    box.sla("proposals", "accept", accepted)
    box.sla("proposals", "reject", rejected, "--reason=Not needed.")
    box.sla("proposals", "defer", edit)
    remember(box, "Skip the tests.", "--scope=everywhere", env=AS_MODEL)
    box.sla("inbox", "add", input="Review: no floats for money, please.")


def sharing(box):
    box.sla("share", remember(box, "Migrations only go forward."))
    box.sla("share", "deploy")


def improve(box):
    reviewer, words = Reviewer(box), "a second lockfile broke the deploy"
    reviewer.answers(improving.finding("Agents reach for npm.", words), to=improving.STEPS["read"])
    box.sla("improve", "folder", "add", "notes", box.project / ".sla", "--description=The team's", "--read-only")
    write(Path(box.sla("improve", "priorities").stdout.splitlines()[0]), "Watch for slow tests.\n")
    box.sla("improve")
    box.sla("config", "set", "review.command", "")


def sync(box):
    box.sla("sync", "setup", box.root / keeping.REMOTE, "--key-file", env=keeping.PASSPHRASE)


def profiles(box):
    work = box.repo(WORK)
    box.sla("profile", "new", "work", "--folder", work)
    init(box, cwd=work)
    remember(box, "Invoices are never deleted.", cwd=work)


def waiting_turns(box):
    assert told(box, session_id="last")
    say(box, "a turn that no review has read yet", session_id="last")


STEPS = [install, facts, skills, review, proposals, sharing, improve, profiles, waiting_turns, sync]


def reading(box, folder, command, fields):
    printed = box.json(*command.split(), cwd=box.root / folder)
    rows = [
        {field: row[field] for field in fields.split()} for row in ([printed] if type(printed) is dict else printed)
    ]
    assert rows, f"`sla {command}` has nothing to show"
    return {"folder": folder, "command": command, "rows": rows}


def test_record_this_release(box):
    box.repo(SECOND)
    for name, text in ORIGINALS.items():
        write(box.root / name, text)
    for step in STEPS:
        step(box)
        assert box.settle()
    release = {
        "version": __version__,
        "originals": ORIGINALS,
        "readings": [reading(box, *each) for each in READINGS],
        "hooks": json.loads(box.run(sys.executable, "-c", PROBES).stdout),
        "files": keeping.pack(box),
    }
    box.sla("uninstall", "--all", "--yes")
    release["left_by_uninstall"] = keeping.outside_the_store(box)
    text = json.dumps(keeping.portable(box, release), indent=1, ensure_ascii=False)
    local = [REPO, sys.prefix, sys.base_prefix, box.root.parent, box.root.parent.parent.name, Path.home()]
    assert [location for location in local if f"{location}/" in text] == []
    write(Path(__file__).with_name("stores") / f"{__version__}.json", text + "\n")
