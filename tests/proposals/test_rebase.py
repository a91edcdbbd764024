import pytest

from sla.proposals.edits import styled
from sla.proposals.rebase import merged


@pytest.mark.parametrize(
    ("theirs", "proposed", "result"),
    [
        ("Xbcd", "abcY", "XbcY"),
        ("aXcd", "abYd", "aXYd"),
        ("abcdX", "abcdY", "abcdXY"),
        ("aXcd", "aXcdY", "aXcdY"),
        ("bcd", "abd", "bd"),
        ("aXcd", "aYcd", None),
        ("acd", "aYcd", None),
        ("ad", "abYcd", None),
    ],
)
def test_merging(theirs, proposed, result):
    def lines(letters):
        return letters and "".join(f"{letter}\n" for letter in letters)

    assert merged(lines("abcd"), lines(theirs), lines(proposed)) == lines(result)


def test_lines_keep_their_own_endings_and_odd_bytes():
    assert styled("a\nnew\nb\n\udce9\n", b"a\r\nb\n\xe9\r\n") == b"a\r\nnew\r\nb\n\xe9\r\n"
    assert merged("a\nb\nc", "X\nb\nc", "a\nY\nc") == "X\nY\nc"
