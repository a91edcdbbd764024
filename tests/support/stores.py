"""Stores of any size, for tests and benchmarks: the example facts among seeded filler."""

import json
import random
from pathlib import Path

from sla.store import fact_file

MEMORY_DATA = Path(__file__).parent.parent / "data" / "memory"
_SYLLABLES = "ka zu ro mi ten vol shi bra dex lo qua nim pha tor gel wix".split()  # noqa: SIM905
_VERBS = "read write send check retry cache log build deploy validate queue sort load update merge test".split()  # noqa: SIM905
_NOUNS = """table file job request user report branch token config schema page event batch record index class image port
    column endpoint message folder model error header service script query worker client""".split()  # noqa: SIM905
_SHAPES = [
    "In {a}, always {v} the {n} before you {w} the {b} {m}.",
    "The {a} {n} is owned by the {b} team; {v} it through the {m}.",
    "Never {v} a {a} {n} from the {b} {m} without a flag.",
    "{a} keeps each {n} for {k} days, and {b} has to {v} the {m}.",
]


def rows(name, folder=MEMORY_DATA):
    return [json.loads(line) for line in (folder / name).read_text(encoding="utf-8").splitlines()]


def examples(folder=MEMORY_DATA, *, with_triggers=False):
    triggers = {row["id"]: row["triggers"] for row in rows("triggers.jsonl", folder)} if with_triggers else {}
    return [{**fact, "triggers": triggers.get(fact["id"], "")} for fact in rows("facts.jsonl", folder)]


def filler(count, seed=0):
    """Rules about invented systems, in the everyday words that prompts use too."""
    rng = random.Random(seed)
    for number in range(count):
        a, b = ("".join(rng.choices(_SYLLABLES, k=3)) for _ in range(2))
        (v, w), (n, m) = rng.sample(_VERBS, 2), rng.sample(_NOUNS, 2)
        text = rng.choice(_SHAPES).format(a=a, b=b, v=v, w=w, n=n, m=m, k=rng.randrange(2, 400))
        why = f"The {b} {rng.choice(_NOUNS)} broke once."
        yield {"id": f"filler-{number}", "type": "feedback", "title": f"{a} {n}", "text": text, "why": why}


def fill(folder, facts):
    folder.mkdir(parents=True, exist_ok=True)
    for fact in facts:
        metadata = {key: fact[key] for key in ("id", "type", "title")}
        metadata["triggers"] = fact_file.split_list(fact.get("triggers", ""))
        content = fact_file.render(fact["id"], fact["text"], fact["why"], "", metadata)
        (folder / f"{fact['id']}.md").write_text(content, encoding="utf-8")
