"""Does a real model, given the shipped reviewer prompt, find the lessons and leave the other turns alone?

    python benchmarks/review.py 'COMMAND' [--first 200] [--last 400] [--per-call 20] [--list]

COMMAND is any `review.command`, and runs with your own home and variables. Each group of turns is one conversation in a
throwaway home, where a real sla queues it, asks, checks the reply and stores what it may.
"""

import argparse
import json
import os
import shlex
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from scratch import Scratch, rows

from sla.learn.authority import quotes


def review(turns: list[dict], command: str) -> tuple[list[list[str]], Counter]:
    """What was stored from each turn, and what that cost."""
    scratch = Scratch("claude-code")
    with_login = f"HOME={shlex.quote(os.path.expanduser('~'))} sh -c {shlex.quote(command)}"
    for key, value in {"enabled": "false", "timeout": "900", "command": with_login}.items():
        scratch.run("sla", "config", "set", f"review.{key}", value)
    for turn in turns:
        scratch.hook("claude-code", "UserPromptSubmit", session_id="talk", prompt=turn["text"])
    scratch.env = {**os.environ, **scratch.env, "PATH": f"{scratch.env['PATH']}:{os.environ['PATH']}"}
    scratch.env["SLA_HOME"] = str(scratch.home / ".sla")
    done = scratch.run("sla", "review", check=False)
    cost = Counter(scratch.json("status")["review"]["today"])
    cost.update(failed=bool(done.returncode), dropped=done.stdout.count("Dropped an operation"))
    entries = [json.loads(path.read_text()) for path in scratch.home.glob(".sla/profiles/*/journal/*.json")]
    saves = [(entry["source"].get("quote", ""), entry["summary"]) for entry in entries]
    return [[summary for quote, summary in saves if quotes(quote, turn["text"])] for turn in turns], cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--last", type=int, default=400)
    parser.add_argument("--per-call", type=int, default=20, choices=range(1, 21), metavar="1-20")
    parser.add_argument("--list", action="store_true", help="print each turn that was judged otherwise than its label")
    options = parser.parse_args()
    turns = rows("turns.jsonl")[options.first : options.last]
    groups = [turns[n : n + options.per_call] for n in range(0, len(turns), options.per_call)]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda group: review(group, options.command), groups))
    judged = list(zip(turns, (saves for group, _ in outcomes for saves in group), strict=True))
    for label, is_lesson in (("Lessons learned", True), ("Other turns that left something", False)):
        found = [bool(saves) for turn, saves in judged if turn["durable"] == is_lesson]
        print(f"{label}: {sum(found)} of {len(found)} ({sum(found) / max(1, len(found)):.1%})")
    cost = sum((cost for _, cost in outcomes), Counter())
    print(f"Failed calls: {cost.pop('failed', 0)}. Dropped operations: {cost.pop('dropped', 0)}.")
    print("Per 100 turns:", ", ".join(f"{amount * 100 / len(turns):,.0f} {name}" for name, amount in cost.items()))
    for number, (turn, saves) in enumerate(judged if options.list else (), options.first):
        if turn["durable"] != bool(saves):
            print(f"{number} {'missed' if turn['durable'] else saves}: {turn['text'][:300]!r}")


if __name__ == "__main__":
    main()
