"""Whole-process times, as ratios within one run. Run it with the Python of an installed sla.

The things compared take turns, so that a busy machine slows them alike. Each figure is a median. With `--cpu` it
compares processor time, which other work on the machine disturbs far less.
"""

import itertools
import json
import os
import resource
import statistics
import sys
import time

from scratch import Scratch, rows

from tests.support import stores

ROUNDS = 20
TARGETS = {
    "UserPromptSubmit": ("prompt hook", 0.7),
    "Stop": ("turn's end", 1.0),
    "SessionStart": ("conversation's start", 3),
}
PROMPTS = [row["prompt"] for row in rows("memory/recall.jsonl")]
BASELINE = [sys.executable, "-c", "import json, pathlib, re, sys; json.load(sys.stdin)"]


def entry(box: Scratch, event: str) -> list[str]:
    settings = json.loads((box.home / ".claude/settings.json").read_text(encoding="utf-8"))
    return ["sh", "-c", settings["hooks"][event][0]["hooks"][0]["command"]]


def clock() -> float:
    if "--cpu" not in sys.argv:
        return time.perf_counter()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(box: Scratch, argv: list[str], **payload: object) -> float:
    began = clock()
    box.run(*argv, input=json.dumps({"cwd": str(box.project), **payload}))
    return clock() - began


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


def conversation(box: Scratch, name: str, prompt: str) -> dict[str, float]:
    """The seconds of each hook in a conversation of one turn, and of the baseline beside it."""
    seconds = {}
    for event, payload in (("SessionStart", {}), ("UserPromptSubmit", {"prompt": prompt}), ("Stop", {})):
        timed(box, BASELINE)  # Whatever runs first after a pause is slower.
        seconds[f"baseline {event}"] = timed(box, BASELINE)
        seconds[event] = timed(box, entry(box, event), session_id=name, **payload)
        settle(box)
    return seconds


def settle(box: Scratch) -> None:
    """Wait for the review or the scan that a hook has started, which must not compete with what is timed next."""
    if not os.path.isdir("/proc/self"):
        time.sleep(1)
        return
    # Such a process works in sla's home.
    home = os.path.realpath(box.home / ".sla")
    while any(works_in(pid, home) for pid in os.listdir("/proc") if pid.isdigit()):
        time.sleep(0.02)


def works_in(pid: str, folder: str) -> bool:
    try:
        return os.readlink(f"/proc/{pid}/cwd") == folder
    except OSError:
        return False


def hooks(size: int, box: Scratch) -> None:
    rounds = [conversation(box, str(n), prompt) for n, prompt in enumerate(PROMPTS[:ROUNDS])]
    told = box.hook("claude-code", "SessionStart", session_id="new")
    told += box.hook("claude-code", "UserPromptSubmit", session_id="new", prompt="rollback runbook")
    assert "[rollback-runbook]" in told or size < len(stores.examples())
    print(f"{size:,} facts, baseline: {statistics.median(each['baseline Stop'] for each in rounds) * 1000:.1f} ms")
    for event, (name, target) in TARGETS.items():
        ratio = statistics.median(each[event] / each[f"baseline {event}"] for each in rounds)
        print(f"  {name} / baseline: {ratio:.2f} (at most {target})")
    print(f"  prompt hook, peak memory: {peak_megabytes(box, session_id='1', prompt=PROMPTS[1]):.0f} MB (under 30)")


def after_a_change(box: Scratch) -> None:
    """The first prompt after a save finds the hook's cache out of date."""
    ratios = []
    for fact in stores.filler(10, seed=2):
        box.run("sla", "remember", fact["text"])
        took = timed(box, entry(box, "UserPromptSubmit"), session_id="0", prompt="go on")
        settle(box)
        ratios.append(took / timed(box, BASELINE))
    print(f"first prompt after a change, 10,000 facts / baseline: {statistics.median(ratios):.2f}")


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
    boxes = {size: store(size) for size in (100, 10_000, 100_000)}
    for size, box in boxes.items():
        hooks(size, box)
    after_a_change(boxes[10_000])
    saves(boxes[100], boxes[10_000])
    imports()
    bad_input(boxes[10_000])
