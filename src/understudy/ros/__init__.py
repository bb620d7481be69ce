"""Nodes and back ends: the only importer of rospy."""

import sys

UNDER_ROSLAUNCH = any(argument.startswith("__log:=") for argument in sys.argv)
