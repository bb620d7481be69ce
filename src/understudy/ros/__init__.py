"""Nodes and back ends: the only importer of rospy."""
