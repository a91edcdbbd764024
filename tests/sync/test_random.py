"""Three machines save, edit, forget and sync in a random order. SLA_SYNC_SEEDS=N runs more seeds."""

import os
import random
import re
from pathlib import Path

import pytest

from sla.sync.mirror import BRANCH
from tests.support.product import read, write
from tests.sync.machines import converge

STEPS = 60
BACKUP = "refs/backup"
_WORD = re.compile(r"zq\d+")


class World:
    """Each deed writes a word that was never used before. It must survive, unless a user who saw it took it away."""

    def __init__(self, fleet, seed):
        self.fleet, self.rng, self.number = fleet, random.Random(seed), 0
        self.owed, self.forgotten, self.purged = set(), set(), set()
        fleet.git("update-ref", BACKUP, BRANCH)

    def word(self):
        self.number += 1
        self.owed.add(f"zq{self.number}")
        return f"zq{self.number}"

    def pick(self, machine):
        """Mostly among the oldest, so that machines collide."""
        facts = sorted(machine.facts().values(), key=lambda fact: int(fact["title"].split()[-1]))
        return self.rng.choice(facts[:3]) if facts else None

    def save(self, machine):
        # Every such fact is given the same file name.
        text = f"The job that runs at night needs the flag {self.word()}."
        title = f"The job that runs at night {self.number}"
        machine.remember(text, "--title", title, "--why", f"It failed with {self.word()}.")

    def write_by_hand(self, machine):
        path = self.rng.choice([machine.scope, machine.profile]) / f"memory/notes-{self.rng.randrange(3)}.md"
        if not path.exists():
            write(path, f"# Note {self.number}\n\nAsk for {self.word()} first.\n\n**Why:** It has {self.word()}.\n")

    def edit(self, machine):
        if fact := self.pick(machine):
            old = _WORD.search(fact[self.rng.choice(["text", "why"])])[0]
            self.owed.discard(old)
            write(path := Path(fact["path"]), re.sub(rf"{old}\b", self.word(), read(path)))

    def forget(self, machine):
        if fact := self.pick(machine):
            machine.sla("forget", fact["path"])
            # An id that is made from a file's name comes back with the next file of that name.
            self.forgotten |= {fact["id"]} if fact["title"].startswith("The job") else set()

    def purge(self, machine):
        if (fact := self.pick(machine)) and fact["title"].startswith("The job"):
            machine.sla("forget", fact["id"], "--purge")
            self.purged.add((fact["id"], fact["title"]))

    def reinforce(self, machine):
        if fact := self.pick(machine):
            machine.sla("weaken", fact["path"])
            model = {"CLAUDECODE": "1", "CLAUDE_CODE_SESSION_ID": str(self.rng.random())}
            if fact["title"].startswith("The job"):
                machine.remember(fact["text"], "--reinforces", fact["id"], **model)

    def style(self, machine):
        path = machine.profile / "SOUL.md"
        write(path, f"{read(path)}- Say {self.word()}.\n")

    def sync(self, machine):
        """If it leaves a note that lets the next sync stop early, a full one must find nothing to do."""
        note = machine.profile / "sync/idle"
        note.unlink(missing_ok=True)
        machine.sync()
        if note.exists():
            head = self.fleet.head
            note.unlink()
            assert not any(machine.sync().values()) and self.fleet.head == head

    def lose_the_latest_pushes(self, machine):
        self.fleet.git("update-ref", BRANCH, BACKUP)
        machine.sync("repair")
        self.fleet.git("update-ref", BACKUP, BRANCH)


def everything(machine):
    facts = [*machine.json("list"), *machine.json("list", "--archived")]
    fields = ("id", "archived", "title", "text", "why", "count")
    return sorted((*(fact[key] for key in fields), Path(fact["path"]).name) for fact in facts)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SLA_SYNC_SEEDS", 3))))
def test_three_machines_end_with_equal_stores_and_nothing_lost(fleet, seed):
    machines = [fleet.machine(name) for name in "abc"]
    world = World(fleet, seed)
    weights = {"save": 3, "write_by_hand": 2, "edit": 8, "forget": 2, "purge": 0.5, "reinforce": 1, "style": 1}
    weights |= {"sync": 10, "lose_the_latest_pushes": 0.4}
    titles = {}
    for deed in world.rng.choices(list(weights), list(weights.values()), k=STEPS):
        machine, before = world.rng.choice(machines), set(world.owed)
        getattr(world, deed)(machine)
        for fact in machine.json("list") if deed in ("save", "edit") else ():
            titles |= dict.fromkeys(
                set(_WORD.findall(fact["text"] + fact["why"])) & (world.owed - before), fact["title"]
            )
    converge(*machines), converge(*machines)

    stores = [(everything(machine), read(machine.profile / "SOUL.md")) for machine in machines]
    assert stores[0] == stores[1] == stores[2]
    erased = {word for word, title in titles.items() if title in {title for _, title in world.purged}}
    assert world.owed - erased - set(_WORD.findall(str(stores[0]))) == set()
    assert machines[0].facts().keys() & world.forgotten == set()
    assert {row[0] for row in stores[0][0]} & {id for id, _ in world.purged} == set()
    head = fleet.head
    assert [machine.sync()["received"] for machine in machines] == [0, 0, 0] and fleet.head == head
