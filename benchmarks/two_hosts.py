"""The robot and the workstation on two hosts, with the link between them cut in mid-action.

The hosts are network namespaces that this makes and removes, so it needs root:
scripts/run python benchmarks/two_hosts.py
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from harness import own_master

ROBOT, WORKSTATION = "10.77.0.1", "10.77.0.2"
CUTS = (1, 4, 12)
"""Seconds for which the link stays down."""


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def on_two_hosts():
    robot, workstation = (f"understudy-{side}-{os.getpid()}" for side in ("robot", "desk"))
    try:
        for host in (robot, workstation):
            ip(f"netns add {host}")
        ip(f"link add wifi netns {robot} type veth peer name wifi netns {workstation}")
        for host, address in ((robot, ROBOT), (workstation, WORKSTATION)):
            ip(f"-n {host} address add {address}/24 dev wifi")
            ip(f"-n {host} link set wifi up")
            ip(f"-n {host} link set lo up")
        env = {**os.environ, "ROS_IP": ROBOT, "ROS_MASTER_URI": f"http://{ROBOT}:11311"}
        env.pop("ROS_HOSTNAME", None)
        inner = ["ip", "netns", "exec", robot, sys.executable, __file__, workstation]
        return subprocess.run(inner, env=env).returncode
    finally:
        for host in (robot, workstation):
            subprocess.run(["ip", "netns", "delete", host])


def on_the_robot(workstation, folder):
    from support.bench import Bench
    from support.graph import Launched, Watcher, until
    from understudy.config import load_settings
    from understudy.datasets.folder import find_episodes

    there = {"prefix": ["ip", "netns", "exec", workstation], "env": {"ROS_IP": WORKSTATION}}
    arguments = {"model": "straight", "episodes": 1, "out": folder}
    with ExitStack() as stack:
        watcher = stack.enter_context(Watcher())
        bench = stack.enter_context(Bench(load_settings("stepfield")))
        stack.enter_context(Launched("autonomous.launch", side="robot", sim="false"))
        desk = Launched("autonomous.launch", side="workstation", **arguments, **there)
        stack.enter_context(desk)

        def arm_from_the_desk():
            until(lambda: watcher.status and not watcher.status.blocker, lambda: watcher.status)
            until(lambda: desk.type("a") or time.sleep(0.5) or not watcher.status.stop)

        desk.says("Press s")
        desk.type("s")
        for seconds in CUTS:
            arm_from_the_desk()
            step = watcher.loop.id.step + 2
            watcher.phase("act", step)
            until(lambda: bench.heard(["drive"], time.monotonic() - 0.05))
            ip(f"-n {workstation} link set wifi down")
            cut = time.monotonic()
            time.sleep(0.6)
            desk.type("a")  # Pressed while the link is down, this must not arm the robot later.
            time.sleep(seconds)
            stopped = bench.heard(["zero"], cut)[0]
            reason = watcher.status.stop
            ip(f"-n {workstation} link set wifi up")
            until(lambda: not watcher.status.blocker, lambda: watcher.status)
            watcher.phase("await_arming", step)
            back = time.monotonic() - cut - 0.6 - seconds
            time.sleep(1)
            assert watcher.status.stop and not bench.heard(["drive"], stopped)
            print(
                f"link down {seconds:2} s: stopped in {(stopped - cut) * 1e3:.0f} ms ({reason}); "
                f"ready to arm {back:.1f} s after it came back"
            )
        arm_from_the_desk()
        watcher.phase("act", step + 2)
        desk.type("y")
        desk.finish()
    (episode,) = find_episodes([folder])
    steps = list(episode.outline())
    assert [each.snapshot.id.step for each in steps] == list(range(len(steps)))
    assert sum(bool(each.action and each.result.stop) for each in steps) == len(CUTS)
    print(f"one episode of {len(steps)} steps, none missing; outcome {episode.result.outcome}")


if __name__ == "__main__":
    if len(sys.argv) == 1:
        sys.exit(on_two_hosts())
    with own_master(ROBOT), tempfile.TemporaryDirectory() as scratch:
        on_the_robot(sys.argv[1], Path(scratch))
