"""The command on the robot's Python 3.8, where typer reads a signature differently."""

import subprocess
import sys

from support.shared import ROOT

NOETIC = ROOT / ".build" / "noetic" / "bin" / "python"
LIST_OPTIONS = """
from typer.main import get_command
from understudy.cli.main import app
for name, command in get_command(app).commands.items():
    for each in command.params:
        print(name, *each.opts, *each.secondary_opts, each.required, each.help)
"""


def test_every_command_has_the_options_that_it_has_on_the_workstation():
    old, new = (
        subprocess.check_output([python, "-c", LIST_OPTIONS], text=True).splitlines()
        for python in (NOETIC, sys.executable)
    )
    assert old == new
    assert any(line.startswith("calibrate --task True") for line in old)
