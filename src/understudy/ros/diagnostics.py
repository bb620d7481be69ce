"""Every stop has its reason in the log and on /diagnostics."""

from __future__ import annotations

import time

import rospy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from understudy.control.executor import DISARMED, RUN_OVER

LEVELS = {
    "": DiagnosticStatus.OK,
    DISARMED.reason: DiagnosticStatus.WARN,
    RUN_OVER: DiagnosticStatus.WARN,
}


class Diagnostics:
    """Publishes a node's reason for stopping the robot when it changes, and once a second."""

    def __init__(self, node: str, stop: str = "") -> None:
        self.stop, self.waiting = stop, ""
        self._name, self._due = f"understudy: {node}", 0.0
        self._publisher = rospy.Publisher("/diagnostics", DiagnosticArray, queue_size=5)

    def update(self, stop: str, waiting: str = "") -> None:
        """Say why the robot is stopped, or why it is armed and `waiting`. Empty is all well."""
        if stop and stop != self.stop:
            (rospy.loginfo if stop == RUN_OVER else rospy.logwarn)("Stopped: %s", stop)
        if waiting and waiting != self.waiting:
            rospy.logwarn("Standing: %s", waiting)
        changed = (stop, waiting) != (self.stop, self.waiting)
        self.stop, self.waiting = stop, waiting
        if changed or time.monotonic() > self._due:
            level = LEVELS.get(stop, DiagnosticStatus.ERROR)
            level = DiagnosticStatus.WARN if waiting and not stop else level
            message = stop or waiting or "ok"
            array = DiagnosticArray()
            array.header.stamp = rospy.Time.now()
            array.status = [DiagnosticStatus(level=level, name=self._name, message=message)]
            self._publisher.publish(array)
            self._due = time.monotonic() + 1
