"""The operator's joystick."""

from __future__ import annotations

from pydantic import Field, NonNegativeInt, model_validator

from understudy.config.section import Section
from understudy.config.topics import Topic

DEADMAN_BUTTONS = (4, 5)
"""LB and RB. The second is the default only if the first is the emergency stop."""


class Joystick(Section):
    """Axes and buttons of sensor_msgs/Joy. The defaults suit an Xbox pad."""

    topic: Topic = "/joy"
    linear_axes: tuple[int, ...] = (1, 7)
    angular_axes: tuple[int, ...] = (0, 6)
    buttons: dict[str, int] = Field(default_factory=dict)
    """The button of an operator's command or an action."""
    deadman: NonNegativeInt | None = None
    """The button that must be held for the stick to drive, in a continuous task."""

    @property
    def stop_button(self) -> int:
        """The emergency stop's button. Every robot has one, whether or not its file says so."""
        return self.buttons.get("estop", 1)

    @property
    def deadman_button(self) -> int:
        """The dead-man button, which is never the emergency stop."""
        if self.deadman is not None:
            return self.deadman
        return next(button for button in DEADMAN_BUTTONS if button != self.stop_button)

    @model_validator(mode="after")
    def _unambiguous(self) -> Joystick:
        if min((*self.linear_axes, *self.angular_axes, *self.buttons.values()), default=0) < 0:
            raise ValueError("axes and buttons are numbered from 0")
        if self.deadman == self.stop_button:
            raise ValueError(f"button {self.deadman} is the emergency stop; give deadman another")
        owners = {} if self.deadman is None else {self.deadman: "deadman"}
        for name, button in self.buttons.items():
            if (owner := owners.setdefault(button, name)) != name:
                raise ValueError(
                    f"button {button} is both {owner} and {name}; move one, or set it to null"
                )
        return self
