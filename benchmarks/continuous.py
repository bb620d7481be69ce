"""Drive continuously with a ResNet18 clone, recording, and count what went wrong.

    scripts/sandbox python benchmarks/continuous.py [--minutes 10] [--busy 2] [--model FILE]

A stand-in robot sends raw 640×480 frames at 20 Hz, under the default time-outs. The clone has the
default input size, and is trained here for one epoch unless --model gives one.

Frame to command is the time from a frame's stamp, taken just before it is published, until this
process hears the executor's report on that frame, which is sent just after the command. CPU is
that of all our nodes together, in cores; the stand-in, the master and roslaunch are not ours.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from harness import own_master

from support.busy import busy_loops
from support.graph import until
from support.rover import RATE, Rover, running, write_demonstration, write_task
from understudy.datasets.folder import find_episodes
from understudy.messages import StepReport, stamp_of
from understudy.ros.topics import listen

WARM_UP = 3.0


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def train(folder):
    bag = write_demonstration(folder / "drive.bag", seconds=15, size=(640, 480))
    model, episodes = folder / "clone.onnx", folder / "demonstrations"
    for command in (
        ["import", bag, "--task", write_task(folder), "--out", episodes],
        ["train", episodes, "--model", "resnet18", "--epochs", "1", "--out", model],
    ):
        subprocess.run(["understudy", *command], check=True, stdout=subprocess.DEVNULL)
    return model


class Treadmill(Rover):
    """Stays where it is, so that a clone of one epoch sees nothing novel."""

    def tick(self):
        self.corridor.place(0, 0, 1)
        super().tick()


def drive(folder, model, seconds, busy):
    reports, stops = [], []
    task = write_task(folder, safety={})
    rover = Treadmill(size=(640, 480))
    with running("autonomous.launch", task, rover, model=model, out=folder / "out") as run:
        listen("/understudy/step", StepReport, lambda it: reports.append((time.time(), it)))
        time.sleep(1)  # The first report must not be missed.
        run.start()
        time.sleep(WARM_UP)
        run.watcher.arm()
        until(lambda: any(rover.speeds), "motion")
        nodes = run.launch.nodes()
        with busy_loops(busy):
            began = time.time()
            before = {name: (cpu_seconds(pid), megabytes(pid)) for name, pid in nodes.items()}
            while time.time() < began + seconds:
                time.sleep(0.05)
                if stop := run.watcher.status.stop:
                    stops.append(stop)
                    run.watcher.arm()
            ended = time.time()
            after = {name: (cpu_seconds(pid), megabytes(pid)) for name, pid in nodes.items()}
        run.end()

    (episode,) = find_episodes([folder / "out"])
    # The recorded actions are the reported ones, in order.
    stamps = (stamp_of(step.snapshot["camera"].message) for step in episode.steps() if step.action)
    times = (heard for heard, report in reports if report.result.action)
    delays = [heard - stamp for heard, stamp in zip(times, stamps) if began < heard < ended]
    cores = {name: (after[name][0] - before[name][0]) / (ended - began) for name in nodes}
    commands = [each[1:] for each in rover.heard if began < each[0] < ended]
    return {
        "decisions": len(delays),
        "frames": round((ended - began) * RATE),
        "needless_stops": stops,
        "zeros": sum(not any(command) for command in commands),
        "frame_to_command_ms": {
            f"p{rank}": round(float(np.percentile(delays, rank)) * 1e3, 1) for rank in (50, 99)
        },
        "cores": round(sum(cores.values()), 3),
        "cores_by_node": {name: round(share, 3) for name, share in cores.items()},
        "growth_mb": round(sum(after[name][1] - before[name][1] for name in nodes), 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--busy", type=int, default=0, help="busy loops to run alongside")
    parser.add_argument("--model", help="a clone of this task, or any other policy")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as name:
        model = options.model or train(Path(name))
        with own_master():
            result = drive(Path(name), model, options.minutes * 60, options.busy)
    print(json.dumps(result, indent=2))
    raise SystemExit(bool(result["needless_stops"] or result["zeros"]))


if __name__ == "__main__":
    main()
