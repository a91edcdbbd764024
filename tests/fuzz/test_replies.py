"""Models' replies: finding the operations, and then every command that acts on them."""

import json
import shlex
from itertools import count

import pytest

from sla.core.workspace import Workspace
from sla.llm.replies import UnusableError, operations
from sla.runtime import turns
from tests.support.fuzzing import ODD, chances, mutated, naming, reshaped, soup, superlinear
from tests.support.in_process import run
from tests.support.product import init, write

PROMPT = 'Reply with {"operations": [...]}, or with {"operations": []} if nothing was taught.'
PIECES = [
    *'{}[]",:\\ \na',
    '{"',
    '{"a":',
    '"operations"',
    '{"operations":[',
    '{"operations":[1]}',
    "```json\n",
    "<think>",
]
PROSE = ["Here it is", "Done.", ": ", "\n", "```", "```json\n", '"', "'", "{braces}", "}", "]", '{"a": 1}', "é", " "]
SAID = "we always pay in integer cents"
STEPS = ["Bump the version.", "Run make changelog.", "Tag the commit."]


def answer(chance):
    found = [{"op": "x", "text": soup(chance, PIECES + ODD)} for _ in range(chance.randint(1, 3))]
    options = {"indent": chance.choice([None, 2]), "ensure_ascii": chance.random() < 0.5}
    return found, json.dumps({"operations": found}, **options)


def test_the_answer_is_found_amid_prose_and_never_in_a_part_of_itself():
    for chance in chances(1_000):
        found, text = answer(chance)
        before = soup(chance, PROSE)
        with naming(reply := f"{before}{text}{soup(chance, PROSE)}"):
            assert operations(reply, PROMPT) == found
        with naming(reply := before + text[: chance.randrange(len(text))]), pytest.raises(UnusableError):
            operations(reply, PROMPT)


def test_any_reply_is_what_json_reads_or_is_unusable():
    for chance in chances(2_000):
        with naming(text := mutated(chance, answer(chance)[1], PIECES)):
            try:
                expected = json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
            except ValueError:
                expected = None
            expected = expected.get("operations") if isinstance(expected, dict) else None
            try:
                found = operations(text, PROMPT)
            except UnusableError:
                assert not isinstance(expected, list)
            else:
                assert isinstance(found, list) and expected in (None, found)


def test_no_reply_takes_more_than_linear_time():
    frames = ["@", '{"operations": [@]}', '{"operations": ["@"]}']
    assert superlinear(lambda text: operations(text, PROMPT), PIECES, frames, [UnusableError]) == []


@pytest.fixture
def replies(box, inside):
    """Sets the model's next reply to these operations, each with a field or two missing or of the wrong kind."""
    init(box, args=["--no-review"])
    run("config", "set", "review.command", shlex.join(["cat", str(box.tmp / "reply")]))

    def reply(chance, sound, most):
        odd = [reshaped(chance, each) for each in chance.choices(sound, k=most)]
        odd = [reshaped(chance, each) if chance.random() < 0.3 else each for each in odd]
        write(box.tmp / "reply", json.dumps({"operations": odd}))
        return odd

    return reply


def new_fact(number):
    text = f"Service{number} keeps its ledger{number} in vault{number}."
    return json.loads(run("remember", text, "--json"))["id"]


def is_sound():
    return all(fact["text"] for fact in json.loads(run("list", "--json"))) and "skipped" not in run("status")


def test_the_review_applies_or_drops_operations_of_any_shape(box, replies):
    run("skill", "new", "ship", "--description", "Use when shipping.", input="1. Tag it.\n")
    actions = set()
    for number, chance in enumerate(chances(12)):
        id, lesson = new_fact(number), {"text": "Pay in integer cents.", "why": "Floats.", "triggers": ["money"]}
        sound = [
            {"op": "remember", "type": "feedback", "scope": "repo", "title": "Cents", "paths": ["a/**"], **lesson},
            {"op": "replace", "id": id, **lesson},
            *({"op": op, "id": id, "reason": "So."} for op in ("reinforce", "weaken", "retract", "counterexample")),
            {"op": "persona", "text": "Talk in cents."},
            {"op": "guard", "id": id, "guards": ["command: pay float"]},
            {"op": "workflow", "name": "pay", "description": "Use when paying.", "steps": STEPS, "confidence": 0.9},
            {"op": "patch", "skill": "ship", "file": "SKILL.md", "old": "Tag it.", "new": "Pay.", "why": "So."},
        ]
        with naming(replies(chance, [{**each, "quote": SAID} for each in sound], 20)):
            turns.add(
                Workspace().profile,
                Workspace().locate().project.id,
                "claude-code",
                f"talk-{number}",
                f"No, {SAID}, /ship {number}",
            )
            actions.update(word for word in ("created", "dropped") if word in run("review", "--json") + log(box))
            assert is_sound()
    assert actions == {"created", "dropped"}


def log(box):
    return "".join(path.read_text() for path in box.home.glob(".sla/logs/review*"))


def test_the_keeper_applies_or_drops_operations_of_any_shape(box, replies):
    numbers = count()
    for chance in chances(8):
        ids = [new_fact(next(numbers)) for _ in range(3)]
        sound = [
            {"op": "correct", "id": ids[0], "text": "It keeps its ledger elsewhere."},
            *({"op": op, "id": ids[1]} for op in ("archive", "keep")),
            *({"op": op, "ids": ids[1:], "text": "They keep ledgers."} for op in ("merge", "contradiction")),
            {"op": "triggers", "id": ids[0], "triggers": ["money", "books"]},
            {"op": "procedure", "id": ids[2], "name": "keep-books", "steps": STEPS},
            {"op": "fold", "skills": ["a", "b"], "name": "c", "description": "Use when.", "body": "1. Go."},
        ]
        with naming(replies(chance, [{**each, "reason": "So."} for each in sound], 18)):
            assert "findings" in json.loads(run("keeper", "--json")) and is_sound()
    assert "dropped" in log(box)


def test_the_inbox_proposes_or_drops_rules_of_any_shape(box, replies):
    for number, chance in enumerate(chances(8)):
        id = json.loads(run("inbox", "add", "--json", input=f"Note {number}: {SAID}."))["id"]
        run("inbox", "categorize", id, "rules")
        rule = {"op": "rule", "text": f"Pay in cents{number}.", "why": "So.", "triggers": ["a"], "quote": SAID}
        with naming(replies(chance, [{**rule, "target": "AGENTS.md"}, {**rule, "target": "memory"}], 20)):
            run("inbox", "propose", id)
    assert json.loads(run("proposals", "--json"))


def test_the_distiller_drafts_or_drops_a_skill_of_any_shape(box, replies):
    run("config", "set", "skills.repeats", "1")
    lists = {name: ["Never on a Friday."] for name in ("when", "examples", "caveats", "tags")}
    for number, chance in enumerate(chances(8)):
        steps = [f"{verb}{number} the {noun}{number}." for verb, noun in (("Mix", "a"), ("Bake", "b"), ("Cut", "c"))]
        skill = {"op": "skill", "description": "Use when baking.", "steps": steps, "references": {"a": "B."}, **lists}
        with naming(replies(chance, [skill], 1)):
            run("remember", " ".join(f"{n}. {step}" for n, step in enumerate(steps, 1)), "--workflow", f"w{number}")
            run("review")
    assert any(each["kind"] == "skill" for each in json.loads(run("proposals", "--json")))
