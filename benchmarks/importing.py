"""How fast does `understudy import` read plain driving, and how does it grow with the bag?

scripts/run python benchmarks/importing.py [MINUTES [WIDTH]]

It writes bags of a tenth of MINUTES and of MINUTES, with JPEG frames and Twist at 20 Hz, and
imports each with no task in a process of its own. An hour at 640×480 needs about 8 GB of disk.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import harness  # noqa: F401
import numpy as np

from support.plain_bags import START, twist, write_bag
from understudy.messages import CompressedImage, header

RATE = 20


def driving(minutes, width):
    random, size = np.random.default_rng(0), (width, width * 3 // 4)
    scenes = (random.integers(0, 255, (size[1] // 12, width // 12, 3), np.uint8) for _ in range(50))
    jpegs = [
        cv2.imencode(".jpg", cv2.resize(scene, size), (cv2.IMWRITE_JPEG_QUALITY, 75))[1].ravel()
        for scene in scenes
    ]
    for frame in range(round(minutes * 60 * RATE)):
        at = START + frame / RATE
        yield at, "/cmd_vel", twist(0.3, math.sin(frame / 30))
        image = CompressedImage(header(at, "camera"), "jpeg", jpegs[frame % len(jpegs)])
        yield at + 0.01, "/camera/image_raw/compressed", image


def measure(minutes, width):
    with tempfile.TemporaryDirectory() as folder:
        bag = write_bag(Path(folder, "drive.bag"), driving(minutes, width), in_order=True)
        # A child's peak memory starts from its parent's, so a small shell stands between.
        timed = ["/usr/bin/time", "-f", "%M", "understudy", "import", bag, "--out", f"{folder}/out"]
        began, before = time.perf_counter(), os.times()
        ran = subprocess.run([*timed, "--json"], capture_output=True, check=True)
        seconds, after = time.perf_counter() - began, os.times()
        cpu = sum(after[2:4]) - sum(before[2:4])
        print(
            f"{minutes:g} min, {bag.stat().st_size / 1e6:.0f} MB: "
            f"{json.loads(ran.stdout)['steps']} steps in {seconds:.1f} s ({cpu:.1f} s of CPU), "
            f"{minutes * 60 / seconds:.0f} times real time, "
            f"{int(ran.stderr.split()[-1]) / 1e3:.0f} MB at most"
        )


if __name__ == "__main__":
    minutes = float(sys.argv[1]) if len(sys.argv) > 1 else 60
    for length in (minutes / 10, minutes):
        measure(length, int(sys.argv[2]) if len(sys.argv) > 2 else 160)
