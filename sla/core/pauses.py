"""Works out which times fall within a pause of learning.

A transcript dates its messages by the clock, and the clock may be set back during a pause. So the hook notes the time
whenever it runs in a pause, and the pause covers each stretch of time that the clock passed through.
"""

from __future__ import annotations

import time

from sla.runtime import files, paths

# The clock changed at some moment between two readings, so this much beside each of them counts as paused too.
MARGIN_SECONDS = 3_600


def readings_file(start: float) -> str:
    """The file of clock readings for one pause. It is named by the start, which projects that split in it share."""
    return paths.home(f"paused-{start:.6f}")


def note_time(start: float) -> None:
    """Add the present time to the readings of the pause that began at `start`."""
    files.append(readings_file(start), f"{time.time()}\n".encode())


def spans_until_now(start: float) -> list[list[float]]:
    """The stretches that the pause which began at `start` has covered so far."""
    lines = files.read_text(readings_file(start)).split()
    readings = [float(line) for line in lines if line.replace(".", "", 1).isdecimal()]
    return _spans([start, *readings, time.time()])


def spans(pauses: list[list[float]]) -> list[list[float]]:
    """The first and last second of each stretch that these pauses cover."""
    found = []
    for pause in pauses:
        if len(pause) == 2:
            found += _spans(pause)
        else:
            found += [*spans_until_now(pause[0]), [pause[0], float("inf")]]
    return found


def _spans(readings: list[float]) -> list[list[float]]:
    """The stretches that a series of clock readings passed through. Each step backward starts a new one."""
    found = [[readings[0], readings[0]]]
    for reading in readings[1:]:
        step_back = found[-1][1] - reading
        if step_back > 0:
            # Two hooks at once may note their times out of order, and that must not cost a whole margin.
            margin = min(step_back, MARGIN_SECONDS)
            found[-1][1] += margin
            found.append([reading - margin, reading])
        else:
            found[-1][1] = reading
    return found


def overlap(covered: list[list[float]], earliest: float, latest: float) -> bool:
    """Whether any of the covered stretches touches the time from `earliest` to `latest`."""
    return any(start <= latest and earliest <= end for start, end in covered)
