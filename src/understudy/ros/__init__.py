"""Nodes and back ends: the only importer of rospy."""

import os
import sys

UNDER_ROSLAUNCH = any(argument.startswith("__log:=") for argument in sys.argv)
PARENT = os.getppid()
"""Noted before the slow imports, during which roslaunch may die."""
