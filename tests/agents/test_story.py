"""Eight weeks with sla, from the installer in an empty home to the uninstall, with the real agents."""

import json

from tests.agents.test_terminals import start_claude_code, type_in
from tests.schedule.schedulers import Cron
from tests.support.installing import User, copy_of_source
from tests.support.model import Run, Say
from tests.support.product import read, texts, write
from tests.support.reviewing import lesson
from tests.support.sandbox import Sandbox
from tests.support.terminal import ENTER

PNPM, SESSIONS = "Install packages with pnpm, never npm.", "Session checks live in src/auth.py."
MOVED = "Session checks live in src/session.py."
RELEASE = {
    "op": "workflow",
    "name": "cut-release",
    "description": "Use when cutting a release.",
    "steps": ["Bump the version.", "Run `make changelog`.", "Push the tag."],
    "quote": "bump the version, make changelog, push the tag",
}
DRAFT = {"op": "skill", "description": RELEASE["description"], "steps": RELEASE["steps"]}
REVIEWER, DISTILLER, KEEPER = "You keep the memory of", "Turn the tellings below", "You are the memory keeper"
SETTINGS = '{\n    "model": "sonnet",\n    "permissions": {"allow": ["Bash(npm *)", "Bash(pnpm *)"]}\n}\n'
CRONTAB = b"30 6 * * * echo good morning\n"
PASSPHRASE = {"SLA_PASSPHRASE": "four words that nobody guesses"}


class Story:
    def __init__(self, box, agents, model, programs):
        self.box, self.model, self.programs = box, model, programs
        self.claude, self.codex, self.opencode = agents["claude-code"], agents["codex"], agents["opencode"]
        self.user, self.cron, self.source = User(box, "sh", programs), Cron(box), copy_of_source(box)
        self.user.has("uv")
        box.env["PATH"] = f"{self.user.sla.parent}:{box.env['PATH']}"
        write(box.home / ".profile", f'export PATH="{box.env["PATH"]}"\n')
        self.settings = write(box.home / ".claude/settings.json", SETTINGS)
        self.cron.table = CRONTAB
        write(box.project / "src/auth.py", "def check_session(request):\n    return request.user is not None\n")
        self.commit("Check sessions")
        for prompt in (REVIEWER, DISTILLER, KEEPER):
            self.answer(prompt)

    def answer(self, prompt, *operations):
        self.model.aside(prompt, Say(json.dumps({"operations": operations})))

    def commit(self, message):
        self.box.git("add", "--all")
        self.box.git("commit", "--quiet", "--message", message)

    def settle(self):
        assert self.box.settle(timeout=120)

    def changes(self):
        return self.box.git("status", "--porcelain", "--untracked-files=all").stdout.splitlines()

    def id_of(self, text):
        return next(fact["id"] for fact in self.box.json("list") if fact["text"] == text)

    def install(self):
        terminal = self.box.terminal("sh", self.source / "install.sh")
        terminal.wait_for("Which agents should share one memory?", timeout=180)
        terminal.send(ENTER)
        terminal.wait_for("Apply?")
        terminal.send(ENTER)
        assert terminal.finish(timeout=90) == 0, terminal.screen()
        assert "Your agents now share one memory." in terminal.screen()
        assert self.changes() == [] and self.cron.table != CRONTAB
        self.codex.approve_hooks()
        self.box.sla("doctor")
        # Most conversations here stand for a person's, though a script types them.
        self.box.sla("config", "set", "review.headless", "true")

    def correct(self):
        """The model saves one lesson in the turn. It overlooks the other, which the review finds."""
        self.answer(REVIEWER, lesson(SESSIONS, "session checks are in src/auth.py", type="project"))
        save = Run(f"sla remember '{PNPM}' --quote 'no, we use pnpm here'")
        self.model.script(save, Say("Switched to pnpm."), Say("Found them."))
        terminal = start_claude_code(self.box)
        type_in(terminal, "no, we use pnpm here")
        terminal.wait_for("Switched to pnpm.", timeout=90)
        type_in(terminal, "session checks are in src/auth.py")
        terminal.wait_for("Found them.", timeout=90)
        type_in(terminal, "/exit")
        terminal.finish()
        self.settle()
        assert sorted(texts(self.box)) == [PNPM, SESSIONS] and self.changes() == []

    def switch_agents(self):
        self.answer(REVIEWER)
        for agent in (self.codex, self.opencode):
            sent = agent.ask("Add a date library.").first.text
            assert [sent.count(PNPM), sent.count(SESSIONS)] == [1, 1]
        self.settle()

    def repeat_a_workflow(self):
        self.answer(REVIEWER, RELEASE)
        self.answer(DISTILLER, DRAFT)
        for agent in (self.claude, self.codex, self.opencode):
            assert self.box.json("proposals") == []
            agent.ask(f"To release: {RELEASE['quote']}.", Say("Released."))
            self.settle()
        self.answer(REVIEWER)

    def accept_the_skill(self):
        (proposal,) = self.box.json("proposals")
        assert (
            proposal["kind"] == "skill" and "make changelog" in self.box.sla("proposals", "show", proposal["id"]).stdout
        )
        self.box.sla("proposals", "accept", proposal["id"])
        loaded = self.codex.ask("Cut a release.", Run("cat .agents/skills/cut-release/SKILL.md"))
        assert "make changelog" not in loaded.first.text and "make changelog" in loaded.last.text
        assert self.changes() == []

    def guard_a_rule(self):
        self.ran = self.box.root / "ran"
        for program in ("npm", "pnpm"):
            write(self.box.bin / program, f'#!/bin/sh\necho "{program} $*" >> "{self.ran}"\n').chmod(0o755)
        self.box.sla("guard", "add", self.id_of(PNPM), "--command", "npm install")
        self.try_npm_first()

    def try_npm_first(self):
        write(self.ran, "")
        result = self.claude.ask("Add dayjs.", Run("npm install dayjs"), Run("pnpm add dayjs"))
        assert f"Rule: {PNPM}" in result.requests[1].text and read(self.ran) == "pnpm add dayjs\n"
        self.settle()

    def move_the_code_and_clean_up(self):
        id = self.id_of(SESSIONS)
        self.box.git("mv", "src/auth.py", "src/session.py")
        self.commit("Rename the module")
        self.answer(KEEPER, {"op": "correct", "id": id, "text": MOVED})
        assert [(each["id"], each["kind"]) for each in self.box.json("keeper")["findings"]] == [(id, "stale")]
        assert self.id_of(MOVED) == id
        # The whole repository moves too, and back.
        elsewhere = self.box.project.rename(self.box.root / "renamed project")
        assert self.claude.ask("Where are we?", cwd=elsewhere).first.text.count(MOVED) == 1
        self.settle()
        elsewhere.rename(self.box.project)

    def another_home(self, name):
        """With a clone of the project, and the sla that the installer put in place."""
        (self.box.root / name).mkdir()
        other = Sandbox(self.box.root / name, self.programs)
        other.link(self.user.sla)
        other.git("clone", "--quiet", self.host, other.root / "clone")
        other.project = other.root / "clone"
        other.sla("init", "--yes", "--agent=claude-code", "--no-review")
        return other

    def share(self):
        self.box.sla("share", self.id_of(MOVED))
        self.box.sla("share", "cut-release")
        assert self.changes() and all(line.startswith("?? .sla/") for line in self.changes())
        self.commit("Share what the agents have learned")
        self.host = self.box.root / "project.git"
        self.box.git("init", "--quiet", "--bare", "--initial-branch=main", self.host)
        self.box.git("remote", "add", "origin", self.host)
        self.box.git("push", "--quiet", "origin", "main")
        assert self.opencode.ask("Where are sessions checked?").first.text.count(MOVED) == 1
        teammate = self.another_home("teammate")
        assert texts(teammate) == [MOVED] and "make changelog" in teammate.sla("skill", "show", "cut-release").stdout

    def sync(self):
        remote = self.box.root / "memory.git"
        self.box.git("init", "--quiet", "--bare", remote)
        self.box.sla("sync", "setup", remote, env=PASSPHRASE)
        laptop = self.another_home("laptop")
        laptop.sla("sync", "setup", remote, env=PASSPHRASE)
        assert sorted(texts(laptop)) == [PNPM, MOVED]
        laptop.sla("remember", "Fares are in whole cents.")
        laptop.sla("sync")
        self.box.sla("sync")
        assert "Fares are in whole cents." in self.codex.ask("Price it.").first.text
        self.settle()
        assert laptop.settle()

    def upgrade(self):
        persona = self.box.home / ".sla/profiles/default/SOUL.md"
        write(persona, read(persona) + "\n- Answer in short sentences.\n")
        protocol = self.source / "templates/protocol.md"
        write(protocol, read(protocol) + "\nThis line is new.\n")
        installed = read(self.settings)
        self.user.install(self.source, "--yes")
        assert read(self.settings) == installed
        sent = self.codex.ask("Hello.").first.text
        assert [sent.count(text) for text in ("This line is new.", "Answer in short sentences.", PNPM)] == [1, 1, 1]
        self.try_npm_first()
        self.box.sla("doctor")
        assert PNPM in self.box.sla("report").stdout

    def uninstall(self):
        self.box.sla("uninstall", "--yes")
        assert read(self.settings) == SETTINGS and self.cron.table == CRONTAB and self.changes() == []
        assert not (self.box.home / ".codex/hooks.json").exists()
        for agent in (self.claude, self.codex, self.opencode):
            assert PNPM not in agent.ask("Hello.").first.text
        self.settle()
        assert PNPM in texts(self.box)
        assert not (self.box.home / ".sla/logs/faults.log").exists()


def test_eight_weeks(box, agents, model, programs):
    story = Story(box, agents, model, programs)
    story.install()
    story.correct()
    story.switch_agents()
    story.repeat_a_workflow()
    story.accept_the_skill()
    story.guard_a_rule()
    story.move_the_code_and_clean_up()
    story.share()
    story.sync()
    story.upgrade()
    story.uninstall()
