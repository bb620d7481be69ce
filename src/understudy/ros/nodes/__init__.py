"""Each module is one node, and its `main` is what nodes/ runs."""

import signal

from understudy.ros import UNDER_ROSLAUNCH

# A launch that is refused interrupts the nodes that are still importing, and their tracebacks would
# bury the reason. Each node sets its own handler before it touches anything.
if UNDER_ROSLAUNCH:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
