"""Scores recall on the example prompts, in this process and in a throwaway SLA_HOME."""

import os
import random
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from sla.core.workspace import Workspace
from sla.runtime import search
from sla.store.store import Store
from tests.support import stores


def _top_three(facts, prompts, find=search.relevant):
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, SLA_HOME=home):
        stores.fill(Path(Workspace().profile.path("memory")), facts)
        store = Store(Workspace().locate(home))
        found = [[fact.id for fact in store.at_rows(find(store, each["prompt"]))[:3]] for each in prompts]
        store.close()
    return found


def recall(size, folder=stores.MEMORY_DATA, *, with_triggers=False, with_titles=True):
    """For each kind of prompt, how many found their fact; for "none", how many got anything. And the rest, as text."""
    facts, prompts = stores.examples(folder, with_triggers=with_triggers), stores.rows("recall.jsonl", folder)
    facts = facts if with_titles else [{**fact, "title": ""} for fact in facts]
    if size >= len(facts):
        answers = _top_three([*facts, *stores.filler(size - len(facts))], prompts)
    else:
        answers, rng = [], random.Random(0)
        for prompt in prompts:
            # Its own facts, and others drawn at random.
            drawn = sorted(rng.sample(facts, len(facts)), key=lambda fact: fact["id"] not in prompt["relevant"])
            answers += _top_three(drawn[:size], [prompt])
    counts, errors = Counter(), []
    for prompt, found in zip(prompts, answers, strict=True):
        is_counted = bool(found if prompt["kind"] == "none" else set(found) & set(prompt["relevant"]))
        counts[prompt["kind"]] += is_counted
        if is_counted == (prompt["kind"] == "none"):
            errors.append(f"{prompt['kind']}: {prompt['prompt'][:90]!r} got {found}, not {prompt['relevant']}")
    return counts, errors


def related(pairs, folder=stores.MEMORY_DATA):
    """For how many pairs the first rule is among those related to the second, with the example facts as rivals."""
    facts = [
        {"id": f"pair-{n}", "type": "project", "title": "", "text": p["a"], "why": ""} for n, p in enumerate(pairs)
    ]
    answers = _top_three(
        [*facts, *stores.examples(folder)], [{"prompt": pair["b"]} for pair in pairs], search.overlapping
    )
    return sum(f"pair-{n}" in found for n, found in enumerate(answers))
