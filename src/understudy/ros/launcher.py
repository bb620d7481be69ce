"""The roslaunch that started this node.

It gives each node a session of its own. So a node gets no signal when roslaunch dies, and job
control does not keep it from reading what is typed at the shell.
"""

from __future__ import annotations

import os
import signal
from pathlib import Path

from understudy.ros import PARENT, UNDER_ROSLAUNCH


def has_died() -> bool:
    """Whether roslaunch is gone without ending this node, as after SIGQUIT or SIGKILL."""
    return UNDER_ROSLAUNCH and os.getppid() != PARENT


def ask_to_end() -> bool:
    """Have roslaunch end as after Ctrl-C, and return whether it could be asked.

    Another parent, such as a program that uses roslaunch as a library, is left alone.
    """
    try:
        if not UNDER_ROSLAUNCH or Path(f"/proc/{PARENT}/comm").read_text() != "roslaunch\n":
            return False
        os.kill(PARENT, signal.SIGINT)
    except OSError:
        return False
    return True


def in_foreground() -> bool:
    """Whether what is typed at the terminal is meant for this launch, and not for the shell."""
    if not UNDER_ROSLAUNCH:
        return True
    try:
        stat = Path(f"/proc/{PARENT}/stat").read_bytes()
    except OSError:
        return False
    _, _, group, _, _, foreground, *_ = stat.rpartition(b")")[2].split()
    return not has_died() and foreground in (group, b"-1")  # -1: there is no job control.
