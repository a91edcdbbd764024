"""`sla improve`."""

import click


@click.command()
def improve() -> None:
    """To do.

    \b
    Example:
      sla improve
    """
