"""Many conversations at once on a busy machine: does every save land, and does each conversation get its context?

Run it with the Python of an installed sla. An argument gives the number of busy processes for each core.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from scratch import Scratch

CONVERSATIONS = 30
RULE = "Fares are in cents."
TIMEOUT_SECONDS = 60


def converse(box: Scratch, number: int) -> tuple[str, float]:
    """What the conversation's start and first prompt were told, and how long the slower of the two took."""
    told, slowest = "", 0.0
    prompt = f"remember: Table t{number} belongs to team {number}."
    for event, payload in (("SessionStart", {}), ("UserPromptSubmit", {"prompt": prompt})):
        began = time.monotonic()
        told += box.hook("claude-code", event, session_id=str(number), **payload)
        slowest = max(slowest, time.monotonic() - began)
    return told, slowest


def saved(box: Scratch) -> int:
    """Read from the files, since any command would take in what the hooks have left undone."""
    return len(list(box.facts.glob("*table-*.md")))


def main(busy_per_core: int) -> None:
    box = Scratch("claude-code")
    box.run("sla", "remember", RULE)
    spin = [sys.executable, "-I", "-S", "-c", "while True: pass"]
    busy = [subprocess.Popen(spin) for _ in range(busy_per_core * (os.cpu_count() or 1))]
    try:
        began = time.monotonic()
        with ThreadPoolExecutor(CONVERSATIONS) as pool:
            results = list(pool.map(lambda number: converse(box, number), range(CONVERSATIONS)))
        while saved(box) < CONVERSATIONS and time.monotonic() < began + TIMEOUT_SECONDS:
            time.sleep(0.2)
        landed, seconds = saved(box), time.monotonic() - began
    finally:
        for process in busy:
            process.kill()
            process.wait()
    counts = []
    for number, (told, _) in enumerate(results):
        later = box.hook("claude-code", "UserPromptSubmit", session_id=str(number), prompt="go on")
        counts.append((told + later).count("<sla-context>") if RULE in told + later else 0)
    figures = {
        "busy processes": len(busy),
        "saves that landed": landed,
        "seconds until they had": round(seconds, 1),
        "had the context under load": sum(RULE in told for told, _ in results),
        "had it exactly once by the next prompt": counts.count(1),
        "seconds of the slowest hook": round(max(slowest for _, slowest in results), 1),
    }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
