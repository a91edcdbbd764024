"""`sla share`."""

import click


@click.command()
def share() -> None:
    """To do.

    \b
    Example:
      sla share
    """


def offer(*, ask: bool) -> None:
    """At the end of `sla init`."""
