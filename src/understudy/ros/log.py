"""Logging that cannot hold a node up.

For each line rospy calls the master and writes to the terminal. Either may hang or be gone at the
very moment when a node has to stop the robot and say so.
"""

from __future__ import annotations

import logging
import queue
import threading
from contextlib import suppress
from logging.handlers import QueueHandler

LONGEST_FLUSH = 2.0
"""Seconds."""


class BackgroundLog:
    """Runs rospy's log handlers in a thread of their own. Make it after `rospy.init_node`."""

    def __init__(self) -> None:
        logger = logging.getLogger("rosout")
        self._records: queue.Queue[logging.LogRecord | None] = queue.Queue()
        self._handlers, logger.handlers = logger.handlers, [QueueHandler(self._records)]
        self._thread = threading.Thread(target=self._write, daemon=True)
        self._thread.start()

    def flush(self) -> None:
        """Write the remaining lines, and no later ones."""
        self._records.put(None)
        self._thread.join(LONGEST_FLUSH)

    def _write(self) -> None:
        while record := self._records.get():
            for handler in self._handlers:
                with suppress(OSError):
                    handler.handle(record)
