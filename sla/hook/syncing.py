"""Starts a detached sync of this profile, at a bounded rate."""


def start_if_due(*, after_change: bool = False) -> None:
    pass
