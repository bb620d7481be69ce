"""The operator's joystick."""

from __future__ import annotations

from pydantic import Field, model_validator

from understudy.config.section import Section
from understudy.config.topics import Topic


class Joystick(Section):
    """Axes and buttons of sensor_msgs/Joy. The defaults suit an Xbox pad."""

    topic: Topic = "/joy"
    linear_axes: tuple[int, ...] = (1, 7)
    angular_axes: tuple[int, ...] = (0, 6)
    buttons: dict[str, int] = Field(default_factory=dict)
    """The button of an operator's command or an action."""

    @property
    def stop_button(self) -> int:
        """The emergency stop's button. Every robot has one, whether or not its file says so."""
        return self.buttons.get("estop", 1)

    @model_validator(mode="after")
    def _unambiguous(self) -> Joystick:
        if min((*self.linear_axes, *self.angular_axes, *self.buttons.values()), default=0) < 0:
            raise ValueError("axes and buttons are numbered from 0")
        owners: dict[int, str] = {}
        for name, button in self.buttons.items():
            if (owner := owners.setdefault(button, name)) != name:
                raise ValueError(
                    f"button {button} is both {owner} and {name}; move one, or set it to null"
                )
        return self
