"""Formats counts and dates for messages."""

import time


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def local_day(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(seconds))
