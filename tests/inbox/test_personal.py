import pytest

from sla.learn.inbox import prompt
from sla.learn.inbox.personal import scrubbed


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("mail jo.b+ci@mail.acme.co.uk.", "mail [email]."),
        ("Signed-off-by: Ana Núñez <ana@acme.io>", "Signed-off-by: [person] [email]"),
        ("cc @li-wei, (@Bob2). Thanks @sam.", "cc [person], ([person]). Thanks [person]."),
        ("## Review by @dana-x, now\nAs Dana-X said", "## Review by [person], now\nAs [person] said"),
        ("+1 (415) 555-0134, +44 20 7946 0958 or 415.555.0134", "[phone], [phone] or [phone]"),
        ("ring 020 7946 0958, or call me on 4155550134", "ring [phone], or call me on [phone]"),
        (r"`/Users/jo/src/a.py`, /home/jo or C:\Users\Jo Bloggs\a", r"`~/src/a.py`, ~ or ~\a"),
        ("Thanks Priya! As Priya said, use `Priya`.", "Thanks [person]! As [person] said, use `Priya`."),
        ("Ask Tom Baker about it. Baker owns it.", "Ask [person] about it. [person] owns it."),
        ("cc `@li-wei`. @sam, that is `@sam`", "cc [person]. [person], that is [person]"),
        ("see github.com/jo-b for it", "see github.com/[person] for it"),
    ],
)
def test_personal_data_is_masked(text, result):
    assert scrubbed(text) == result == scrubbed(result)


@pytest.mark.parametrize(
    "text",
    [
        "Use `@cache`, @Override, @pytest.fixture, @retry(3) and @types/node with react@18.2.0 and icon@2x.png.",
        "Ask Redis for the key. The docs said so, and ESLint mentioned it. Thanks. Use Postgres.",
        "git@github.com:acme/shop.git, https://github.com/acme/shop and src/home/page.tsx",
        "On 2026-03-02 10:01:00 or 03/02/2026, 10.0.0.12:8080 took 1 000 000 ms for #1234567890, mode 0644.",
    ],
)
def test_code_and_numbers_stay(text):
    assert scrubbed(text) == text


def test_a_long_note_is_read_whole_in_parts():
    note = "".join(f"## Comment {n}\n\n{'word ' * 300}\n" for n in range(100))
    parts = list(prompt.parts(note))
    assert "".join(parts) == note and max(map(len, parts)) <= prompt.PART_CHARACTERS
    assert all(part.lstrip().startswith("## ") for part in parts)
