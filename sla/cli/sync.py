"""`sla sync`."""

import click


@click.command()
def sync() -> None:
    """To do.

    \b
    Example:
      sla sync
    """


def standing() -> dict[str, object]:
    return {}


def status_lines(report: dict[str, object]) -> list[str]:
    return []


def findings() -> list:  # type: ignore[type-arg]
    return []
