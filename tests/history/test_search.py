import time

from tests.history.transcripts import KEY, Claude, Codex, project_id
from tests.support.product import AS_MODEL, fails, init, write

SAID = [
    "Install with --frozen-lockfile, never without",
    "the lockfile is frozen",
    "rename foo_bar and drop waitForTimeout",
    "Le café déploie",
    "请不要使用全局变量，我喜欢猫",
    "テストはpytestで実行して",
    "обнови зависимости",
    "We deployed on Fridays",
    "NOT this OR that",
]
QUERIES = {
    "--frozen-lockfile": [0],
    "frozen lockfile": [0, 1],
    '"lockfile is"': [1],
    "never": [0],
    "foo_bar": [2],
    "timeout": [2],
    "WAITFORTIMEOUT": [2],
    "cafe deploie": [3],
    "cafe\u0301": [3],
    "全局变量": [4],
    "猫": [4],
    "全量": [],
    "pytestで実行": [5],
    "зависимость": [6],
    "deploying friday": [7],
    "NOT this OR": [8],
    'user: NEAR(a b) "* ^ {': [],
    "\ud800 \0 frozen-lockfile": [0],
    "?!": [],
}


def test_queries(box, history):
    talk = Claude(box)
    for text in SAID:
        talk.user(text)
    history.update()
    assert {query: sorted(SAID.index(hit.snippet) for hit in history.search(query)) for query in QUERIES} == QUERIES


def test_a_persons_words_come_first_and_the_snippet_shows_the_match(box, history):
    filler = "other words\n" * 100
    Claude(box).call("grep fares").result("none").reply("The fares.").user("the fares")
    Claude(box, "long").user(f"rounding {filler} we rounded the prices down {filler}")
    history.update()
    assert [hit.role for hit in history.search("fares")] == ["user", "assistant", "tool"]
    (hit,) = history.search("price rounding")
    assert "we rounded the prices down" in hit.snippet and len(hit.snippet) < 210 and "\n" not in hit.snippet


def test_conversations(box, history):
    now = time.time()
    Claude(box, "old").user("one", at=now - 900).reply("late", at=now - 10)
    Claude(box, "a").user("two", at=now - 50, entrypoint="sdk-cli").user("resumed by hand", at=now - 20)
    Claude(box, "b").user("three", at=now - 40, entrypoint="sdk-cli").reply("ok", at=now - 30)
    history.update()
    found = history.conversations(now - 100, project_id())
    assert [(each.id, each.scripted, round(now - each.last)) for each in found] == [("b", True, 30), ("a", False, 20)]
    assert found[0].folder == str(box.project) and history.conversations(0, "other") == []


def test_passages(box, history):
    other = box.repo("other")
    init(box, cwd=other)
    Claude(box, "earlier").user("no, use bun here, not npm").reply("I will use bun.").user("please fix the login page")
    Claude(box, "scripted").user("use bun", entrypoint="sdk-cli")
    Claude(box, "elsewhere", other).user("use bun")
    Claude(box).user("i thought we were using bun?")
    history.update()

    def passages(text):
        return [hit.snippet for hit in history.passages(text, project=project_id(), without_conversation="talk")]

    assert passages("i thought we were using bun?") == ["no, use bun here, not npm"]
    assert passages("please fix the rounding of fares") == passages("ok, thanks") == passages('"') == []


def test_the_command(box, history):
    other = box.repo("other")
    init(box, "codex", cwd=other)
    Claude(box).user(f"fares \x1b]0;title\x07\x9b2J\u202e {KEY}", at=1_700_000_000)
    Codex(box, "there", cwd=str(other)).user("--round-fares")
    write(Claude(box, "bad\x1b[2J").path, "not a transcript\n")
    done = box.sla("search", "fares", "--here")
    assert done.stdout == "2023-11-14  caf\u00e9-project  claude-code  user\n  fares ]0;title2J [redacted]\n"
    assert "bad.jsonl was not read" in done.stderr and "\x1b" not in done.stderr
    (hit,) = box.json("search", "fares", "--agent", "codex")
    assert {"agent": "codex", "project": "other", "conversation": "there", "role": "user"}.items() < hit.items()
    assert box.json("search", "--round-fares") == [hit] and hit["time"].endswith("Z")
    assert len(box.json("search", "fares")) == 2 and len(box.json("search", "fares", "--limit", "1")) == 1
    assert [each["agent"] for each in box.json("search", "fares", env=AS_MODEL)] == ["claude-code"]
    assert box.sla("search", "zebra").stdout == "No conversation matches.\n"


def test_the_command_with_nothing_to_go_on(box):
    assert "no word to search for" in fails(box, "search", " ")
    assert "not enrolled" in fails(box, "search", "fares", "--here")
    assert "sla init" in box.sla("search", "fares").stdout and not (box.home / ".sla").exists()
