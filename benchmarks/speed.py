"""Whole-process times, as ratios within one run. Run it with the Python of an installed sla.

The things compared take turns, so that a busy machine slows them alike. Each figure is a median.
"""

import itertools
import json
import os
import statistics
import sys
import time

from scratch import Scratch, rows

from tests.support import stores

ROUNDS = 90
# A start hands the last conversation's turn to a detached review, which must not compete with what is timed next.
SETTLE_SECONDS = 0.4
PROMPTS = [row["prompt"] for row in rows("memory/recall.jsonl")]
BASELINE = [sys.executable, "-c", "import json, pathlib, re, sys; json.load(sys.stdin)"]


def entry(box: Scratch, event: str) -> list[str]:
    settings = json.loads((box.home / ".claude/settings.json").read_text(encoding="utf-8"))
    return ["sh", "-c", settings["hooks"][event][0]["hooks"][0]["command"]]


def timed(box: Scratch, argv: list[str], **payload: object) -> float:
    began = time.perf_counter()
    box.run(*argv, input=json.dumps({"cwd": str(box.project), **payload}))
    return time.perf_counter() - began


def store(size: int) -> Scratch:
    box = Scratch("claude-code")
    stores.fill(
        box.facts, itertools.islice(itertools.chain(stores.examples(with_triggers=True), stores.filler(size)), size)
    )
    assert len(box.json("list")) == size
    return box


def peak_megabytes(box: Scratch, **payload: object) -> float:
    """A small Python starts the hook, because a child's peak counts the memory of the process that forked it."""
    script = (
        "import os, sys; pid = os.spawnvp(os.P_NOWAIT, 'sh', sys.argv[1:]); "
        "print(os.wait4(pid, 0)[2].ru_maxrss, file=sys.stderr)"
    )
    text = json.dumps({"cwd": str(box.project), **payload})
    done = box.run(sys.executable, "-I", "-S", "-c", script, *entry(box, "UserPromptSubmit"), input=text)
    return int(done.stderr) / (1024**2 if sys.platform == "darwin" else 1024)


def hooks(small: Scratch, large: Scratch) -> None:
    times: dict[str, list[float]] = {}
    for n, prompt in enumerate(PROMPTS[:ROUNDS]):
        times.setdefault("baseline", []).append(timed(large, BASELINE))
        for size, box in ((100, small), (10_000, large)):
            times.setdefault(f"start {size}", []).append(timed(box, entry(box, "SessionStart"), session_id=str(n)))
            time.sleep(SETTLE_SECONDS)
            timed(box, BASELINE)  # Whatever runs first after a pause is slower.
            took = timed(box, entry(box, "UserPromptSubmit"), session_id=str(n), prompt=prompt)
            times.setdefault(f"prompt {size}", []).append(took)
    median = {name: statistics.median(values) for name, values in times.items()}
    assert "sla-recall" in large.hook("claude-code", "UserPromptSubmit", session_id="0", prompt="rollback runbook")
    print(f"baseline: {median['baseline'] * 1000:.1f} ms")
    print(f"prompt hook, 10,000 facts / baseline: {median['prompt 10000'] / median['baseline']:.2f} (at most 1.0)")
    print(f"prompt hook, 10,000 facts / 100 facts: {median['prompt 10000'] / median['prompt 100']:.2f} (at most 1.15)")
    print(f"prompt hook, peak memory: {peak_megabytes(large, session_id='1', prompt=PROMPTS[1]):.0f} MB (under 30)")
    print(f"conversation start, 10,000 facts / baseline: {median['start 10000'] / median['baseline']:.2f} (at most 3)")


def bad_input(box: Scratch) -> None:
    def prompt(text: str) -> str:
        return json.dumps({"cwd": str(box.project), "session_id": "bad", "prompt": text})

    cases = {"nested 100,000 deep": "[" * 100_000}
    cases |= {
        f"10 MB of {unit!r}": prompt(unit * (10_000_000 // len(unit))) for unit in ("word ", "key:", "x", "://a:")
    }
    cases["a corrupt cache of 10,000 facts"] = prompt("rollback runbook")
    for name, text in cases.items():
        if "corrupt" in name:
            (box.home / ".sla/profiles/default/cache/facts.sqlite").write_text("garbage" * 999)
        began = time.perf_counter()
        done = box.run(box.home / ".sla/hook", "claude-code", "UserPromptSubmit", input=text)
        assert not done.stderr
        print(f"prompt hook, {name}: {time.perf_counter() - began:.2f} s (under 2), replied: {bool(done.stdout)}")
    box.json("list")  # Waits for the rebuild that the hook has started.


def saves(small: Scratch, large: Scratch) -> None:
    texts = [fact["text"] for fact in stores.filler(20, seed=1)]
    pairs = [[timed(box, ["sla", "remember", text]) for box in (small, large)] for text in texts]
    few, many = map(statistics.median, zip(*pairs, strict=True))
    print(f"sla remember, 10,000 facts / 100 facts: {many / few:.2f} (at most 2), {few * 1000:.0f} ms at 100")


def imports() -> None:
    seconds = {}
    for size in (1_000, 10_000):
        box = Scratch("claude-code")
        stores.fill(box.home / "notes", stores.filler(size))
        seconds[size] = timed(box, ["sla", "import", str(box.home / "notes")])
        assert len(box.json("list")) > 0.99 * size
    print(f"sla import, 10,000 / 1,000: {seconds[10_000] / seconds[1_000]:.1f}, {seconds[10_000]:.0f} s in all")


if __name__ == "__main__":
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores")
    boxes = store(100), store(10_000)
    hooks(*boxes)
    saves(*boxes)
    imports()
    bad_input(boxes[1])
