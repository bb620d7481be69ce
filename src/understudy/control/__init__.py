"""The step loop, and what may move the robot."""
