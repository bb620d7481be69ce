"""Running the `understudy` command in this process, as its user would from a shell."""

import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

import pytest

from understudy.cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def understudy(*arguments):
    out, err = StringIO(), StringIO()
    command = patch.object(sys, "argv", ["understudy", *map(str, arguments)])
    with command, redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main()
    return Ran(ended.value.code, out.getvalue(), err.getvalue())
