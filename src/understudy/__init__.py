"""Teach a ROS 1 robot by demonstration: record, train, run, correct."""
