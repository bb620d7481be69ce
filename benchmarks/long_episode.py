"""An hour of driving in one episode: how long does each use take, and in how much memory?

scripts/run python benchmarks/long_episode.py [--steps 72000] [--size 120 160]

Each stage runs in a process of its own, and its peak memory includes Python's and the imports'.
"""

import argparse
import itertools
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import harness  # noqa: F401
import rosbag

from support.episodes import driving_settings, driving_steps, make_header
from understudy.datasets.reader import open_episode
from understudy.datasets.repair import repair_file
from understudy.datasets.summary import summarise
from understudy.datasets.writer import EpisodeWriter
from understudy.episode import EpisodeResult
from understudy.messages import StepId


def write(path, options, crash_safe=False):
    header = make_header(path.stem, driving_settings(), driver="teleop")
    writer = EpisodeWriter(path.parent, header, crash_safe)
    scenes = itertools.cycle(driving_steps(path.stem, 50, size=options.size))
    for number, step in zip(range(options.steps), scenes):
        snapshot = replace(step.snapshot, id=StepId(path.stem, number), stamp=1.7e9 + number / 20)
        writer.append(replace(step, snapshot=snapshot))
    writer.finish(EpisodeResult("success", options.steps, 0))
    return options.steps


def write_crash_safe(path, options):
    return write(path.with_name("safe.bag"), options, crash_safe=True)


def open_only(path, _):
    return open_episode(path).length


def read_labels(path, _):
    return sum(bool(step.label) for step in open_episode(path).outline())


def read_steps(path, _):
    return sum(1 for _ in open_episode(path).steps())


def inspect(path, _):
    return summarise(open_episode(path)).labels["twist"]


def repair(path, _):
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size - 10)
    return repair_file(path).steps


def stock_rosbag(path, _):
    with rosbag.Bag(str(path)) as bag:
        return sum(each.topic == "/episode/step" for each in bag.read_messages())


def measure(stage, path, options):
    began, cpu = time.perf_counter(), time.process_time()
    assert stage(path, options) == options.steps
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return time.perf_counter() - began, time.process_time() - cpu, peak


STAGES = write, write_crash_safe, open_only, read_labels, read_steps, inspect, repair, stock_rosbag

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=72_000)
    parser.add_argument("--size", type=int, nargs=2, default=(120, 160), help="height and width")
    given = parser.parse_args()
    print(f"{'':18}{'seconds':>9}{'CPU s':>9}{'steps/s':>9}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "drive.bag")
        for each in STAGES:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                wall, cpu, peak = pool.submit(measure, each, bag, given).result()
            pace = given.steps / wall
            print(f"{each.__name__:18}{wall:9.1f}{cpu:9.1f}{pace:9.0f}{peak:9.0f}", flush=True)
        print(f"{given.steps} steps in {bag.stat().st_size / 1e6:.0f} MB")
