"""How fast does `understudy import` read plain driving, and how does it grow with the bag?

scripts/run python benchmarks/importing.py [--minutes 60] [--width 160] [--train]

It writes bags of a tenth of MINUTES and of MINUTES, with JPEG frames and Twist at 20 Hz, and
imports each with no task in a process of its own. An hour at 640×480 needs about 8 GB of disk.
--train then trains the default ResNet on each, for one epoch.
"""

import argparse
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


def timed(*words):
    """Run a command. Return its output, its seconds, and what it cost in words."""
    began, before = time.perf_counter(), os.times()
    # A child's peak memory starts from its parent's, so a small shell stands between.
    ran = subprocess.run(["/usr/bin/time", "-f", "%M", *words], capture_output=True, check=True)
    seconds, after = time.perf_counter() - began, os.times()
    cpu, peak = sum(after[2:4]) - sum(before[2:4]), int(ran.stderr.split()[-1]) / 1e3
    return ran.stdout, seconds, f"{seconds:.1f} s ({cpu:.1f} s of CPU), {peak:.0f} MB at most"


def measure(minutes, width, train):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UNDERSTUDY_CACHE"], out = folder, Path(folder, "out")
        bag = write_bag(Path(folder, "drive.bag"), driving(minutes, width), in_order=True)
        printed, seconds, cost = timed("understudy", "import", bag, "--out", out, "--json")
        print(
            f"{minutes:g} min, {bag.stat().st_size / 1e6:.0f} MB: {json.loads(printed)['steps']} "
            f"steps in {cost}, {minutes * 60 / seconds:.0f} times real time"
        )
        if train:
            options = "--model", "resnet18", "--epochs", "1", "--out", Path(folder, "model.onnx")
            print("  training:", timed("understudy", "train", out, *options)[2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--width", type=int, default=160)
    parser.add_argument("--train", action="store_true")
    given = parser.parse_args()
    if given.train:
        print("Importing torch alone:", timed(sys.executable, "-c", "import torch")[2])
    for length in (given.minutes / 10, given.minutes):
        measure(length, given.width, given.train)
