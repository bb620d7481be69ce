"""A publisher of commands that knows whether a driver hears it."""

from __future__ import annotations

import rospy

from understudy.ros.backend import may_be_driver


class CommandPublisher(rospy.Publisher):
    """Never waits for a slow subscriber."""

    def __init__(self, topic: str, message_class: type, repeated: bool = True) -> None:
        """Of commands that are `repeated` every tick, only the newest is kept for such a one."""
        super().__init__(topic, message_class, queue_size=1 if repeated else 10, tcp_nodelay=True)

    def problem(self) -> str | None:
        """Say so if no driver is connected. The master is not asked: it lists dead nodes too."""
        if any(may_be_driver(link.endpoint_id) for link in self.impl.connections if not link.done):
            return None
        return f"no driver subscribes to {self.resolved_name} as {self.type}"
