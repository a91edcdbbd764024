"""A scripted model for `sla improve`, which can name the ids that its prompt shows."""

import json
import shlex
import sys
import time

from tests.history.transcripts import Claude
from tests.support.product import profile, read, write

STEPS = {
    "read": "You are studying",
    "audit": "You are auditing",
    "reconcile": "Several readers",
    "prioritise": "You decide what",
}
# Like the one in `reviewing.py`, it imports little so as to start quickly.
PROGRAM = """
import os, sys, time
folder, prompt = sys.argv[1], sys.stdin.read()
with open(f"{folder}/{time.time_ns()}.prompt", "w", encoding="utf-8") as file:
    file.write(prompt)
with open(f"{folder}/rules") as file:
    rules = eval(file.read())
rule = next((rule for rule in rules if rule["step"] in prompt[:60] and rule["when"] in prompt), {})
if "first" in rule:
    os.system("exec >&2; " + rule["first"])
def id_of(found):
    tagged = re.search(r"<(?:ledger-entry|new-finding|on-trial)>\\n(\\w+)\\b[^\\n]*" + found[1], prompt)
    return tagged[1] if tagged else "unshown"
reply = rule.get("reply", '{"operations": []}')
if "@" in reply:
    import re
    reply = re.sub("@(.*?)@", id_of, reply)
print(reply, file=sys.stderr if rule.get("code") else None)
sys.exit(rule.get("code", 0))
"""


class Model:
    def __init__(self, box):
        self.box, self.folder, self._rules = box, box.root / "model", []
        self.command = [sys.executable, "-IS", str(write(self.folder / "model.py", PROGRAM)), str(self.folder)]
        write(self.folder / "rules", "[]")
        self.configure()

    def configure(self, **limits):
        lines = ["[review]", "enabled = false", f"command = {json.dumps(shlex.join(self.command))}", "[improve]"]
        write(self.box.home / ".sla/config.toml", "\n".join([*lines, *(f"{k} = {v}" for k, v in limits.items()), ""]))

    def answers(self, step, *operations, when="", **rule):
        """The latest rule that fits holds. `@words@` is the id of what the prompt shows with these words."""
        reply = json.dumps({"operations": operations})
        self._rules.insert(0, {"step": STEPS[step], "when": when, "reply": reply, **rule})
        write(self.folder / "rules", ascii(self._rules))

    def prompts(self, step=""):
        found = map(read, sorted(self.folder.glob("*.prompt")))
        return [each for each in found if STEPS.get(step, "") in each[:60]]

    def run(self, *arguments, **options):
        """Forgets the earlier prompts, and returns the run."""
        for path in self.folder.glob("*.prompt"):
            path.unlink()
        return self.box.json("improve", *arguments, **options)

    def sent(self, step=""):
        return "\n".join(self.prompts(step))


def talk(box, id, *turns, days_ago=1, folder=None, **more):
    conversation = Claude(box, id, folder)
    for turn in turns:
        conversation.user(turn, at=time.time() - days_ago * 86_400, **more)
    return conversation


def finding(summary, *quotes, **more):
    return {"op": "finding", "summary": summary, "examples": [{"quote": quote} for quote in quotes], **more}


def propose(words, **more):
    said = {"title": f"Mend {words}", "benefit": "Less to repeat.", "verify": "It does not come up again."}
    return {"op": "propose", "findings": [f"@{words}@"], **said, **more}


def edit(file, old, new, **more):
    return {"file": file if file[0] == "~" or ":" in file else f"café-project/{file}", "old": old, "new": new, **more}


def reasons(run):
    return [each["reason"] for each in run["dropped"]]


def progress(box):
    return profile(box) / "improve/progress.json"
