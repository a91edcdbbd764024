"""Agents, reviews and a keeper that work on one store at once, and a killer that ends their processes.

The seed fixes what each of them does, and which commands kill themselves at which write. It cannot fix how they
interleave, so a test may assert only what holds in every order.
"""

import ctypes
import json
import os
import queue
import random
import select
import shlex
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sla import agents
from sla.runtime import turns
from tests.adapters.test_aider import marker, turn
from tests.support import faulty
from tests.support.product import entry, write

CREW = ("claude-code", "codex", "cursor", "opencode", "aider", "claude-code", "codex", "cursor")
# Only a hang takes this long, however busy the machine is.
TIMEOUT = 900
PIDFD_OPEN, PIDFD_SEND_SIGNAL = 434, 424
# It learns every rule that follows "note:". Of the facts that the keeper shows it, it corrects the one whose file has
# moved, archives the one whose file is gone, and gives triggers to the others.
MODEL = r"""
import json, re, sys
prompt = sys.stdin.read()
rules = re.findall(r"note: (Service .*? port \d+\.)", prompt.partition("<conversation>")[2])
operations = [{"op": "remember", "type": "project", "text": rule, "quote": rule} for rule in dict.fromkeys(rules)]
for id, labels, text in re.findall(r"id: (\w+), scope: repo(.*)\n(.*)", prompt):
    if "src/routes.py" in text:
        operations.append({"op": "correct", "id": id, "text": text.replace("routes", "handlers"), "reason": "Moved."})
    elif "src/legacy.py" in text:
        operations.append({"op": "archive", "id": id, "reason": "It was deleted."})
    elif "needs triggers" in labels:
        operations.append({"op": "triggers", "id": id, "triggers": ["listener", "socket"], "reason": "It has none."})
print(json.dumps({"operations": operations}))
"""


def rule(number):
    """It names a file, so that the keeper asks git about it."""
    return f"Service s{number} is started by `src/app.py` on port {10_000 + number}."


def _system_call(*numbers):
    """A Python that was built for old kernels, as conda's is, has no `os.pidfd_open`."""
    if (result := ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


class Chaos:
    """`tried` has the folder of each rule, `promised` the rules that sla said it had taken, `saved` the ids it gave."""

    def __init__(self, box, seed):
        box.use_real_processes()
        self.box, self.seed = box, seed
        self.tried, self.promised, self.saved = {}, set(), {}
        self.kills, self.errors = [], []
        self._shots = queue.Queue()
        model = write(box.root / "model.py", MODEL)
        box.sla("config", "set", "review.command", shlex.join([sys.executable, "-IS", str(model)]))
        for setting in ("timeout", "daily_calls", "daily_characters"):
            box.sla("config", "set", f"review.{setting}", 10**9)

    def run(self, folders, count):
        crew = [Agent(self, number, folders[number % len(folders)]) for number in range(len(CREW))]
        with ThreadPoolExecutor(len(crew) + 2) as pool:
            killer = pool.submit(self._kill_on_demand)
            try:
                for job in [pool.submit(self._keep, count), *(pool.submit(agent.work, count) for agent in crew)]:
                    job.result()
            finally:
                self._shots.put(None)
            killer.result()
        return Counter(self.kills)

    def command(self, *args, dies_at=0, **options):
        """The output, or None if the command failed. `dies_at` counts its changes to the file system."""
        program = [sys.executable, faulty.__file__, "kill", dies_at] if dies_at else ["sla"]
        done = self.box.run(*program, *args, check=False, timeout=TIMEOUT, **options)
        if "broken" in done.stderr:
            self.kills.append("at a seeded write")
        elif done.returncode > 0:
            self.errors.append(done.stderr)
        return None if done.returncode else done.stdout

    def ask_for_a_kill(self, rng):
        """Kills follow the work and not the clock, so a slow machine gets as many as a quick one."""
        self._shots.put(random.Random(rng.random()))

    def _keep(self, count):
        rng = random.Random(f"{self.seed} keeper")
        for _ in range(count):
            self.command("keeper", dies_at=rng.choice([0, rng.randint(1, 60)]))

    def _kill_on_demand(self):
        while rng := self._shots.get():
            time.sleep(rng.random() / 5)
            if rng.random() < 0.5 and (writer := self._next_writer()):
                self._kill(writer, "in a transaction")
            elif running := self.box.processes():
                self._kill(rng.choice(running), "anywhere")

    def _next_writer(self):
        """A process picked blindly is nearly always still importing, where a kill proves little."""
        lock, deadline = self.box.home / ".sla/lock", time.monotonic() + 0.5
        while not lock.with_name("pending.json").exists():
            if time.monotonic() > deadline:
                return None
            time.sleep(0.001)
        rows = map(str.split, Path("/proc/locks").read_text().splitlines())
        return next((int(row[4]) for row in rows if row[1] == "FLOCK" and row[5].endswith(f":{lock.stat().st_ino}")), 0)

    def _kill(self, pid, where):
        # The handle is taken before the check, so an id that another process has taken over is never hit.
        with suppress(ProcessLookupError), open(_system_call(PIDFD_OPEN, pid, 0), "rb") as handle:
            if self.box.owns(pid):
                _system_call(PIDFD_SEND_SIGNAL, handle.fileno(), signal.SIGKILL, 0, 0)
                select.select([handle], [], [], TIMEOUT)
                self.kills.append(where)


class Agent:
    """One terminal: its hooks as its agent runs them, its model's saves, and now and then its user's commands."""

    def __init__(self, chaos, number, folder):
        self.chaos, self.box, self.number, self.folder = chaos, chaos.box, number, folder
        self.name, self.rng = CREW[number], random.Random(f"{chaos.seed} {number}")
        self.hooks, self.conversation = agents.hooks(self.name), f"talk-{number}"

    def work(self, count):
        self.hook("start")
        for step in range(count):
            text = rule(step * len(CREW) + self.number)
            self.chaos.tried[text] = self.folder
            self.chaos.ask_for_a_kill(self.rng)
            ways = [self.tell, self.dictate, self.save] if self.hooks.READS_STDIN else [self.write_history]
            ways[(step + self.number) % len(ways)](text)
            self.hook("turn-end")
            if self.rng.random() < 0.4:
                self.hook("end")
                self.conversation = f"talk-{self.number}-{step}"
                self.hook("start")
            if self.rng.random() < 0.3:
                self.command(self.rng.choice(["review", "review", "list", "doctor"]), writes=60)

    def tell(self, text):
        """Only the review can learn this one. A hook that replies has queued the turn."""
        if "sla: " in self.hook("prompt", prompt=f"note: {text}"):
            self.chaos.promised.add(text)

    def dictate(self, text):
        if turns.reminders()["saved"] in self.hook("prompt", prompt=f"remember: {text}"):
            self.chaos.promised.add(text)

    def save(self, text):
        """The review finds it too, and must not count it again."""
        self.tell(text)
        as_model = dict.fromkeys([self.hooks.VARIABLES[0], *self.hooks.CONVERSATION_VARIABLES], self.conversation)
        if reply := self.command("remember", text, "--type=project", "--quote", text, "--json", env=as_model):
            self.chaos.promised.add(text)
            self.chaos.saved[json.loads(reply)["id"]] = text

    def write_history(self, text):
        turn(self.box, f"it is so: {text}", marker(text, quote=text))
        self.chaos.promised.add(text)

    def command(self, *args, writes=20, **options):
        dies_at = self.rng.choice([0, self.rng.randint(1, writes)])
        return self.chaos.command(*args, dies_at=dies_at, cwd=self.folder, **options)

    def hook(self, kind, **payload):
        events = getattr(self.hooks, "EVENTS", {"start": "start", "turn-end": "turn-end"})
        event = next((name for name in events if events[name] == kind), None)
        if not event:
            return ""
        payload |= {"cwd": str(self.folder), "workspace_roots": [str(self.folder)]}
        payload |= dict.fromkeys(["session_id", "conversation_id"], self.conversation)
        # From a file, since a hook does not wait long for a pipe that a busy machine is slow to fill.
        given = write(self.box.root / f"payload-{self.number}", json.dumps(payload))
        line = f'exec <"$1"; {entry(self.name, event)}'
        done = self.box.run("sh", "-c", line, "sh", given, cwd=self.folder, check=False, timeout=TIMEOUT)
        assert done.returncode in (0, -signal.SIGKILL), done
        return done.stdout
