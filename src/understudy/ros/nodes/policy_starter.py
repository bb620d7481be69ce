"""Becomes the one policy node that a run needs, which a launch file cannot tell from a model."""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path

import rospy

from understudy.ros import launcher

PARAMETER = "policy_node"
"""The launch file clears it, and the node that reads the model's card sets it to a node's name."""
POLL = 0.05


def main() -> None:
    while not (name := rospy.get_param(PARAMETER, "")):
        if launcher.has_died():
            return
        time.sleep(POLL)
    program = str(Path(sys.argv[0]).with_name(name))
    arguments = [word for word in sys.argv[1:] if not word.startswith("__name:=")]
    os.execv(program, [program, *arguments, f"__name:={name}"])
