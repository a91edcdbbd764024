"""Seeded fuzzing. `SLA_FUZZ=20` runs twenty times as many cases, of which the usual ones are the first."""

import gc
import itertools
import os
import random
import time
from contextlib import contextmanager, suppress

SCALE = int(os.environ.get("SLA_FUZZ") or 1)
ODD = [*"\n\r\t\0\x0c\x1b\x7f\x85\xa0\u2028\u200b\u202e\ufeff\ufffe²é東😀\\\"'", "\r\n", " ", "  "]
ODD_VALUES = [
    *(
        None,
        True,
        False,
        0,
        -1,
        1.5,
        10**30,
        float("inf"),
        float("nan"),
        "",
        " ",
        "\0",
        "\ud800",
        "../..",
        "²",
        "x" * 300,
    ),
    *([], [None], [[]], [{}], ["a", 1], {}, {"type": None}, {"text": []}),
]


def seeds(count):
    return range(count * SCALE)


def chances(count):
    return map(random.Random, seeds(count))


@contextmanager
def naming(case):
    """A failure shows the input that caused it."""
    try:
        yield
    except Exception as error:
        error.add_note(f"The input was {case!a:.3000}")
        raise


def soup(chance, pieces, most=12):
    return "".join(chance.choices(pieces, k=chance.randint(1, most)))


def mutated(chance, text, pieces):
    """With a few stretches cut, doubled, or replaced by pieces of the format."""
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(text))
        end = start + chance.choice([0, 0, 1, 1, 5, 30])
        new = chance.choice(["", text[start:end] * 2, chance.choice(ODD), *[soup(chance, pieces, 2)] * 3])
        text = text[:start] + new + text[end:]
    return text


def reshaped(chance, value):
    """A copy of JSON data in which one value, at any depth, is missing or of another kind."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    value = value.copy()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.15:
        del value[key]
    else:
        value[key] = reshaped(chance, value[key])
    return value


def superlinear(function, pieces, frames, refusals=(), *, extra=20, size=16_000):
    """The floods on which sixteen times the text takes over a hundred times as long. Quadratic work takes 256.

    A flood repeats one piece, or a few, at the `@` of a frame. The measure is a ratio of processor times, so it holds
    on a slow or busy machine.
    """
    size *= 1 if SCALE == 1 else 3
    floods = [*itertools.product(frames, pieces)]
    floods += [(chance.choice(frames), soup(chance, pieces, 4)) for chance in chances(extra)]

    def cost(frame, unit, length):
        text = frame.replace("@", unit * (length // len(unit)))
        gc.disable()
        start = time.process_time()
        try:
            with naming((frame, unit)), suppress(*refusals):
                function(text)
            return time.process_time() - start
        finally:
            gc.enable()

    def is_slow(flood):
        return (large := cost(*flood, size)) > 0.05 and large > 100 * cost(*flood, size // 16)

    return [flood for flood in dict.fromkeys(floods) if is_slow(flood) and is_slow(flood)]
