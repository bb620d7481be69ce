"""Watching the ROS master. Topics outlive it, but no new node could then stop the robot."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from http.client import HTTPException

import rosgraph
import rospy

POLL = 0.2
"""Seconds between calls to the master."""


class MasterMonitor:
    """Asks the master for its process id, from a thread of its own."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._master = rosgraph.Master(rospy.get_name())
        self._pid = self._master.getPid()
        self._answered = time.monotonic()
        threading.Thread(target=self._poll, daemon=True).start()

    def problem(self) -> str:
        """Return what is wrong, or empty. A master that was restarted knows none of our nodes."""
        lost = time.monotonic() - self._answered > self._timeout + POLL
        return "the ROS master is gone, or does not answer" if lost else ""

    def _poll(self) -> None:
        while True:
            time.sleep(POLL)
            with suppress(OSError, HTTPException):
                if self._master.getPid() == self._pid:
                    self._answered = time.monotonic()
