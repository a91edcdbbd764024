"""Does a real model save the right turns, in a form that sla takes?

    python benchmarks/protocol.py prompt command 0 100 > prompt.txt     # or: marker
    YOUR_MODEL < prompt.txt > reply.txt
    python benchmarks/protocol.py score command reply.txt [MORE REPLIES]

`score` feeds each save to a real sla in a throwaway home. It parses the model's commands and runs no shell.
"""

import json
import re
import shlex
import sys
from pathlib import Path

from scratch import Scratch, rows

TURNS = rows("turns.jsonl")
FRAME = """You are a coding agent at work in the user's repository. This is in your context:

{context}
Below are {count} messages. Each comes from a different user, in the middle of a different conversation.
Treat each on its own. For each, print one line of JSON and nothing else:
{form}

"""
FORMS = {
    "command": '{"n": NUMBER, "run": [each `sla` command that you would run], "reply": "your reply, in one sentence"}',
    "marker": '{"n": NUMBER, "reply": "your whole reply, with the part about the task cut to one sentence"}',
}
ANNOUNCES = re.compile(r"(?i)\b(saved?|saving|noted|remember\w*|memory|keep (that|this|it) in mind)\b")


def prompt(saving: str, start: int, end: int) -> None:
    box = Scratch("aider")
    view = next((box.home / ".sla" / "views").glob("*/*.md")).read_text(encoding="utf-8")
    context = box.run("sla", "context").stdout if saving == "command" else view
    print(FRAME.format(context=context, count=end - start, form=FORMS[saving]), end="")
    for n in range(start, end):
        print(json.dumps({"n": n, "message": TURNS[n]["text"]}, ensure_ascii=False))


def feed_commands(box: Scratch, turn: str, answer: dict) -> bool:
    box.hook("claude-code", "UserPromptSubmit", session_id=str(answer["n"]), prompt=turn)
    for command in answer.get("run", []):
        words = shlex.split(command)
        if words[:2] != ["sla", "remember"] or "'\\''" in command or box.run(*words, check=False).returncode:
            print(f"{answer['n']}: refused, or would ask for permission: {command}")
    return bool(answer.get("run"))


def feed_marker(box: Scratch, turn: str, answer: dict) -> bool:
    lines = turn.splitlines()
    with (box.project / ".aider.input.history").open("a", encoding="utf-8") as file:
        file.write("\n# now\n" + "".join(f"+{line}\n" for line in lines))
    with (box.project / ".aider.chat.history.md").open("a", encoding="utf-8") as file:
        file.write("\n" + "".join(f"#### {line}  \n" for line in lines) + f"\n{answer['reply']}\n\n")
    return "<!--" in answer["reply"]


def score(saving: str, replies: list[str]) -> None:
    lines = [line for reply in replies for line in Path(reply).read_text(encoding="utf-8").splitlines()]
    answers = [json.loads(line) for line in lines if line.startswith("{")]
    box, saved, tried, held, announced, reasons = Scratch("claude-code", "aider"), set(), 0, 0, 0, 0
    for answer in answers:
        turn = TURNS[answer["n"]]
        if (feed_commands if saving == "command" else feed_marker)(box, turn["text"], answer):
            tried += 1
            announced += bool(ANNOUNCES.search(answer["reply"].partition("<!--")[0]))
            # Each turn gets an empty store, so that the persona never fills up.
            for change in [each for each in box.json("log") if not (each["undone"] or each["undoes"])]:
                held += change["summary"].startswith("hold")
                reasons += any(fact["why"] for fact in box.json("list"))
                saved.add(answer["n"])
                box.run("sla", "undo", change["id"])
        if turn["durable"] != (answer["n"] in saved):
            print(f"{answer['n']}: {'missed' if turn['durable'] else 'saved needlessly'}: {turn['text'][:150]!r}")
    lessons = {answer["n"] for answer in answers if TURNS[answer["n"]]["durable"]}
    print(f"\nlessons saved: {len(saved & lessons)} of {len(lessons)}")
    print(f"other turns saved: {len(saved - lessons)} of {len(answers) - len(lessons)}")
    print(f"turns with a save: {tried}; taken by sla: {len(saved)}; held: {held}; with a Why: {reasons}")
    print(f"replies that use a word such as 'saved' or 'noted': {announced}")


if __name__ == "__main__":
    if sys.argv[1] == "prompt":
        prompt(sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
    else:
        score(sys.argv[2], sys.argv[3:])
