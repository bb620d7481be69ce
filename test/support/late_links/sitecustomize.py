"""On a launch's PYTHONPATH: NODE connects to no publisher of TOPIC while NODE.TOPIC exists.

Those files are in the folder that LATE_LINKS names.
"""

import os
import time
from pathlib import Path

FOLDER = Path(os.environ["LATE_LINKS"])
NODE = Path("/proc/self/cmdline").read_text().partition("__name:=")[2].partition("\0")[0]

if NODE and any(FOLDER.glob(f"{NODE}.*")):
    from rospy.impl.masterslave import ROSHandler

    def connect_late(handler, topic, uri, connect=ROSHandler._connect_topic):
        while (FOLDER / f"{NODE}.{topic.rpartition('/')[2]}").exists():
            time.sleep(0.05)
        return connect(handler, topic, uri)

    ROSHandler._connect_topic = connect_late
