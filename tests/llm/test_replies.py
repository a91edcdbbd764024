import json
import textwrap

import pytest

from sla.llm.replies import UnusableError, operations

EXAMPLE = '{"operations": [{"op": "remember", "text": "An example."}]}'
EMPTY = '{"operations": []}'
PROMPT = f"""[sla background task]
Reply with {{"operations": [...]}}, for instance:
```json
{EXAMPLE}
```
If nothing was taught, then reply {EMPTY} and no more.
The user typed: fix {{"a": [
"""
FOUND = [{"op": "remember", "text": 'Close "}" and ``` in zèbre.'}]
ANSWER = json.dumps({"operations": FOUND})


@pytest.mark.parametrize(
    "text",
    [
        ANSWER,
        f"```json\n{json.dumps({'why': {'a': 1}, 'operations': FOUND}, indent=2)}\n```",
        f'I saw {{braces}}, a " and {{"a": 1}}. Here it is: {ANSWER} That is all }}.',
        f'In the form {{"operations": [...]}}:\n{ANSWER}',
        f"{PROMPT}{ANSWER}",
        f"{PROMPT}{ANSWER}".replace("\n", "\r\n"),
        f"{ANSWER}\n{PROMPT}",
        f"{ANSWER}\nwhich is like {EXAMPLE}",
        f'<think>Perhaps {{"operations": [</think>{ANSWER}',
        f'{{"operations": [1]}} No, rather: {ANSWER}',
    ],
)
def test_the_answer_is_found(text):
    assert operations(text, PROMPT) == FOUND


@pytest.mark.parametrize("text", [EMPTY, f"```json\n{EMPTY}\n```", f"Nothing was taught here. {EMPTY}", PROMPT + EMPTY])
def test_an_empty_answer_counts_though_the_prompt_shows_one(text):
    assert operations(text, PROMPT) == []


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I cannot help with that.",
        PROMPT,
        PROMPT[:-30],
        textwrap.indent(PROMPT, "> "),
        textwrap.fill(PROMPT, 30),
        json.dumps({"prompt": PROMPT}),
        EXAMPLE,
        ANSWER[:-1],
        f'{{"operations": [{EMPTY}, {{"op": "rem',
        f'{{"result": {ANSWER}, "more": ',
        f"[{ANSWER}, ",
        f"{{operations: [{EMPTY}",
        f'{EMPTY} No, rather: {{"operations": [{{"op"',
        f"{ANSWER} Otherwise it would be {EMPTY}",
        '{"operations": [{"op": "remember",}]}',
        '{"operations": "none"}',
        '{"operations": null}',
        json.dumps(FOUND),
    ],
)
def test_anything_else_is_no_answer(text):
    with pytest.raises(UnusableError):
        operations(text, PROMPT)


def test_half_a_surrogate_pair_is_replaced():
    assert operations('{"operations": ["a\\ud800"]}', PROMPT) == ["a?"]


@pytest.mark.parametrize("piece", ["{", '{"', "[", "[ ", '{"a":', '{"operations":[', '{"a" 1}\n', "{a", '"\\'])
def test_a_flood_that_would_take_hours_in_quadratic_time_is_refused(piece):
    with pytest.raises(UnusableError):
        operations(piece * (500_000 // len(piece)), PROMPT)
