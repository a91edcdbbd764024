"""A secret's place in a text, and what stands in for it."""

MASK = "[redacted]"


class Secret:
    """One that does not look real is masked all the same, but is no reason to withhold a file that cannot be masked."""

    def __init__(self, start: int, end: int, looks_real: bool) -> None:
        self.start = start
        self.end = end
        self.looks_real = looks_real
