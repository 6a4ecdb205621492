"""`--help` and `--version` of every command."""

import pytest

from pydsl.cli import SUBCOMMANDS
from support.commands import pydsl_command


@pytest.mark.parametrize("command", [[], *([name] for name in SUBCOMMANDS)], ids=str)
def test_every_command_has_help_with_an_example_and_a_version(command):
    status, out, _ = pydsl_command(*command, "--help")
    assert status == 0
    assert " ".join(["pydsl", *command]) in out.lower().partition("example")[2]
    status, out, _ = pydsl_command(*command, "--version")
    assert (status, out.split()[0]) == (0, "pydsl")
