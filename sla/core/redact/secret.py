"""The position of a secret in a text, and the mask that replaces it."""

MASK = "[redacted]"


class Secret:
    """A secret at `text[start:end]`.

    `looks_real` is false for one that may be a sample. It is still masked, but it is no reason to withhold a file that
    cannot be masked.
    """

    def __init__(self, start: int, end: int, looks_real: bool) -> None:
        self.start = start
        self.end = end
        self.looks_real = looks_real
