"""Runs a command without starting Python again. The test must have the `inside` fixture, which enters the sandbox."""

import os

from click.testing import CliRunner

from sla.cli import sla
from sla.core.errors import SlaError


def run(*arguments, input=None):
    """What it prints, or the product's own error. Any other comes out."""
    assert os.path.basename(os.environ["HOME"]) == "zoé home", "this process is not inside a sandbox"
    try:
        return CliRunner().invoke(sla, list(map(str, arguments)), input=input, catch_exceptions=False).stdout
    except SlaError as error:
        return f"Error: {error}"
