"""Count the goals that a clone reaches, when it has only seen plain driving with no goals.

    scripts/run python benchmarks/hindsight.py [--model FILE] [--seed N]

A script wanders for two minutes in each of five rooms with posts, in plain kinematics, with a
backward-facing 5 Hz lidar. Its bags go through `import` and `train --hindsight`. The clone is then
sent to goals in 100 other rooms, with that lidar and with another that is mounted elsewhere.
"""

import argparse
import math
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import harness  # noqa: F401
import numpy as np

from support import lidar
from support.plain_bags import write_bag
from understudy.messages import Snapshot, StepId, header
from understudy.perception.goals import goal_reading
from understudy.policies.model import load_model

RATE, RADIUS, SECONDS, ROOMS = 5, 0.15, 40, 100
SCANNERS = {
    "as recorded": ("lds", lidar.mount((0.1, 0, 0.2), (0, 0, math.pi))),
    "1147 beams, upside down": ("rplidar", lidar.mount((-0.1, 0.05, 0.2), (math.pi, 0, 0))),
}


def trained(folder):
    driver, pose = SCANNERS["as recorded"]
    for seed in range(5):
        posts = lidar.scatter(np.random.default_rng(seed))
        records = lidar.records(posts, 120, RATE, pose, driver, seed=seed)
        write_bag(folder / f"{seed}.bag", list(records))
    commands = "import . --out runs", "train runs --model lidar --hindsight --mirror --out m.onnx"
    for command in commands:
        subprocess.run(
            ["understudy", *command.split()], cwd=folder, check=True, capture_output=True
        )
    return load_model(folder / "m.onnx")


def outcome(policy, seed, driver, pose):
    random = np.random.default_rng(seed)
    posts, robot, goal = lidar.scatter(random), (0.0, 0.0, 0.0), 0j
    while abs(goal) < 2:
        goal = lidar.free_place(posts, random)
    for step in range(SECONDS * RATE):
        here = complex(*robot[:2])
        if abs(posts - here).min() < lidar.POST + RADIUS or abs(here) > lidar.WALL - RADIUS:
            return "contact"
        readings = {
            "scan": lidar.scan(posts, robot, driver, pose, noise=random),
            "goal": goal_reading(header(1, "odom"), (goal.real, goal.imag), robot),
        }
        choice = policy.choose(Snapshot(StepId(str(seed), step), 1, readings, "twist"))
        if choice.needs_help or choice.reason:
            return "asked for help" if choice.needs_help else "arrived"
        robot = lidar.advance(robot, *choice.values, 1 / RATE)
    return "out of time"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", type=load_model, metavar="FILE")
    parser.add_argument("--seed", type=int, default=10_000, help="of the first room")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        policy = (given.model or trained(Path(folder))).policy()
    for name, scanner in SCANNERS.items():
        seeds = range(given.seed, given.seed + ROOMS)
        counts = Counter(outcome(policy, seed, *scanner) for seed in seeds)
        print(f"{name:26}", ", ".join(f"{count} {what}" for what, count in counts.most_common()))


if __name__ == "__main__":
    main()
