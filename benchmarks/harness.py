"""What the benchmarks share. Importing it puts the tests' `support` on the path."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlparse

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))


@contextmanager
def own_master(host="127.0.0.1"):
    """Start the master that scripts/sandbox chose, and join it as a node."""
    import rosgraph
    import rospy

    from support.graph import until
    from understudy.ros.rospy_patches import patch_rospy

    uri = urlparse(os.environ.get("ROS_MASTER_URI", ""))
    if uri.hostname != host or rosgraph.is_master_online():
        raise SystemExit("run this through scripts/sandbox, so that it cannot reach a real robot")
    master = subprocess.Popen(["roscore", "-p", str(uri.port)], stdout=subprocess.DEVNULL)
    try:
        until(rosgraph.is_master_online, "the master")
        patch_rospy()
        rospy.init_node("benchmark", disable_signals=True, disable_rostime=True)
        yield
    finally:
        rospy.signal_shutdown("done")
        master.terminate()
        master.wait()


def interleaved(contenders, rounds, clock=time.perf_counter):
    """Call each of name → function in turn, `rounds` times. Return name → median seconds."""
    seconds = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            began = clock()
            work()
            seconds[name].append(clock() - began)
    return {name: statistics.median(each) for name, each in seconds.items()}
