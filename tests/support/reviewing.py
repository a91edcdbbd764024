"""A scripted `review.command`, and conversations for it to review."""

import json
import shlex
import sys
import time
import uuid
from datetime import UTC, datetime

from tests.support.product import profile, read, say, told, write

# It runs hundreds of times, and importing `json` and `subprocess` would make it take three times as long.
PROGRAM = """
import os, sys, time
folder, prompt = sys.argv[1], sys.stdin.read()
with open(f"{folder}/{time.time_ns()}.prompt", "w", encoding="utf-8") as file:
    file.write(prompt)
with open(f"{folder}/rules") as file:
    rules = eval(file.read())
fitting = [rule for rule in rules if rule["to"] in prompt and rule["when"] in prompt.partition("<conversation>")[2]]
rule = max(fitting, key=lambda rule: bool(rule["to"]), default={})
if "first" in rule:
    os.system("exec >&2; " + rule["first"])
print(rule.get("reply", '{"operations": []}'), file=sys.stderr if rule.get("code") else sys.stdout)
sys.exit(rule.get("code", 0))
"""


class Reviewer:
    def __init__(self, box):
        self.box, self.folder, self._rules = box, box.root / "reviewer", []
        program = write(self.folder / "reviewer.py", PROGRAM)
        self.answers()
        box.sla("config", "set", "review.command", shlex.join([sys.executable, "-IS", str(program), str(self.folder)]))

    def answers(self, *operations, when="", to="", **rule):
        """The latest rule whose `when` is in the conversation holds, unless one has `to`, a phrase of this prompt.

        It may set `reply`, `code`, and a command to run `first`.
        """
        self._rules.insert(0, {"when": when, "to": to, "reply": json.dumps({"operations": operations}), **rule})
        write(self.folder / "rules", ascii(self._rules))

    @property
    def prompts(self):
        """Those that have arrived once every detached process has ended."""
        assert self.box.settle()
        return self.prompts_so_far

    @property
    def prompts_so_far(self):
        return [read(path) for path in sorted(self.folder.glob("*.prompt"))]


def lesson(text, quote, **more):
    return {"op": "remember", "type": "feedback", "text": text, "quote": quote, **more}


def talk(box, *prompts, **payload):
    """Whole turns, as the hooks report them."""
    for prompt in prompts:
        say(box, prompt, **payload)
        told(box, "Stop", **payload)


def states(box):
    """How many turns are in each state."""
    counts = {folder.name: len(list(folder.glob("*.json"))) for folder in profile(box).glob("queue/*/")}
    return {state: count for state, count in counts.items() if count}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Transcript:
    """A conversation in Claude Code's format. Unless it is some days old, the hooks report its turns too."""

    def __init__(self, box, conversation="talk", *, days_ago=0, folder=None):
        self.box, self.conversation, self.days_ago, self.folder = box, conversation, days_ago, folder or box.project
        name = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(self.folder))
        self.path = write(box.home / ".claude/projects" / name / f"{conversation}.jsonl", "")

    def row(self, kind, **fields):
        when = datetime.fromtimestamp(time.time() - self.days_ago * 86_400, UTC).isoformat()
        row = {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": when, "cwd": str(self.folder), "entrypoint": "cli"}
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({**row, "sessionId": self.conversation, "isSidechain": False, **fields}) + "\n")
        return self

    def user(self, text):
        if not self.days_ago:
            say(self.box, text, session_id=self.conversation, cwd=self.folder)
        return self.row("user", message={"role": "user", "content": text}, origin={"kind": "human"})

    def interjects(self, text):
        typed = {"type": "queued_command", "prompt": text, "commandMode": "prompt", "origin": {"kind": "human"}}
        return self.row("attachment", attachment=typed)

    def reply(self, text):
        return self.row("assistant", message={"role": "assistant", "content": [{"type": "text", "text": text}]})

    def runs(self, command, output, *, failed=False):
        id = f"toolu_{uuid.uuid4().hex}"
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        content = f"Exit code 1\n{output}" if failed else output
        result = {"type": "tool_result", "tool_use_id": id, "content": content, "is_error": failed}
        self.row("assistant", message={"role": "assistant", "content": [call]})
        return self.row("user", message={"role": "user", "content": [result]}, toolUseResult={})
