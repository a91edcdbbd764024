"""The hook before a tool call, as a ratio to the prompt hook's baseline. Run it with the Python of an installed sla."""

import json
import os
import statistics
import sys

from scratch import Scratch
from speed import BASELINE, entry, store, timed

ROUNDS = 40
CODE = "export const total = items.reduce((sum, item) => sum + item.price, 0)\n" * 100
CALLS = {
    "a command": ("Bash", {"command": "cd web && git -C .. status --short | head -5; pnpm test 2>&1 | tee out.log"}),
    "a command that is denied": ("Bash", {"command": "cd web && git verb198 --hard"}),
    "a write of 7 KB": ("Write", {"file_path": "src/cart/total.ts", "content": CODE}),
}


def guarded(size: int, guards: int) -> Scratch:
    """A store of this size, in which so many facts have a guard, a third of each kind."""
    box = store(max(size - guards, 1))
    for n in range(guards):
        guard = (f"command: git verb{n} --hard", f"path: src/**/*.gen{n}.ts", f"text: legacy{n}(")[n % 3]
        (box.facts / f"guarded-{n}.md").write_text(f'---\nguards: ["{guard}"]\n---\nRule {n}.\n', encoding="utf-8")
    assert len(box.json("guard", "list")) == guards
    return box


def starts_python(box: Scratch) -> bool:
    return " -I -S " in box.run("sh", "-x", box.home / ".sla/hook", "claude-code", "PreToolUse", input="{}").stderr


if __name__ == "__main__":
    print(f"Python {sys.version.split()[0]}, {os.cpu_count()} cores")
    boxes = {
        "no guard": guarded(100, 0),
        "200 guards": guarded(200, 200),
        "200 guards among 10,000 facts": guarded(10_000, 200),
    }
    ratios: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        for label, box in boxes.items():
            baseline = timed(box, BASELINE)
            for name, (tool, given) in CALLS.items():
                took = timed(box, entry(box, "PreToolUse"), tool_name=tool, tool_input=given)
                ratios.setdefault(f"{label}, {name}", []).append(took / baseline)
    for label, values in ratios.items():
        print(f"{label} / baseline: {statistics.median(values):.2f} (at most 0.7)")
    for label, box in boxes.items():
        replies = [box.hook("claude-code", "PreToolUse", tool_name=t, tool_input=given) for t, given in CALLS.values()]
        print(f"{label}: starts Python: {json.dumps(starts_python(box))}, denies: {sum(map(bool, replies))} of 3")
