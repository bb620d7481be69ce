"""Action spaces: what a driver may choose, and how a choice moves the robot."""

from understudy.actions.space import ActionSpace, action_space

__all__ = ["ActionSpace", "action_space"]
