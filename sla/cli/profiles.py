"""`sla profile`."""

import click


@click.command()
def profile() -> None:
    """To do.

    \b
    Example:
      sla profile
    """
